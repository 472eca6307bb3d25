//! Compares two rows in 16 bits, which is four times the bars per instruction and per byte of cache.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::lanes::load;
use crate::bits::WORD_BITS;
use crate::statistics::larger;

/// A word's bars, on cache lines of their own.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct CoarseWord([i16; WORD_BITS]);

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

/// Sets a bar's bit in `below` where `left` is below `right`, and instead in `close` where the two are within
/// one step of each other.
pub fn coarse_bits(left: &[CoarseWord], right: &[CoarseWord], below: &mut [u64], close: &mut [u64]) {
    dispatch!(Level::new(), simd => coarse_bits_native(simd, left, right, below, close));
}

#[simd]
fn coarse_bits_native<S: Simd>(
    simd: S,
    left: &[CoarseWord],
    right: &[CoarseWord],
    below: &mut [u64],
    close: &mut [u64],
) {
    let lanes = S::i16s::LEN;
    for ((CoarseWord(left), CoarseWord(right)), (below, close)) in
        left.iter().zip(right).zip(below.iter_mut().zip(close))
    {
        let (mut lower, mut higher) = (0, 0);
        for at in (0..WORD_BITS / (2 * lanes)).map(|part| part * 2 * lanes) {
            let early =
                load::<S, S::i16s>(simd, left, at).saturating_sub(load::<S, S::i16s>(simd, right, at));
            let late = load::<S, S::i16s>(simd, left, at + lanes);
            let gaps =
                early.saturating_narrow(late.saturating_sub(load::<S, S::i16s>(simd, right, at + lanes)));
            lower |= gaps.simd_lt(-1).to_bitmask() << at;
            higher |= gaps.simd_gt(1).to_bitmask() << at;
        }
        (*below, *close) = (lower, !(lower | higher));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::{at_every_level, set_bits};
    use crate::market::random::Random;

    #[test]
    fn rounding_and_comparing_match_plain_arithmetic_at_every_width() {
        let mut random = Random::new(1);
        let left: Vec<f64> = (0..WORD_BITS).map(|_| 64_000.0 * random.uniform() - 32_000.0).collect();
        let other =
            |(bar, left): (usize, &f64)| if bar % 4 == 0 { -left } else { left + 3.0 * random.normal() };
        let right: Vec<f64> = left.iter().enumerate().map(other).collect();
        let bars = |test: fn(f64) -> bool| {
            (0..WORD_BITS).filter(|&bar| test(left[bar].round() - right[bar].round())).collect::<Vec<_>>()
        };
        at_every_level(|level| {
            let (mut rows, mut below, mut close) = ([[CoarseWord::ZERO]; 2], [0], [0]);
            dispatch!(level, simd => {
                coarsen_native(simd, &left, 1.0, &mut rows[0]);
                coarsen_native(simd, &right, 1.0, &mut rows[1]);
                coarse_bits_native(simd, &rows[0], &rows[1], &mut below, &mut close);
                assert_eq!(peak_native(simd, &left[..61]), left[..61].iter().fold(0.0, |peak, it| it.abs().max(peak)));
            });
            assert!(
                set_bits(below[0]).eq(bars(|gap| gap < -1.0))
                    && set_bits(close[0]).eq(bars(|gap| gap.abs() <= 1.0))
            );
        });
    }
}
