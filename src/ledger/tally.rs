//! What is kept of a combo's trades: their totals, their statistics or the whole list.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use fearless_simd_macros::simd;

use super::metrics::Metrics;
use super::rounding::Scatter;
use super::run::Run;
use super::terms::Terms;
use super::trade::{Journal, Reason, Trade};
use crate::statistics::{larger, smaller};

/// A trade wins or loses only by more than this, so that rounding decides neither.
pub const DECISIVE: f64 = 1e-9;

pub trait Tally: Send {
    /// Whether it wants [`Self::note_run`].
    const ITEMISED: bool = false;

    /// It will be told of positions held at these bars.
    fn new(terms: &Terms, bars: Range<usize>) -> Self;

    /// Consecutive trades' gains, in percent and before the fee.
    fn add(&mut self, gains: &[f64]);

    /// A trade that was booked by itself, or a last position that is still open.
    fn note(&mut self, _trade: &Trade, _terms: &Terms) {}

    /// The trades that were booked together.
    fn note_run(&mut self, _run: &Run, _terms: &Terms) {}
}

/// A tally that knows a combo's figures.
pub trait Summary: Tally {
    fn metrics(&self, terms: &Terms) -> Metrics;
}

/// The trade count and PnL alone, which is what a timed call returns.
#[derive(Clone, Copy, Debug, Default)]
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

impl From<Metrics> for Totals {
    fn from(metrics: Metrics) -> Self {
        Self { trades: metrics.trades, gross: metrics.pnl_pct, fee: 0.0 }
    }
}

impl Tally for Totals {
    fn new(terms: &Terms, _: Range<usize>) -> Self {
        Self { trades: 0, gross: 0.0, fee: terms.fee }
    }

    fn add(&mut self, gains: &[f64]) {
        let (quads, rest) = gains.as_chunks::<4>();
        let sums =
            quads.iter().fold([0.0; 4], |sums, quad| std::array::from_fn(|lane| sums[lane] + quad[lane]));
        self.gross += sums.iter().chain(rest).sum::<f64>();
        self.trades += gains.len() as u64;
    }
}

/// The running sums behind [`Metrics`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    totals: Totals,
    wins: u64,
    won: f64,
    lost: f64,
    squared_gains: f64,
    curve: Curve,
    open_gain: f64,
}

/// The PnL over a run of trades, from zero.
#[derive(Clone, Copy, Debug, Default)]
struct Curve {
    end: f64,
    peak: f64,
    trough: f64,
    drawdown: f64,
}

impl Curve {
    #[inline(always)]
    fn append(&mut self, later: Self) {
        let lowest = self.end + later.trough;
        self.drawdown = larger(larger(self.drawdown, later.drawdown), self.peak - lowest);
        (self.peak, self.trough) = (larger(self.peak, self.end + later.peak), smaller(self.trough, lowest));
        self.end += later.end;
    }
}

impl Tally for Stats {
    #[inline]
    fn new(terms: &Terms, bars: Range<usize>) -> Self {
        Self { totals: Totals::new(terms, bars), ..Self::default() }
    }

    #[inline(always)]
    fn add(&mut self, gains: &[f64]) {
        if gains.len() >= 4 {
            dispatch!(Level::new(), simd => book_quarters(simd, gains, self));
        } else {
            gains.iter().for_each(|&gain| self.add_one(gain));
        }
    }

    #[inline]
    fn note(&mut self, trade: &Trade, _: &Terms) {
        if trade.reason == Reason::StillOpen {
            // Makes −0 plain 0.
            self.open_gain = trade.gain_pct() + 0.0;
        }
    }
}

/// Each lane books a quarter of the gains, since the equity's peaks and falls depend on their order.
#[simd]
fn book_quarters<S: Simd>(simd: S, gains: &[f64], stats: &mut Stats) {
    let (fee, zero) = (stats.totals.fee, f64x4::splat(simd, 0.0));
    let (short, long_lanes) = (gains.len() / 4, gains.len() % 4);
    let start = |lane: usize| lane * short + lane.min(long_lanes);
    let quarter = |lane: usize| &gains[start(lane)..][..short];
    let mut sums = Quarters {
        wins: zero,
        won: zero,
        lost: zero,
        gross: zero,
        squared: zero,
        equity: zero,
        peak: zero,
        trough: zero,
        deepest: zero,
    };
    for (((&a, &b), &c), &d) in quarter(0).iter().zip(quarter(1)).zip(quarter(2)).zip(quarter(3)) {
        let gain = f64x4::load_array(simd, [a, b, c, d]);
        sums.add(gain, gain - fee);
    }
    // The first few have one more. A mask spares them a loop whose length no core could predict.
    let is_long = f64x4::load_array(simd, [0.0, 1.0, 2.0, 3.0]).simd_lt(long_lanes as f64);
    let gain = f64x4::load_array(simd, [gains[start(1) - 1], gains[start(2) - 1], gains[start(3) - 1], 0.0]);
    sums.add(is_long.select(gain, zero), is_long.select(gain - fee, zero));
    let mut curve = stats.curve;
    for lane in 0..4 {
        curve.append(Curve {
            end: sums.equity[lane],
            peak: sums.peak[lane],
            trough: sums.trough[lane],
            drawdown: sums.deepest[lane],
        });
    }
    (stats.curve, stats.wins) = (curve, stats.wins + sums.wins.reduce_sum() as u64);
    stats.totals.trades += gains.len() as u64;
    stats.totals.gross += sums.gross.reduce_sum();
    stats.won += sums.won.reduce_sum();
    stats.lost -= sums.lost.reduce_sum();
    stats.squared_gains += sums.squared.reduce_sum();
}

struct Quarters<S: Simd> {
    wins: f64x4<S>,
    won: f64x4<S>,
    lost: f64x4<S>,
    gross: f64x4<S>,
    squared: f64x4<S>,
    equity: f64x4<S>,
    peak: f64x4<S>,
    trough: f64x4<S>,
    deepest: f64x4<S>,
}

impl<S: Simd> Quarters<S> {
    #[inline(always)]
    fn add(&mut self, gain: f64x4<S>, net: f64x4<S>) {
        let (wins, zero) = (net.simd_gt(DECISIVE), f64x4::splat(net.simd, 0.0));
        self.wins += wins.select(f64x4::splat(net.simd, 1.0), zero);
        self.won += wins.select(net, zero);
        self.lost += net.simd_lt(-DECISIVE).select(net, zero);
        (self.gross, self.squared) = (self.gross + gain, gain.mul_add(gain, self.squared));
        self.equity += net;
        (self.peak, self.trough) = (self.peak.max(self.equity), self.trough.min(self.equity));
        self.deepest = self.deepest.max(self.peak - self.equity);
    }
}

impl Stats {
    pub(super) fn of(gains: &[f64], fee: f64) -> Self {
        let mut stats = Self { totals: Totals { fee, ..Totals::default() }, ..Self::default() };
        stats.add(gains);
        stats
    }

    #[inline(always)]
    fn add_one(&mut self, gain: f64) {
        let net = gain - self.totals.fee;
        (self.totals.trades, self.totals.gross) = (self.totals.trades + 1, self.totals.gross + gain);
        self.wins += u64::from(net > DECISIVE);
        self.won += f64::from(net > DECISIVE) * net;
        self.lost -= f64::from(net < -DECISIVE) * net;
        self.squared_gains += gain * gain;
        self.curve.append(Curve { end: net, peak: net, trough: net, drawdown: 0.0 });
    }

    /// Adds the trades that came next.
    #[inline]
    pub(super) fn append(&mut self, later: &Self) {
        self.totals.trades += later.totals.trades;
        self.totals.gross += later.totals.gross;
        self.wins += later.wins;
        self.won += later.won;
        self.lost += later.lost;
        self.squared_gains += later.squared_gains;
        self.curve.append(later.curve);
    }
}

impl Summary for Stats {
    #[inline(always)]
    fn metrics(&self, _: &Terms) -> Metrics {
        self.figures()
    }
}

impl Stats {
    #[inline(always)]
    pub fn figures(&self) -> Metrics {
        let (count, gross, pnl_pct) = (self.totals.trades as f64, self.totals.gross, self.totals.pnl_pct());
        let scatter = self.squared_gains - gross * gross / count;
        Metrics {
            trades: self.totals.trades,
            pnl_pct,
            gross_pct: gross,
            win_rate: (count > 0.0).then(|| self.wins as f64 / count),
            profit_factor: (self.lost > 0.0).then(|| self.won / self.lost),
            max_drawdown_pct: self.curve.drawdown,
            sharpe: Scatter { count, mean: pnl_pct / count, scatter }.of_trades(self.squared_gains),
            open_pct: Some(self.open_gain),
            exposure: None,
            equity_drawdown_pct: None,
            annual_sharpe: None,
        }
    }
}

impl Tally for Journal {
    const ITEMISED: bool = true;

    fn new(_: &Terms, _: Range<usize>) -> Self {
        Self::default()
    }

    fn add(&mut self, _: &[f64]) {}

    fn note(&mut self, trade: &Trade, _: &Terms) {
        self.0.push(*trade);
    }

    fn note_run(&mut self, run: &Run, _: &Terms) {
        self.0.extend((0..run.gains.len()).map(|place| run.trade(place)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Metric;

    fn metrics(gains: &[f64]) -> Metrics {
        let mut stats = Stats { totals: Totals { fee: 1.0, ..Totals::default() }, ..Stats::default() };
        gains.chunks(4).for_each(|gains| stats.add(gains));
        stats.figures()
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
            ..metrics(&[])
        };
        assert_eq!(metrics(&[5.0, -1.0, 2.0, -4.0, 8.0]), expected);
    }

    #[test]
    fn a_trade_within_rounding_of_the_fee_neither_wins_nor_loses() {
        let found = metrics(&[1.0 + 1e-12, 1.0 - 1e-12, 1.0, 2.0, 1.0 + 1e-12, 1.0 - 1e-12]);
        assert_eq!((found.win_rate, found.profit_factor), (Some(1.0 / 6.0), None));
    }

    #[test]
    fn a_sharpe_ratio_that_rounding_would_decide_is_absent() {
        // A long and a short trade between 1.0000 and 1.0001, again and again.
        assert_eq!(metrics(&[0.01, 0.01 / 1.0001].repeat(500)).sharpe, None);
        assert!((metrics(&[2.0, 2.002]).sharpe.unwrap() - 1.001 / 0.002 * 2f64.sqrt()).abs() < 1e-6);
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
