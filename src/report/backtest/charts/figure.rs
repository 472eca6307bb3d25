//! How the figure that ranks the combos reads on a chart.

use crate::ledger::Metric;
use crate::report::units::short;
use crate::search::BacktestRecord;

/// The value that parts gains from losses, where the figure has one.
pub fn turn(metric: Metric) -> Option<f64> {
    match metric {
        Metric::ProfitFactor => Some(1.0),
        Metric::Trades
        | Metric::WinRate
        | Metric::Exposure
        | Metric::MaxDrawdownPct
        | Metric::EquityDrawdownPct => None,
        _ => Some(0.0),
    }
}

pub fn is_higher_better(metric: Metric) -> bool {
    !matches!(metric, Metric::MaxDrawdownPct | Metric::EquityDrawdownPct)
}

/// For ticks, which are round.
pub fn tick_unit(metric: Metric) -> fn(f64) -> String {
    match metric {
        Metric::WinRate | Metric::Exposure => |share| format!("{}%", short(100.0 * share)),
        _ => |tick| if tick.abs() < 1e6 { short(tick) } else { format!("{:e}", tick as f32) },
    }
}

/// Such as `Return % by length`.
pub fn title(record: &BacktestRecord, by: &str) -> String {
    let (first, rest) = record.style(record.sort).0.split_at(1);
    format!("{}{rest} by {by}", first.to_uppercase())
}
