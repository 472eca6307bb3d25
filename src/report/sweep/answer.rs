//! A sweep's first screen: how long the search takes, what a card might do, the split and the divergence.

use super::study::Study;
use crate::measure::estimate::{Estimate, INSTRUCTION_SHARES, STARTUP_SECONDS};
use crate::measure::model::GPU;
use crate::measure::outlook::{Outlook, SearchLine};
use crate::measure::sample_run::WholeJob;
use crate::measure::sweep::SweepRecord;
use crate::report::context::DRIVER_HELP;
use crate::report::document::{Cell, Document, Table};
use crate::report::units::{count, dollars, duration, factor, roughly, several, short};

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

pub(super) fn host_text(record: &SweepRecord) -> String {
    record.host_cores.map_or("this machine".into(), |cores| several(cores.get(), "core"))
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
        if let Some(alone) = self.host.as_ref().map(|host| host.best_cpu().1.seconds(outlook.combos)) {
            text += &format!(
                " Cards are estimated beside {}, which alone would take about {}.",
                host_text(record),
                duration(alone.value)
            );
        }
        text
    }

    pub(super) fn describe_search(&self, record: &SweepRecord, outlook: &Outlook, document: &mut Document) {
        let row = |[label, payer]: [&str; 2], basis: &str, likely: [f64; 2], rest: [Cell; 3]| {
            let price = record.prices.iter().rfind(|price| price.0 == payer).map(|price| price.1 / 3600.0);
            let cost = price
                .map(|price| format!("{} to {}", dollars(price * likely[0]), dollars(price * likely[1])));
            let time = format!("{} to {}", duration(likely[0]), duration(likely[1]));
            [label, basis, &time]
                .map(Cell::text)
                .into_iter()
                .chain(rest)
                .chain([Cell::text(cost.unwrap_or_default())])
                .collect()
        };
        let ends = |search: SearchLine| {
            let time = search.seconds(outlook.combos);
            [time.low, time.high]
        };
        let ((name, cpu), none) = (outlook.best_cpu(), || [Cell::EMPTY; 3]);
        let mut rows =
            vec![row([name, if self.host.is_some() { "" } else { "cpu" }], "forecast", ends(cpu), none())];
        if let Some((&gpu, size)) = outlook.engines.get(GPU).zip(outlook.gpu_wins_from()) {
            let wins = if size.value.is_finite() {
                format!("past {} combos", roughly(size.value))
            } else {
                "at no size".into()
            };
            rows.push(row(
                [self.device(), GPU],
                "forecast",
                ends(gpu),
                [Cell::EMPTY, Cell::EMPTY, Cell::text(wins)],
            ));
        }
        let host = host_text(record);
        rows.extend(self.host.iter().map(|alone| {
            row([&format!("{host} alone"), "cpu"], "estimate", ends(alone.best_cpu().1), none())
        }));
        rows.extend(self.estimates.iter().map(|it| {
            let rest = [
                Cell::Number(it.at_best_seconds, duration),
                Cell::text(it.bound_by),
                Cell::text(winning_sizes(it)),
            ];
            row([&it.card; 2], "estimate", it.likely_seconds, rest)
        }));
        document.heading(format!("A {}, start-up included", job_text(record, outlook)));
        document.table(Table::titled(
            ["on", "basis", "likely time", "at best", "bound by", "pays off", "cost"],
            rows,
        ));
        if !self.estimates.is_empty() {
            let [most, least] = INSTRUCTION_SHARES.map(|share| 100.0 * share);
            let [quick, slow] = STARTUP_SECONDS.map(short);
            document.text(format!("A forecast is timed here. An estimate sets counted work against a card's published peaks, with {host} as its host."));
            document.text(format!("Measured on an H200: {quick} s to start. Assumed: up to {slow} s for that, and {least:.0}% to {most:.0}% of a card's instruction rate."));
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
