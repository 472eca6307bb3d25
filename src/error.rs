//! The one error type.

use crate::setting::as_flags;

/// What went wrong, broadly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or a series that cannot be used, or a file that cannot be written.
    Input,
    /// Options that are malformed, contradict each other or pass a limit.
    Usage,
    /// A GPU that is missing or has failed.
    Device,
    /// An engine whose fills differ from the reference's by more than is allowed.
    Gate,
    /// A job that was asked to stop.
    Cancelled,
}

/// A failure, with a message that names its cause and, where there is one, the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", as_flags(message))]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// A result that fails with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// What went wrong, broadly.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Input, message: message.into() }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Usage, message: message.into() }
    }

    pub(crate) fn device(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Device, message: message.into() }
    }

    pub(crate) fn gate(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Gate, message: message.into() }
    }

    pub(crate) fn cancelled() -> Self {
        Self { kind: ErrorKind::Cancelled, message: "the job was cancelled".into() }
    }

    /// The message with its settings still marked, for use within another.
    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    /// Says where the error happened, such as in which file.
    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}
