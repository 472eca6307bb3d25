//! Faults that a file of any format may have.

use super::outline::SAMPLE_ROWS;
use crate::error::Error;
use crate::limits::MAX_BARS;

/// Leaves a file of the most bars room for its titles and dropped rows.
pub const MAX_ROWS: u64 = MAX_BARS as u64 + SAMPLE_ROWS as u64;

pub fn too_many_rows() -> Error {
    Error::input(format!("holds more than the limit of {MAX_BARS} bars; split it, or use longer bars"))
}

pub fn unreadable(error: std::io::Error) -> Error {
    Error::input(format!("cannot be read: {error}"))
}
