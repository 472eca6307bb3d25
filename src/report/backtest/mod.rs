//! The report on a search.

mod charts;
mod figures;
mod folds;
mod luck;
mod symbols;
mod tables;
mod text;

pub use charts::charts;
pub use symbols::{PooledRows, SIDE_TABLES, side_table};
pub use tables::{combo_columns, combos_csv, trade_columns, trades_csv};
pub use text::{DEFAULT_TOP, caveats, top_document};
