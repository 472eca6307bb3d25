//! A study's charts.

use super::study::{Study, Timings};
use crate::engine::gpu::Formulation;
use crate::ledger::Divergence;
use crate::measure::estimate::CALL_SECONDS;
use crate::measure::model::{GPU, Line, Model};
use crate::measure::sweep::SweepRecord;
use crate::report::chart::colour::{self, BLUE, GREY, INK, ORANGE, PINK, RED};
use crate::report::chart::{
    Anchor, Bar, Caption, Chart, Colour, Key, Mark, Panel, Plot, Scale, Stroke, bars,
};
use crate::report::units::{count, factor, number, short, short_seconds, times};
use crate::report::{context, precision, published};

const CURVE_POINTS: usize = 48;

/// Across the whole axis.
pub(super) fn across(scale: &Scale) -> impl Iterator<Item = f64> + use<> {
    (0..=CURVE_POINTS).map(|step| scale.at(step as f64 / CURVE_POINTS as f64)).collect::<Vec<_>>().into_iter()
}

/// The geometric middle of a likely range.
pub(super) fn middle([low, high]: [Line; 2], size: f64) -> f64 {
    (low.at(size) * high.at(size)).sqrt()
}

impl Model {
    pub fn speedups(&self, slower: &str, faster: &str) -> Vec<(f64, f64)> {
        self.points
            .iter()
            .filter_map(|it| Some((it.batch as f64, it.seconds.get(slower)? / it.seconds.get(faster)?)))
            .collect()
    }
}

impl Scale {
    pub fn batch_sizes(sizes: impl IntoIterator<Item = f64>) -> Self {
        let mut scale = Self::log("batch size B, in combos per call", sizes, count);
        let powers: Vec<f64> =
            (0..50).map(|power| 2f64.powi(power)).filter(|&size| scale.holds(size)).collect();
        if powers.len() >= 3 {
            scale.ticks =
                powers.iter().step_by(powers.len().div_ceil(12)).map(|&size| (size, count(size))).collect();
        }
        scale
    }
}

/// The measured speedups of one engine over another, with the ratio of their fitted lines and its band.
pub fn speedup_curve(
    plot: &mut Plot,
    model: &Model,
    [slower, faster]: [&str; 2],
    label: String,
    colour: Colour,
) {
    let at = |batch: f64| {
        Some((batch, model.versus(slower, faster, |slow, fast| slow.at(batch) / fast.at(batch))?))
    };
    let fitted: Vec<_> = across(&plot.x).filter_map(at).collect();
    plot.keys.push(Key(colour, label));
    plot.marks.extend([
        Mark::Band(fitted.iter().map(|(batch, it)| (*batch, it.low, it.high)).collect(), colour),
        Mark::Line(fitted.iter().map(|(batch, it)| (*batch, it.value)).collect(), Stroke::solid(colour)),
        Mark::Dots(model.speedups(slower, faster), colour),
    ]);
}

impl Study<'_> {
    pub fn charts(&self) -> Vec<Chart> {
        let divergence = match self.source {
            Timings::Sweep(record) if !record.divergence.is_empty() => Some(divergence(record)),
            _ => None,
        };
        let timing = (!self.speedup_only()).then(|| self.timing());
        let payoff = self.outlook.as_ref().map(|outlook| self.payoff(outlook));
        [payoff, self.payoff_by_bars(), Some(self.speedup()), self.decomposition(), timing, divergence]
            .into_iter()
            .flatten()
            .collect()
    }

    pub(super) fn caption(&self, title: &str, method: &str) -> Caption {
        match self.source {
            Timings::Sweep(record) => context::caption(&record.context, title, method),
            Timings::Table(record) => {
                let subtitle = format!("Timings from {}", record.source);
                Caption { title: title.into(), subtitle, footer: method.into(), warning: None }
            }
        }
    }

    fn batch_axis(&self) -> Scale {
        Scale::batch_sizes(self.model.points.iter().map(|point| point.batch as f64))
    }

    /// Each card's likely speedup over the best CPU engine, by the batch size.
    fn estimated_speedups(&self) -> Vec<(&str, Vec<(f64, f64)>)> {
        let (Timings::Sweep(SweepRecord { prospects: Some(prospects), .. }), Some(cpu)) =
            (self.source, self.model.fits.get(self.model.best_cpu()))
        else {
            return Vec::new();
        };
        let curves = prospects.cards.iter().map(|card| {
            let lines = prospects.call.call_lines(card, self.model.largest_batch());
            let speedup = |batch| (batch, cpu.line.at(batch) / middle(lines, batch));
            (card.name.as_str(), across(&self.batch_axis()).map(speedup).collect())
        });
        curves.collect()
    }

    fn speedup(&self) -> Chart {
        let (model, roles) = (&self.model, self.model.roles);
        let has_gpu = model.fits.contains_key(GPU);
        let curves: Vec<[&str; 2]> = if has_gpu {
            model.rivals().into_iter().map(|cpu| [cpu, GPU]).collect()
        } else {
            self.fitted().skip(1).map(|(cpu, _)| [roles.naive, cpu]).collect()
        };
        let resolved = model.wider_batch().is_none();
        let ceilings: Vec<_> = model
            .rivals()
            .into_iter()
            .filter(|_| resolved)
            .filter_map(|cpu| Some((cpu, model.ceiling(cpu)?.value)))
            .collect();
        let measured =
            curves.iter().flat_map(|&[slower, faster]| model.speedups(slower, faster)).map(|point| point.1);
        let estimated = self.estimated_speedups();
        let mut values: Vec<f64> = measured
            .chain(estimated.iter().flat_map(|it| &it.1).map(|point| point.1))
            .chain(ceilings.iter().map(|it| it.1))
            .filter(|&value| value > 0.0)
            .collect();
        // Parity is shown unless it is so far below that it would flatten the curves.
        values.extend(values.iter().any(|&value| value < 20.0).then_some(1.0));
        let bare = Scale::log("", values, times);
        let y = Scale::log("speedup S(B)", [bare.at(-0.02), bare.at(1.01)], times);

        let title = if has_gpu {
            format!("From what batch size is a call quicker on the {}?", self.device())
        } else {
            "No GPU was found: the CPU engines, and estimates".into()
        };
        let mut method =
            "Dots are medians, solid lines are fits, and bands are their 95% intervals.".to_owned();
        if !estimated.is_empty() {
            let [quick, slow] = CALL_SECONDS.map(short_seconds);
            method += &format!(
                " Dashed curves are estimates from each card's peaks, with {quick} to {slow} a call, not measurements."
            );
        }
        let caption = self.caption(&title, &method);
        let mut plot = Plot::new(caption, self.batch_axis(), y);
        if plot.y.holds(1.0) {
            plot.marks
                .push(Mark::Line(vec![(plot.x.at(0.0), 1.0), (plot.x.at(1.0), 1.0)], Stroke::thin(INK)));
            plot.marks.push(Mark::Label(
                (plot.x.at(0.008), 1.0),
                "1×: equal speed".into(),
                INK,
                Anchor::Start,
            ));
        }
        for [slower, faster] in curves {
            let (faster_name, colour) = if has_gpu {
                (self.device(), colour::of_engine(slower))
            } else {
                (faster, colour::of_engine(faster))
            };
            speedup_curve(&mut plot, model, [slower, faster], format!("{faster_name} over {slower}"), colour);
        }
        for (index, (card, points)) in estimated.into_iter().enumerate() {
            let colour = colour::of_card(index);
            plot.keys.push(Key(colour, format!("{card} over {}, estimate", model.best_cpu())));
            plot.marks.push(Mark::SideLabel(points[points.len() - 1].1, format!("{card}, estimate"), colour));
            plot.marks.push(Mark::Line(points, Stroke::dashed(colour)));
        }
        for (cpu, ceiling) in ceilings {
            plot.level(ceiling, format!("ceiling {}", factor(ceiling)), colour::of_engine(cpu));
        }
        self.mark_batch_sizes(&mut plot);
        self.mark_algorithm(&mut plot);
        plot.draw("speedup.svg")
    }

    /// A size that is off the axis is given in the corner instead.
    fn mark_batch_sizes(&self, plot: &mut Plot) {
        let model = &self.model;
        let (cpu, mut off_axis) = (model.best_cpu(), Vec::new());
        let sizes = [
            ("ridge".to_owned(), model.ridge(), GREY),
            (format!("break-even over {cpu}"), model.break_even(cpu), colour::of_engine(cpu)),
        ];
        for (name, size, colour) in
            sizes.into_iter().filter_map(|(name, size, colour)| Some((name, size?.value, colour)))
        {
            let label = match size {
                f64::INFINITY if name == "ridge" => "ridge: unresolved".into(),
                f64::INFINITY => format!("{name}: never"),
                _ if !plot.x.holds(size) && size < 1.0 => format!("{name}: below B = 1"),
                _ => format!("{name}: B = {}", number(size)),
            };
            if plot.x.holds(size) { plot.post(size, label, colour) } else { off_axis.push(label) }
        }
        off_axis.extend(model.wider_batch().map(|_| "ceiling: unresolved".into()));
        plot.marks.push(Mark::Label(
            (plot.x.at(0.995), plot.y.at(0.0)),
            off_axis.join("; "),
            GREY,
            Anchor::End,
        ));
    }

    fn mark_algorithm(&self, plot: &mut Plot) {
        let Some(split) = self.model.decomposition() else { return };
        let (Some(low), Some(high), batch) = (split.hardware, split.total, split.batch as f64) else {
            return;
        };
        let beside = (plot.x.at(plot.x.share(batch) - 0.012), low * (high / low).powf(0.8));
        plot.marks.push(Mark::Line(vec![(batch, low), (batch, high)], Stroke::dashed(INK)));
        plot.marks.push(Mark::Label(
            beside,
            format!("this gap is the algorithm: {}", factor(split.algorithm)),
            INK,
            Anchor::End,
        ));
    }

    fn timing(&self) -> Chart {
        let y = Scale::log(
            "time per call T(B)",
            self.fitted().flat_map(|(_, fit)| fit.times.clone()),
            short_seconds,
        );
        let caption = self.caption(
            "What a call costs",
            "Dots are medians, and lines are the fits of a fixed cost plus a cost per combo.",
        );
        let mut plot = Plot::new(caption, self.batch_axis(), y);
        for (name, fit) in self.fitted() {
            let colour = colour::of_engine(name);
            plot.keys.push(Key(colour, if name == GPU { self.device().into() } else { name.into() }));
            plot.marks.push(Mark::Line(
                across(&plot.x).map(|batch| (batch, fit.line.at(batch))).collect(),
                Stroke::solid(colour),
            ));
            plot.marks.push(Mark::Dots(
                fit.batches.iter().copied().zip(fit.times.iter().copied()).collect(),
                colour,
            ));
        }
        plot.draw("timing.svg")
    }

    fn decomposition(&self) -> Option<Chart> {
        let split = self.model.decomposition()?;
        let device = self.device();
        let factors = match (split.precision, split.device, split.hardware) {
            (Some(precision), on_device, _) => [("× precision (fp32)".into(), precision, RED)]
                .into_iter()
                .chain(on_device.map(|factor| (format!("× device ({device})"), factor, PINK)))
                .collect(),
            (None, _, hardware) => {
                Vec::from_iter(hardware.map(|factor| (format!("× hardware ({device})"), factor, PINK)))
            }
        };
        let ends =
            [split.algorithm * split.precision.unwrap_or(1.0), split.total.unwrap_or(1.0), published::TOTAL];
        let scale = Scale::log("", [1.0, split.algorithm].into_iter().chain(ends), times);
        let panel =
            |heading: String, algorithm: f64, factors: Vec<(String, f64, Colour)>, total: Option<f64>| {
                let (mut bars, mut product) = (Vec::new(), 1.0);
                for (label, factor, colour) in
                    [("algorithm".into(), algorithm, ORANGE)].into_iter().chain(factors)
                {
                    bars.push(Bar {
                        label,
                        span: Some((product, product * factor)),
                        colour,
                        note: times(factor),
                    });
                    product *= factor;
                }
                bars.extend(total.map(|it| Bar {
                    label: "= total".into(),
                    span: Some((1.0, it)),
                    colour: BLUE,
                    note: times(it),
                }));
                Panel { heading, scale: scale.clone(), bars }
            };
        let origin =
            if matches!(self.source, Timings::Sweep(_)) { "Measured here" } else { "From the table" };
        let panels = [
            panel(format!("{origin}, at B = {}", split.batch), split.algorithm, factors, split.total),
            panel(
                format!("Published, on an {} (marketmaker.cc)", published::MACHINE),
                published::ALGORITHM,
                vec![("× hardware (fp32 and GPU)".into(), published::HARDWARE, PINK)],
                Some(published::TOTAL),
            ),
        ];
        let method = "Each factor starts where the last ended, and one below 1× runs backwards. The published baseline differs from this one.";
        Some(bars(
            "decomposition.svg",
            &self.caption("How much of the speedup is the hardware?", method),
            &[],
            &panels,
        ))
    }
}

fn divergence(record: &SweepRecord) -> Chart {
    let panel = |heading: &str, value: fn(&Divergence) -> f64, note: fn(&Divergence) -> String| {
        let bar = |(&mode, found): (&Formulation, &Divergence)| Bar {
            label: mode.name().into(),
            span: Some((0.0, value(found))),
            colour: precision::colour_of(mode),
            note: format!("{} bp{}", number(value(found)), note(found)),
        };
        let values = record.divergence.values().map(value).chain([0.0, 1.0]);
        Panel {
            heading: heading.into(),
            scale: Scale::linear("", values, short),
            bars: record.divergence.iter().map(bar).collect(),
        }
    };
    let panels = [
        panel(
            "Moved fills, in bp of all fills",
            |it| it.moved_bp,
            |it| format!(" ({} of {})", count(it.moved as f64), count(it.fills as f64)),
        ),
        panel("Extra fills, in bp of all fills", Divergence::extra_bp, |it| {
            format!(" ({})", count(it.extra as f64))
        }),
        panel(
            "Trades more or fewer (the count shift), in bp of all trades",
            |it| it.count_shift_bp,
            |it| format!(" ({} trades)", count(it.count_shift as f64)),
        ),
        panel(
            "The worst combo's change in PnL, where 100 bp is one percentage point",
            |it| it.worst_pnl_bp,
            |_| String::new(),
        ),
    ];
    let untested =
        record.untested.as_ref().map(|reason| format!(" Each other mode is not tested, since {reason}."));
    let method = format!(
        "Against fp64. level uses fp32 prices, delta their differences, and certified refines delta's uncertain bars.{}",
        untested.unwrap_or_default()
    );
    let caption = context::caption(&record.context, "What fp32 does to the fills", &method);
    bars("divergence.svg", &caption, &[], &panels)
}
