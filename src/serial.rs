//! Tells apart values that a thread remembers something about.

use std::sync::atomic::{AtomicU64, Ordering};

/// No two are equal. An address would not do, since a later value may take its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Serial(u64);

impl Serial {
    pub fn next() -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        Self(ISSUED.fetch_add(1, Ordering::Relaxed))
    }
}
