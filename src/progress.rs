//! How a long job tells of its progress.

/// Told what is being done, and the share of the whole that is finished.
pub type Progress<'a> = &'a (dyn Fn(&str, f64) + Sync);
