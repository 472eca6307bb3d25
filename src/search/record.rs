//! A search's results.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::curves::Curves;
use super::luck::Luck;
use super::pooled::Pooled;
use super::results::Results;
use super::walk_forward::WalkForward;
use crate::engine::EngineKind;
use crate::engine::gpu::Formulation;
use crate::ledger::{Metric, Metrics, Ranking, Reason, Stake, Trade};
use crate::market::Series;
use crate::measure::Context;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BacktestRecord {
    #[serde(flatten)]
    pub context: Context,
    pub engine: EngineKind,
    pub fp32: Option<Formulation>,
    /// Why `auto` left it to the CPU, or who ran what.
    pub chosen_because: Option<String>,
    /// What the host did for the `gpu` engine, and why.
    pub host_work: Vec<String>,
    /// How many of the device's results were computed again in fp64.
    pub audited: usize,
    /// Not stored, so that a search always writes the same file.
    #[serde(skip)]
    pub audit_seconds: f64,
    pub batch: usize,
    pub sort: Metric,

    pub min_trades: u64,
    pub plateau: bool,
    pub combos: Results,
    /// The best combo's, if they were traced.
    #[serde(skip)]
    pub trades: Option<Trades>,
    pub best_curves: Option<Curves>,
    /// Over the best combo's bars.
    pub buy_and_hold: Option<Holding>,
    pub walk_forward: Option<WalkForward>,
    /// Where there are several. The curves, the holding and the folds above are then absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub symbols: Vec<SymbolSummary>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub luck: Option<Luck>,
    /// What a reader of a stored file should know of how it was made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    #[serde(skip)]
    pub(super) pooled: OnceLock<Pooled>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SymbolSummary {
    pub symbol: String,
    pub bars: usize,
    pub first_time: String,
    pub last_time: String,
    /// What was read.
    pub note: String,
    pub warnings: Vec<String>,
    /// Its own, by its place in the grid.
    pub best_combo: usize,
    /// Over that combo's bars.
    pub buy_and_hold: Option<Holding>,
    pub walk_forward: Option<WalkForward>,
}

/// A symbol that could not be run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its name.
    pub symbol: String,
    /// The cause, and any remedy.
    pub reason: String,
}

impl SymbolSummary {
    pub(super) fn new(
        symbol: String,
        (record, best_combo): (&BacktestRecord, usize),
        note: String,
        warnings: Vec<String>,
    ) -> Self {
        let label = &record.context.workload;
        Self {
            symbol,
            bars: label.bars,
            first_time: label.first_time.clone(),
            last_time: label.last_time.clone(),
            note,
            warnings,
            best_combo,
            buy_and_hold: record.buy_and_hold.clone(),
            walk_forward: record.walk_forward.clone(),
        }
    }
}

impl BacktestRecord {
    pub fn ranking(&self) -> Ranking {
        Ranking { sort: self.sort, min_trades: self.min_trades, plateau: self.plateau }
    }

    /// Whether its figures and curves are sums of percentages, as in a stored result that has no return.
    pub fn is_summed(&self) -> bool {
        self.combos.gain() == Metric::PnlPct
    }

    /// `None` for one series.
    pub fn pooled(&self) -> Option<&Pooled> {
        if !self.combos.symbols.is_empty() && self.pooled.get().is_none() {
            // Made outside the lock, which parallel work must not hold.
            self.pooled.set(Pooled::new(&self.combos, self.ranking())).ok();
        }
        self.pooled.get()
    }

    /// As if the medians were the results of one series: those of all combos, or at least of `some`.
    pub fn of_medians(&self, some: Option<&[usize]>) -> Option<Self> {
        let (pooled, mut context) = (self.pooled()?, self.context.clone());
        context.workload.series = format!("the median of {}", context.workload.series);
        Some(Self {
            context,
            combos: pooled.ranked.with_figures(pooled.every_median(&self.combos, some)),
            chosen_because: None,
            host_work: Vec::new(),
            trades: None,
            caveats: Vec::new(),
            best_curves: None,
            buy_and_hold: None,
            walk_forward: None,
            symbols: Vec::new(),
            skipped: Vec::new(),
            luck: None,
            pooled: OnceLock::new(),
            ..*self
        })
    }

    /// That of the symbols so far, with one more. It holds no results.
    pub(super) fn joined(so_far: Option<Self>, next: Self, summary: SymbolSummary) -> Self {
        let next = Self { combos: Results::default(), buy_and_hold: None, walk_forward: None, ..next };
        let mut whole = match so_far {
            None => next,
            Some(mut whole) => {
                let (label, more) = (&mut whole.context.workload, next.context.workload);
                let share = more.bars as f64 / (label.bars + more.bars) as f64;
                label.mean_close += share * (more.mean_close - label.mean_close);
                label.bars += more.bars;
                // Bars' numbers go by their digits, and dates by their text.
                let order = |time: &String| (time.starts_with("bar").then_some(time.len()), time.clone());
                label.first_time = std::cmp::min_by_key(more.first_time, label.first_time.clone(), order);
                label.last_time = std::cmp::max_by_key(more.last_time, label.last_time.clone(), order);
                label.zone.take_if(|zone| more.zone.as_ref() != Some(zone));
                label.interval =
                    if label.interval == more.interval { more.interval } else { "several intervals".into() };
                (whole.audited, whole.audit_seconds) =
                    (whole.audited + next.audited, whole.audit_seconds + next.audit_seconds);
                (whole.engine, whole.fp32, whole.chosen_because) =
                    (next.engine, next.fp32, next.chosen_because);
                whole.host_work = if whole.host_work.is_empty() { next.host_work } else { whole.host_work };
                whole
            }
        };
        whole.symbols.push(summary);
        let (label, count) = (&mut whole.context.workload, whole.symbols.len());
        label.series = format!("{count} symbol{}", if count == 1 { "" } else { "s" });
        (label.cold_combos, label.measured_combos) = (0, label.combos);
        whole
    }
}

/// A long position held from one close to the last, without a fee.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holding {
    pub first_time: String,
    pub gain_pct: f64,
    pub cagr_pct: Option<f64>,
    pub equity_drawdown_pct: f64,
    pub annual_sharpe: Option<f64>,
    pub sortino: Option<f64>,
    pub calmar: Option<f64>,
}

impl Holding {
    pub(super) fn new(first_time: String, metrics: Metrics) -> Self {
        Self {
            first_time,
            gain_pct: metrics.open_pct.unwrap_or(0.0),
            equity_drawdown_pct: metrics.equity_drawdown_pct.unwrap_or(0.0),
            annual_sharpe: metrics.annual_sharpe,
            sortino: metrics.sortino,
            calmar: metrics.calmar,
            cagr_pct: metrics.cagr_pct,
        }
    }
}

/// One combo's closed trades.
#[derive(Clone, Debug)]
pub struct Trades {
    pub series: Series,
    pub closed: Vec<Trade>,
    pub stake: Stake,
}

impl Trades {
    pub fn new(series: &Series, trades: &[Trade], stake: Stake) -> Self {
        let closed = trades.iter().filter(|trade| trade.reason != Reason::StillOpen).cloned().collect();
        Self { series: series.clone(), closed, stake }
    }
}
