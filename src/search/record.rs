//! A search's results.

use serde::{Deserialize, Serialize};

use super::WalkForward;
use crate::engine::gpu::Formulation;
use crate::engine::{EngineKind, Workload};
use crate::ledger::{Metric, Metrics, Trade};
use crate::market::time::time_text;
use crate::measure::Context;
use crate::strategy::Axis;

/// An equity curve keeps the extremes of this many runs of trades.
const EQUITY_RUNS: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BacktestRecord {
    #[serde(flatten)]
    pub context: Context,
    pub engine: EngineKind,
    pub fp32: Option<Formulation>,
    /// Where `auto` chose the engine.
    pub chosen_because: Option<String>,
    pub batch: usize,
    pub sort: Metric,
    pub combos: Vec<ComboResult>,
    /// The best combo's running PnL, by exit bar.
    pub best_equity: Vec<(f64, f64)>,
    pub walk_forward: Option<WalkForward>,
}

impl BacktestRecord {
    /// The combos that warmed up, best first.
    pub fn ranked(&self) -> Vec<(&ComboResult, &Metrics)> {
        let mut ranked: Vec<_> =
            self.combos.iter().filter_map(|combo| Some((combo, combo.metrics.as_ref()?))).collect();
        ranked.sort_by(|a, b| self.sort.score(b.1).total_cmp(&self.sort.score(a.1)));
        ranked
    }
}

/// One combo of a grid, and how it traded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComboResult {
    /// As it was typed.
    pub timeframe: String,
    /// The length of the rule's left-hand average.
    pub length: u32,
    /// The length of its right-hand average, unless both take `n`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length2: Option<u32>,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_loss: Option<f64>,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub take_profit: Option<f64>,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trailing_stop: Option<f64>,
    /// Whether the series is long enough for both averages to be defined.
    pub warmed_up: bool,
    /// `None` if it never warmed up.
    #[serde(flatten)]
    pub metrics: Option<Metrics>,
}

impl ComboResult {
    /// Every combo of the grid. `metrics` belong to those that warm up.
    pub(crate) fn all(workload: &Workload, metrics: Vec<Metrics>) -> Vec<Self> {
        let grid = workload.grid;
        let mut warm = workload.warm.iter().zip(metrics).peekable();
        let result = |number: usize| {
            let combo = grid.combo(number);
            let length =
                |axis: Axis| grid.number(axis, combo.place[axis as usize]).map(|length| length as u32);
            let metrics = warm.next_if(|&(&warm, _)| warm == number).map(|(_, metrics)| metrics);
            Self {
                timeframe: grid.label(Axis::Timeframe, combo.signal.timeframe),
                length: length(Axis::Length).unwrap_or(0),
                length2: length(Axis::Length2),
                stop_loss: combo.stops.loss,
                take_profit: combo.stops.profit,
                trailing_stop: combo.stops.trailing,
                warmed_up: metrics.is_some(),
                metrics,
            }
        };
        (0..grid.combos()).map(result).collect()
    }

    /// Its value on each numeric axis that applies.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = (Axis, f64)> + use<> {
        let values = [
            Some(self.length.into()),
            self.length2.map(f64::from),
            self.stop_loss,
            self.take_profit,
            self.trailing_stop,
        ];
        Axis::ALL[1..].iter().zip(values).filter_map(|(&axis, value)| Some((axis, value?)))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct TradeRow {
    side: &'static str,
    entry_time: String,
    entry_price: f64,
    exit_time: String,
    exit_price: f64,
    exit_bar: usize,
    gross_pct: f64,
    pnl_pct: f64,
    equity_pct: f64,
}

impl TradeRow {
    pub const COLUMNS: [&str; 9] = [
        "side",
        "entry_time",
        "entry_price",
        "exit_time",
        "exit_price",
        "exit_bar",
        "gross_pct",
        "pnl_pct",
        "equity_pct",
    ];

    pub(super) fn list(workload: &Workload, trades: &[Trade]) -> Vec<Self> {
        let (series, text, mut gross) = (workload.series, workload.grid.text(), 0.0);
        let row = |(trade, count): (&Trade, u32)| {
            let (entry, exit) = (trade.entry + text.delay, trade.exit + text.delay);
            gross += trade.gain_pct;
            Self {
                side: if trade.long { "long" } else { "short" },
                entry_time: time_text(series.times()[entry]),
                entry_price: series.closes()[entry],
                exit_time: time_text(series.times()[exit]),
                exit_price: series.closes()[exit],
                exit_bar: exit,
                gross_pct: trade.gain_pct,
                pnl_pct: trade.gain_pct - text.fee,
                equity_pct: gross - text.fee * f64::from(count),
            }
        };
        trades.iter().zip(1..).map(row).collect()
    }
}

pub(super) fn equity_curve(trades: &[TradeRow]) -> Vec<(f64, f64)> {
    let mut curve = Vec::new();
    for run in trades.chunks(trades.len().div_ceil(EQUITY_RUNS).max(1)) {
        let by_equity = |a: &&TradeRow, b: &&TradeRow| a.equity_pct.total_cmp(&b.equity_pct);
        let mut kept: Vec<_> = [run.iter().min_by(by_equity), run.iter().max_by(by_equity), run.last()]
            .into_iter()
            .flatten()
            .collect();
        kept.sort_by_key(|trade| trade.exit_bar);
        kept.dedup_by_key(|trade| trade.exit_bar);
        curve.extend(kept.iter().map(|trade| (trade.exit_bar as f64, trade.equity_pct)));
    }
    curve
}
