//! Runs a search for its results, not for its timing.

mod audit;
mod auto;
mod backtest;
mod curves;
mod details;
mod options;
mod record;
mod results;
mod run;
#[cfg(test)]
mod tests;
mod walk_forward;

pub use backtest::backtest;
pub use curves::Curves;
pub use options::{FoldOptions, SearchOptions};
pub use record::{BacktestRecord, TradeRow};
pub use results::{AxisColumn, ComboResult, Results};
pub use walk_forward::{Fold, FoldWindow, WalkForward};
