//! The bars of a signal that are booked at once.

use std::ops::Range;

use crate::bits::WORD_BITS;

/// Words are followed this many at a time, so that the working set stays in the first cache.
pub const CHUNK_WORDS: usize = 192;
pub const CHUNK_BARS: usize = CHUNK_WORDS * WORD_BITS;

/// The next words of [`Chunk::long`], [`Chunk::short`] and [`Chunk::entries`].
pub type Words<'a> = (&'a [u64], Option<&'a [u64]>, Option<&'a [u64]>);

/// A signal's wanted positions over some whole words.
pub struct Chunk<'a> {
    pub bars: Range<usize>,
    pub long: &'a [u64],
    /// `None` where it is short whenever it is not long.
    pub short: Option<&'a [u64]>,
    /// The bars that meet the entry condition of the side that they want. `None` where all do.
    pub entries: Option<&'a [u64]>,
    /// The bars whose position differs from that of the bar before. The first is the last one before the chunk, or 0.
    pub changes: &'a [u32],
    /// The position since that first one.
    pub side_before: f64,
}

impl Chunk<'_> {
    /// 1 where long, −1 where short, and 0 where flat.
    #[inline(always)]
    pub fn side(&self, bar: usize) -> f64 {
        let at = bar - self.bars.start;
        let bit = |words: &[u64]| (words[at / WORD_BITS] >> (at % WORD_BITS) & 1) as i32;
        let long = bit(self.long);
        f64::from(long - self.short.map_or(1 - long, bit))
    }

    /// The places of the changes whose positions end within these bars, after the first of them.
    #[inline(always)]
    pub fn ended_within(&self, bars: &Range<usize>) -> Range<usize> {
        self.changes_before(bars.start + 1) - 1..self.changes_before(bars.end) - 1
    }

    /// How many of its changes come before a bar. The first always counts.
    #[inline(always)]
    pub fn changes_before(&self, bar: usize) -> usize {
        1 + count_before(&self.changes[1..], |&change| (change as usize) < bar)
    }
}

/// As `partition_point`, where the answer is usually near one end.
#[inline(always)]
pub fn count_before<T>(sorted: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let count = |few: &[T; 4]| few.iter().map(|it| usize::from(is_before(it))).sum::<usize>();
    match (sorted.first_chunk::<4>(), sorted.last_chunk::<4>()) {
        (Some(first @ [.., innermost]), _) if !is_before(innermost) => count(first),
        (_, Some(last @ [innermost, ..])) if is_before(innermost) => sorted.len() - last.len() + count(last),
        _ => sorted.partition_point(is_before),
    }
}
