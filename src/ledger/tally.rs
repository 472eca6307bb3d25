//! What is kept of a combo's trades: their totals, their statistics or the whole list.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use crate::statistics::larger;

/// Consecutive trades, whose sides alternate. Gains are in percent, before the fee.
pub struct Trades<'a> {
    pub first_side: f64,
    pub entries: &'a [u32],
    pub exits: &'a [u32],
    pub gains: &'a [f64],
}

pub trait Tally: Send {
    fn new(fee: f64) -> Self;
    fn book(&mut self, trades: &Trades);
}

/// The trade count and PnL alone, which is what a timed call returns.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    pub trades: u64,
    gross: f64,
    fee: f64,
}

impl Totals {
    /// The fee comes off once: taken trade by trade, its rounding drifts on long series.
    pub fn pnl_pct(&self) -> f64 {
        self.gross - self.fee * self.trades as f64
    }
}

impl Tally for Totals {
    fn new(fee: f64) -> Self {
        Self { trades: 0, gross: 0.0, fee }
    }

    fn book(&mut self, trades: &Trades) {
        let (quads, rest) = trades.gains.as_chunks::<4>();
        let sums =
            quads.iter().fold([0.0; 4], |sums, quad| std::array::from_fn(|lane| sums[lane] + quad[lane]));
        self.gross += sums.iter().chain(rest).sum::<f64>();
        self.trades += trades.gains.len() as u64;
    }
}

/// The running sums behind [`Metrics`].
#[derive(Clone, Copy, Debug)]
pub struct Stats {
    totals: Totals,
    wins: u64,
    won: f64,
    lost: f64,
    squared_gains: f64,
    equity: f64,
    peak: f64,
    trough: f64,
    max_drawdown: f64,
}

impl Tally for Stats {
    fn new(fee: f64) -> Self {
        let totals = Totals::new(fee);
        Self {
            totals,
            wins: 0,
            won: 0.0,
            lost: 0.0,
            squared_gains: 0.0,
            equity: 0.0,
            peak: 0.0,
            trough: 0.0,
            max_drawdown: 0.0,
        }
    }

    fn book(&mut self, trades: &Trades) {
        self.totals.book(trades);
        let (quads, rest) = trades.gains.as_chunks::<4>();
        if !quads.is_empty() {
            dispatch!(Level::new(), simd => add_sums(simd, self, quads));
        }
        for &gain in rest {
            let net = gain - self.totals.fee;
            self.wins += u64::from(net > 0.0);
            self.won += larger(net, 0.0);
            self.lost += larger(-net, 0.0);
            self.squared_gains += gain * gain;
        }
        let Self { mut equity, mut peak, mut trough, max_drawdown: mut deepest, .. } = *self;
        for &gain in trades.gains {
            equity += gain - self.totals.fee;
            peak = larger(peak, equity);
            trough = if equity < trough { equity } else { trough };
            deepest = larger(deepest, peak - equity);
        }
        (self.equity, self.peak, self.trough, self.max_drawdown) = (equity, peak, trough, deepest);
    }
}

/// The sums whose order does not matter.
#[simd]
fn add_sums<S: Simd>(simd: S, stats: &mut Stats, quads: &[[f64; 4]]) {
    let (zero, fee) = (f64x4::splat(simd, 0.0), stats.totals.fee);
    let [mut won, mut lost, mut squared] = [zero; 3];
    for &quad in quads {
        let gain = f64x4::load_array(simd, quad);
        stats.wins += u64::from(gain.simd_gt(fee).to_bitmask().count_ones());
        won += (gain - fee).max(zero);
        lost += (-gain + fee).max(zero);
        squared += gain * gain;
    }
    stats.won += won.reduce_sum();
    stats.lost += lost.reduce_sum();
    stats.squared_gains += squared.reduce_sum();
}

impl Stats {
    /// Adds the trades that came next.
    pub(super) fn append(&mut self, later: &Self) {
        self.totals.trades += later.totals.trades;
        self.totals.gross += later.totals.gross;
        self.wins += later.wins;
        self.won += later.won;
        self.lost += later.lost;
        self.squared_gains += later.squared_gains;
        self.max_drawdown =
            self.max_drawdown.max(later.max_drawdown).max(self.peak - (self.equity + later.trough));
        self.peak = self.peak.max(self.equity + later.peak);
        self.trough = self.trough.min(self.equity + later.trough);
        self.equity += later.equity;
    }

    pub fn metrics(&self) -> Metrics {
        let (count, gross, pnl_pct) = (self.totals.trades as f64, self.totals.gross, self.totals.pnl_pct());
        let spread = self.squared_gains - gross * gross / count;
        // Equal trades leave only rounding in the spread.
        let varies = count >= 2.0 && spread > 1e-12 * self.squared_gains;
        Metrics {
            trades: self.totals.trades,
            pnl_pct,
            gross_pct: gross,
            win_rate: (count > 0.0).then(|| self.wins as f64 / count),
            profit_factor: (self.lost > 0.0).then(|| self.won / self.lost),
            max_drawdown_pct: self.max_drawdown,
            sharpe: varies.then(|| pnl_pct / count / (spread / (count - 1.0)).sqrt()),
        }
    }
}

/// How a combo traded. Percentages are summed, not compounded, and all but `gross_pct` are after fees.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Closed trades.
    pub trades: u64,
    /// The sum of the trades' results, in percentage points.
    pub pnl_pct: f64,
    /// The same sum before fees.
    pub gross_pct: f64,
    /// The share of trades, from 0 to 1, that made money. `None` without trades.
    pub win_rate: Option<f64>,
    /// What the winners made over what the losers lost. `None` without a loser.
    pub profit_factor: Option<f64>,
    /// The largest fall of the running PnL from an earlier peak, trade by trade, in percentage points.
    pub max_drawdown_pct: f64,
    /// The trades' mean over their sample standard deviation, not annualised. `None` unless two trades differ.
    pub sharpe: Option<f64>,
}

/// A figure to rank combos by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// Net PnL
    #[value(alias = "pnl", alias = "net")]
    PnlPct,
    /// PnL before fees
    #[value(alias = "gross")]
    GrossPct,
    /// The most trades
    Trades,
    /// The share of trades that made money
    #[value(alias = "win-rate")]
    WinRate,
    /// Winnings over losses
    #[value(alias = "profit-factor")]
    ProfitFactor,
    /// The smallest maximum drawdown
    #[value(alias = "drawdown", alias = "max_drawdown", alias = "max-drawdown")]
    MaxDrawdownPct,
    /// The Sharpe ratio per trade
    Sharpe,
}

impl Metric {
    pub(crate) fn name(self) -> &'static str {
        ["pnl_pct", "gross_pct", "trades", "win_rate", "profit_factor", "max_drawdown_pct", "sharpe"]
            [self as usize]
    }

    pub(crate) fn of(self, metrics: &Metrics) -> Option<f64> {
        match self {
            Self::PnlPct => Some(metrics.pnl_pct),
            Self::GrossPct => Some(metrics.gross_pct),
            Self::Trades => Some(metrics.trades as f64),
            Self::WinRate => metrics.win_rate,
            Self::ProfitFactor => metrics.profit_factor,
            Self::MaxDrawdownPct => Some(metrics.max_drawdown_pct),
            Self::Sharpe => metrics.sharpe,
        }
    }

    /// Higher is better. An undefined figure ranks last, but for the profit factor of winners alone.
    pub(crate) fn score(self, metrics: &Metrics) -> f64 {
        match (self, self.of(metrics)) {
            (Self::MaxDrawdownPct, Some(drawdown)) => -drawdown,
            (_, Some(value)) => value,
            (Self::ProfitFactor, None) if metrics.pnl_pct > 0.0 => f64::INFINITY,
            (_, None) => f64::NEG_INFINITY,
        }
    }
}

/// Bars count from the signal, so each fill is the delay later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trade {
    pub long: bool,
    pub entry: usize,
    pub exit: usize,
    pub gain_pct: f64,
}

pub struct TradeList(pub Vec<Trade>);

impl Tally for TradeList {
    fn new(_fee: f64) -> Self {
        Self(Vec::new())
    }

    fn book(&mut self, trades: &Trades) {
        self.0.extend(trades.gains.iter().enumerate().map(|(index, &gain_pct)| Trade {
            long: (trades.first_side > 0.0) == (index % 2 == 0),
            entry: trades.entries[index] as usize,
            exit: trades.exits[index] as usize,
            gain_pct,
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn metrics(gains: &[f64]) -> Metrics {
        let mut stats = Stats::new(1.0);
        for gains in gains.chunks(4) {
            stats.book(&Trades { first_side: 1.0, entries: &[], exits: &[], gains });
        }
        stats.metrics()
    }

    #[test]
    fn metrics_by_hand() {
        // After the fee: 4, −2, 1, −5, 7.
        let expected = Metrics {
            trades: 5,
            pnl_pct: 5.0,
            gross_pct: 10.0,
            win_rate: Some(0.6),
            profit_factor: Some(12.0 / 7.0),
            max_drawdown_pct: 6.0,
            sharpe: Some(1.0 / 22.5f64.sqrt()),
        };
        assert_eq!(metrics(&[5.0, -1.0, 2.0, -4.0, 8.0]), expected);
    }

    #[test]
    fn undefined_figures_are_absent() {
        let (none, equal_winners) = (metrics(&[]), metrics(&[1.1; 7]));
        assert_eq!((none.win_rate, none.profit_factor, none.sharpe), (None, None, None));
        assert_eq!((equal_winners.profit_factor, equal_winners.sharpe), (None, None));
        assert!(
            Metric::ProfitFactor.score(&equal_winners) > Metric::ProfitFactor.score(&metrics(&[9.0, 0.0]))
        );
    }
}
