//! A study's words and tables.

use super::study::{Source, Study};
use super::verdict::verdict;
use crate::engine::EngineKind;
use crate::measure::model::{Advice, Fault, GPU, Interval};
use crate::measure::sweep::SweepRecord;
use crate::report::document::{Cell, Document, Table};
use crate::report::units::{
    at_least_one, count, factor, number, seconds, several, signed_percent, span, times,
};
use crate::report::{context, precision, published};
use crate::setting::setting;

impl Study<'_> {
    pub fn document(&self) -> Document {
        let mut document = match self.source {
            Source::Sweep(record) => context::introduction(&record.context),
            Source::Table(record) => {
                let mut document = Document::default();
                document.text(format!("Timings: {}", record.source));
                document
            }
        };
        document.heading(if self.speedup_only() { "Speedups" } else { "Time per call, and speedup" });
        document.table(self.timings());
        if let Source::Sweep(record) = self.source {
            describe_method(record, &mut document);
        }
        self.describe_fit(&mut document);
        self.describe_goodness(&mut document);
        self.describe_decomposition(&mut document);
        match self.source {
            Source::Sweep(record) if !record.divergence.is_empty() => {
                document.heading("What fp32 does to the fills");
                document.table(precision::divergence_table(&record.divergence));
                document.text(format!(
                    "The published account reports {} bp, which compares with the count shift, not with moved fills.",
                    published::COUNT_SHIFT_BP
                ));
            }
            Source::Table(record) if record.speedup_only && record.advice_combos.is_some() => {
                document
                    .warning(format!("{} needs times, and this table has only speedups.", setting("combos")));
            }
            _ => {}
        }
        if let Some(advice) = &self.advice {
            self.describe_advice(advice, &mut document);
        }
        document.verdict(verdict(&self.model, self.device()));
        document
    }

    pub fn timings(&self) -> Table {
        let engines: Vec<&str> =
            self.fitted().map(|(name, _)| name).filter(|_| !self.speedup_only()).collect();
        let rivals = if self.model.fits.contains_key(GPU) { self.model.rivals() } else { Vec::new() };
        let key = |name: &str| name.replace('-', "_");
        let columns = [("batch".to_owned(), "B".to_owned())]
            .into_iter()
            .chain(engines.iter().map(|&name| (format!("{}_s", key(name)), name.into())))
            .chain(
                rivals.iter().map(|name| (format!("speedup_over_{}", key(name)), format!("S over {name}"))),
            );
        let rows = self.model.points.iter().map(|point| {
            let time = |name: &str| point.seconds.get(name).copied();
            let speedup =
                |name: &&str| Cell::optional(time(name).zip(time(GPU)).map(|(cpu, gpu)| cpu / gpu), factor);
            let medians = engines.iter().map(|name| Cell::optional(time(name), seconds));
            [Cell::count(point.batch)].into_iter().chain(medians).chain(rivals.iter().map(speedup)).collect()
        });
        Table::new(columns, rows)
    }

    fn describe_fit(&self, document: &mut Document) {
        let (model, summary) = (&self.model, self.summary());
        let (baseline, best) = (model.roles.baseline, model.best_cpu());
        type Figure = (String, Option<Interval>, fn(f64) -> String);
        let mut figures: Vec<Figure> = vec![
            (format!("O, the {}'s cost per call", self.device()), summary.overhead, seconds),
            ("b, its cost per combo".into(), summary.b, seconds),
            (format!("a, {baseline}'s cost per combo"), summary.a, seconds),
            (format!("{baseline}'s own cost per call"), summary.cpu_intercept, seconds),
            ("ridge, O/b".into(), summary.ridge, number),
            ("ceiling, a/b".into(), summary.ceiling, factor),
            ("break-even batch size".into(), summary.break_even, break_even),
        ];
        if best != baseline {
            figures.push((
                format!("{best}'s cost per combo"),
                model.fits.get(best).map(|fit| fit.interval(|line| line.slope)),
                seconds,
            ));
            figures.push((format!("ceiling over {best}"), model.ceiling(best), factor));
            figures.push((format!("break-even over {best}"), model.break_even(best), break_even));
        }
        let rows = figures.into_iter().filter_map(|(name, found, unit)| {
            found.map(|found| {
                vec![Cell::text(name), Cell::Number(found.value, unit), Cell::text(span(found, unit))]
            })
        });
        document.heading("The fit: S(B) = aB / (O + bB)");
        document.table(Table::titled(["figure", "value", "95% interval"], rows));
        if self.speedup_only() {
            document.text("Speedups alone give only the ratios a/b and O/b: O, a and b cannot be told apart. Give cpu_s and gpu_s for those.");
        }
        if let Some(wider) = model.wider_batch() {
            let remedy = match self.source {
                Source::Sweep(_) => format!("Try {} 1..{wider}", setting("batch")),
                Source::Table(_) => format!("Time batch sizes up to {wider}"),
            };
            document.warning(format!("the ceiling is unresolved: the ridge is past half the largest batch size, so the ceiling is extrapolated beyond the data. {remedy}."));
        }
        if model.points.len() == 2 {
            document.warning(
                "any line fits two batch sizes, so these intervals show the noise alone. Time three or more.",
            );
        }
    }

    fn describe_goodness(&self, document: &mut Document) {
        let holdout = match self.source {
            Source::Sweep(record) => Some(&record.holdout),
            Source::Table(_) => None,
        };
        let rows = self.fitted().map(|(name, fit)| {
            let (batch, residual) = fit.worst_residual();
            let error = holdout
                .and_then(|point| Some(fit.line.at(point.batch as f64) / point.seconds.get(name)? - 1.0));
            let worst = [Cell::Number(residual, signed_percent), Cell::text(format!("B = {batch}"))];
            [Cell::text(name)]
                .into_iter()
                .chain(worst)
                .chain([Cell::optional(error, signed_percent)])
                .collect()
        });
        let check = format!("error at B = {}, left out of the fit", holdout.map_or(0, |point| point.batch));
        document.heading("How well the lines fit");
        document.table(Table::titled(["engine", "worst residual", "at", &check], rows));
        for (name, fault) in self.fitted().filter_map(|(name, fit)| Some((name, fit.fault()?))) {
            document.warning(match fault {
                Fault::Outlier { batch, factor: by } => format!("{name} has an outlier at B = {batch}, which took {} what the other sizes predict.", factor(by)),
                Fault::Step { batch, factor: by } => format!("{name} has a step: from B = {batch} it takes {} what the smaller sizes predict. Fit each side alone.", factor(by)),
                Fault::Curved => format!("{name}'s times do not lie on a line, so take its figures as rough."),
            });
        }
    }

    fn describe_decomposition(&self, document: &mut Document) {
        let Some(split) = self.model.decomposition() else { return };
        let row = |name: String, factors: [Option<f64>; 3], unit: fn(f64) -> String| {
            [Cell::text(name)].into_iter().chain(factors.map(|value| Cell::optional(value, unit))).collect()
        };
        let rows = [
            row(
                format!("measured, at B = {}", split.batch),
                [Some(split.algorithm), split.hardware, split.total],
                factor,
            ),
            row(
                format!("published, on an {}", published::MACHINE),
                [published::ALGORITHM, published::HARDWARE, published::TOTAL].map(Some),
                times,
            ),
        ];
        document.heading("Algorithm × hardware = total");
        document.table(Table::titled(["source", "algorithm", "× hardware", "= total"], rows));
        if let Source::Sweep(record) = self.source {
            document.text(format!(
                "They differ because the published 27× covers one average's precompute. Here cpu-per-bar recomputes both averages, \
                 which is {} the multiply-adds, cpu-collapsed is vector code, and every call books its trades. \
                 In both, hardware includes the step from fp64 to fp32.",
                factor(record.multiply_add_ratio)
            ));
        }
    }

    fn describe_advice(&self, advice: &Advice, document: &mut Document) {
        let rows = advice.engines.iter().map(|it| {
            let forecast = [
                Cell::Number(it.startup_seconds, seconds),
                Cell::Number(it.seconds.value, seconds),
                Cell::text(span(it.seconds, seconds)),
            ];
            [Cell::text(&it.engine), Cell::count(it.batch)].into_iter().chain(forecast).collect()
        });
        document.heading(format!("A search of {}", several(advice.combos, "combo")));
        document.table(Table::titled(
            ["engine", "batch size to use", "start-up", "predicted time", "95% interval"],
            rows,
        ));
        let (device, cpu) = (self.device(), self.model.best_cpu());
        match advice.gpu_wins_from {
            Some(size) if size.value.is_finite() => document.text(format!(
                "Start-up included, the {device} wins over {cpu} from {} combos (95%: {}).",
                at_least_one(size.value),
                span(size, at_least_one)
            )),
            Some(_) => document.text(format!("The {device} does not gain on {cpu} as the search grows, so no size of search is large enough.")),
            None => {}
        }
        if matches!(self.source, Source::Table(record) if record.device_startup_seconds.is_none()) {
            document.text(format!("The table cannot show the device's start-up and shader compilation: give them with {} SECONDS.", setting("startup")));
        }
    }
}

fn break_even(batch: f64) -> String {
    if batch.is_finite() { number(batch) } else { "never".into() }
}

fn describe_method(record: &SweepRecord, document: &mut Document) {
    let workload = &record.context.workload;
    let rounds = record.holdout.samples.values().map(Vec::len).max().unwrap_or(0);
    let mut method =
        format!("Medians of {rounds} rounds. A call takes B combos and returns their trades and PnL.");
    if record.per_bar_bars < workload.bars {
        method += &format!(
            " cpu-per-bar ran the last {} bars, and is scaled to the whole series.",
            count(record.per_bar_bars as f64)
        );
    }
    if let Some(shape) = &record.tile_shape {
        method += &format!(" gpu ran in {} mode, with tiles of {shape}.", record.fp32.name());
    }
    if !record.setup_seconds.contains_key(EngineKind::CpuSliding.name()) {
        method += " cpu-sliding cannot run this rule.";
    }
    document.text(method);
    let wrapped = record
        .points
        .iter()
        .map(|point| point.batch)
        .filter(|batch| !workload.measured_combos.is_multiple_of(*batch));
    let wrapped: Vec<_> = wrapped.map(|batch| batch.to_string()).collect();
    if !wrapped.is_empty() {
        document.text(format!(
            "At B = {}, calls wrap around the grid's {} and compute the repeats again.",
            wrapped.join(", "),
            several(workload.measured_combos, "combo")
        ));
    }
    let setups: Vec<_> =
        record.setup_seconds.iter().map(|(name, &time)| format!("{name} {}", seconds(time))).collect();
    let place = if record.setup_is_in_calls { "inside every call" } else { "outside the calls" };
    let startup = record
        .device_startup_seconds
        .map(|time| format!(" Starting the device and compiling shaders took {}.", seconds(time)));
    document.text(format!(
        "Per-series set-up, {place}: {}.{}",
        setups.join(", "),
        startup.unwrap_or_default()
    ));
}
