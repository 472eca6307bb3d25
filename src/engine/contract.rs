//! What an engine must do, and what it may.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::booked::{Booked, Wanted};
use super::stopwatch::Phases;
use crate::bits::WORD_BITS;
use crate::error::Result;

use crate::limits::SEARCH_BATCH;
use crate::plan::{Averaging, Entry, PlanCache, Workload};

pub trait Engine: Send {
    /// Hands the comparisons' bits to `sink`. Each one's bars come in order, and no later than the same bars of
    /// any comparison after it. Every one must be defined at some bar.
    fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort>;

    /// The bars that its calls trade.
    fn bars(&self, workload: &Workload) -> Range<usize> {
        0..workload.bars()
    }

    /// It computes this many bars at a time, so a bar range should be a multiple of them, and must start at one.
    fn chunk_bars(&self) -> usize {
        WORD_BITS
    }

    /// The combos that a search should give it in one call.
    fn most_combos(&self) -> usize {
        SEARCH_BATCH
    }

    /// Another like it that shares its set-up, where two calls side by side keep the cores busier than one.
    fn twin(&self) -> Option<Box<dyn Engine + '_>> {
        None
    }

    /// How it computes averages, if it runs on a device.
    fn averaging(&self) -> Option<Averaging> {
        None
    }

    /// Offers it the plans that other series of the same job have made.
    fn use_plan_cache(&mut self, _plan_cache: &Arc<PlanCache>) {}

    fn plan_cache(&self) -> Option<&PlanCache> {
        None
    }

    /// Books what it can of the combos, without handing their bits to the host.
    fn book(&mut self, combos: &[usize], wanted: Wanted, _bars: Range<usize>) -> Result<(Booked, Effort)> {
        Ok((Booked::none(combos.len(), wanted), Effort::default()))
    }

    /// Whether [`Self::book`] is worth asking, or else why not. `None` from an engine that never books.
    fn books(&self) -> Option<Result<(), String>> {
        None
    }
}

/// An engine whose calls trade only some bars, with the same plan and each line's whole history. They must start one
/// of its chunks, before [`Workload::bar_range_limit`]. Folds are not cut to them.
pub struct OnBars<'e>(pub &'e mut dyn Engine, pub Range<usize>);

impl Engine for OnBars<'_> {
    fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort> {
        self.0.bitmasks(entries, bars, sink)
    }

    fn bars(&self, _: &Workload) -> Range<usize> {
        self.1.clone()
    }

    fn book(&mut self, combos: &[usize], wanted: Wanted, bars: Range<usize>) -> Result<(Booked, Effort)> {
        self.0.book(combos, wanted, bars)
    }

    fn books(&self) -> Option<Result<(), String>> {
        self.0.books()
    }
}

pub type Sink<'a> = &'a mut dyn Receiver;

/// Takes an engine's bits. An error from it ends the call.
pub trait Receiver {
    fn take(&mut self, block: &Block) -> Result<()>;

    /// Fills every batch once, and returns the sum of what that returns.
    fn take_batches(&mut self, batches: &Batches) -> Result<u64> {
        batches.in_blocks(&mut |block| self.take(block))
    }
}

impl<F: FnMut(&Block) -> Result<()>> Receiver for F {
    fn take(&mut self, block: &Block) -> Result<()> {
        self(block)
    }
}

/// One chunk of bits that are yet to be computed, so that a receiver can book each batch while it is in the cache.
pub struct Batches<'a> {
    pub entries: Range<usize>,
    /// Each batch's comparisons, counted from the first of the entries.
    pub members: &'a [Range<usize>],
    pub first_bar: usize,
    pub chunk_words: usize,
    /// Writes the words of the batch at this place.
    pub fill: &'a (dyn Fn(usize, &mut [u64]) -> u64 + Sync),
}

impl Batches<'_> {
    /// The block that filled words make, from the comparison `first` on.
    pub fn block<'w>(&self, first: usize, words: &'w [u64]) -> Block<'w> {
        let (start, &Self { first_bar, chunk_words, .. }) = (self.entries.start + first, self);
        Block { entries: start..start + words.len() / chunk_words, first_bar, chunk_words, words }
    }

    /// Fills many batches at a time, on all cores.
    pub fn in_blocks(&self, take: &mut dyn FnMut(&Block) -> Result<()>) -> Result<u64> {
        const BLOCK_BATCHES: usize = 32;
        let (mut words, mut total) = (Vec::new(), 0);
        for (batches, first_batch) in self.members.chunks(BLOCK_BATCHES).zip((0..).step_by(BLOCK_BATCHES)) {
            let members = batches[0].start..batches[batches.len() - 1].end;
            words.resize(members.len() * self.chunk_words, 0);
            let mut rest = &mut words[..];
            let parts =
                batches.iter().filter_map(|batch| rest.split_off_mut(..batch.len() * self.chunk_words));
            let parts = parts.collect::<Vec<_>>().into_par_iter().enumerate();
            total += parts.map(|(batch, words)| (self.fill)(first_batch + batch, words)).sum::<u64>();
            take(&self.block(members.start, &words))?;
        }
        Ok(total)
    }
}

/// The bits of consecutive comparisons over consecutive bars.
///
/// Bits before a comparison is defined, or past the end of the series, may hold anything.
pub struct Block<'a> {
    /// Places among the entries that the engine was given.
    pub entries: Range<usize>,
    /// A multiple of 64.
    pub first_bar: usize,
    /// The words lie chunk by chunk, and within a chunk comparison by comparison.
    pub chunk_words: usize,
    pub words: &'a [u64],
}

impl Block<'_> {
    /// One comparison's words, each chunk with its first bar, as far as a series of `bars` reaches.
    #[inline(always)]
    pub fn chunks(&self, entry: usize, bars: usize) -> impl Iterator<Item = (usize, &[u64])> {
        let (first, stride) = (entry - self.entries.start, self.entries.len());
        // Without a division, since on a short series this is much of a combo's cost.
        (0..).map_while(move |chunk| {
            let start = self.first_bar + chunk * self.chunk_words * WORD_BITS;
            let words = self.words.get((first + chunk * stride) * self.chunk_words..)?;
            let count = self.chunk_words.min(words.len()).min(bars.saturating_sub(start).div_ceil(WORD_BITS));
            (count > 0).then(|| (start, &words[..count]))
        })
    }

    /// All of those in a row, joined in `room` if need be. The ledger has a cost for each chunk.
    #[inline(always)]
    pub fn joined<'s>(&'s self, entry: usize, bars: usize, room: &'s mut Vec<u64>) -> &'s [u64] {
        if self.words.len() == self.entries.len() * self.chunk_words {
            return self.chunks(entry, bars).next().map_or(&[], |(_, words)| words);
        }
        room.clear();
        self.chunks(entry, bars).for_each(|(_, words)| room.extend_from_slice(words));
        room
    }

    /// The bar after the last that it has room for.
    pub fn end_bar(&self) -> usize {
        self.first_bar + self.words.len() / self.entries.len() * WORD_BITS
    }

    /// Copies one comparison's words to their place in its whole bitmask.
    pub fn store(&self, entry: usize, bitmask: &mut [u64]) {
        for (first_bar, words) in self.chunks(entry, bitmask.len() * WORD_BITS) {
            bitmask[first_bar / WORD_BITS..][..words.len()].copy_from_slice(words);
        }
    }
}

/// What a call took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Bars that an engine's first stage left to a more exact one.
    pub rechecked: u64,
    /// The strips in which a device compared a pair bar by bar, since their envelopes met.
    pub scanned_strips: u64,
    /// Combos that the host booked for an engine that books its own.
    pub left_to_host: usize,
    pub readback_bytes: usize,
    /// Those in which a device booked.
    pub submissions: usize,
    pub phases: Phases,
}

impl std::ops::AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.rechecked += other.rechecked;
        self.scanned_strips += other.scanned_strips;
        self.left_to_host += other.left_to_host;
        self.readback_bytes += other.readback_bytes;
        self.submissions += other.submissions;
        self.phases += other.phases;
    }
}
