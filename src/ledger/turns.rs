//! Finds the bars at which a signal's direction turns, and hands them to its books.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};
use fearless_simd_macros::simd;

use super::account::{Book, Workspace};
use crate::bits::{WORD_BITS, nonzero_words_with, set_bits};

/// Words are followed this many at a time, so that the working set stays in the first cache.
const PIECE_WORDS: usize = 192;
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
        let before = |bar: usize| match self.changes {
            [first, ..] if bar <= *first as usize => 0,
            [.., last] if bar > *last as usize => self.changes.len(),
            changes => changes.partition_point(|&change| (change as usize) < bar),
        };
        if bars.is_empty() { &[] } else { &self.changes[before(bars.start)..before(bars.end)] }
    }
}

/// The books of the combos that share one signal.
pub struct Follower<B> {
    pub books: Vec<B>,
    last_bit: u64,
}

thread_local! {
    static SCRATCH: RefCell<(Changes, Workspace)> = RefCell::new((Changes::new(), Workspace::new()));
}

impl<B: Book> Follower<B> {
    pub fn new(books: Vec<B>) -> Self {
        Self { books, last_bit: 0 }
    }

    /// Takes the signal's next words. Bits outside a book's window may hold anything.
    pub fn follow(&mut self, first_bar: usize, words: &[u64]) {
        SCRATCH.with_borrow_mut(|(changes, workspace)| {
            for (start, words) in (first_bar..).step_by(PIECE_BARS).zip(words.chunks(PIECE_WORDS)) {
                let changes = changes.of(words, start, self.last_bit);
                let turns = Turns { bars: start..start + words.len() * WORD_BITS, words, changes };
                self.books.iter_mut().for_each(|book| book.follow(&turns, workspace));
                self.last_bit = words[words.len() - 1] >> 63;
            }
        });
    }
}

/// The changes in the piece that was listed last, and that piece.
struct Changes {
    bars: Vec<u32>,
    count: usize,
    words: Vec<u64>,
    first_bar: usize,
    bit_before: u64,
}

impl Changes {
    fn new() -> Self {
        Self {
            bars: vec![0; PIECE_BARS + 2 * WORD_BITS],
            count: 0,
            words: Vec::new(),
            first_bar: 0,
            bit_before: 0,
        }
    }

    fn of(&mut self, words: &[u64], first_bar: usize, bit_before: u64) -> &[u32] {
        // Ties apart, `a < b` turns on the same bars as `b < a`, which a two-length grid runs just before it.
        let is_mirror_image = (first_bar, words.len(), bit_before ^ 1)
            == (self.first_bar, self.words.len(), self.bit_before)
            && words[0] == !self.words[0]
            && words
                .iter()
                .zip(&self.words)
                .fold(u64::MAX, |opposite, (ours, theirs)| opposite & (ours ^ theirs))
                == u64::MAX;
        if !is_mirror_image {
            self.count = dispatch!(Level::new(), simd => list_changes(simd, words, first_bar, bit_before, &mut self.bars));
            (self.first_bar, self.bit_before) = (first_bar, bit_before);
            words.clone_into(&mut self.words);
        }
        &self.bars[..self.count]
    }
}

/// Bars are written this many at a time, wanted or not, since a branch per change would mispredict.
const BURST: usize = 4;
/// From this many changes in a word, on average, a table lookup for each byte is faster.
const DENSE_CHANGES: usize = 6;

/// The positions of each byte's set bits, then filler.
static BYTE_BITS: [[u32; 8]; 256] = {
    let (mut table, mut cell) = ([[0; 8]; 256], 0);
    while cell < 256 * 8 {
        let (byte, bit) = (cell / 8, cell % 8);
        table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
        cell += 1;
    }
    table
};

/// `changes` needs room for two words more than there are bars.
#[simd]
fn list_changes<S: Simd>(
    simd: S,
    words: &[u64],
    first_bar: usize,
    mut last_bit: u64,
    changes: &mut [u32],
) -> usize {
    let mut count = 0;
    for (start, words) in (first_bar as u32..).step_by(WORD_BITS * WORD_BITS).zip(words.chunks(WORD_BITS)) {
        let mut turned = [0; WORD_BITS];
        turned[0] = words[0] ^ (words[0] << 1 | last_bit);
        for ((turned, word), before) in turned[1..].iter_mut().zip(&words[1..]).zip(words) {
            *turned = word ^ (word << 1 | before >> 63);
        }
        last_bit = words[words.len() - 1] >> 63;
        let dense =
            turned[..8].iter().map(|word| word.count_ones() as usize).sum::<usize>() >= 8 * DENSE_CHANGES;
        for index in set_bits(nonzero_words_with(simd, &turned)) {
            let (bar, out) = (start + (index * WORD_BITS) as u32, &mut changes[count..count + WORD_BITS + 8]);
            if dense {
                list_by_bytes(simd, turned[index], bar, out)
            } else {
                list_in_bursts(turned[index], bar, out)
            }
            count += turned[index].count_ones() as usize;
        }
    }
    count
}

#[inline(always)]
fn list_in_bursts(mut turned: u64, bar: u32, out: &mut [u32]) {
    for burst in out.as_chunks_mut::<BURST>().0 {
        for change in burst {
            *change = bar + turned.trailing_zeros();
            turned &= turned.wrapping_sub(1);
        }
        if turned == 0 {
            break;
        }
    }
}

#[inline(always)]
fn list_by_bytes<S: Simd>(simd: S, turned: u64, bar: u32, out: &mut [u32]) {
    let (mut count, mut start) = (0, u32x8::splat(simd, bar));
    for byte in turned.to_le_bytes() {
        (u32x8::load_array(simd, BYTE_BITS[usize::from(byte)]) + start)
            .store_slice(&mut out[count..count + 8]);
        count += byte.count_ones() as usize;
        start += 8;
    }
}
