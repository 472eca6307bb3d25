//! A hash that is the same in every process, by which inputs are known again.

use std::hash::{Hash, Hasher};

pub fn of(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = twox_hash::XxHash64::default();
    value.hash(&mut hasher);
    hasher.finish()
}
