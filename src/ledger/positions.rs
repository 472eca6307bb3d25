//! A signal's wanted positions, held whole.

use std::ops::Range;

use super::book::Book;
use super::chunk::Chunk;
use super::follower::Follower;

use super::terms::Terms;
use super::workspace::Workspace;
use crate::bits::{WORD_BITS, word_mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Long,
    Short,
    Flat,
}

impl Position {
    pub const ALL: [Self; 3] = [Self::Long, Self::Short, Self::Flat];

    pub fn name(self) -> &'static str {
        ["long", "short", "flat"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Positions {
    /// Long, then short. Bits outside `defined` are clear.
    bitmasks: [Vec<u64>; 2],
    /// Empty unless the rules have entry conditions.
    entries: Vec<u64>,
    defined: Range<usize>,
}

impl Book for Positions {
    fn follow(&mut self, chunk: &Chunk, _: &mut Workspace) {
        let words = chunk.bars.start / WORD_BITS..self.bitmasks[0].len();
        if chunk.entries.is_some() {
            self.entries.resize(words.end, 0);
        }
        for (at, (word, long)) in words.zip(chunk.long).enumerate() {
            let mask = word_mask(word, &self.defined);
            self.bitmasks[0][word] = long & mask;
            self.bitmasks[1][word] = chunk.short.map_or(!long, |short| short[at]) & mask;
            if let Some(entries) = chunk.entries {
                self.entries[word] = entries[at] & mask;
            }
        }
    }
}

impl Positions {
    /// All flat, until it follows a signal.
    pub fn new(terms: Terms) -> Self {
        let bars = terms.prices.closes.len();
        Self {
            bitmasks: [(); 2].map(|()| vec![0; bars.div_ceil(WORD_BITS)]),
            entries: Vec::new(),
            defined: terms.first_bar..bars,
        }
    }

    /// From each bar's side: 1, 0 or -1. NaN is flat.
    pub fn of_sides(terms: Terms, sides: &[f64]) -> Self {
        let mut positions = Self::new(terms);
        for (bar, &side) in sides.iter().enumerate().skip(terms.first_bar) {
            positions.bitmasks[usize::from(side < 0.0)][bar / WORD_BITS] |=
                u64::from(side.abs() > 0.0) << (bar % WORD_BITS);
        }
        positions
    }

    pub fn replay<B: Book>(&self, book: B) -> B {
        let mut follower = Follower::new(book);
        let entries = Some(&self.entries[..]).filter(|entries| !entries.is_empty());
        follower.follow(0, (&self.bitmasks[0], Some(&self.bitmasks[1]), entries));
        follower.books
    }

    fn word(&self, position: Position, word: usize) -> u64 {
        let [long, short] = self.bitmasks.each_ref().map(|bitmask| bitmask[word]);
        [long, short, !(long | short)][position as usize]
    }

    /// The first of these bars at which the two differ.
    pub fn first_difference(&self, other: &Self, bars: &Range<usize>) -> Option<usize> {
        (bars.start / WORD_BITS..bars.end.div_ceil(WORD_BITS)).find_map(|word| {
            let differing = |position| self.word(position, word) ^ other.word(position, word);
            let differing = (differing(Position::Long) | differing(Position::Short)) & word_mask(word, bars);
            (differing != 0).then(|| word * WORD_BITS + differing.trailing_zeros() as usize)
        })
    }

    /// Word by word, the bars at which it changes to a position.
    pub(super) fn fills(&self, position: Position) -> impl Iterator<Item = u64> {
        let after_first = self.defined.start + 1..self.defined.end;
        (0..self.bitmasks[0].len()).map(move |index| {
            let word = self.word(position, index);
            let before =
                word << 1 | index.checked_sub(1).map_or(0, |earlier| self.word(position, earlier) >> 63);
            word & !before & word_mask(index, &after_first)
        })
    }
}
