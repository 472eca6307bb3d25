//! The workload and the machine, in words.

use super::chart::Caption;
use super::document::{Cell, Document, Table};
use super::units::{count, metric, percent, several};
use crate::engine::gpu::AdapterLabel;
use crate::measure::Context;
use crate::measure::cards::Card;
use crate::strategy::{AfterStop, Fill, GridText, Side, SignalKind, StopTest};

pub const DRIVER_HELP: &str = "`roofline devices` says what is missing.";
pub const SOFTWARE: &str = "a software adapter: it runs on the CPU, so its timings say nothing about any GPU";

/// Programs that take less than this share of the cores are ordinary noise.
const CROWDED: f64 = 0.15;

pub fn workload(context: &Context) -> String {
    let (label, grid) = (&context.workload, &context.workload.grid);
    let mut parts = vec![
        format!("{} ({} of {})", label.series, several(label.bars, "bar"), label.interval),
        format!("{} of {} on {}", several(label.combos, "combo"), rules(grid), grid.timeframes),
    ];
    if grid.uses_n() {
        parts.push(format!("n = {}", grid.lengths));
    }
    let settings = [
        ("where", &grid.constraint),
        ("from", &grid.from),
        ("to", &grid.to),
        ("in", &label.zone),
        ("days from", &label.day_start),
    ];
    parts.extend(settings.into_iter().filter_map(|(name, text)| Some(format!("{name} {}", text.as_ref()?))));
    parts.extend([sides(grid).into(), trading(grid)]);
    parts.join("; ")
}

fn sides(grid: &GridText) -> &'static str {
    match (grid.rules().map(|rule| rule.1.is_some()), grid.side) {
        ([false, _], Side::Long) => "always flat",
        ([_, false], Side::Both) => "long, else short",
        ([_, false], Side::Short) => "flat, else short",
        ([true, true], Side::Both) => "long or short, else flat",
        (_, Side::Long) => "long, else flat",
        _ => "short, else flat",
    }
}

/// The fill, the stops and the fee.
pub fn trading(grid: &GridText) -> String {
    let delay = grid
        .delays
        .clone()
        .map(|list| format!("{list} bars"))
        .or((grid.delay > 0).then(|| several(grid.delay, "bar")));
    let mut parts = vec![match (grid.fill, delay) {
        (Fill::Close, None) => "filled at the signal's own close".into(),
        (Fill::Close, Some(delay)) => format!("filled at the close, {delay} after the signal"),
        (Fill::NextOpen, None) => "filled at the next open".into(),
        (Fill::NextOpen, Some(delay)) => format!("filled at the next open, after a delay of {delay}"),
    }];
    let stops = ["stop-loss", "take-profit", "trailing stop"].into_iter().zip(grid.stop_lists());
    parts.extend(stops.filter_map(|(name, list)| Some(format!("{name} {}", list?))));
    parts.extend(grid.max_hold.as_ref().map(|bars| format!("held for at most {bars} bars")));
    parts.extend((grid.after_stop == AfterStop::Reenter).then(|| "entering again after a stop".into()));
    parts.extend((grid.stops == StopTest::Intrabar).then(|| "stops within the bar".into()));
    parts.push(match grid.fees.clone().unwrap_or(grid.fee.to_string()).replace('%', "") {
        fee if fee == "0" => "no fee".into(),
        fee => format!("a fee of {fee}% a trade"),
    });
    parts.extend(grid.sizes.as_ref().map(|sizes| format!("positions of {sizes} times the balance")));
    parts.join("; ")
}

fn rules(grid: &GridText) -> String {
    match (SignalKind::written_in(grid), grid.rules().map(|rule| rule.1)) {
        (Some(SignalKind::Positions), _) => "your own positions".into(),
        (Some(SignalKind::Entries), _) => "your own entries and exits".into(),
        (_, [Some(long), Some(short)]) => format!("long when {long}, short when {short}"),
        (_, [None, Some(short)]) => format!("short when {short}"),
        _ => grid.long_when.clone(),
    }
}

pub fn cpu(context: &Context) -> String {
    let machine = &context.machine;
    format!("{}, {}, {}", machine.cpu, several(machine.threads, "thread"), machine.simd)
}

pub fn machine(context: &Context) -> String {
    match &context.adapter {
        Some(adapter) => format!("{}; {} on {}", cpu(context), adapter.name, adapter.backend),
        None => cpu(context),
    }
}

/// What to call the `gpu` engine's device.
pub fn device(context: &Context) -> &'static str {
    if context.is_software() { "software adapter" } else { "GPU" }
}

fn crowding(context: &Context) -> Option<String> {
    let share = context.machine.crowding.filter(|&share| share > CROWDED)?;
    Some(format!("other programs took {} of the cores", percent(share)))
}

pub fn caption(context: &Context, title: &str, method: &str) -> Caption {
    let software =
        context.adapter.as_ref().filter(|it| it.software).map(|it| format!("{} is {SOFTWARE}.", it.name));
    let crowded = crowding(context).map(|crowding| format!("The machine was busy: {crowding}."));
    Caption {
        title: title.into(),
        subtitle: workload(context),
        footer: format!("{method}\n{}", machine(context)),
        warning: crowded.into_iter().chain(software).reduce(|both, next| format!("{both} {next}")),
    }
}

pub fn introduction(context: &Context) -> Document {
    let (mut document, label) = (Document::default(), &context.workload);
    document.text(format!("Workload: {}", workload(context)));
    document.text(format!("Machine: {}", machine(context)));
    if let Some(adapter) = context.adapter.as_ref().filter(|adapter| adapter.software) {
        document.warning(format!("{} is {SOFTWARE}.", adapter.name));
    }
    if let Some(crowding) = crowding(context) {
        document.warning(format!("{crowding}, so these timings may mislead. Stop them, and measure again."));
    }
    if label.cold_combos > 0 {
        document.warning(format!(
            "no result for {} that this series is too short to warm up.",
            several(label.cold_combos, "combo")
        ));
    }
    if label.measured_combos.saturating_add(label.cold_combos) < label.combos {
        document.text(format!(
            "The grid is large, so small calls take a sample of {} combos, and the gate no more.",
            count(label.measured_combos as f64)
        ));
    }
    document
}

pub fn cards_table(cards: &[Card]) -> Table {
    let row = |card: &Card| {
        let bandwidths =
            [card.memory_bytes, card.link_bytes].map(|rate| Cell::Number(rate, |it| metric(it, "B/s")));
        let first = [Cell::text(&card.name), Cell::Number(card.fp32_flops, |it| metric(it, "FLOP/s"))];
        first.into_iter().chain(bandwidths).chain([Cell::text(&card.source)]).collect()
    };
    Table::titled(["card", "fp32", "memory", "link", "published in"], cards.iter().map(row))
}

pub fn devices_table(adapters: &[AdapterLabel], chosen: Option<usize>) -> Table {
    let row = |(number, adapter): (usize, &AdapterLabel)| {
        let kind = if adapter.software { "software" } else { "hardware" };
        let texts = [&adapter.name, &adapter.backend, kind, &adapter.driver, &adapter.pci].map(Cell::text);
        [Cell::count(number)].into_iter().chain(texts).chain([Cell::flag(chosen == Some(number))]).collect()
    };
    Table::titled(
        ["adapter", "name", "backend", "kind", "driver", "pci", "chosen"],
        adapters.iter().enumerate().map(row),
    )
}
