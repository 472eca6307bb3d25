//! Kernels over the differences between consecutive prices, which take the prices themselves.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::slices::load;
use crate::statistics::larger;

/// Independent sums, so that none waits for the one before.
const ABREAST: usize = 4;

/// Writes each price after the first, less the one before it.
pub fn write_steps(prices: &[f64], out: &mut [f64]) {
    #[simd]
    fn native<S: Simd>(_: S, prices: &[f64], out: &mut [f64]) {
        for (out, (last, next)) in out.iter_mut().zip(prices.iter().zip(&prices[1..])) {
            *out = next - last;
        }
    }
    dispatch!(Level::new(), simd => native(simd, prices, out));
}

/// The largest magnitude among them, or zero.
pub fn largest_step(prices: &[f64]) -> f64 {
    dispatch!(Level::new(), simd => largest_native(simd, prices))
}

/// Their sum, with a tap for each. `prices` has at least one more than `taps`.
pub fn weigh_steps(taps: &[f64], prices: &[f64]) -> f64 {
    dispatch!(Level::new(), simd => weigh_native(simd, taps, &prices[..=taps.len()]))
}

#[simd]
fn largest_native<S: Simd>(simd: S, prices: &[f64]) -> f64 {
    let lanes = S::f64s::LEN;
    let Some(last) = prices.len().checked_sub(lanes + 1) else {
        return prices.windows(2).fold(0.0, |peak, pair| larger((pair[1] - pair[0]).abs(), peak));
    };
    let size =
        |at: usize| (load::<S, S::f64s>(simd, prices, at + 1) - load::<S, S::f64s>(simd, prices, at)).abs();
    // The last vector may overlap the one before, which a peak does not mind.
    let mut peak = size(last);
    for at in (0..last).step_by(lanes) {
        peak = peak.max(size(at));
    }
    peak.as_slice().iter().copied().fold(0.0, larger)
}

#[simd]
fn weigh_native<S: Simd>(simd: S, taps: &[f64], prices: &[f64]) -> f64 {
    let (lanes, run) = (S::f64s::LEN, ABREAST * S::f64s::LEN);
    let whole = taps.len() / run * run;
    let rest =
        taps[whole..].iter().zip(prices[whole..].windows(2)).map(|(tap, pair)| tap * (pair[1] - pair[0]));
    let mut sums = [S::f64s::splat(simd, 0.0); ABREAST];
    for (taps, (lasts, nexts)) in
        taps.chunks_exact(run).zip(prices.chunks_exact(run).zip(prices[1..].chunks_exact(run)))
    {
        for (vector, sum) in sums.iter_mut().enumerate() {
            let at = vector * lanes;
            let step = load::<S, S::f64s>(simd, nexts, at) - load::<S, S::f64s>(simd, lasts, at);
            *sum = load::<S, S::f64s>(simd, taps, at).mul_add(step, *sum);
        }
    }
    rest.sum::<f64>() + ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::at_every_level;
    use crate::market::random::Random;

    /// Whole numbers, so that every order of summation is exact.
    #[test]
    fn every_width_matches_plain_arithmetic() {
        let mut random = Random::new(1);
        for count in 0..100 {
            let mut numbers = |count| (0..count).map(|_| random.below(9999) as f64).collect::<Vec<_>>();
            let (taps, prices) = (numbers(count), numbers(count + 1));
            let steps: Vec<f64> = prices.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let largest = steps.iter().fold(0.0, |peak, step| step.abs().max(peak));
            let sum: f64 = taps.iter().zip(&steps).map(|(tap, step)| tap * step).sum();
            at_every_level(|level| {
                assert_eq!(dispatch!(level, simd => largest_native(simd, &prices)), largest);
                assert_eq!(dispatch!(level, simd => weigh_native(simd, &taps, &prices)), sum);
            });
        }
    }
}
