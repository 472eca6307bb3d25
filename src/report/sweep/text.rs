//! A study's words and tables.

use super::method::{describe_method, describe_sample_run};
use super::study::{Study, Timings};
use crate::engine::gpu::Formulation;
use crate::measure::model::{Fault, GPU, Interval};
use crate::measure::sweep::SweepRecord;
use crate::measure::timings::FitRecord;
use crate::report::document::{Cell, Document, Table};
use crate::report::units::{at_least_one, factor, number, seconds, several, signed_percent, span, times};
use crate::report::{context, precision, published};
use crate::setting::setting;

impl Study<'_> {
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        document.verdict(self.verdict());
        match self.source {
            Timings::Sweep(record) => self.describe_sweep(record, &mut document),
            Timings::Table(record) => self.describe_table(record, &mut document),
        }
        document
    }

    fn describe_sweep(&self, record: &SweepRecord, document: &mut Document) {
        document.append(context::introduction(&record.context));
        if let Some(outlook) = &self.outlook {
            self.describe_search(record, outlook, document);
        }
        self.describe_decomposition(document);
        if !record.divergence.is_empty() {
            let bars = record.divergence_bars.map(|bars| format!(", over the last {}", several(bars, "bar")));
            document.heading(format!("What fp32 does to the fills{}", bars.unwrap_or_default()));
            document.table(precision::divergence_table(&record.divergence));
            precision::legend(Formulation::FP32_MODES, document);
            record.rounded_combos.iter().for_each(|&combos| precision::describe_rounding(combos, document));
            record
                .untested
                .iter()
                .for_each(|reason| document.text(format!("A mode is not tested here, since {reason}.")));
        }
        document.fold();
        if !record.divergence.is_empty() {
            document.text(format!(
                "The published account reports {} bp, which compares with the count shift, not with moved fills.",
                published::COUNT_SHIFT_BP
            ));
        }
        document.text(format!(
            "The published 27× covers one average's precompute. Here cpu-per-bar recomputes both averages, which is {} \
             the multiply-adds, cpu-collapsed is vector code, and every call books its trades.",
            factor(record.multiply_add_ratio)
        ));
        self.describe_advice(document);
        describe_sample_run(record, document);
        document.heading("Time per call, and speedup");
        document.table(self.timings());
        describe_method(record, document);
        self.describe_fit(document);
        if let Some(sample_run) = record.sample_run.as_ref().filter(|_| record.context.adapter.is_some()) {
            let caveat = " This grid's combos share work, which calls this small hardly do, so the verdict above is the one for a search.";
            let caveat = if sample_run.shares_work { caveat } else { "" };
            document.text(format!("Call by call, {}{caveat}", self.batch_verdict()));
        }
        self.describe_goodness(document);
    }

    fn describe_table(&self, record: &FitRecord, document: &mut Document) {
        document.text(format!("Timings: {}", record.source));
        record.disagreement.iter().for_each(|how| document.warning(how));
        if self.model.is_gpu_flat() {
            document.warning(
                "the GPU's time does not grow with the batch size, so nothing is forecast for it. Either the clock stopped \
                 before the device had finished (synchronise, and bring the results back), or the batches are too small to fill it.",
            );
        }
        document.heading(if self.speedup_only() { "Speedups" } else { "Time per call, and speedup" });
        document.table(self.timings());
        self.describe_fit(document);
        self.describe_goodness(document);
        self.describe_decomposition(document);
        if record.speedup_only && record.advice_combos.is_some() {
            document.warning(format!("{} needs times, and this table has only speedups.", setting("combos")));
        }
        self.describe_advice(document);
    }

    pub fn timings(&self) -> Table {
        let engines: Vec<&str> = self.fitted().map(|(name, _)| name).collect();
        let times = engines.iter().filter(|_| !self.speedup_only()).map(|&name| (name, false));
        let cpus = self.model.fits.keys().map(String::as_str).filter(|&name| name != GPU);
        let mut rivals: Vec<_> = cpus.filter(|_| self.model.fits.contains_key(GPU)).collect();
        rivals.sort_by_key(|&name| name != self.model.roles.naive);
        let figures: Vec<_> = times.chain(rivals.into_iter().map(|name| (name, true))).collect();

        let column = |&(name, is_speedup): &(&str, bool)| match (name.replace('-', "_"), is_speedup) {
            (key, true) => (format!("speedup_over_{key}"), format!("S over {name}")),
            (key, false) => (format!("{key}_s"), name.into()),
        };
        let rows = self.model.points.iter().map(|point| {
            let time = |name: &str| point.seconds.get(name).copied();
            let cell = |&(name, is_speedup): &(&str, bool)| match is_speedup {
                true => Cell::optional(time(name).zip(time(GPU)).map(|(cpu, gpu)| cpu / gpu), factor),
                false => Cell::optional(time(name), seconds),
            };
            [Cell::count(point.batch)].into_iter().chain(figures.iter().map(cell)).collect()
        });
        Table::new([("batch".into(), "B".into())].into_iter().chain(figures.iter().map(column)), rows)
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
                Timings::Sweep(_) => format!("Try {} 1..{wider}", setting("batch")),
                Timings::Table(_) => format!("Time batch sizes up to {wider}"),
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
            Timings::Sweep(record) => Some(&record.holdout),
            Timings::Table(_) => None,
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
        let row = |name: String, factors: [Option<f64>; 5], unit: fn(f64) -> String| {
            [Cell::text(name)].into_iter().chain(factors.map(|value| Cell::optional(value, unit))).collect()
        };
        let measured = [Some(split.algorithm), split.precision, split.device, split.total, split.hardware];
        let published =
            [Some(published::ALGORITHM), None, None, Some(published::TOTAL), Some(published::HARDWARE)];
        let rows = [
            row(format!("measured, at B = {}", split.batch), measured, factor),
            row("published".into(), published, times),
        ];
        let three_ways =
            ["source", "algorithm", "× precision", "× device", "= total", "hardware: precision × device"];
        document.heading("Where the speedup over the obvious loop comes from");
        document.table(Table::titled(three_ways, rows));
        document.text(published::introduction());
    }

    fn describe_advice(&self, document: &mut Document) {
        let Some(advice) = &self.advice else { return };
        let rows = advice.engines.iter().map(|it| {
            let forecast = [
                Cell::Number(it.startup_seconds, seconds),
                Cell::Number(it.seconds.value, seconds),
                Cell::text(span(it.seconds, seconds)),
            ];
            [Cell::text(&it.engine), Cell::count(it.batch)].into_iter().chain(forecast).collect()
        });
        document.heading(format!("A search of {}, on each engine", several(advice.combos, "combo")));
        document.table(Table::titled(
            ["engine", "batch size to use", "start-up", "predicted time", "likely range"],
            rows,
        ));
        let (device, cpu) = (self.device(), self.model.best_cpu());
        match advice.gpu_wins_from {
            Some(size) if size.value.is_finite() => document.text(format!(
                "Start-up included, the {device} wins over {cpu} from {} combos (likely {}).",
                at_least_one(size.value),
                span(size, at_least_one)
            )),
            Some(_) => document.text(format!("The {device} does not gain on {cpu} as the search grows, so no size of search is large enough.")),
            None => {}
        }
        if matches!(self.source, Timings::Table(record) if record.device_startup_seconds.is_none()) {
            document.text(format!("The table cannot show the device's start-up and shader compilation: give them with {} SECONDS.", setting("startup")));
        }
    }
}

fn break_even(batch: f64) -> String {
    if batch.is_finite() { number(batch) } else { "never".into() }
}
