//! Rounds rows to 16 bits, which is four times the bars per instruction and per byte of cache.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::slices::load;
use crate::bits::WORD_BITS;
use crate::statistics::larger;

/// A word's bars, on cache lines of their own.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct CoarseWord(pub(super) [i16; WORD_BITS]);

impl CoarseWord {
    pub const ZERO: Self = Self([0; WORD_BITS]);
}

/// Makes each value `multiple · value + slope · close`, and returns the largest magnitude.
pub fn blend(values: &mut [f64], multiple: f64, slope: f64, closes: &[f64]) -> f64 {
    #[simd]
    fn native<S: Simd>(simd: S, values: &mut [f64], multiple: f64, slope: f64, closes: &[f64]) -> f64 {
        if (multiple, slope) != (1.0, 0.0) {
            values
                .iter_mut()
                .zip(closes)
                .for_each(|(value, close)| *value = multiple * *value + slope * close);
        }
        peak_native(simd, values)
    }
    dispatch!(Level::new(), simd => native(simd, &mut values[..closes.len()], multiple, slope, closes))
}

/// The largest magnitude, or zero.
pub fn peak(values: &[f64]) -> f64 {
    dispatch!(Level::new(), simd => peak_native(simd, values))
}

#[simd]
fn peak_native<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let (pairs, mut peaks) = (values.chunks_exact(2 * S::f64s::LEN), [S::f64s::splat(simd, 0.0); 2]);
    let rest = pairs.remainder().iter().fold(0.0, |peak, value| larger(value.abs(), peak));
    for pair in pairs {
        for (vector, peak) in peaks.iter_mut().enumerate() {
            *peak = peak.max(load::<S, S::f64s>(simd, pair, vector * S::f64s::LEN).abs());
        }
    }
    peaks[0].max(peaks[1]).as_slice().iter().copied().fold(rest, larger)
}

/// Rounds `scale · value`, which must fit in 16 bits, to the nearest whole number.
pub fn coarsen(values: &[f64], scale: f64, out: &mut [CoarseWord]) {
    dispatch!(Level::new(), simd => coarsen_native(simd, values, scale, out));
}

#[simd]
fn coarsen_native<S: Simd>(_: S, values: &[f64], scale: f64, out: &mut [CoarseWord]) {
    /// Adding this leaves the rounded number in the low bits.
    const SHIFTER: f64 = 1.5 * (1u64 << 52) as f64;
    for (word, values) in out.iter_mut().zip(values.as_chunks::<WORD_BITS>().0) {
        for (out, value) in word.0.iter_mut().zip(values) {
            *out = (value * scale + SHIFTER).to_bits() as i16;
        }
    }
}

/// Gives some of a row's bars this value.
pub fn fill_coarse(row: &mut [CoarseWord], bars: Range<usize>, value: i16) {
    for (word, first) in row.iter_mut().zip((0..bars.end).step_by(WORD_BITS)).skip(bars.start / WORD_BITS) {
        word.0[bars.start.saturating_sub(first)..WORD_BITS.min(bars.end - first)].fill(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::at_every_level;
    use crate::market::random::Random;

    #[test]
    fn rounding_and_peaks_match_plain_arithmetic_at_every_width() {
        let mut random = Random::new(1);
        let values: Vec<f64> = (0..WORD_BITS).map(|_| 64_000.0 * random.uniform() - 32_000.0).collect();
        at_every_level(|level| {
            let mut row = [CoarseWord::ZERO];
            dispatch!(level, simd => coarsen_native(simd, &values, 0.5, &mut row));
            assert!(row[0].0.into_iter().eq(values.iter().map(|value| (value / 2.0).round() as i16)));
            let peak = dispatch!(level, simd => peak_native(simd, &values[..61]));
            assert_eq!(peak, values[..61].iter().fold(0.0, |peak, it| it.abs().max(peak)));
        });
    }
}
