//! Runs a search for its results, not for its timing.

mod audit;
mod auto;
mod calendar;
mod checkpoint;
mod curves;
mod details;
mod driver;
mod ending;
mod figures;
mod found;
mod job;
mod luck;
#[cfg(test)]
mod luck_tests;
mod memory;
mod neighbours;
mod options;
mod pooled;
mod record;
mod results;
mod revisit;
mod rounds;
mod run;
mod schedule;
mod source;
mod stored;
#[cfg(test)]
mod tests;
mod walk_forward;
mod whole_job;
mod workers;

pub use calendar::Calendar;
pub use curves::{Curves, TimeAxis};
pub use driver::{Choice, Driver};
pub use job::SearchJob;
pub use luck::Luck;
pub use neighbours::median_score;
pub use options::{Cut, FoldOptions, SearchOptions};
pub use record::{BacktestRecord, Skipped, SymbolSummary, Trades};
pub use results::{AxisColumn, ComboResult, Results};
pub use revisit::{History, elaborate};
pub use source::Source;
pub use walk_forward::{Fold, FoldWindow, WalkForward};
pub use whole_job::{Typical, typical};
pub use workers::{Workers, open_common, work};
