//! Loops that do nothing but multiply-adds or loads, to find the CPU's roofs.

use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdFloatElement, dispatch};
use fearless_simd_macros::simd;

use super::lanes::{FEW_SUMS, MANY_SUMS, independent_sums, load};

/// Returns the FLOPs done and a value that depends on all of them. `seed` should lie in (0, 1).
pub fn f64_multiply_adds(steps: usize, seed: f64) -> (f64, f64) {
    dispatch!(Level::new(), simd => multiply_adds(simd, steps, &|chain| seed / chain, -1.5))
}

/// See [`f64_multiply_adds`].
pub fn f32_multiply_adds(steps: usize, seed: f64) -> (f64, f64) {
    dispatch!(Level::new(), simd => multiply_adds(simd, steps, &|chain| (seed / chain) as f32, -1.5))
}

#[simd]
fn multiply_adds<S: Simd, T: SimdFloatElement + Into<f64>>(
    simd: S,
    steps: usize,
    seed: &dyn Fn(f64) -> T,
    constant: T,
) -> (f64, f64) {
    let seed = |chain: usize| seed((chain + 1) as f64);
    match independent_sums::<S>() {
        MANY_SUMS => chains::<S, T::Native<S>, MANY_SUMS>(simd, steps, std::array::from_fn(seed), constant),
        _ => chains::<S, T::Native<S>, FEW_SUMS>(simd, steps, std::array::from_fn(seed), constant),
    }
}

/// `x ← x² + c` stays bounded and has no closed form, so no step can be optimised away.
#[inline(always)]
fn chains<S: Simd, V: SimdFloat<S, Element: Into<f64>>, const CHAINS: usize>(
    simd: S,
    steps: usize,
    seeds: [V::Element; CHAINS],
    constant: V::Element,
) -> (f64, f64) {
    let constant = std::hint::black_box(V::splat(simd, constant));
    // Hidden, or the compiler may see that a vector's lanes are equal.
    let mut values = std::hint::black_box(seeds.map(|seed| V::splat(simd, seed)));
    for _ in 0..steps {
        for value in &mut values {
            *value = value.mul_add(*value, constant);
        }
    }
    let mut total = constant;
    for value in values {
        total += value;
    }
    ((2 * steps * CHAINS * V::LEN) as f64, total.reduce_sum().into())
}

/// Reads every value, and returns their sum.
pub fn stream(values: &[f64]) -> f64 {
    #[simd]
    fn native<S: Simd>(simd: S, values: &[f64]) -> f64 {
        let mut sums = [S::f64s::splat(simd, 0.0); 4];
        let chunks = values.chunks_exact(4 * S::f64s::LEN);
        let rest: f64 = chunks.remainder().iter().sum();
        for chunk in chunks {
            for (vector, sum) in sums.iter_mut().enumerate() {
                *sum += load::<S, S::f64s>(simd, chunk, vector * S::f64s::LEN);
            }
        }
        rest + (sums[0] + sums[1] + sums[2] + sums[3]).reduce_sum()
    }
    dispatch!(Level::new(), simd => native(simd, values))
}
