//! Spreads signals and stretches of bars over the cores, so that even one signal uses them all.

use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;

use crate::engine::Block;
use crate::ledger::WORD_BITS;

/// The ledger follows after each block. Fewer bars keep their prices in the cache for it, and more give each
/// thread enough to do where signals are few.
const BLOCK_BARS: RangeInclusive<usize> = 24_576..=1 << 20;
const THREAD_BARS: usize = 1 << 20;
pub const BLOCK_SIGNALS: usize = 128;

pub struct Cells {
    /// A multiple of 64.
    pub stretch_bars: usize,
    words: Vec<u64>,
}

impl Cells {
    pub fn new(stretch_bars: usize) -> Self {
        Self { stretch_bars, words: Vec::new() }
    }

    /// Has `cell` write the words of each signal, counted from `signals.start`, over each stretch.
    /// Returns the sum of what it returns.
    pub fn run(
        &mut self,
        signals: Range<usize>,
        bars: Range<usize>,
        sink: &mut dyn FnMut(&Block),
        cell: impl Fn(usize, Range<usize>, &mut [u64]) -> u64 + Sync,
    ) -> u64 {
        let stretch = self.stretch_bars;
        let wanted = THREAD_BARS * rayon::current_num_threads() / signals.len();
        let block_bars = (wanted.clamp(*BLOCK_BARS.start(), *BLOCK_BARS.end()) / stretch).max(1) * stretch;
        let stretch_words = stretch / WORD_BITS;
        let mut total = 0;
        for first_bar in bars.clone().step_by(block_bars) {
            let stretches = (bars.end - first_bar).min(block_bars).div_ceil(stretch);
            self.words.resize(stretches * signals.len() * stretch_words, 0);
            // Stretch by stretch, so that a core finds the prices in its cache for the next signal.
            let cells = self
                .words
                .par_chunks_mut(stretch_words)
                .enumerate()
                .with_max_len(BLOCK_SIGNALS.min(signals.len()));
            total += cells
                .map(|(index, words)| {
                    let start = first_bar + index / signals.len() * stretch;
                    cell(index % signals.len(), start..bars.end.min(start + stretch), words)
                })
                .sum::<u64>();
            sink(&Block { signals: signals.clone(), first_bar, stretch_words, words: &self.words });
        }
        total
    }
}
