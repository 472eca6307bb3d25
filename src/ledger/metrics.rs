//! A combo's figures.

use serde::{Deserialize, Deserializer, Serialize};

/// Under this drawdown, in percent, rounding would decide the Calmar ratio.
const LEAST_DRAWDOWN: f64 = 1e-4;

/// How a combo traded. The balance starts at 1 and compounds, and the equity is the balance with any open position
/// valued at the close. All but `gross_pct` are after fees.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Closed trades.
    pub trades: u64,
    /// The sum of the trades' results, in percentage points, whatever their size.
    pub pnl_pct: f64,
    /// The same sum before fees.
    pub gross_pct: f64,
    /// The share of trades, from 0 to 1, that made money. `None` without trades.
    pub win_rate: Option<f64>,
    /// What the winners made over what the losers lost. `None` without a loser.
    pub profit_factor: Option<f64>,
    /// The balance's largest fall from an earlier peak, in percent of that peak: the closed-trade drawdown.
    pub max_drawdown_pct: f64,
    /// The trades' mean over their sample standard deviation, not annualised. `None` where they are so
    /// nearly equal that rounding would decide it.
    pub sharpe: Option<f64>,
    /// The gain at the last close of the position left open, without a fee; 0 when flat. `None` in a fold's window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_pct: Option<f64>,
    /// The last equity less 1, in percent.
    #[serde(deserialize_with = "null_as_nan")]
    pub return_pct: f64,
    /// The same as a yearly rate. `None` where the bars have no times.
    pub cagr_pct: Option<f64>,
    /// The natural logarithm of the last equity, which still tells returns apart that round to −100%.
    #[serde(deserialize_with = "null_as_nan")]
    pub log_return: f64,
    /// The share of closes, from 0 to 1, at which a position is held. This and the rest are the mark-to-market
    /// figures, which are `None` unless they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<f64>,
    /// The equity's largest fall from an earlier peak, in percent of that peak.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equity_drawdown_pct: Option<f64>,
    /// Of the equity's daily returns, annualised. `None` unless two days differ, and after ruin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annual_sharpe: Option<f64>,
    /// The same, with only the falls counted as risk. `None` without a fall.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sortino: Option<f64>,
    /// `cagr_pct` over `equity_drawdown_pct`. `None` without a drawdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calmar: Option<f64>,
}

/// JSON has no infinity.
fn null_as_nan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

/// A figure to rank combos by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum), value(rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// The most trades
    Trades,
    /// The sum of the trades' results
    PnlPct,
    /// That sum before fees
    GrossPct,
    /// The share of trades that made money
    WinRate,
    /// Winnings over losses
    ProfitFactor,
    /// The smallest drawdown from trade to trade
    MaxDrawdownPct,
    /// The Sharpe ratio per trade
    Sharpe,
    /// The gain of the position left open
    OpenPct,
    /// The account's compounded return
    ReturnPct,
    /// That return as a yearly rate
    CagrPct,
    /// Its logarithm, which ranks alike
    LogReturn,
    /// The share of closes at which a position is held
    Exposure,
    /// The smallest drawdown of the equity, marked at every close
    EquityDrawdownPct,
    /// The annualised Sharpe ratio of the daily returns
    AnnualSharpe,
    /// The same, with only the falls counted as risk
    Sortino,
    /// The yearly rate over the equity's drawdown
    Calmar,
}

impl Metric {
    /// In their own order, which is that of the results' columns.
    pub(crate) const ALL: [Self; 16] = {
        use Metric::*;
        [
            Trades,
            PnlPct,
            GrossPct,
            WinRate,
            ProfitFactor,
            MaxDrawdownPct,
            Sharpe,
            OpenPct,
            ReturnPct,
            CagrPct,
            LogReturn,
            Exposure,
            EquityDrawdownPct,
            AnnualSharpe,
            Sortino,
            Calmar,
        ]
    };

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Trades => "trades",
            Self::PnlPct => "pnl_pct",
            Self::GrossPct => "gross_pct",
            Self::WinRate => "win_rate",
            Self::ProfitFactor => "profit_factor",
            Self::MaxDrawdownPct => "max_drawdown_pct",
            Self::Sharpe => "sharpe",
            Self::OpenPct => "open_pct",
            Self::ReturnPct => "return_pct",
            Self::CagrPct => "cagr_pct",
            Self::LogReturn => "log_return",
            Self::Exposure => "exposure",
            Self::EquityDrawdownPct => "equity_drawdown_pct",
            Self::AnnualSharpe => "annual_sharpe",
            Self::Sortino => "sortino",
            Self::Calmar => "calmar",
        }
    }

    /// Whether it needs the equity at every close.
    pub(crate) fn is_marked(self) -> bool {
        self as usize >= Self::Exposure as usize
    }

    /// Whether it needs the bars' times.
    pub(crate) fn is_annual(self) -> bool {
        matches!(self, Self::CagrPct | Self::AnnualSharpe | Self::Sortino | Self::Calmar)
    }

    #[inline(always)]
    pub(crate) fn of(self, metrics: &Metrics) -> Option<f64> {
        Some(metrics.row()[self as usize]).filter(|figure| !figure.is_nan())
    }
}

/// Those of [`Metric::ALL`] that are not marked, which come first. NaN is absent.
pub type BareFigures = [f64; Metric::Exposure as usize];

/// The mark-to-market figures that do not follow from others.
#[derive(Clone, Copy)]
pub struct MarkedFigures {
    pub exposure: f64,
    pub drawdown_pct: f64,
    /// Sharpe's and Sortino's.
    pub ratios: [Option<f64>; 2],
}

impl MarkedFigures {
    pub fn ruined(exposure: f64) -> Self {
        Self { exposure, drawdown_pct: 100.0, ratios: [None; 2] }
    }
}

/// The return, in percent, of an equity with this logarithm.
#[inline(always)]
pub fn return_pct(logarithm: f64) -> f64 {
    100.0 * (logarithm.exp() - 1.0)
}

impl Metrics {
    pub(crate) const NO_TRADE: Self = Self {
        trades: 0,
        pnl_pct: 0.0,
        gross_pct: 0.0,
        win_rate: None,
        profit_factor: None,
        max_drawdown_pct: 0.0,
        sharpe: None,
        open_pct: None,
        return_pct: 0.0,
        cagr_pct: None,
        log_return: 0.0,
        exposure: None,
        equity_drawdown_pct: None,
        annual_sharpe: None,
        sortino: None,
        calmar: None,
    };

    /// `years` is NaN where the bars have no times.
    #[inline(always)]
    pub(crate) fn with_return(self, log_return: f64, years: f64) -> Self {
        let cagr_pct = (!years.is_nan()).then(|| return_pct(log_return / years));
        Self { return_pct: return_pct(log_return), cagr_pct, log_return, ..self }
    }

    pub(crate) fn with_marks(self, MarkedFigures { exposure, drawdown_pct, ratios }: MarkedFigures) -> Self {
        Self {
            exposure: Some(exposure),
            equity_drawdown_pct: Some(drawdown_pct),
            annual_sharpe: ratios[0],
            sortino: ratios[1],
            calmar: self.cagr_pct.filter(|_| drawdown_pct > LEAST_DRAWDOWN).map(|cagr| cagr / drawdown_pct),
            ..self
        }
    }

    pub(crate) fn marks(&self) -> Option<MarkedFigures> {
        let ratios = [self.annual_sharpe, self.sortino];
        Some(MarkedFigures { exposure: self.exposure?, drawdown_pct: self.equity_drawdown_pct?, ratios })
    }

    #[inline]
    pub(crate) fn bare(&self) -> BareFigures {
        *self.row().first_chunk().expect("they are some of all")
    }

    /// The figures of [`Metric::ALL`]. NaN is absent.
    #[inline(always)]
    pub(crate) fn row(&self) -> [f64; Metric::ALL.len()] {
        let or_nan = |figure: Option<f64>| figure.unwrap_or(f64::NAN);
        [
            self.trades as f64,
            self.pnl_pct,
            self.gross_pct,
            or_nan(self.win_rate),
            or_nan(self.profit_factor),
            self.max_drawdown_pct,
            or_nan(self.sharpe),
            or_nan(self.open_pct),
            self.return_pct,
            or_nan(self.cagr_pct),
            self.log_return,
            or_nan(self.exposure),
            or_nan(self.equity_drawdown_pct),
            or_nan(self.annual_sharpe),
            or_nan(self.sortino),
            or_nan(self.calmar),
        ]
    }

    #[inline]
    pub(crate) fn from_row(figures: &[f64]) -> Self {
        let figure = |metric: Metric| figures.get(metric as usize).copied().filter(|figure| !figure.is_nan());
        Self::from_figures(figure).expect("a combo that has run has its sums")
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
            return_pct: figure(Metric::ReturnPct).unwrap_or(f64::NAN),
            cagr_pct: figure(Metric::CagrPct),
            log_return: figure(Metric::LogReturn).unwrap_or(f64::NAN),
            exposure: figure(Metric::Exposure),
            equity_drawdown_pct: figure(Metric::EquityDrawdownPct),
            annual_sharpe: figure(Metric::AnnualSharpe),
            sortino: figure(Metric::Sortino),
            calmar: figure(Metric::Calmar),
        })
    }
}
