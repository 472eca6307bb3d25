//! Turns bitmasks into positions, fills, trades and metrics, and compares two sets of them.

mod account;
mod book;
mod changes;
mod chunk;
#[cfg(target_arch = "x86_64")]
mod compressed;
mod days;
mod divergence;
mod equity;
mod exit_rules;
mod exits;
mod folds;
mod follower;
mod gates;
mod growth;
mod holdings;
mod marked;
mod metrics;
mod positions;
mod prices;
mod ranking;
mod rounding;
mod run;
mod single;
mod stopped;
mod stops;
mod tally;
mod terms;
#[cfg(test)]
pub mod tests;
mod trade;
mod windows;
mod workspace;

pub use account::Account;
pub use book::Book;

pub use days::Days;
pub use divergence::{ComboDivergence, Divergence, MovedFill, moved_fills};
pub use equity::{Span, Stake};
pub use exit_rules::{ExitRules, SIZE};
pub use exits::ExitTable;
pub use folds::{Folds, Period};
pub use follower::{Follower, Scratch};
pub use gates::Gates;
pub use growth::factor;
pub use marked::{Marked, Marks};
pub use metrics::{BareFigures, MarkedFigures, Metric, Metrics, return_pct};
pub use positions::{Position, Positions};
pub use prices::{Phase, Prices};
pub use ranking::{Ranking, WIPED_OUT_PCT};
pub use rounding::{GATE_PNL, Scatter, tolerance};
pub use tally::{DECISIVE, Stats, Summary, Totals};
pub use terms::Terms;
pub use trade::{Journal, Reason, Trade, gain};
pub use windows::{FoldBooks, Outcome, WindowBooks};
