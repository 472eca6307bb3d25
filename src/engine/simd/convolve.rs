//! The register-tiled convolution.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::lanes::{load, store};

/// Writes `out[i] = Σ taps[j] · input[i + j]` for each `i` below `count`. Both slices need `SLACK` spare entries.
pub fn convolve(taps: &[f64], input: &[f64], out: &mut [f64], count: usize) {
    dispatch!(Level::new(), simd => native(simd, taps, input, out, count));
}

#[simd]
fn native<S: Simd>(simd: S, taps: &[f64], input: &[f64], out: &mut [f64], count: usize) {
    tiles::<S, S::f64s>(simd, taps, input, out, count);
}

/// Twelve accumulators, three taps and one input fill AVX2's sixteen registers.
const WIDE: usize = 12;
const NARROW: usize = 4;

#[inline(always)]
fn tiles<S: Simd, V: SimdFloat<S, Element = f64>>(
    simd: S,
    taps: &[f64],
    input: &[f64],
    out: &mut [f64],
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

#[inline(always)]
fn tile<S: Simd, V: SimdFloat<S, Element = f64>, const VECTORS: usize>(
    simd: S,
    taps: &[f64],
    input: &[f64],
    out: &mut [f64],
) {
    let mut sums = [V::splat(simd, 0.0); VECTORS];
    let mut done = 0;
    // Taps one vector apart weigh the same inputs for neighbouring accumulators, so three share each load.
    for group in taps.chunks_exact(3 * V::LEN) {
        let inputs = &input[done..done + (VECTORS + 3) * V::LEN - 1];
        for lane in 0..V::LEN {
            let first = V::splat(simd, group[lane]);
            let second = V::splat(simd, group[lane + V::LEN]);
            let third = V::splat(simd, group[lane + 2 * V::LEN]);
            for vector in 0..VECTORS + 2 {
                let values: V = load(simd, inputs, lane + vector * V::LEN);
                if vector >= 2 {
                    sums[vector - 2] = values.mul_add(third, sums[vector - 2]);
                }
                if (1..=VECTORS).contains(&vector) {
                    sums[vector - 1] = values.mul_add(second, sums[vector - 1]);
                }
                if vector < VECTORS {
                    sums[vector] = values.mul_add(first, sums[vector]);
                }
            }
        }
        done += group.len();
    }
    for (&tap, inputs) in taps[done..].iter().zip(input[done..].windows(VECTORS * V::LEN)) {
        let tap = V::splat(simd, tap);
        for (vector, sum) in sums.iter_mut().enumerate() {
            *sum = load::<S, V>(simd, inputs, vector * V::LEN).mul_add(tap, *sum);
        }
    }
    let out = &mut out[..VECTORS * V::LEN];
    for (vector, sum) in sums.into_iter().enumerate() {
        store(sum, out, vector * V::LEN);
    }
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
    use crate::engine::simd::SLACK;
    use crate::market::random::Random;

    fn at_every_width<S: Simd>(simd: S, taps: &[f64], input: &[f64], count: usize) -> [Vec<f64>; 3] {
        let mut outs = [(); 3].map(|()| vec![f64::NAN; count + SLACK]);
        tiles::<S, f64x2<S>>(simd, taps, input, &mut outs[0], count);
        tiles::<S, f64x4<S>>(simd, taps, input, &mut outs[1], count);
        tiles::<S, f64x8<S>>(simd, taps, input, &mut outs[2], count);
        outs
    }

    /// Whole numbers, so that every order of summation is exact.
    #[test]
    fn the_widths_of_neon_avx2_and_avx512_all_match_a_plain_sum() {
        let mut random = Random::new(1);
        for length in 0..60 {
            let count = 1 + random.below(250);
            let mut numbers = |count| (0..count).map(|_| random.below(99) as f64).collect::<Vec<_>>();
            let (taps, input) = (numbers(length), numbers(length + count + SLACK));
            let plain = |at: usize| taps.iter().zip(&input[at..]).map(|(tap, value)| tap * value).sum();
            let expected: Vec<f64> = (0..count).map(plain).collect();
            for out in dispatch!(Level::baseline(), simd => at_every_width(simd, &taps, &input, count)) {
                assert_eq!(out[..count], expected);
            }
            assert_eq!(dot(&taps, &input), expected[0]);
        }
    }
}
