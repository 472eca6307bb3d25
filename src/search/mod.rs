//! Runs a search for its results, not for its timing.

mod audit;
mod auto;
mod backtest;
mod campaign;
mod crew;
mod curves;
mod details;
mod figures;
mod luck;
#[cfg(test)]
mod luck_tests;
mod memory;
mod options;
mod pooled;
mod record;
mod results;
mod revisit;
mod run;
mod source;
mod stored;
#[cfg(test)]
mod tests;
mod walk_forward;
mod wave;
mod whole_job;

pub use backtest::backtest;
pub use campaign::Campaign;
pub use crew::{Crew, work};
pub use curves::{Curves, TimeAxis};
pub use options::{FoldOptions, SearchOptions};
pub use record::{BacktestRecord, SymbolSummary, TradeRow, Trades};
pub use results::{AxisColumn, ComboResult, Results};
pub use revisit::{History, elaborate};
pub use source::Source;
pub use walk_forward::{Fold, FoldWindow, WalkForward};
pub use wave::Waves;
pub use whole_job::{Typical, typical};
