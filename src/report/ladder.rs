//! The report on a speed ladder.

use serde::Serialize;

use super::chart::colour::{self, SILVER};
use super::chart::{Bar, Chart, Key, Panel, Scale, bars};
use super::document::{Cell, Document, Table};
use super::units::{factor, number, percent, several, short};
use super::{context, published};
use crate::engine::EngineKind;
use crate::measure::Rung;
use crate::measure::ladder::{GPU_SUMS, LadderRecord, ONE_CORE};

/// The climb on the CPU, from the slowest one-core rung to the fastest rung: `total = engine × orchestration`.
#[derive(Serialize)]
pub struct Split {
    slowest: String,
    fastest: String,
    total: f64,
    engine: f64,
    /// What all cores give `cpu-direct` over one.
    orchestration: f64,
}

impl Split {
    pub fn of(record: &LadderRecord) -> Option<Self> {
        let is_exact_cpu = |rung: &&Rung| rung.inexact.is_none() && !is_on_device(rung);
        let timed = || {
            ordered(record).into_iter().filter(is_exact_cpu).filter_map(|rung| Some((rung, rung.per_second?)))
        };
        let (slowest, fastest) = (timed().find(|(rung, _)| rung.threads == 1)?, timed().next_back()?);
        let orchestration = record.speed(EngineKind::CpuDirect.name())? / record.speed(ONE_CORE)?;
        let total = fastest.1 / slowest.1;
        Some(Self {
            slowest: slowest.0.name.clone(),
            fastest: fastest.0.name.clone(),
            total,
            engine: total / orchestration,
            orchestration,
        })
    }
}

/// Slowest first, after those with no speed.
fn ordered(record: &LadderRecord) -> Vec<&Rung> {
    let mut rungs: Vec<_> = record.rungs.iter().collect();
    rungs.sort_by(|a, b| a.per_second.unwrap_or(0.0).total_cmp(&b.per_second.unwrap_or(0.0)));
    rungs
}

fn is_on_device(rung: &Rung) -> bool {
    !rung.peer && [EngineKind::Gpu.name(), GPU_SUMS].contains(&&rung.name[..])
}

fn is_software(record: &LadderRecord, rung: &Rung) -> bool {
    is_on_device(rung) && record.context.is_software()
}

pub fn table(record: &LadderRecord) -> Table {
    let mut below = None;
    let rows = ordered(record).into_iter().map(|rung| {
        let gate = match (&rung.absence, &rung.failure, rung.inexact) {
            (Some(absence), ..) => format!("not run: {absence}"),
            (_, Some(failure), _) => format!("failed: {failure}"),
            (_, _, Some(it)) => format!(
                "fp32: {} trades more or fewer, and PnL off by up to {} bp",
                it.count_shift,
                number(it.worst_pnl_bp)
            ),
            _ if is_software(record, rung) => "passed, on a software adapter".into(),
            _ => "passed".into(),
        };
        let step = rung
            .per_second
            .zip(std::mem::replace(&mut below, rung.per_second))
            .map(|(speed, below)| speed / below);
        vec![
            Cell::text(&rung.name),
            Cell::count(rung.threads),
            Cell::optional(rung.per_second, number),
            Cell::optional(step, factor),
            Cell::optional(rung.ledger_share.map(|share| 1.0 - share), percent),
            Cell::optional(rung.ledger_share, percent),
            rung.trades.map_or(Cell::EMPTY, Cell::count),
            Cell::text(gate),
        ]
    });
    let columns = [
        ("name", "rung"),
        ("threads", "threads"),
        ("per_second", "backtests/s"),
        ("step", "step"),
        ("averages_share", "averages"),
        ("ledger_share", "ledger"),
        ("trades", "trades"),
        ("gate", "gate"),
    ];
    Table::new(columns, rows)
}

pub fn document(record: &LadderRecord) -> Document {
    let mut document = context::introduction(&record.context);
    document.heading("The speed ladder");
    document.table(table(record));
    document.text(format!(
        "Medians, in calls of {} with their trades. A step is a rung's speed over the one before it.",
        several(record.batch, "combo")
    ));
    if record.rungs.iter().any(|rung| !rung.peer && rung.name == GPU_SUMS) {
        document.text("gpu convolves, as cpu-collapsed does, and gpu-sums reads integer prefix sums. backtest takes the cheaper.");
    }
    let sampled =
        record.rungs.iter().filter_map(|rung| Some(format!("{} {}", rung.name, percent(rung.timed_share?))));
    if let Some(shares) = sampled.reduce(|all, next| format!("{all}, {next}")) {
        document
            .text(format!("To keep to the time, these ran a share of the work and are scaled: {shares}."));
    }
    if let Some(bars) = record.gated_bars {
        document.text(format!(
            "The engines' trades are those of the gate, which ran the last {}.",
            several(bars, "bar")
        ));
    }
    if let Some(it) = Split::of(record) {
        document.text(format!(
            "From {} to {}: {} = {} engine × {} orchestration. Published, from pandas to 12 processes: {}. {}",
            it.slowest,
            it.fastest,
            factor(it.total),
            factor(it.engine),
            factor(it.orchestration),
            published::LADDER,
            published::introduction(),
        ));
    }
    let fastest = |peer: bool| {
        ordered(record)
            .into_iter()
            .rev()
            .filter(|rung| rung.peer == peer && !(peer && rung.inexact.is_some()))
            .find_map(|rung| Some((&rung.name, rung.per_second?)))
    };
    if let Some((name, speed)) = fastest(false) {
        let lead = fastest(true)
            .map(|(peer, theirs)| format!(", {} the fastest exact peer, {peer}", factor(speed / theirs)));
        document.verdict(format!(
            "{name} is the fastest engine, at {} backtests/s{}.",
            number(speed),
            lead.unwrap_or_default()
        ));
    }
    document
}

pub fn chart(record: &LadderRecord) -> Chart {
    let bar = |rung: &Rung| Bar {
        label: if is_software(record, rung) {
            format!("{} (software adapter)", rung.name)
        } else {
            rung.name.clone()
        },
        span: rung.per_second.map(|speed| (0.0, speed)),
        colour: if rung.peer { SILVER } else { colour::of_engine(&rung.name) },
        note: match rung.per_second {
            Some(speed) => {
                format!("{}{}", number(speed), if rung.inexact.is_some() { ", inexact" } else { "" })
            }
            None => "failed the gate".into(),
        },
    };
    let speeds =
        record.rungs.iter().filter_map(|rung| rung.per_second).flat_map(|speed| [speed, speed / 2.0]);
    let panel = Panel {
        heading: String::new(),
        scale: Scale::log("backtests per second, trades included", speeds, short),
        bars: ordered(record).into_iter().rev().filter(|rung| rung.absence.is_none()).map(bar).collect(),
    };
    let keys = Vec::from_iter(
        record
            .rungs
            .iter()
            .any(|rung| rung.peer)
            .then(|| Key(SILVER, "other programs; roofline's engines are in colour".into())),
    );
    let caption = context::caption(
        &record.context,
        "The speed ladder",
        "Each rung was checked against the fp64 trades and PnL.",
    );
    bars("ladder.svg", &caption, &keys, &[panel])
}
