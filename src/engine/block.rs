//! The unit in which engines deliver directions.

use std::ops::Range;

use crate::ledger::WORD_BITS;

/// The directions of consecutive signals over consecutive bars.
///
/// Bits before a signal is defined, or past the end of the series, may hold anything.
pub struct Block<'a> {
    /// Positions in the list of signals that the engine was given.
    pub signals: Range<usize>,
    /// A multiple of 64.
    pub first_bar: usize,
    /// The words lie stretch by stretch, and within a stretch signal by signal.
    pub stretch_words: usize,
    pub words: &'a [u64],
}

impl Block<'_> {
    /// One signal's words, each stretch with its first bar.
    pub fn stretches(&self, signal: usize) -> impl Iterator<Item = (usize, &[u64])> {
        let cells = self.words.chunks(self.stretch_words).skip(signal - self.signals.start);
        (self.first_bar..).step_by(self.stretch_words * WORD_BITS).zip(cells.step_by(self.signals.len()))
    }
}
