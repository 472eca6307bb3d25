//! Measures when a GPU pays off for a backtest sweep, and what fp32 does to the fills.

mod error;
mod limits;
mod market;

pub use error::{Error, ErrorKind, Result};
pub use market::Series;
pub use market::read::ReadOptions;
