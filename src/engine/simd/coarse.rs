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

/// All pairs are compared over this many words before any goes on, so that their rows stay in the first cache.
const TILE_WORDS: usize = 16;

/// For each pair of rows, sets a bar's bit in `below` where the first row is below the second, and instead in
/// `close` where the two are within one step of each other. Each pair has `stride` words of both.
pub fn coarse_bits(pairs: &[[&[i16]; 2]], stride: usize, below: &mut [u64], close: &mut [u64]) {
    dispatch!(Level::new(), simd => coarse_bits_native(simd, pairs, stride, below, close));
}

#[simd]
fn coarse_bits_native<S: Simd>(
    simd: S,
    pairs: &[[&[i16]; 2]],
    stride: usize,
    below: &mut [u64],
    close: &mut [u64],
) {
    let lanes = S::i16s::LEN;
    for first in (0..pairs[0][0].len() / WORD_BITS).step_by(TILE_WORDS) {
        for (pair, [left, right]) in pairs.iter().enumerate() {
            let rows = left.as_chunks::<WORD_BITS>().0[first..]
                .iter()
                .zip(&right.as_chunks::<WORD_BITS>().0[first..]);
            let out = pair * stride + first..pair * stride + stride.min(first + TILE_WORDS);
            for ((left, right), (below, close)) in
                rows.zip(below[out.clone()].iter_mut().zip(&mut close[out]))
            {
                let (mut lower, mut higher) = (0, 0);
                for half in 0..WORD_BITS / (2 * lanes) {
                    let at = half * 2 * lanes;
                    let early = load::<S, S::i16s>(simd, left, at)
                        .saturating_sub(load::<S, S::i16s>(simd, right, at));
                    let late = load::<S, S::i16s>(simd, left, at + lanes);
                    let gaps = early.saturating_narrow(late.saturating_sub(load::<S, S::i16s>(
                        simd,
                        right,
                        at + lanes,
                    )));
                    lower |= gaps.simd_lt(-1).to_bitmask() << at;
                    higher |= gaps.simd_gt(1).to_bitmask() << at;
                }
                (*below, *close) = (lower, !(lower | higher));
            }
        }
    }
}
