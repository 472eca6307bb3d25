//! Compares two averages in 16 bits, which is four times the bars per instruction and per byte of cache.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::load;
use crate::ledger::WORD_BITS;

/// A word's bars, on cache lines of their own.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct CoarseWord([i16; WORD_BITS]);

impl CoarseWord {
    pub const ZERO: Self = Self([0; WORD_BITS]);
}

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
