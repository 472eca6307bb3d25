//! What is kept of a combo's trades: their totals, their statistics or the whole list.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use fearless_simd_macros::simd;

use super::growth::{Growth, factor};
use super::metrics::Metrics;
use super::rounding::Scatter;
use super::run::Run;
use super::terms::Terms;
use super::trade::{Journal, Reason, Trade};

/// A trade wins or loses only by more than this, so that rounding decides neither.
pub const DECISIVE: f64 = 1e-9;
/// A lane whose balance moves further than this is booked again, trade by trade.
const LANE_RANGE: f64 = 1e30;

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

    /// The trades from now on take this share of the balance.
    fn resize(&mut self, _size: f64) {}

    /// Does all that [`Self::note`]'s trade needs.
    #[inline(always)]
    fn add_trade(&mut self, trade: &Trade, terms: &Terms) {
        if trade.reason != Reason::StillOpen {
            self.add(&[trade.gain_pct()]);
        }
        self.note(trade, terms);
    }
}

/// A tally that knows a combo's figures.
pub trait Summary: Tally {
    /// Of an account over these closes.
    fn metrics(&self, terms: &Terms, bars: Range<usize>) -> Metrics;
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
    /// The size over 100.
    rate: f64,
    growth: Growth,
    open_gain: f64,
}

impl Tally for Stats {
    #[inline]
    fn new(terms: &Terms, bars: Range<usize>) -> Self {
        Self { totals: Totals::new(terms, bars), rate: 0.01 * terms.size, ..Self::default() }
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
    fn resize(&mut self, size: f64) {
        self.rate = 0.01 * size;
    }

    #[inline]
    fn note(&mut self, trade: &Trade, _: &Terms) {
        if trade.reason == Reason::StillOpen {
            // Makes −0 plain 0.
            self.open_gain = trade.gain_pct() + 0.0;
        }
    }
}

/// Each lane books a quarter of the gains, since the balance's peaks and falls depend on their order.
#[simd]
fn book_quarters<S: Simd>(simd: S, gains: &[f64], stats: &mut Stats) {
    let (fee, zero, one) = (stats.totals.fee, f64x4::splat(simd, 0.0), f64x4::splat(simd, 1.0));
    let (short, long_lanes) = (gains.len() / 4, gains.len() % 4);
    let start = |lane: usize| lane * short + lane.min(long_lanes);
    let quarter = |lane: usize| &gains[start(lane)..][..short];
    let mut sums = Quarters {
        wins: zero,
        won: zero,
        lost: zero,
        gross: zero,
        squared: zero,
        rate: f64x4::splat(simd, stats.rate),
        product: one,
        trough: one,
        of_peak: one,
        least_of_peak: one,
    };
    for (((&a, &b), &c), &d) in quarter(0).iter().zip(quarter(1)).zip(quarter(2)).zip(quarter(3)) {
        let gain = f64x4::load_array(simd, [a, b, c, d]);
        sums.add(gain, gain - fee);
    }
    // The first few have one more. A mask spares them a loop whose length no core could predict.
    let is_long = f64x4::load_array(simd, [0.0, 1.0, 2.0, 3.0]).simd_lt(long_lanes as f64);
    let gain = f64x4::load_array(simd, [gains[start(1) - 1], gains[start(2) - 1], gains[start(3) - 1], 0.0]);
    sums.add(is_long.select(gain, zero), is_long.select(gain - fee, zero));
    if (sums.trough.simd_gt(1.0 / LANE_RANGE) & sums.product.simd_lt(LANE_RANGE)).all_true() {
        let mut growth = stats.growth;
        for lane in 0..4 {
            growth.append(&Growth {
                power: 0.0,
                product: sums.product[lane],
                trough: sums.trough[lane],
                of_peak: sums.of_peak[lane],
                least_of_peak: sums.least_of_peak[lane],
            });
        }
        stats.growth = growth;
    } else {
        gains.iter().for_each(|gain| stats.growth.append(&Growth::of_trade(factor(stats.rate, gain - fee))));
    }
    stats.wins += sums.wins.reduce_sum() as u64;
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
    rate: f64x4<S>,
    product: f64x4<S>,
    trough: f64x4<S>,
    of_peak: f64x4<S>,
    least_of_peak: f64x4<S>,
}

impl<S: Simd> Quarters<S> {
    #[inline(always)]
    fn add(&mut self, gain: f64x4<S>, net: f64x4<S>) {
        let (wins, zero) = (net.simd_gt(DECISIVE), f64x4::splat(net.simd, 0.0));
        self.wins += wins.select(f64x4::splat(net.simd, 1.0), zero);
        self.won += wins.select(net, zero);
        self.lost += net.simd_lt(-DECISIVE).select(net, zero);
        (self.gross, self.squared) = (self.gross + gain, gain.mul_add(gain, self.squared));
        // Ruin needs no test here, since it leaves the trough at zero or below.
        let factor = self.rate * net + 1.0;
        self.product *= factor;
        self.trough = self.trough.min(self.product);
        self.of_peak = (self.of_peak * factor).min(1.0);
        self.least_of_peak = self.least_of_peak.min(self.of_peak);
    }
}

impl Stats {
    pub(super) fn of(gains: &[f64], terms: &Terms) -> Self {
        let mut stats = Self::new(terms, 0..0);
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
        self.growth.append(&Growth::of_trade(factor(self.rate, net)));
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
        self.growth.append(&later.growth);
    }
}

impl Summary for Stats {
    #[inline(always)]
    fn metrics(&self, terms: &Terms, bars: Range<usize>) -> Metrics {
        self.figures(terms.prices.years(&bars))
    }
}

impl Stats {
    #[inline(always)]
    fn figures(&self, years: f64) -> Metrics {
        let (count, gross, pnl_pct) = (self.totals.trades as f64, self.totals.gross, self.totals.pnl_pct());
        let scatter = self.squared_gains - gross * gross / count;
        Metrics {
            trades: self.totals.trades,
            pnl_pct,
            gross_pct: gross,
            win_rate: (count > 0.0).then(|| self.wins as f64 / count),
            profit_factor: (self.lost > 0.0).then(|| self.won / self.lost),
            max_drawdown_pct: self.growth.drawdown_pct(),
            sharpe: Scatter { count, mean: pnl_pct / count, scatter }.of_trades(self.squared_gains),
            open_pct: Some(self.open_gain),
            ..Metrics::NO_TRADE
        }
        .with_return(self.growth.logarithm(factor(self.rate, self.open_gain)), years)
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

    /// Over two years, with a fee of 1.
    fn sized(gains: &[f64], size: f64, at_once: usize) -> Metrics {
        let totals = Totals { fee: 1.0, ..Totals::default() };
        let mut stats = Stats { totals, rate: 0.01 * size, ..Stats::default() };
        gains.chunks(at_once).for_each(|gains| stats.add(gains));
        stats.figures(2.0)
    }

    fn metrics(gains: &[f64]) -> Metrics {
        sized(gains, 1.0, 4)
    }

    #[test]
    fn metrics_by_hand() {
        // After the fee: 4, −2, 1, −5, 7.
        let found = sized(&[5.0, -1.0, 2.0, -4.0, 8.0], 2.0, 4);
        assert_eq!((found.trades, found.pnl_pct, found.gross_pct), (5, 5.0, 10.0));
        assert_eq!(
            [found.win_rate, found.profit_factor, found.sharpe],
            [0.6, 12.0 / 7.0, 1.0 / 22.5f64.sqrt()].map(Some)
        );
        let balance: f64 = 1.08 * 0.96 * 1.02 * 0.9 * 1.14;
        for (found, share) in [
            (found.return_pct, balance - 1.0),
            (found.cagr_pct.unwrap(), balance.sqrt() - 1.0),
            (found.max_drawdown_pct, 1.0 - 0.96 * 1.02 * 0.9),
        ] {
            assert!((found - 100.0 * share).abs() < 1e-12, "{found}");
        }
    }

    #[test]
    fn no_run_of_losses_underflows_and_ruin_is_for_good() {
        for at_once in [1, 7, 12_000] {
            let halved = sized(&[-49.0; 50_000], 1.0, at_once);
            assert!((halved.log_return / 0.5f64.ln() - 50_000.0).abs() < 1e-6 && halved.return_pct == -100.0);
            let back = sized(&[[-49.0; 5000], [101.0; 5000]].concat(), 1.0, at_once);
            assert!(back.return_pct.abs() < 1e-8 && back.max_drawdown_pct == 100.0);
            let ruined = sized(&[9.0, -60.0, -60.0, 900.0, 9.0, 9.0, 9.0, 9.0, 9.0], 2.0, at_once);
            assert_eq!((ruined.return_pct, ruined.max_drawdown_pct), (-100.0, 100.0));
            assert!(Metric::ReturnPct.score(&ruined) < Metric::ReturnPct.score(&halved));
        }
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
