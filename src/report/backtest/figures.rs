//! How each of a combo's figures is shown to people.

use crate::ledger::Metric;
use crate::report::units::{count, number, percent, two_places};

/// Its title and its unit.
pub fn style(metric: Metric) -> (&'static str, fn(f64) -> String) {
    match metric {
        Metric::Trades => ("trades", count),
        Metric::PnlPct => ("net PnL %", two_places),
        Metric::GrossPct => ("gross %", two_places),
        Metric::WinRate => ("win rate", percent),
        Metric::ProfitFactor => ("profit factor", number),
        Metric::MaxDrawdownPct => ("max drawdown %", two_places),
        Metric::Sharpe => ("Sharpe per trade", number),
        Metric::OpenPct => ("open %", two_places),
        Metric::Exposure => ("exposure", percent),
        Metric::EquityDrawdownPct => ("equity drawdown %", two_places),
        Metric::AnnualSharpe => ("annual Sharpe", number),
    }
}
