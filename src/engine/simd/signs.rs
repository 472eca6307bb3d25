//! From per-candle values to per-bar values, and from those to direction bits.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use super::{load, store};
use crate::ledger::WORD_BITS;
use crate::strategy::TIE_BAND;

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

/// Sets each bar's bit where its gap, `lead · close + rest`, is below the tie band.
///
/// If the gaps may be off by `error`, each word with a gap that near the band's edge goes to `doubt`.
pub fn long_bits(
    rest: &[f64],
    lead: f64,
    closes: &[f64],
    error: Option<f64>,
    words: &mut [u64],
    mut doubt: impl FnMut(usize, &mut u64),
) {
    dispatch!(Level::new(), simd => long_bits_native(simd, rest, lead + TIE_BAND, closes, error, words, &mut doubt));
}

#[simd]
fn long_bits_native<S: Simd>(
    simd: S,
    rest: &[f64],
    slope: f64,
    closes: &[f64],
    error: Option<f64>,
    words: &mut [u64],
    doubt: &mut dyn FnMut(usize, &mut u64),
) {
    let (whole, last) = closes.as_chunks::<WORD_BITS>();
    let padded: Option<[f64; WORD_BITS]> =
        last.last().map(|fill| std::array::from_fn(|bit| *last.get(bit).unwrap_or(fill)));
    let (slope, zero) = (S::f64s::splat(simd, slope), S::f64s::splat(simd, 0.0));
    let per_word = whole.iter().chain(&padded).zip(rest.as_chunks::<WORD_BITS>().0).zip(words);
    for (index, ((closes, rest), word)) in per_word.enumerate() {
        let mut margins = [zero; WORD_BITS / 2];
        let margins = &mut margins[..WORD_BITS / S::f64s::LEN];
        let mut long = 0;
        for (vector, margin) in margins.iter_mut().enumerate() {
            let at = vector * S::f64s::LEN;
            *margin = load::<S, S::f64s>(simd, closes, at).mul_add(slope, load::<S, S::f64s>(simd, rest, at));
            long |= margin.simd_lt(zero).to_bitmask() << at;
        }
        *word = long;
        if let Some(error) = error {
            let mut nearest = [margins[0].abs(), margins[1].abs()];
            for (vector, margin) in margins.iter().enumerate().skip(2) {
                nearest[vector % 2] = nearest[vector % 2].min(margin.abs());
            }
            if nearest[0].min(nearest[1]).simd_le(error).any_true() {
                doubt(index, word);
            }
        }
    }
}
