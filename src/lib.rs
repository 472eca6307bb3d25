//! Measures when a GPU pays off for a backtest sweep, and what fp32 does to the fills.

// Each folder uses only those above it.
mod error;
mod limits;
mod panics;
mod statistics;
mod text;

mod market;

mod strategy;

mod ledger;

mod engine;

pub use engine::EngineKind;
pub use error::{Error, ErrorKind, Result};
pub use ledger::Metrics;
pub use market::Series;
pub use market::read::ReadOptions;
pub use strategy::{Grid, GridBuilder};
