//! Cuts a range into runs.

use std::ops::Range;

/// Each has this size, but the last may be shorter.
pub fn runs(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(size).map(move |start| start..all.end.min(start + size))
}
