//! A combo's figures, and how combos are ranked by them.

use serde::{Deserialize, Serialize};

use super::rounding::{GATE_PNL, tolerance};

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
    /// The trades' mean over their sample standard deviation, not annualised. `None` where they are so
    /// nearly equal that rounding would decide it.
    pub sharpe: Option<f64>,
    /// The gain at the last close of the position left open, without a fee; 0 when flat. `None` in a fold's window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_pct: Option<f64>,
    /// The share of closes, from 0 to 1, at which a position is held. This and the next two are the marked
    /// figures, which are `None` unless they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<f64>,
    /// The largest fall from an earlier peak of the PnL so far plus the open position's gain, close by close.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equity_drawdown_pct: Option<f64>,
    /// Of that equity's daily changes, annualised. `None` unless two days differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annual_sharpe: Option<f64>,
}

/// A figure to rank combos by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum), value(rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// The most trades
    Trades,
    /// Net PnL
    PnlPct,
    /// PnL before fees
    GrossPct,

    /// The share of trades that made money
    WinRate,
    /// Winnings over losses
    ProfitFactor,
    /// The smallest maximum drawdown
    MaxDrawdownPct,
    /// The Sharpe ratio per trade
    Sharpe,
    /// The gain of the position left open
    OpenPct,
    /// The share of closes at which a position is held
    Exposure,
    /// The smallest drawdown of the equity, marked at every close
    EquityDrawdownPct,
    /// The annualised Sharpe ratio of the daily equity
    AnnualSharpe,
}

impl Metric {
    /// In their own order, which is that of the results' columns.
    pub(crate) const ALL: [Self; 11] = [
        Self::Trades,
        Self::PnlPct,
        Self::GrossPct,
        Self::WinRate,
        Self::ProfitFactor,
        Self::MaxDrawdownPct,
        Self::Sharpe,
        Self::OpenPct,
        Self::Exposure,
        Self::EquityDrawdownPct,
        Self::AnnualSharpe,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::PnlPct => "pnl_pct",
            Self::GrossPct => "gross_pct",
            Self::Trades => "trades",
            Self::WinRate => "win_rate",
            Self::ProfitFactor => "profit_factor",
            Self::MaxDrawdownPct => "max_drawdown_pct",
            Self::Sharpe => "sharpe",
            Self::OpenPct => "open_pct",
            Self::Exposure => "exposure",
            Self::EquityDrawdownPct => "equity_drawdown_pct",
            Self::AnnualSharpe => "annual_sharpe",
        }
    }

    /// The figure that has this score.
    pub(crate) fn figure_of(self, score: f64) -> f64 {
        self.score_of(Some(score), 0.0)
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

    /// Whether it takes a pass over the bars.
    pub(crate) fn is_marked(self) -> bool {
        matches!(self, Self::Exposure | Self::EquityDrawdownPct | Self::AnnualSharpe)
    }

    #[inline(always)]
    pub(crate) fn of(self, metrics: &Metrics) -> Option<f64> {
        match self {
            Self::PnlPct => Some(metrics.pnl_pct),
            Self::GrossPct => Some(metrics.gross_pct),
            Self::Trades => Some(metrics.trades as f64),
            Self::WinRate => metrics.win_rate,
            Self::ProfitFactor => metrics.profit_factor,
            Self::MaxDrawdownPct => Some(metrics.max_drawdown_pct),
            Self::Sharpe => metrics.sharpe,
            Self::OpenPct => metrics.open_pct,
            Self::Exposure => metrics.exposure,
            Self::EquityDrawdownPct => metrics.equity_drawdown_pct,
            Self::AnnualSharpe => metrics.annual_sharpe,
        }
    }

    /// Higher is better. An undefined figure ranks last, but for the profit factor of winners alone.
    pub(crate) fn score(self, metrics: &Metrics) -> f64 {
        self.score_of(self.of(metrics), metrics.pnl_pct)
    }

    pub(crate) fn score_of(self, figure: Option<f64>, pnl_pct: f64) -> f64 {
        match (self, figure) {
            (Self::MaxDrawdownPct | Self::EquityDrawdownPct, Some(drawdown)) => -drawdown,
            (_, Some(value)) => value,
            (Self::ProfitFactor, None) if pnl_pct > GATE_PNL => f64::INFINITY,
            (_, None) => f64::NEG_INFINITY,
        }
    }
}

/// Those of [`Metric::ALL`] that are not marked, which come first. NaN is absent.
pub type BareFigures = [f64; 8];

impl Metrics {
    #[inline]
    pub(crate) fn bare(&self) -> BareFigures {
        std::array::from_fn(|place| Metric::ALL[place].of(self).unwrap_or(f64::NAN))
    }

    #[inline]
    pub(crate) fn from_bare(figures: &BareFigures) -> Self {
        let figure = |metric: Metric| figures.get(metric as usize).copied().filter(|figure| !figure.is_nan());
        Self::from_figures(figure).expect("a combo that has run has its sums")
    }

    pub(crate) fn with_marks_of(self, marked: &Self) -> Self {
        let &Self { exposure, equity_drawdown_pct, annual_sharpe, .. } = marked;
        Self { exposure, equity_drawdown_pct, annual_sharpe, ..self }
    }

    /// From each figure's value. `None` without a count of trades.
    #[inline(always)]
    pub(crate) fn from_figures(figure: impl Fn(Metric) -> Option<f64>) -> Option<Self> {
        Some(Self {
            trades: figure(Metric::Trades)? as u64,
            pnl_pct: figure(Metric::PnlPct)?,
            gross_pct: figure(Metric::GrossPct)?,
            win_rate: figure(Metric::WinRate),
            profit_factor: figure(Metric::ProfitFactor),
            max_drawdown_pct: figure(Metric::MaxDrawdownPct)?,
            sharpe: figure(Metric::Sharpe),
            open_pct: figure(Metric::OpenPct),
            exposure: figure(Metric::Exposure),
            equity_drawdown_pct: figure(Metric::EquityDrawdownPct),
            annual_sharpe: figure(Metric::AnnualSharpe),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    pub sort: Metric,
    pub min_trades: u64,
}

impl Default for Ranking {
    fn default() -> Self {
        Self { sort: Metric::PnlPct, min_trades: 1 }
    }
}

impl Ranking {
    /// Those that decide a rank.
    pub fn metrics(self) -> impl Iterator<Item = Metric> {
        Metric::ALL
            .into_iter()
            .filter(move |metric| [Metric::Trades, Metric::PnlPct, self.sort].contains(metric))
    }

    /// Higher is better.
    pub fn rank(self, metrics: &Metrics) -> (bool, f64) {
        (metrics.trades >= self.min_trades, self.sort.score(metrics))
    }

    /// A fold's score for a window, if it has enough trades besides one that its end forced.
    pub fn window_score(self, metrics: &Metrics, was_forced: bool) -> Option<f64> {
        (metrics.trades - u64::from(was_forced) >= self.min_trades).then(|| self.sort.score(metrics))
    }
}
