//! A search's results.

use serde::{Deserialize, Serialize};

use super::curves::Curves;
use super::results::Results;
use super::walk_forward::WalkForward;
use crate::engine::EngineKind;
use crate::engine::gpu::Formulation;
use crate::ledger::{Metric, Metrics, Ranking, Reason, Trade};
use crate::market::Series;
use crate::market::time::time_text;
use crate::measure::Context;

/// The running PnL keeps the extremes of this many runs of trades.
const EQUITY_RUNS: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BacktestRecord {
    #[serde(flatten)]
    pub context: Context,
    pub engine: EngineKind,
    pub fp32: Option<Formulation>,
    /// Where `auto` chose the engine.
    pub chosen_because: Option<String>,
    /// What the host did for the `gpu` engine, and why.
    #[serde(default)]
    pub host_work: Vec<String>,
    /// How many of the device's results were computed again in fp64.
    #[serde(default)]
    pub audited: usize,
    /// Not stored, so that a search always writes the same file.
    #[serde(skip)]
    pub audit_seconds: f64,
    pub batch: usize,
    pub sort: Metric,
    /// A file without it ranked every combo alike.
    #[serde(default)]
    pub min_trades: u64,
    pub combos: Results,
    /// The best combo's running PnL, by exit bar.
    pub best_equity: Vec<(f64, f64)>,
    #[serde(default)]
    pub best_curves: Option<Curves>,
    /// Over the best combo's bars.
    #[serde(default)]
    pub buy_and_hold: Option<Holding>,
    pub walk_forward: Option<WalkForward>,
}

impl BacktestRecord {
    pub fn ranking(&self) -> Ranking {
        Ranking { sort: self.sort, min_trades: self.min_trades }
    }
}

/// A long position held from one close to the last, without a fee.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holding {
    pub first_time: String,
    pub gain_pct: f64,
    pub equity_drawdown_pct: f64,
    pub annual_sharpe: Option<f64>,
}

impl Holding {
    pub(super) fn new(first_time: i64, metrics: Metrics) -> Self {
        Self {
            first_time: time_text(first_time),
            gain_pct: metrics.open_pct.unwrap_or(0.0),
            equity_drawdown_pct: metrics.equity_drawdown_pct.unwrap_or(0.0),
            annual_sharpe: metrics.annual_sharpe,
        }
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
    exit_reason: &'static str,
}

impl TradeRow {
    pub const COLUMNS: [&str; 10] = [
        "side",
        "entry_time",
        "entry_price",
        "exit_time",
        "exit_price",
        "exit_bar",
        "gross_pct",
        "pnl_pct",
        "equity_pct",
        "exit_reason",
    ];

    pub(super) fn list(series: &Series, trades: &[Trade], fee: f64) -> Vec<Self> {
        let mut gross = 0.0;
        let row = |(trade, count): (&Trade, u32)| {
            gross += trade.gain_pct();
            Self {
                side: if trade.side > 0.0 { "long" } else { "short" },
                entry_time: time_text(series.times()[trade.entry_bar]),
                entry_price: trade.entry_price,
                exit_time: time_text(series.times()[trade.exit_bar]),
                exit_price: trade.exit_price,
                exit_bar: trade.exit_bar,
                gross_pct: trade.gain_pct(),
                pnl_pct: trade.gain_pct() - fee,
                equity_pct: gross - fee * f64::from(count),
                exit_reason: trade.reason.name(),
            }
        };
        trades.iter().filter(|trade| trade.reason != Reason::StillOpen).zip(1..).map(row).collect()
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
