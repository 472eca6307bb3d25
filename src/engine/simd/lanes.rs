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

/// With three taps and one input, twelve sums fill sixteen registers.
pub(super) const FEW_SUMS: usize = 12;
/// An Apple core needs sixteen to hide the latency of its four multiply-add units.
pub(super) const MANY_SUMS: usize = 24;

/// How many sums a loop keeps going at once. AVX-512 and NEON have 32 registers.
#[inline(always)]
pub(super) fn independent_sums<S: Simd>() -> usize {
    if S::f64s::LEN == 8 || cfg!(target_arch = "aarch64") { MANY_SUMS } else { FEW_SUMS }
}

/// The instruction set in use.
pub fn name() -> String {
    format!("{:?}", Level::new()).split('(').next().unwrap_or_default().to_uppercase()
}

const LINE_BYTES: usize = 64;

/// The start of a scratch buffer, grown if need be and aligned to a cache line.
pub fn at_least<T: Copy + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(length + LINE_BYTES / size_of::<T>()), T::default());
    let start = alignment(buffer);
    &mut buffer[start..start + length]
}

/// The entries before a buffer's first cache-line boundary.
pub fn alignment<T>(buffer: &[T]) -> usize {
    buffer.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>()
}

#[inline(always)]
pub(super) fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &values[at..at + V::LEN])
}

#[inline(always)]
pub(super) fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}
