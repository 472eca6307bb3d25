//! Finds the bars at which a signal's direction turns, and hands them to its books.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::WORD_BITS;
use super::account::{Book, Workspace};

/// Words are followed this many at a time, so that the working set stays in the first cache.
const PIECE_WORDS: usize = 128;
pub(super) const PIECE_BARS: usize = PIECE_WORDS * WORD_BITS;

/// A piece of a signal's directions.
pub struct Turns<'a> {
    pub bars: Range<usize>,
    words: &'a [u64],
    /// The bars whose direction differs from that of the bar before.
    changes: &'a [u32],
}

impl Turns<'_> {
    pub fn is_long(&self, bar: usize) -> bool {
        let bit = bar - self.bars.start;
        self.words[bit / WORD_BITS] >> (bit % WORD_BITS) & 1 == 1
    }

    pub fn changes_in(&self, bars: Range<usize>) -> &[u32] {
        let before = |bar: usize| match bar {
            _ if bar <= self.bars.start => 0,
            _ if bar >= self.bars.end => self.changes.len(),
            _ => self.changes.partition_point(|&change| (change as usize) < bar),
        };
        &self.changes[before(bars.start)..before(bars.end.max(bars.start))]
    }
}

/// The books of the combos that share one signal.
pub struct Follower<B> {
    pub books: Vec<B>,
    last_bit: u64,
}

thread_local! {
    static SCRATCH: RefCell<(Vec<u32>, Workspace)> = RefCell::new((vec![0; PIECE_BARS + BURST], Workspace::new()));
}

impl<B: Book> Follower<B> {
    pub fn new(books: Vec<B>) -> Self {
        Self { books, last_bit: 0 }
    }

    /// Takes the signal's next words. Bits outside a book's window may hold anything.
    pub fn follow(&mut self, first_bar: usize, words: &[u64]) {
        SCRATCH.with_borrow_mut(|(changes, workspace)| {
            for (piece, words) in words.chunks(PIECE_WORDS).enumerate() {
                let start = first_bar + piece * PIECE_BARS;
                let count =
                    dispatch!(Level::new(), simd => list_changes(simd, words, start, &mut self.last_bit, changes));
                let turns = Turns { bars: start..start + words.len() * WORD_BITS, words, changes: &changes[..count] };
                self.books.iter_mut().for_each(|book| book.follow(&turns, workspace));
            }
        });
    }
}

/// Bars are written this many at a time, wanted or not, since a branch per change would mispredict.
const BURST: usize = 4;

/// The SIMD level also brings the bit-counting instructions.
#[simd]
fn list_changes<S: Simd>(
    _: S,
    words: &[u64],
    first_bar: usize,
    last_bit: &mut u64,
    changes: &mut [u32],
) -> usize {
    let (mut count, mut bar, mut carry) = (0, first_bar as u32, *last_bit);
    for &word in words {
        let mut turned = word ^ (word << 1 | carry);
        carry = word >> 63;
        let mut next = count;
        count += turned.count_ones() as usize;
        loop {
            for change in &mut changes[next..next + BURST] {
                *change = bar + turned.trailing_zeros();
                turned &= turned.wrapping_sub(1);
            }
            next += BURST;
            if next >= count {
                break;
            }
        }
        bar += WORD_BITS as u32;
    }
    *last_bit = carry;
    count
}
