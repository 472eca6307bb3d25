//! The report on a batch model, whether its timings came from `sweep` or from a table.

mod answer;
mod charts;
mod method;
mod payoff;
mod study;
mod text;
mod verdict;

pub use charts::speedup_curve;
pub use study::Study;
