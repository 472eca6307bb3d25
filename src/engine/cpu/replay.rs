//! The CPU's engine for a caller's own signals, whose bits need only be handed on.

use std::ops::Range;

use crate::bits::WORD_BITS;
use crate::engine::contract::{Batches, Effort, Engine, Sink};
use crate::error::Result;
use crate::market::{POSITION, Signals};
use crate::plan::{Entry, Workload};
use crate::runs::runs;
use crate::strategy::Indicator;

const BLOCK_BARS: usize = 1 << 16;
const BATCH_ENTRIES: usize = 8;

#[derive(Clone, Copy)]
pub struct Replay<'a> {
    pub workload: &'a Workload<'a>,
    pub signals: &'a Signals,
}

impl Replay<'_> {
    /// The member, and whether it is asked to be below zero.
    fn bitmask_of(&self, entry: &Entry) -> (usize, bool) {
        let member = |(side, is_short): (crate::strategy::Operand, bool)| {
            let Indicator::Column(column) = side.line.indicator else { return None };
            let column = &self.workload.grid.rule_columns()[column];
            (column.name == POSITION).then_some((column.member, is_short))
        };
        entry
            .comparison
            .sides()
            .into_iter()
            .zip([true, false])
            .find_map(member)
            .expect("each clause has the signals")
    }
}

impl Engine for Replay<'_> {
    fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort> {
        let mut first = 0;
        for family in entries.chunk_by(|a, b| a.family == b.family) {
            let members: Vec<_> = runs(0..family.len(), BATCH_ENTRIES).collect();
            for block in runs(bars.clone(), BLOCK_BARS) {
                self.workload.cancel.check()?;
                let (first_bar, chunk_words) = (block.start, block.len().div_ceil(WORD_BITS));
                let fill = &|batch: usize, words: &mut [u64]| {
                    for (entry, words) in
                        family[members[batch].clone()].iter().zip(words.chunks_mut(chunk_words))
                    {
                        let (member, is_short) = self.bitmask_of(entry);
                        self.signals.read(member, is_short, first_bar / WORD_BITS, words);
                    }
                    0
                };
                let entries = first..first + family.len();
                sink.take_batches(&Batches { entries, members: &members, first_bar, chunk_words, fill })?;
            }
            first += family.len();
        }
        Ok(Effort::default())
    }
}
