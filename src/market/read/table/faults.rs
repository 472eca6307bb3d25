//! Faults that a file of any format may have.

use std::io::ErrorKind;

use super::outline::SAMPLE_ROWS;
use crate::error::Error;
use crate::limits::MAX_BARS;

/// Leaves a file of the most bars room for its titles and dropped rows.
pub const MAX_ROWS: u64 = MAX_BARS as u64 + SAMPLE_ROWS as u64;

pub fn too_many_rows() -> Error {
    Error::input(format!("holds more than the limit of {MAX_BARS} bars; split it, or use longer bars"))
}

pub fn too_large(limit_bytes: u64, remedy: &str) -> Error {
    Error::input(format!("unpacks to more than the limit of {} MiB; {remedy}", limit_bytes >> 20))
}

pub fn unreadable(error: std::io::Error) -> Error {
    match error.kind() {
        // Only a decompressor gives these.
        ErrorKind::UnexpectedEof | ErrorKind::InvalidData | ErrorKind::InvalidInput => damaged("file", error),
        _ => Error::input(format!("cannot be read: {error}")),
    }
}

pub fn damaged(what: &str, cause: impl std::fmt::Display) -> Error {
    let cause: String = cause.to_string().chars().take_while(|c| !c.is_control()).take(120).collect();
    Error::input(format!("the {what} is truncated or damaged ({cause}); download or write it again"))
}
