//! The one error type.

use std::sync::Arc;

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
    /// A function or a worker of the caller's own that failed.
    Caller,
}

/// A failure, with a message that names its cause and, where there is one, the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}{advice}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// What follows the message when the error ends a job.
    advice: &'static str,
    #[source]
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// A result that fails with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), advice: "", cause: None }
    }

    /// Ends a job with the failure of the caller's own code, which [`Self::cause`] gives back.
    pub fn caller(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { cause: Some(Arc::new(cause)), ..Self::new(ErrorKind::Caller, "the caller's own code failed") }
    }

    /// What [`Self::caller`] was given.
    pub fn cause(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.cause.as_deref()
    }

    /// What went wrong, broadly.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn device(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Device, message)
    }

    pub(crate) fn gate(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Gate, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the job was cancelled")
    }

    pub(crate) fn with_advice(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    /// The cause alone, for use within another message.
    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    /// Says where the error happened, such as in which file.
    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}
