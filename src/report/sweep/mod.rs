//! The report on a batch model, whether its timings came from `sweep` or from a table.

mod charts;
mod study;
mod text;
mod verdict;

pub use charts::speedup_curve;
pub use study::Study;
pub use verdict::verdict;
