//! The register-tiled convolution.

use super::vector::{MANY_SUMS, Vector};
use super::widest::{Real, Sums, run_sums};

/// Writes `out[i] = Σ taps[j] · input[i + j]` for each `i` below `count`. Both slices need `SLACK` spare entries.
pub fn convolve<T: Real>(taps: &[T], input: &[T], out: &mut [T], count: usize) {
    run_sums(Tiles { taps, input, out, count });
}

const NARROW: usize = 4;

struct Tiles<'a, T> {
    taps: &'a [T],
    input: &'a [T],
    out: &'a mut [T],
    count: usize,
}

impl<T> Sums<T> for Tiles<'_, T> {
    #[inline(always)]
    fn run<S: Copy, V: Vector<S, Number = T>, const SUMS: usize>(self, set: S) {
        let (Self { taps, input, out, count }, mut done) = (self, 0);
        while done + SUMS * V::WIDTH <= count {
            let (input, out) = (&input[done..], &mut out[done..]);
            // As many taps as fit in the registers that the sums leave.
            if SUMS == MANY_SUMS {
                tile::<S, V, SUMS, 6>(set, taps, input, out)
            } else {
                tile::<S, V, SUMS, 3>(set, taps, input, out)
            }
            done += SUMS * V::WIDTH;
        }
        while done < count {
            tile::<S, V, NARROW, 3>(set, taps, &input[done..], &mut out[done..]);
            done += NARROW * V::WIDTH;
        }
    }
}

/// Writes a loop out in full, since the compiler would leave one this long rolled, and its sums in memory.
macro_rules! unrolled {
    (for $index:ident in ..$end:expr => $body:expr) => {
        const { assert!($end <= 29) };
        unrolled!($index, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28);
    };
    ($index:ident, $end:expr, $body:expr, $($each:literal)*) => {
        $(let $index: usize = std::convert::identity($each); if $index < $end { $body })*
    };
}

#[inline(always)]
fn tile<S: Copy, V: Vector<S>, const VECTORS: usize, const SHARING: usize>(
    set: S,
    taps: &[V::Number],
    input: &[V::Number],
    out: &mut [V::Number],
) {
    let mut sums = [V::filled(set, 0i8.into()); VECTORS];
    let mut done = 0;
    // The inner loop's length is fixed, which spares it bounds checks and mispredicted branches.
    for group in taps.chunks_exact(SHARING * V::WIDTH) {
        let inputs = &input[done..][..(VECTORS + SHARING) * V::WIDTH - 1];
        for lane in 0..V::WIDTH {
            add_taps::<S, V, VECTORS, SHARING>(set, &mut sums, &group[lane..], &inputs[lane..]);
        }
        done += group.len();
    }
    let (taps, input) = (&taps[done..], &input[done..]);
    let mut lane = 0;
    macro_rules! lanes_with {
        ($($count:literal),*) => {$(
            while $count <= SHARING && lane < V::WIDTH && lane + ($count - 1) * V::WIDTH < taps.len() {
                add_taps::<S, V, VECTORS, $count>(set, &mut sums, &taps[lane..], &input[lane..]);
                lane += 1;
            }
        )*};
    }
    lanes_with!(6, 5, 4, 3, 2, 1);
    let out = &mut out[..VECTORS * V::WIDTH];
    unrolled!(for vector in ..VECTORS => sums[vector].write(&mut out[vector * V::WIDTH..]));
}

/// Taps one vector apart weigh the same inputs for neighbouring sums, so `SHARING` of them share each load.
#[inline(always)]
fn add_taps<S: Copy, V: Vector<S>, const VECTORS: usize, const SHARING: usize>(
    set: S,
    sums: &mut [V; VECTORS],
    taps: &[V::Number],
    input: &[V::Number],
) {
    let (mut weights, input) = ([sums[0]; SHARING], &input[..(VECTORS + SHARING - 1) * V::WIDTH]);
    for (tap, weight) in weights.iter_mut().enumerate().rev() {
        *weight = V::filled(set, taps[tap * V::WIDTH]);
    }
    unrolled!(for vector in ..VECTORS + SHARING - 1 => {
        let values = V::read(set, &input[vector * V::WIDTH..]);
        for tap in (0..SHARING).rev() {
            if let Some(sum) = sums.get_mut(vector.wrapping_sub(tap)) {
                *sum = values.fused(weights[tap], *sum);
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Simd, dispatch, f32x8, f64x2, f64x4};

    use super::*;
    use crate::bits::at_every_level;
    use crate::engine::simd::SLACK;
    use crate::engine::simd::vector::FEW_SUMS;
    use crate::market::random::Random;

    /// As this machine runs it, and with the widths and sums of NEON and of AVX2.
    fn at_every_width<S: Simd>(simd: S, taps: &[f64], input: &[f64], count: usize) -> Vec<Vec<f64>> {
        let mut wide = [(); 3].map(|()| vec![f64::NAN; count + SLACK]);
        convolve(taps, input, &mut wide[0], count);
        Tiles { taps, input, out: &mut wide[1], count }.run::<S, f64x2<S>, MANY_SUMS>(simd);
        Tiles { taps, input, out: &mut wide[2], count }.run::<S, f64x4<S>, FEW_SUMS>(simd);
        let [taps, input] =
            [taps, input].map(|values| values.iter().map(|&it| it as f32).collect::<Vec<_>>());
        let mut narrow = [(); 2].map(|()| vec![f32::NAN; count + SLACK]);
        convolve(&taps, &input, &mut narrow[0], count);
        Tiles { taps: &taps, input: &input, out: &mut narrow[1], count }.run::<S, f32x8<S>, FEW_SUMS>(simd);
        wide.into_iter().chain(narrow.map(|out| out.into_iter().map(f64::from).collect())).collect()
    }

    /// Whole numbers, so that every order of summation is exact.
    #[test]
    fn every_width_matches_a_plain_sum() {
        let mut random = Random::new(1);
        for length in 0..200 {
            let count = 1 + random.below(900);
            let mut numbers = |count| (0..count).map(|_| random.below(99) as f64).collect::<Vec<_>>();
            let (taps, input) = (numbers(length), numbers(length + count + SLACK));
            let plain = |at: usize| taps.iter().zip(&input[at..]).map(|(tap, value)| tap * value).sum();
            let expected: Vec<f64> = (0..count).map(plain).collect();
            at_every_level(|level| {
                for out in dispatch!(level, simd => at_every_width(simd, &taps, &input, count)) {
                    assert_eq!(out[..count], expected);
                }
            });
        }
    }
}
