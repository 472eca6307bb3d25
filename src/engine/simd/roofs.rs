//! Loops that do nothing but multiply-adds or loads, to find the CPU's roofs.

use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::slices::load;
use super::vector::Vector;
use super::widest::{Sums, run_sums};

/// Returns the FLOPs done. `seed` should lie in (0, 1).
pub fn f64_multiply_adds(steps: usize, seed: f64) -> f64 {
    let mut flops = 0.0;
    run_sums(Chains { steps, seed: &|chain| seed / chain, constant: -1.5, flops: &mut flops });
    flops
}

/// See [`f64_multiply_adds`].
pub fn f32_multiply_adds(steps: usize, seed: f64) -> f64 {
    let mut flops = 0.0;
    run_sums(Chains { steps, seed: &|chain| (seed / chain) as f32, constant: -1.5, flops: &mut flops });
    flops
}

/// `x ← x² + c` stays bounded and has no closed form, so no step can be optimised away.
struct Chains<'a, T> {
    steps: usize,
    seed: &'a dyn Fn(f64) -> T,
    constant: T,
    flops: &'a mut f64,
}

impl<T> Sums<T> for Chains<'_, T> {
    #[inline(always)]
    fn run<S: Copy, V: Vector<S, Number = T>, const SUMS: usize>(self, set: S) {
        let constant = black_box(V::filled(set, self.constant));
        let seeds: [V; SUMS] = std::array::from_fn(|chain| V::filled(set, (self.seed)((chain + 1) as f64)));
        // Hidden, or the compiler may see that a vector's lanes are equal.
        let mut values = black_box(seeds);
        for _ in 0..self.steps {
            for value in &mut values {
                *value = value.fused(*value, constant);
            }
        }
        let mut total = constant;
        for value in values {
            total = total + value;
        }
        black_box(total);
        *self.flops = (2 * self.steps * SUMS * V::WIDTH) as f64;
    }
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
