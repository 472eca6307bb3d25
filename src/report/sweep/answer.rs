//! A sweep's first screen: how long the search takes, what a card might do, the split and the divergence.

use super::study::Study;
use crate::engine::gpu::DRIVER_HELP;
use crate::measure::estimate::{Estimate, INSTRUCTION_SHARES, STARTUP_SECONDS};
use crate::measure::model::GPU;
use crate::measure::outlook::Outlook;
use crate::measure::sample_run::WholeJob;
use crate::measure::sweep::SweepRecord;
use crate::report::document::{Cell, Document, Table};
use crate::report::units::{count, duration, factor, roughly, several, short, span};

/// Nobody would buy or rent a card to shorten a search of fewer seconds.
const FAST_ENOUGH: f64 = 5.0;

/// The sizes from which a card should win, in words that follow "pays off".
pub(super) fn winning_sizes(estimate: &Estimate) -> String {
    match estimate.wins_from {
        [f64::INFINITY, _] => "at no size".into(),
        [low, f64::INFINITY] => format!("past {} combos, if ever", roughly(low)),
        [low, high] => format!("past {}–{} combos", roughly(low), roughly(high)),
    }
}

fn whole_job(record: &SweepRecord) -> Option<&WholeJob> {
    record.sample_run.as_ref()?.whole_job.as_ref()
}

fn job_text(record: &SweepRecord, outlook: &Outlook) -> String {
    let combos = several(outlook.combos, "combo");
    let Some(job) = whole_job(record) else { return format!("search of {combos}") };
    let shuffles =
        if job.shuffles > 0 { format!(" and {}", several(job.shuffles, "shuffle")) } else { String::new() };
    format!("job of {}{shuffles} ({combos} in all)", several(job.symbols, "symbol"))
}

impl Study<'_> {
    pub(super) fn search_verdict(&self, record: &SweepRecord, outlook: &Outlook) -> String {
        let ((name, cpu), device) = (outlook.best_cpu(), self.device());
        let on_cpu = cpu.seconds(outlook.combos);
        let mut text = format!(
            "{} {} takes about {} on {name}, the best CPU engine.",
            if outlook.combos == outlook.measured || whole_job(record).is_some() { "this" } else { "a" },
            job_text(record, outlook),
            duration(on_cpu.value)
        );
        if on_cpu.value < FAST_ENOUGH {
            text += " The CPU is already fast enough: no card can save more than that.";
        }
        let on_gpu = outlook.engines.get(GPU).map(|gpu| gpu.seconds(outlook.combos));
        match on_gpu.zip(outlook.gpu_wins_from()) {
            Some((on_gpu, wins_from)) if !record.context.is_software() => {
                let outcome = match on_gpu {
                    _ if on_gpu.high < on_cpu.low => {
                        format!("is {} as fast", factor(on_cpu.value / on_gpu.value))
                    }
                    _ if on_gpu.low > on_cpu.high => "does not pay off".into(),
                    _ => "is too close to call".into(),
                };
                text += &format!(
                    " This {device} takes about {} with its start-up, so it {outcome}.",
                    duration(on_gpu.value)
                );
                text += &match wins_from.value {
                    f64::INFINITY => " A larger search would not gain on the CPU.".into(),
                    size => format!(" It wins from about {} combos of this kind.", roughly(size)),
                };
            }
            _ => {
                let soonest =
                    self.estimates.iter().min_by(|a, b| a.likely_seconds[1].total_cmp(&b.likely_seconds[1]));
                text.extend(soonest.map(|estimate| {
                    let [low, high] = estimate.likely_seconds.map(duration);
                    format!(
                        " No hardware GPU was measured. By estimate, the {} would take {low} to {high}, and pays off {}.",
                        estimate.card,
                        winning_sizes(estimate)
                    )
                }));
            }
        }
        text
    }

    pub(super) fn describe_search(&self, record: &SweepRecord, outlook: &Outlook, document: &mut Document) {
        let measured = |(name, label): (&str, &str)| {
            let (time, search) =
                (outlook.engines.get(name)?.seconds(outlook.combos), outlook.gpu_wins_from());
            let wins = search.filter(|_| name == GPU).map(|size| match size.value {
                f64::INFINITY => "at no size".into(),
                size => format!("past {} combos", roughly(size)),
            });
            let cells = [
                Cell::text(label),
                Cell::text("forecast"),
                Cell::text(span(time, duration)),
                Cell::EMPTY,
                Cell::EMPTY,
            ];
            Some(cells.into_iter().chain([Cell::text(wins.unwrap_or_default())]).collect())
        };
        let estimated = |estimate: &Estimate| {
            let [low, high] = estimate.likely_seconds.map(duration);
            vec![
                Cell::text(&estimate.card),
                Cell::text("estimate"),
                Cell::text(format!("{low} to {high}")),
                Cell::Number(estimate.at_best_seconds, duration),
                Cell::text(estimate.bound_by),
                Cell::text(winning_sizes(estimate)),
            ]
        };
        let engines = [(outlook.best_cpu().0, outlook.best_cpu().0), (GPU, self.device())];
        let rows = engines.into_iter().filter_map(measured).chain(self.estimates.iter().map(estimated));
        document.heading(format!("A {}, start-up included", job_text(record, outlook)));
        document
            .table(Table::titled(["on", "basis", "likely time", "at best", "bound by", "pays off"], rows));
        if !self.estimates.is_empty() {
            let [most, least] = INSTRUCTION_SHARES.map(|share| 100.0 * share);
            let [quick, slow] = STARTUP_SECONDS.map(short);
            document.text(format!(
                "A forecast is timed here. An estimate sets counted work against a card's peaks, and assumes {least:.0}% to {most:.0}% \
                 of its instruction rate, {quick} to {slow} s to start it, and this machine as its host."
            ));
        }
        if let Some(job) = whole_job(record) {
            document.text(format!(
                "Scaled from a few of its {} searches, run as backtest runs them. The other figures are of one search.",
                count(job.searches as f64)
            ));
        } else if outlook.combos != outlook.measured {
            document
                .text(format!("Scaled in proportion from this grid's {}.", count(outlook.measured as f64)));
        }
        if record.context.adapter.is_none() {
            document.text(format!("No GPU adapter was found. {DRIVER_HELP}"));
        }
    }
}
