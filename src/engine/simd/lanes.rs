//! What every kernel shares: the vectors' width, and slices to load them from.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// Kernels work in whole vectors, and may read or write this many entries past the end of their work.
pub const SLACK: usize = 64;
pub const MOST_LANES: usize = 8;

/// The fp64 values in a vector.
pub fn lanes() -> usize {
    fn of<S: Simd>(_: S) -> usize {
        S::f64s::LEN
    }
    dispatch!(Level::new(), simd => of(simd))
}

/// The instruction set in use.
pub fn name() -> String {
    format!("{:?}", Level::new()).split('(').next().unwrap_or_default().to_uppercase()
}

/// The start of a scratch buffer, grown if need be and aligned to a cache line.
pub fn at_least(buffer: &mut Vec<f64>, length: usize) -> &mut [f64] {
    if buffer.len() < length + MOST_LANES {
        buffer.resize(length + MOST_LANES, 0.0);
    }
    let start = alignment(buffer);
    &mut buffer[start..start + length]
}

/// The entries before a buffer's first cache-line boundary.
pub fn alignment(buffer: &[f64]) -> usize {
    buffer.as_ptr().addr().wrapping_neg() / size_of::<f64>() % MOST_LANES
}

#[inline(always)]
pub(super) fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &values[at..at + V::LEN])
}

#[inline(always)]
pub(super) fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}
