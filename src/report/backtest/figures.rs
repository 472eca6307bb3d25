//! How each of a combo's figures is shown to people.

use crate::ledger::Metric;
use crate::report::units::{count, number, percent, two_places};
use crate::search::BacktestRecord;

impl BacktestRecord {
    /// A figure's title and its unit.
    pub(super) fn style(&self, metric: Metric) -> (&'static str, fn(f64) -> String) {
        match metric {
            Metric::MaxDrawdownPct if self.is_summed() => ("summed closed-trade drawdown %", two_places),
            Metric::EquityDrawdownPct if self.is_summed() => ("summed drawdown %", two_places),
            Metric::AnnualSharpe if self.is_summed() => ("annual Sharpe of sums", number),
            Metric::Trades => ("trades", count),
            Metric::PnlPct => ("summed PnL %", two_places),
            Metric::GrossPct => ("summed gross %", two_places),
            Metric::WinRate => ("win rate", percent),
            Metric::ProfitFactor => ("profit factor", number),
            Metric::MaxDrawdownPct => ("closed-trade drawdown %", two_places),
            Metric::Sharpe => ("Sharpe per trade", number),
            Metric::OpenPct => ("open %", two_places),
            Metric::ReturnPct => ("return %", two_places),
            Metric::CagrPct => ("CAGR %", two_places),
            Metric::LogReturn => ("log return", number),
            Metric::Exposure => ("exposure", percent),
            Metric::EquityDrawdownPct => ("drawdown %", two_places),
            Metric::AnnualSharpe => ("annual Sharpe", number),
            Metric::Sortino => ("Sortino", number),
            Metric::Calmar => ("Calmar", number),
        }
    }

    /// What became of a row's account, if it lost everything.
    pub(super) fn ruin(&self, row: usize) -> Option<&'static str> {
        let metrics = self.combos.metrics(row)?;
        // A drawdown also rounds to 100% where the account has only dwindled.
        let hit_zero = metrics.equity_drawdown_pct == Some(100.0) && metrics.max_drawdown_pct < 99.9999;
        match metrics.log_return {
            f64::NEG_INFINITY => Some("ruined"),
            _ => (hit_zero && !self.is_summed()).then_some("equity hit zero"),
        }
    }

    /// What the combos are ranked by, in words.
    pub(super) fn ranked_by(&self) -> String {
        format!("{}{}", if self.plateau { "neighbours' median " } else { "" }, self.style(self.sort).0)
    }
}
