//! Compares two averages in 16 bits, which is four times the bars per instruction and per byte of cache.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::load;
use crate::ledger::WORD_BITS;

/// Adds `lead · close` to each value, and returns the largest magnitude.
pub fn add_lead(values: &mut [f64], lead: f64, closes: &[f64]) -> f64 {
    dispatch!(Level::new(), simd => add_lead_native(simd, values, lead, closes))
}

#[simd]
fn add_lead_native<S: Simd>(_: S, values: &mut [f64], lead: f64, closes: &[f64]) -> f64 {
    // Magnitudes order as their bit patterns do, and an integer maximum vectorises.
    let mut peak = 0;
    for (value, close) in values.iter_mut().zip(closes) {
        *value += lead * close;
        peak = peak.max(value.abs().to_bits() as i64);
    }
    f64::from_bits(peak as u64)
}

/// Rounds `scale · value`, which must fit in 16 bits, to the nearest whole number.
pub fn coarsen(values: &[f64], scale: f64, out: &mut [i16]) {
    dispatch!(Level::new(), simd => coarsen_native(simd, values, scale, out));
}

#[simd]
fn coarsen_native<S: Simd>(_: S, values: &[f64], scale: f64, out: &mut [i16]) {
    /// Adding this leaves the rounded number in the low bits.
    const SHIFTER: f64 = 1.5 * (1u64 << 52) as f64;
    for (out, value) in out.iter_mut().zip(values) {
        *out = (value * scale + SHIFTER).to_bits() as i16;
    }
}

/// Sets each bar's bit where `left` is below `right`. Bars at which the two are within one step of each
/// other are left clear, and go to `doubt` with their word.
pub fn coarse_bits(
    left: &[i16],
    right: &[i16],
    words: &mut [u64],
    mut doubt: impl FnMut(usize, u64, &mut u64),
) {
    dispatch!(Level::new(), simd => coarse_bits_native(simd, left, right, words, &mut doubt));
}

#[simd]
fn coarse_bits_native<S: Simd>(
    simd: S,
    left: &[i16],
    right: &[i16],
    words: &mut [u64],
    doubt: &mut dyn FnMut(usize, u64, &mut u64),
) {
    let lanes = S::i16s::LEN;
    let per_word = left.as_chunks::<WORD_BITS>().0.iter().zip(right.as_chunks::<WORD_BITS>().0).zip(words);
    for (index, ((left, right), word)) in per_word.enumerate() {
        let (mut below, mut above) = (0, 0);
        for pair in 0..WORD_BITS / (2 * lanes) {
            let at = pair * 2 * lanes;
            let low = load::<S, S::i16s>(simd, left, at).saturating_sub(load::<S, S::i16s>(simd, right, at));
            let high = load::<S, S::i16s>(simd, left, at + lanes);
            let gaps =
                low.saturating_narrow(high.saturating_sub(load::<S, S::i16s>(simd, right, at + lanes)));
            below |= gaps.simd_lt(-1).to_bitmask() << at;
            above |= gaps.simd_gt(1).to_bitmask() << at;
        }
        *word = below;
        if below | above != u64::MAX {
            doubt(index, !(below | above), word);
        }
    }
}
