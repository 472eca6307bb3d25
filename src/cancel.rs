//! Stopping a job from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};

/// Stops the jobs that were given it or a clone of it. They soon fail with [`ErrorKind::Cancelled`].
///
/// [`ErrorKind::Cancelled`]: crate::ErrorKind::Cancelled
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    own: Arc<AtomicBool>,
    parent: Option<Arc<AtomicBool>>,
}

impl Cancel {
    /// Asks them to stop, for good.
    pub fn cancel(&self) {
        self.own.store(true, Ordering::Relaxed);
    }

    /// Whether they have been asked to.
    pub fn is_cancelled(&self) -> bool {
        self.check().is_err()
    }

    /// One that stops with this, and that can also be stopped alone and resumed.
    pub(crate) fn child(&self) -> Self {
        Self { own: Arc::default(), parent: Some(Arc::clone(&self.own)) }
    }

    /// A failure that stopping has caused counts as that.
    pub(crate) fn explain<T>(&self, outcome: Result<T>) -> Result<T> {
        self.check().and(outcome)
    }

    pub(crate) fn resume(&self) {
        self.own.store(false, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_set = self.parent.iter().chain([&self.own]).any(|flag| flag.load(Ordering::Relaxed));
        if is_set { Err(Error::cancelled()) } else { Ok(()) }
    }
}
