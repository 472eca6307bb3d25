//! Compares two rows in 16 bits, which is four times the bars per instruction and per byte of cache.

use std::ops::Range;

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

/// Gives some of a row's bars this value.
pub fn fill_coarse(row: &mut [CoarseWord], bars: Range<usize>, value: i16) {
    for (word, first) in row.iter_mut().zip((0..bars.end).step_by(WORD_BITS)).skip(bars.start / WORD_BITS) {
        word.0[bars.start.saturating_sub(first)..WORD_BITS.min(bars.end - first)].fill(value);
    }
}

/// A row's share of what the first cache holds for some neighbouring pairs.
pub const CHUNK_WORDS: usize = 8;

/// Compares up to 64 pairs of rows over one chunk. Each pair has a place in `words`, which gets a bit for each bar
/// at which its left row is below its right. Returns a bit for each pair that comes within a step anywhere.
pub fn coarse_chunk(pairs: &[(usize, [&[CoarseWord]; 2])], first_word: usize, words: &mut [u64]) -> u64 {
    dispatch!(Level::new(), simd => coarse_chunk_native(simd, pairs, first_word, words))
}

#[simd]
fn coarse_chunk_native<S: Simd>(
    simd: S,
    pairs: &[(usize, [&[CoarseWord]; 2])],
    first_word: usize,
    words: &mut [u64],
) -> u64 {
    let mut close = 0;
    for &(place, [left, right]) in pairs.iter().rev() {
        let (left, right) = (&left[first_word..][..CHUNK_WORDS], &right[first_word..][..CHUNK_WORDS]);
        let (out, mut nearest) =
            (&mut words[place + first_word..][..CHUNK_WORDS], S::u8s::splat(simd, u8::MAX));
        for word in 0..CHUNK_WORDS {
            let mut below = 0;
            for at in (0..WORD_BITS / S::i8s::LEN).map(|part| part * S::i8s::LEN) {
                let gaps = narrow_gaps(simd, &left[word], &right[word], at);
                below |= gaps.simd_lt(0).to_bitmask() << at;
                // Unsigned, −1, 0 and 1 are now the three least values.
                nearest = nearest.min((gaps + 1).bitcast::<S::u8s>());
            }
            out[word] = below;
        }
        close = close << 1 | u64::from(nearest.simd_le(2).any_true());
    }
    close
}

#[inline(always)]
fn narrow_gaps<S: Simd>(
    simd: S,
    CoarseWord(left): &CoarseWord,
    CoarseWord(right): &CoarseWord,
    at: usize,
) -> S::i8s {
    let later = at + S::i16s::LEN;
    let early = load::<S, S::i16s>(simd, left, at).saturating_sub(load::<S, S::i16s>(simd, right, at));
    let late = load::<S, S::i16s>(simd, left, later).saturating_sub(load::<S, S::i16s>(simd, right, later));
    early.saturating_narrow(late)
}

/// For each word of a chunk, the bars at which two rows are within one step of each other.
pub fn close_bars(rows: [&[CoarseWord]; 2], first_word: usize) -> [u64; CHUNK_WORDS] {
    dispatch!(Level::new(), simd => close_bars_native(simd, rows, first_word))
}

#[simd]
fn close_bars_native<S: Simd>(
    simd: S,
    [left, right]: [&[CoarseWord]; 2],
    first_word: usize,
) -> [u64; CHUNK_WORDS] {
    let (left, right) = (&left[first_word..][..CHUNK_WORDS], &right[first_word..][..CHUNK_WORDS]);
    let mut close = [0; CHUNK_WORDS];
    for word in 0..CHUNK_WORDS {
        for at in (0..WORD_BITS / S::i8s::LEN).map(|part| part * S::i8s::LEN) {
            let raised = (narrow_gaps(simd, &left[word], &right[word], at) + 1).bitcast::<S::u8s>();
            close[word] |= raised.simd_le(2).to_bitmask() << at;
        }
    }
    close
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
            let (mut rows, mut below) =
                ([[CoarseWord([999; _]); CHUNK_WORDS], [CoarseWord::ZERO; _]], [0; 2 * CHUNK_WORDS]);
            let (flagged, close) = dispatch!(level, simd => {
                coarsen_native(simd, &left, 1.0, &mut rows[0]);
                coarsen_native(simd, &right, 1.0, &mut rows[1]);
                assert_eq!(peak_native(simd, &left[..61]), left[..61].iter().fold(0.0, |peak, it| it.abs().max(peak)));
                let (near, far) = ([&rows[0][..], &rows[1]], [&[CoarseWord([2; _]); CHUNK_WORDS][..], &[CoarseWord::ZERO; CHUNK_WORDS]]);
                (coarse_chunk_native(simd, &[(0, near), (CHUNK_WORDS, far)], 0, &mut below), close_bars_native(simd, near, 0))
            });
            assert!(flagged == 1 && set_bits(below[0]).eq(bars(|gap| gap < 0.0)) && below[1..] == [0; 15]);
            assert!(set_bits(close[0]).eq(bars(|gap| gap.abs() <= 1.0)) && close[1..] == [0; 7]);
        });
    }
}
