//! Why a call failed.

use crate::error::Error;

/// Its messages spell settings as flags, until [`as_keywords`](super::as_keywords) has them.
pub enum Failure {
    /// The command has no such keyword.
    Keyword(String),
    /// The results have no such row.
    Row(String),
    /// As on the command line.
    Command(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Command(error)
    }
}
