//! The threads that a command runs on.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

pub const MOST_THREADS: usize = 1024;

/// A pool of threads.
pub struct Workers(ThreadPool);

impl Workers {
    /// 0 takes one for each core.
    pub fn new(threads: usize) -> Result<Self> {
        if threads > MOST_THREADS {
            return Err(Error::usage(format!("--threads {threads} is past the limit of {MOST_THREADS}")));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map(Self).map_err(|error| Error::input(format!("the threads would not start: {error}")))
    }

    /// From inside the pool, a call need not wake a sleeping thread to begin.
    pub(super) fn run<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        self.0.install(job)
    }

    /// Starts a job, which must not panic, and does not wait for it.
    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        self.0.spawn(job);
    }
}
