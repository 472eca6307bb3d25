//! From per-candle values to per-bar values, and from those to bits.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use super::slices::{load, store};
use super::vector::Vector;
use super::widest::{Sums, run_sums};
use crate::bits::{WORD_BITS, word_mask};
use crate::strategy::{Band, TIE_BAND};

/// Copies each candle's value to its bars. `ends` holds the bar after each candle's last.
pub fn spread(values: &[f64], ends: &[u32], bars: Range<usize>, out: &mut [f64]) {
    dispatch!(Level::new(), simd => spread_native(simd, values, ends, bars, out));
}

#[simd]
fn spread_native<S: Simd>(simd: S, values: &[f64], ends: &[u32], bars: Range<usize>, out: &mut [f64]) {
    let mut at = 0;
    for (&value, &end) in values.iter().zip(ends) {
        let (value, end) = (f64x8::splat(simd, value), (end as usize).min(bars.end) - bars.start);
        // The next candle overwrites whatever spills past this one's end.
        while at < end {
            store(value, out, at);
            at += 8;
        }
        at = end;
    }
}

/// Writes each value in fp64, times `unit`.
pub fn widen(values: &[f32], unit: f64, out: &mut [f64]) {
    #[simd]
    fn native<S: Simd>(_: S, values: &[f32], unit: f64, out: &mut [f64]) {
        out.iter_mut().zip(values).for_each(|(out, &value)| *out = f64::from(value) * unit);
    }
    dispatch!(Level::new(), simd => native(simd, values, unit, out));
}

/// A margin's own roundings, and those of its band, as a share of the band.
const BAND_ERROR: f64 = 4.0 * f64::EPSILON;

/// Sets each bar's bit where its gap, `lead · close + rest`, is below the price band.
///
/// The gaps may be off by `error`, so each word with a gap that near the band's edge goes to `refine`.
pub fn gaps_below(
    rest: &[f64],
    lead: f64,
    closes: &[f64],
    error: f64,
    words: &mut [u64],
    mut refine: impl FnMut(usize, &mut u64),
) {
    run_sums(Gaps { rest, slope: lead + TIE_BAND, closes, error, words, refine: &mut refine });
}

struct Gaps<'a> {
    rest: &'a [f64],
    slope: f64,
    closes: &'a [f64],
    error: f64,
    words: &'a mut [u64],
    refine: &'a mut dyn FnMut(usize, &mut u64),
}

impl Sums<f64> for Gaps<'_> {
    #[inline(always)]
    fn run<S: Copy, V: Vector<S, Number = f64>, const SUMS: usize>(self, set: S) {
        let (whole, last) = self.closes.as_chunks::<WORD_BITS>();
        let padded: Option<[f64; WORD_BITS]> =
            last.last().map(|fill| std::array::from_fn(|bit| *last.get(bit).unwrap_or(fill)));
        // Near the edge a gap is as large as its band, so the room in its own bound covers the band's rounding too.
        let (slope, error, zero) =
            (V::filled(set, self.slope), V::filled(set, self.error), V::filled(set, 0.0));
        let per_word = whole.iter().chain(&padded).zip(self.rest.as_chunks::<WORD_BITS>().0).zip(self.words);
        for (index, ((closes, rest), word)) in per_word.enumerate() {
            let (mut below, mut nearest) = (0, [V::filled(set, f64::INFINITY); 2]);
            for vector in 0..WORD_BITS / V::WIDTH {
                let at = vector * V::WIDTH;
                let margin = V::read(set, &closes[at..]).fused(slope, V::read(set, &rest[at..]));
                below |= margin.below(zero) << at;
                nearest[vector % 2] = nearest[vector % 2].nearer(margin);
            }
            *word = below;
            if error.below(nearest[0].nearer(nearest[1])) != (1 << V::WIDTH) - 1 {
                (self.refine)(index, word);
            }
        }
    }
}

/// As [`gaps_below`] in fp32, with a band and an error for each word. `refine` is also told which bars are too near.
pub fn narrow_gaps_below(
    gaps: &[f32],
    bands: &[f32],
    errors: &[f32],
    words: &mut [u64],
    mut refine: impl FnMut(usize, u64, &mut u64),
) {
    run_sums(NarrowGaps { gaps, bands, errors, words, refine: &mut refine });
}

struct NarrowGaps<'a> {
    gaps: &'a [f32],
    bands: &'a [f32],
    errors: &'a [f32],
    words: &'a mut [u64],
    refine: &'a mut dyn FnMut(usize, u64, &mut u64),
}

impl Sums<f32> for NarrowGaps<'_> {
    #[inline(always)]
    fn run<S: Copy, V: Vector<S, Number = f32>, const SUMS: usize>(self, set: S) {
        let Self { gaps, bands, errors, words, refine } = self;
        let per_word = gaps.as_chunks::<WORD_BITS>().0.iter().zip(bands.iter().zip(errors)).zip(words);
        for (index, ((gaps, (&band, &error)), word)) in per_word.enumerate() {
            let (low, high) = (V::filled(set, -band - error), V::filled(set, error - band));
            let (mut below, mut above) = (0, 0);
            for at in (0..WORD_BITS / V::WIDTH).map(|vector| vector * V::WIDTH) {
                let gaps = V::read(set, &gaps[at..]);
                below |= gaps.below(low) << at;
                above |= high.below(gaps) << at;
            }
            *word = below;
            if below | above != u64::MAX {
                refine(index, !(below | above), word);
            }
        }
    }
}

/// For up to 64 bars of two rows that may be off by `error` together: those at which the first is below the second
/// by more than the band, and those that are too near the band's edge to tell.
pub fn word_below(rows: [&[f64]; 2], closes: &[f64], band: Band, error: f64) -> (u64, u64) {
    dispatch!(Level::new(), simd => word_below_native(simd, rows, closes, band, error))
}

#[simd]
fn word_below_native<S: Simd>(
    simd: S,
    [left, right]: [&[f64]; 2],
    closes: &[f64],
    band: Band,
    error: f64,
) -> (u64, u64) {
    let (mut padded, mut below, mut certain) = ([0.0; WORD_BITS], 0, 0);
    padded[..closes.len()].copy_from_slice(closes);
    // A band is a constant, a share of the close, or a share of the larger side.
    let fixed = band.width(0.0, 0.0);
    let (per_close, per_side) = (band.width(1.0, 0.0) - fixed, band.width(0.0, 1.0) - fixed);
    for at in (0..WORD_BITS).step_by(S::f64s::LEN) {
        let [left, right, close] =
            [load::<S, S::f64s>(simd, left, at), load(simd, right, at), load(simd, &padded, at)];
        let width = left.abs().max(right.abs()) * per_side + close * per_close + fixed;
        let margin = left - right + width;
        below |= margin.simd_lt(0.0).to_bitmask() << at;
        certain |= margin.abs().simd_ge(width * BAND_ERROR + error).to_bitmask() << at;
    }
    (below, !certain & word_mask(0, &(0..closes.len())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::{at_every_level, set_bits};
    use crate::engine::simd::SLACK;
    use crate::engine::simd::widest::run_sums_at;

    #[test]
    fn bits_and_uncertain_match_plain_arithmetic_at_every_width() {
        // With closes of 1e12 the band is about 1, so the margins run from −2.5 to 3.5.
        let (closes, gaps) = ([1e12; 61], (0..128).map(|bar| f64::from(bar % 7) - 3.5).collect::<Vec<_>>());
        let bars = |test: fn(f64) -> bool| (0..61).filter(|&bar| test(gaps[bar] + 1.0)).collect::<Vec<_>>();
        let check = |widest: Option<Level>| {
            let level = widest.unwrap_or_else(Level::new);
            for (error, is_uncertain) in [(0.4, false), (0.6, true), (f64::NAN, true)] {
                let (mut word, mut refined) = ([0], false);
                let (words, refine) = (&mut word, &mut |_, _: &mut u64| refined = true);
                run_sums_at(
                    widest,
                    Gaps { rest: &gaps, slope: TIE_BAND, closes: &closes, error, words, refine },
                );
                assert!(
                    set_bits(word[0] << 3 >> 3).eq(bars(|margin| margin < 0.0)) && refined == is_uncertain
                );
            }
            let (below, uncertain) = dispatch!(level, simd => word_below_native(simd, [&gaps, &[0.0; 64]], &closes, Band::Price, 0.6));
            assert!(
                set_bits(below << 3 >> 3).eq(bars(|margin| margin < 0.0))
                    && set_bits(uncertain).eq(bars(|it| it.abs() < 0.6))
            );
            for (error, near) in [(0.6, 0.6), (f32::NAN, 9.0)] {
                let (narrowed, mut word, mut uncertain) =
                    (gaps.iter().map(|&gap| gap as f32).collect::<Vec<_>>(), [0], 0);
                let (words, refine) = (&mut word, &mut |_, bars, _: &mut u64| uncertain = bars);
                run_sums_at(
                    widest,
                    NarrowGaps { gaps: &narrowed, bands: &[1.0], errors: &[error], words, refine },
                );
                assert!(set_bits(word[0]).eq((0..64).filter(|&bar| gaps[bar] + 1.0 < -near)));
                assert!(set_bits(uncertain).eq((0..64).filter(|&bar| (gaps[bar] + 1.0).abs() < near)));
            }
            let mut out = [0.0; 20 + SLACK];
            dispatch!(level, simd => spread_native(simd, &[1.0, 2.0, 3.0], &[12, 13, 40], 10..30, &mut out));
            assert_eq!(out[..20], [&[1.0, 1.0, 2.0][..], &[3.0; 17]].concat());
        };
        check(None);
        at_every_level(|level| check(Some(level)));
    }
}
