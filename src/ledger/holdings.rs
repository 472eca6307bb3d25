//! The positions that a chunk's changes open and close, as they would be without stops.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use fearless_simd_macros::simd;

use super::chunk::{CHUNK_BARS, Chunk, count_before};
use super::terms::Terms;
use super::trade::gain;

/// A position from one change to the next.
#[derive(Clone, Copy, Default)]
pub struct Holding {
    /// The bars at which it fills.
    pub entry: u32,
    pub exit: u32,
    pub side: f64,
}

pub struct Holdings {
    /// The changes that fill within the series.
    changes: usize,
    /// Room for the entries' prices.
    prices: Vec<f64>,
    count: usize,
    gains: Vec<f64>,
    /// Where the signal is never flat, most books need only the gains, so these wait until one asks.
    listed: Vec<Holding>,
    is_listed: bool,
}

impl Default for Holdings {
    fn default() -> Self {
        let [prices, gains] = [(); 2].map(|()| vec![0.0; CHUNK_BARS + 4]);
        Self { changes: 0, prices, count: 0, gains, listed: Vec::new(), is_listed: false }
    }
}

impl Holdings {
    #[inline(always)]
    pub fn find(&mut self, chunk: &Chunk, terms: &Terms) {
        let fills = &terms.prices.fills[terms.lag..];
        let changes = &chunk.changes[..chunk.changes_before(fills.len())];
        (self.changes, self.count, self.is_listed) = (changes.len(), changes.len() - 1, false);
        if chunk.short.is_none() {
            reversal_gains(fills, changes, chunk.side_before, &mut self.gains);
        } else {
            self.find_listed(chunk, terms);
        }
    }

    fn find_listed(&mut self, chunk: &Chunk, terms: &Terms) {
        self.list(chunk, terms);
        dispatch!(Level::new(), simd => listed_gains(simd, terms.prices.fills, self));
    }

    /// Makes them those of the mirror image of a signal that is never flat.
    pub fn reverse(&mut self) {
        #[simd]
        fn negate<S: Simd>(_: S, gains: &mut [f64]) {
            gains.iter_mut().for_each(|gain| *gain = -*gain);
        }
        dispatch!(Level::new(), simd => negate(simd, &mut self.gains[..self.count]));
        self.is_listed = false;
    }

    pub fn list(&mut self, chunk: &Chunk, terms: &Terms) {
        if std::mem::replace(&mut self.is_listed, true) {
            return;
        }
        self.listed.resize(self.listed.len().max(self.changes), Holding::default());
        let (mut side, mut count, lag) = (chunk.side_before, 0, terms.lag as u32);
        for pair in chunk.changes[..self.changes].windows(2) {
            // Written even when flat, and then overwritten, which spares a branch.
            self.listed[count] = Holding { entry: pair[0] + lag, exit: pair[1] + lag, side };
            count += usize::from(side != 0.0);
            side = chunk.side(pair[1] as usize);
        }
        self.count = count;
    }

    /// They must have been listed.
    pub fn listed(&self) -> &[Holding] {
        &self.listed[..self.count]
    }

    #[inline(always)]
    pub fn gains(&self) -> &[f64] {
        &self.gains[..self.count]
    }

    /// The places of those that some of the chunk's changes open.
    #[inline(always)]
    pub fn opened_by(&self, chunk: &Chunk, terms: &Terms, changes: Range<usize>) -> Range<usize> {
        let before = |change: usize| {
            let bar = chunk.changes[change] + terms.lag as u32;
            count_before(self.listed(), |holding| holding.exit <= bar)
        };
        if chunk.short.is_none() { changes } else { before(changes.start)..before(changes.end) }
    }
}

/// From each change to the next, on alternate sides. `out` needs room for four more.
#[inline]
fn reversal_gains(fills: &[f64], changes: &[u32], side: f64, out: &mut [f64]) {
    #[simd]
    fn native<S: Simd>(simd: S, fills: &[f64], changes: &[u32], side: f64, out: &mut [f64]) {
        let (percents, last) =
            (f64x4::load_array(simd, [100.0, -100.0, 100.0, -100.0]) * side, changes.len() - 1);
        let (quads, out) = (changes[1..].as_chunks::<4>().0, out.as_chunks_mut::<4>().0);
        let mut before = f64x4::splat(simd, fills[changes[0] as usize]);
        for (&quad, out) in quads.iter().zip(&mut *out) {
            before = four(fills, quad, before, percents, out);
        }
        let rest = std::array::from_fn(|lane| changes[last.min(4 * quads.len() + 1 + lane)]);
        four(fills, rest, before, percents, &mut out[quads.len()]);
    }

    /// As [`gain`]. Returns the exits' prices, the last of which is the next entry's.
    #[inline(always)]
    fn four<S: Simd>(
        fills: &[f64],
        [a, b, c, d]: [u32; 4],
        before: f64x4<S>,
        percents: f64x4<S>,
        out: &mut [f64; 4],
    ) -> f64x4<S> {
        let exits = f64x4::load_array(
            before.simd,
            [fills[a as usize], fills[b as usize], fills[c as usize], fills[d as usize]],
        );
        ((exits / before.slide::<3>(exits) - 1.0) * percents).store_slice(out);
        exits
    }
    dispatch!(Level::new(), simd => native(simd, fills, changes, side, out));
}

#[simd]
fn listed_gains<S: Simd>(_: S, fills: &[f64], out: &mut Holdings) {
    let (listed, gains) = (&out.listed[..out.count], &mut out.gains[..out.count]);
    for ((entry, exit), holding) in out.prices.iter_mut().zip(&mut *gains).zip(listed) {
        (*entry, *exit) = (fills[holding.entry as usize], fills[holding.exit as usize]);
    }
    for ((exit, &entry), holding) in gains.iter_mut().zip(&out.prices).zip(listed) {
        *exit = gain(holding.side, entry, *exit);
    }
}
