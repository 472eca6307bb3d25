//! The report on a search.

mod charts;
mod figures;
mod folds;
mod tables;

pub use charts::charts;
pub use tables::{DEFAULT_TOP, caveats, combos_csv, top_document, trades_csv};
