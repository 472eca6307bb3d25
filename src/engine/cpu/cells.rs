//! Shares comparisons and chunks of bars between the cores, so that even one comparison uses them all.

use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::bits::WORD_BITS;
use crate::engine::contract::{Block, Sink};
use crate::error::Result;

/// The ledger follows after each block. Fewer bars keep their prices in the cache for it, and more give each
/// thread enough to do where comparisons are few.
const BLOCK_BARS: RangeInclusive<usize> = 24_576..=1 << 20;
const THREAD_BARS: usize = 1 << 20;
pub const BLOCK_COMPARISONS: usize = 128;

pub struct Cells {
    /// A multiple of 64.
    pub chunk_bars: usize,
    words: Vec<u64>,
}

impl Cells {
    pub fn new(chunk_bars: usize) -> Self {
        Self { chunk_bars, words: Vec::new() }
    }

    /// Has `cell` write the words of each comparison, counted from `entries.start`, over each chunk.
    /// Returns the sum of what it returns.
    pub fn run(
        &mut self,
        entries: Range<usize>,
        bars: Range<usize>,
        sink: Sink,
        cell: impl Fn(usize, Range<usize>, &mut [u64]) -> u64 + Sync,
    ) -> Result<u64> {
        let (chunk, count) = (self.chunk_bars, entries.len());
        let wanted = THREAD_BARS * rayon::current_num_threads() / count;
        let block_bars = wanted.clamp(*BLOCK_BARS.start(), *BLOCK_BARS.end()).next_multiple_of(chunk);
        let (chunk_words, mut total) = (chunk / WORD_BITS, 0);
        for first_bar in bars.clone().step_by(block_bars) {
            let cells = count * (bars.end - first_bar).min(block_bars).div_ceil(chunk);
            // Chunk by chunk, so that a core finds the prices in its cache for the next comparison.
            let start = |index: usize| first_bar + index / count * chunk;
            let fill = |index: usize, words: &mut [u64]| {
                cell(index % count, start(index)..bars.end.min(start(index) + chunk), words)
            };
            let mut deliver = |index, words: &[u64]| {
                sink.take(&Block { entries: entries.clone(), first_bar: start(index), chunk_words, words })
            };
            if count == 1 {
                total += deliver_as_filled(cells, chunk_words, fill, deliver)?;
            } else {
                self.words.resize(cells * chunk_words, 0);
                // One by one, or a thread that finished first would fall asleep before the block is booked.
                let all = self.words.par_chunks_mut(chunk_words).enumerate().with_max_len(1);
                total += all.map(|(index, words)| fill(index, words)).sum::<u64>();
                deliver(0, &self.words)?;
            }
        }
        Ok(total)
    }
}

/// One signal's ledger cannot be shared out, so this thread books each cell as soon as it can, while the others
/// go on filling.
fn deliver_as_filled(
    cells: usize,
    cell_words: usize,
    fill: impl Fn(usize, &mut [u64]) -> u64 + Sync,
    mut deliver: impl FnMut(usize, &[u64]) -> Result<()>,
) -> Result<u64> {
    let (filled, claimed) = (vec![OnceLock::new(); cells], AtomicUsize::new(0));
    let fill_another = || {
        let index = claimed.fetch_add(1, Ordering::Relaxed);
        filled.get(index).is_some_and(|cell| {
            let mut words = vec![0; cell_words];
            cell.set((fill(index, &mut words), words)).is_ok()
        })
    };
    let (mut next, mut total) = (0, 0);
    let mut deliver_ready = || {
        while let Some((count, words)) = filled.get(next).and_then(OnceLock::get) {
            deliver(next, words)?;
            (next, total) = (next + 1, total + count);
        }
        Ok(())
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(cells) {
            scope.spawn(|_| while fill_another() {});
        }
        while fill_another() {
            deliver_ready()?;
        }
        Ok(())
    })?;
    deliver_ready().map(|()| total)
}
