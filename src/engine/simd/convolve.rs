//! The register-tiled convolution.

use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdFloatElement, dispatch};
use fearless_simd_macros::simd;

use super::lanes::{FEW_SUMS, MANY_SUMS, independent_sums, load, store};

/// Writes `out[i] = Σ taps[j] · input[i + j]` for each `i` below `count`. Both slices need `SLACK` spare entries.
pub fn convolve<T: SimdFloatElement>(taps: &[T], input: &[T], out: &mut [T], count: usize) {
    dispatch!(Level::new(), simd => native(simd, taps, input, out, count));
}

#[simd]
fn native<S: Simd, T: SimdFloatElement>(simd: S, taps: &[T], input: &[T], out: &mut [T], count: usize) {
    match independent_sums::<S>() {
        MANY_SUMS => tiles::<S, T::Native<S>, MANY_SUMS>(simd, taps, input, out, count),
        _ => tiles::<S, T::Native<S>, FEW_SUMS>(simd, taps, input, out, count),
    }
}

const NARROW: usize = 4;

#[inline(always)]
fn tiles<S: Simd, V: SimdFloat<S>, const WIDE: usize>(
    simd: S,
    taps: &[V::Element],
    input: &[V::Element],
    out: &mut [V::Element],
    count: usize,
) {
    let mut done = 0;
    while done + WIDE * V::LEN <= count {
        tile::<S, V, WIDE>(simd, taps, &input[done..], &mut out[done..]);
        done += WIDE * V::LEN;
    }
    while done < count {
        tile::<S, V, NARROW>(simd, taps, &input[done..], &mut out[done..]);
        done += NARROW * V::LEN;
    }
}

/// Writes a loop out in full, since the compiler would leave one this long rolled, and its sums in memory.
macro_rules! unrolled {
    (for $index:ident in ..$end:expr => $body:expr) => {
        const { assert!($end <= 26) };
        unrolled!($index, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25);
    };
    ($index:ident, $end:expr, $body:expr, $($each:literal)*) => {
        $(let $index: usize = std::convert::identity($each); if $index < $end { $body })*
    };
}

#[inline(always)]
fn tile<S: Simd, V: SimdFloat<S>, const VECTORS: usize>(
    simd: S,
    taps: &[V::Element],
    input: &[V::Element],
    out: &mut [V::Element],
) {
    let mut sums = [V::splat(simd, 0i8.into()); VECTORS];
    let mut done = 0;
    // The inner loop's length is fixed, which spares it bounds checks and mispredicted branches.
    for group in taps.chunks_exact(3 * V::LEN) {
        let inputs = &input[done..][..(VECTORS + 3) * V::LEN - 1];
        for lane in 0..V::LEN {
            add_taps::<S, V, VECTORS, 3>(simd, &mut sums, &group[lane..], &inputs[lane..]);
        }
        done += group.len();
    }
    let (taps, input) = (&taps[done..], &input[done..]);
    let [threes, twos, ones] = [2, 1, 0].map(|before| taps.len().saturating_sub(before * V::LEN).min(V::LEN));
    for lane in 0..threes {
        add_taps::<S, V, VECTORS, 3>(simd, &mut sums, &taps[lane..], &input[lane..]);
    }
    for lane in threes..twos {
        add_taps::<S, V, VECTORS, 2>(simd, &mut sums, &taps[lane..], &input[lane..]);
    }
    for lane in twos..ones {
        add_taps::<S, V, VECTORS, 1>(simd, &mut sums, &taps[lane..], &input[lane..]);
    }
    let out = &mut out[..VECTORS * V::LEN];
    unrolled!(for vector in ..VECTORS => store(sums[vector], out, vector * V::LEN));
}

/// Taps one vector apart weigh the same inputs for neighbouring sums, so `SHARING` of them share each load.
#[inline(always)]
fn add_taps<S: Simd, V: SimdFloat<S>, const VECTORS: usize, const SHARING: usize>(
    simd: S,
    sums: &mut [V; VECTORS],
    taps: &[V::Element],
    input: &[V::Element],
) {
    let (mut weights, input) = ([sums[0]; SHARING], &input[..(VECTORS + SHARING - 1) * V::LEN]);
    for (tap, weight) in weights.iter_mut().enumerate().rev() {
        *weight = V::splat(simd, taps[tap * V::LEN]);
    }
    unrolled!(for vector in ..VECTORS + SHARING - 1 => {
        let values: V = load(simd, input, vector * V::LEN);
        for tap in (0..SHARING).rev() {
            if let Some(sum) = sums.get_mut(vector.wrapping_sub(tap)) {
                *sum = values.mul_add(weights[tap], *sum);
            }
        }
    });
}

/// One output of [`convolve`].
pub fn dot(taps: &[f64], input: &[f64]) -> f64 {
    dispatch!(Level::new(), simd => dot_native(simd, taps, &input[..taps.len()]))
}

#[simd]
fn dot_native<S: Simd>(simd: S, taps: &[f64], input: &[f64]) -> f64 {
    let lanes = S::f64s::LEN;
    let (taps, input) = (taps.chunks_exact(NARROW * lanes), input.chunks_exact(NARROW * lanes));
    let rest: f64 = taps.remainder().iter().zip(input.remainder()).map(|(tap, value)| tap * value).sum();
    let mut sums = [S::f64s::splat(simd, 0.0); NARROW];
    for (taps, input) in taps.zip(input) {
        for (vector, sum) in sums.iter_mut().enumerate() {
            let tap: S::f64s = load(simd, taps, vector * lanes);
            *sum = tap.mul_add(load::<S, S::f64s>(simd, input, vector * lanes), *sum);
        }
    }
    rest + ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{f64x2, f64x4, f64x8};

    use super::*;
    use crate::bits::at_every_level;
    use crate::engine::simd::SLACK;
    use crate::market::random::Random;

    fn at_every_width<S: Simd>(simd: S, taps: &[f64], input: &[f64], count: usize) -> [Vec<f64>; 3] {
        let mut outs = [(); 3].map(|()| vec![f64::NAN; count + SLACK]);
        tiles::<S, f64x2<S>, MANY_SUMS>(simd, taps, input, &mut outs[0], count);
        tiles::<S, f64x4<S>, FEW_SUMS>(simd, taps, input, &mut outs[1], count);
        tiles::<S, f64x8<S>, MANY_SUMS>(simd, taps, input, &mut outs[2], count);
        outs
    }

    /// Whole numbers, so that every order of summation is exact.
    #[test]
    fn the_widths_of_neon_avx2_and_avx512_all_match_a_plain_sum() {
        let mut random = Random::new(1);
        for length in 0..130 {
            let count = 1 + random.below(900);
            let mut numbers = |count| (0..count).map(|_| random.below(99) as f64).collect::<Vec<_>>();
            let (taps, input) = (numbers(length), numbers(length + count + SLACK));
            let plain = |at: usize| taps.iter().zip(&input[at..]).map(|(tap, value)| tap * value).sum();
            let expected: Vec<f64> = (0..count).map(plain).collect();
            for out in dispatch!(Level::baseline(), simd => at_every_width(simd, &taps, &input, count)) {
                assert_eq!(out[..count], expected);
            }
            let narrowed = |values: &[f64]| values.iter().map(|&value| value as f32).collect::<Vec<_>>();
            at_every_level(|level| {
                let (taps, input, mut out) =
                    (narrowed(&taps), narrowed(&input), vec![f32::NAN; count + SLACK]);
                dispatch!(level, simd => native(simd, &taps, &input, &mut out, count));
                assert_eq!(out[..count], narrowed(&expected));
            });
            assert_eq!(dot(&taps, &input), expected[0]);
        }
    }
}
