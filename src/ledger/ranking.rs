//! How combos are ranked by a figure.

use super::metrics::{Metric, Metrics, return_pct};
use super::rounding::{GATE_PNL, tolerance};

/// Below every score but that of an absent figure.
const RUINED: f64 = -1e300;
/// A rate below this, in percent, has too few digits left to rank by.
pub const WIPED_OUT_PCT: f64 = -99.9999;
/// Under the score of any rate above that.
const WIPED_OUT_SCORE: f64 = -2000.0;

impl Metric {
    /// Whether its score is a logarithm. Engines agree on that, however large the figure.
    pub(crate) fn compounds(self) -> bool {
        matches!(self, Self::ReturnPct | Self::CagrPct | Self::LogReturn | Self::Calmar)
    }

    /// Higher is better. An undefined figure ranks last, but for the profit factor of winners alone.
    pub(crate) fn score(self, metrics: &Metrics) -> f64 {
        self.score_of(|metric| metric.of(metrics))
    }

    #[inline(always)]
    pub(crate) fn score_of(self, figure: impl Fn(Self) -> Option<f64>) -> f64 {
        let growth = || figure(Self::LogReturn).map_or(f64::NEG_INFINITY, |log| (100.0 * log).max(RUINED));
        match (self, figure(self)) {
            (Self::ReturnPct | Self::LogReturn, _) => growth(),
            (Self::CagrPct, Some(..WIPED_OUT_PCT)) => WIPED_OUT_SCORE + growth(),
            (Self::CagrPct, Some(rate)) => 100.0 * (0.01 * rate).ln_1p(),
            (Self::Calmar, Some(ratio)) => ratio.asinh(),
            (Self::MaxDrawdownPct | Self::EquityDrawdownPct, Some(drawdown)) => -drawdown,
            (_, Some(value)) => value,
            (Self::ProfitFactor, None) if figure(Self::PnlPct) > Some(GATE_PNL) => f64::INFINITY,
            (_, None) => f64::NEG_INFINITY,
        }
    }

    /// The figure that has this score.
    pub(crate) fn figure_of(self, score: f64) -> f64 {
        match self {
            Self::ReturnPct | Self::CagrPct => return_pct(0.01 * score),
            Self::LogReturn if score > 0.1 * RUINED => 0.01 * score,
            Self::LogReturn => f64::NEG_INFINITY,
            Self::Calmar => score.sinh(),
            Self::MaxDrawdownPct | Self::EquityDrawdownPct => -score,
            _ => score,
        }
    }

    /// The lowest score that counts as equal to this one. Engines may differ by that much, and must rank alike.
    #[inline]
    pub(crate) fn least_equal(self, score: f64) -> f64 {
        let is_counted = matches!(self, Self::Trades | Self::WinRate | Self::Exposure);
        if is_counted || !score.is_finite() { score } else { score - tolerance(score) }
    }

    /// Takes each combo's score and place, best first, and puts those that equal the best of them in the grid's order.
    pub(crate) fn order_ties(self, mut sorted: &mut [(f64, usize)]) {
        while let Some(&(best, _)) = sorted.first() {
            let equal = 1 + sorted[1..].iter().take_while(|it| it.0 >= self.least_equal(best)).count();
            let (ties, rest) = sorted.split_at_mut(equal);
            ties.sort_unstable_by_key(|it| it.1);
            sorted = rest;
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    pub sort: Metric,
    pub min_trades: u64,
    /// Whether a combo ranks by the median of its neighbours in the grid.
    pub plateau: bool,
}

impl Default for Ranking {
    fn default() -> Self {
        Self { sort: Metric::ReturnPct, min_trades: 1, plateau: false }
    }
}

impl Ranking {
    /// Those that decide a rank.
    pub fn metrics(self) -> impl Iterator<Item = Metric> {
        let others: &[Metric] = match self.sort {
            Metric::ReturnPct | Metric::CagrPct | Metric::LogReturn => {
                &[Metric::ReturnPct, Metric::LogReturn]
            }
            Metric::ProfitFactor => &[Metric::PnlPct],
            _ => &[],
        };
        Metric::ALL
            .into_iter()
            .filter(move |it| [Metric::Trades, self.sort].contains(it) || others.contains(it))
    }

    /// A combo's own, whatever its neighbours'. Higher is better.
    pub fn rank(self, metrics: &Metrics) -> (bool, f64) {
        (metrics.trades >= self.min_trades, self.sort.score(metrics))
    }

    /// A fold's score for a window, if it has enough trades besides one that its end forced.
    pub fn window_score(self, metrics: &Metrics, was_forced: bool) -> Option<f64> {
        (metrics.trades - u64::from(was_forced) >= self.min_trades).then(|| self.sort.score(metrics))
    }
}
