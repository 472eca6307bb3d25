//! The report on a search.

mod charts;
mod figures;
mod folds;
mod luck;
mod symbols;
mod tables;
mod text;

pub use charts::charts;
pub use symbols::{folds_table, ranked_table, symbols_table};
pub use tables::{combo_columns, combos_csv, trade_columns, trades_csv};
pub use text::{summary, top_document};
