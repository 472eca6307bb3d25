//! The commands, for the Python module: keywords for flags, tables in memory, and results as columns.
//!
//! The two are released together. Nothing here is part of the crate's stable API.

mod commands;
mod failure;
mod keywords;
mod outcome;

pub use commands::{compare, devices, fit, positions_as_lines, run, series, work};
pub use failure::Failure;
pub use keywords::{Keywords, Value, as_keywords};
pub use outcome::Outcome;

pub use super::caller::{Caller, Given, Labs, Listener};
pub use super::program::program;
pub use super::workers::Workers;
pub use crate::market::read::{GivenLine, Input};
pub use crate::measure::callables::Functions;
pub use crate::report::{Columns, Values};
pub use crate::search::Crew;
