//! The slices that kernels load their vectors from.

use fearless_simd::prelude::*;

/// Kernels work in whole vectors, and may read or write this many entries past the end of their work.
pub const SLACK: usize = 64;
pub const MOST_LANES: usize = 8;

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
