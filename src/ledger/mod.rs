//! Turns bitmasks of bits into positions, fills, trades and metrics, and compares two sets of them.

mod account;
mod book;
mod changes;
mod chunk;
#[cfg(target_arch = "x86_64")]
mod compressed;
mod divergence;
mod exits;
mod follower;
mod gates;
mod holdings;
mod marked;
mod metrics;
mod positions;
mod prices;
mod rounding;
mod run;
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
pub use divergence::{ComboDivergence, Divergence, MovedFill, moved_fills};
pub use exits::ExitTable;
pub use follower::{Follower, Scratch};
pub use gates::Gates;
pub use marked::{Marked, Marking, Marks};
pub use metrics::{BareFigures, Metric, Metrics, Ranking};
pub use positions::{Position, Positions};
pub use prices::{Moment, Prices};
pub use rounding::{GATE_PNL, Scatter, tolerance};
pub use tally::{DECISIVE, Stats, Summary, Totals};
pub use terms::Terms;
pub use trade::{Journal, Reason, Trade, gain};
pub use windows::{FoldBooks, Folds, Outcome, WindowBooks};
