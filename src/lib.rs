//! Measures when a GPU pays off for a backtest sweep, and what fp32 does to the fills.
//!
//! Load a [`Series`], describe a [`Grid`], then run a [`Backtest`] for its results or a [`Sweep`] for its timings.
//! [`Precision`], [`Ladder`], [`Roofs`], [`Fit`] and [`Page`] are the other commands, and [`Data`] reads many symbols.
//! A [`Lab`] keeps the GPU open from one job to the next.
//!
//! ```
//! use roofline::{Backtest, Grid, Series};
//!
//! let series = Series::synthetic(150_000, 42)?;
//! let grid = Grid::builder().long_when("hma(n) < hma3(n)").lengths("6,9,14").build()?;
//! let results = Backtest::new(&series, &grid).run()?;
//! assert_eq!(results[0].metrics.map(|metrics| metrics.trades), Some(57_029));
//! # Ok::<(), roofline::Error>(())
//! ```

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// Each folder uses only those above it.
mod bits;
mod cancel;
mod error;
mod fingerprint;
mod limits;
mod own_files;
mod panics;
mod progress;
mod runs;
mod serial;
#[macro_use]
mod setters;
mod setting;
mod statistics;
mod text;

mod market;

mod strategy;

mod graph;

mod ledger;

mod plan;

mod engine;

mod measure;

mod search;

mod report;

mod api;
#[cfg(feature = "cli")]
mod cli;

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

pub use api::{
    Backtest, BacktestResult, Data, Fit, Job, Lab, Ladder, Note, Page, Positions, Precision, Report, Roofs,
    Sweep, SweepResult, Worker,
};
pub use cancel::Cancel;
#[cfg(feature = "cli")]
pub use cli::run_command;
pub use engine::EngineKind;
pub use engine::gpu::{Backend, Formulation};
pub use error::{Error, ErrorKind, Result};
pub use ledger::{Metric, Metrics};
pub use market::read::{Input, ReadOptions};
pub use market::{GivenLine, LineValues, Series, Signals};
pub use measure::Tolerance;
pub use measure::callables::Functions;
pub use measure::model::{BatchFit, Decomposition, Interval};
pub use report::{Columns, Saved, SideTable, Values};
pub use search::{ComboResult, Fold, FoldWindow, Luck, Skipped, Workers};
pub use setting::Naming;
pub use strategy::{AfterStop, Fill, Grid, GridBuilder, Level, Side, SignalFunction, SignalKind, StopTest};
