//! A signal's directions, held whole.

use std::ops::Range;

use super::account::{Account, Terms};
use super::tally::Tally;
use super::turns::Follower;
use super::{WORD_BITS, word_mask};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directions {
    /// Bits outside `defined` are clear.
    words: Vec<u64>,
    defined: Range<usize>,
}

impl Directions {
    /// All short, until words are stored.
    pub fn new(defined: Range<usize>) -> Self {
        Self { words: vec![0; defined.end.div_ceil(WORD_BITS)], defined }
    }

    pub fn store(&mut self, first_bar: usize, words: &[u64]) {
        for (index, word) in (first_bar / WORD_BITS..self.words.len()).zip(words) {
            self.words[index] = word & word_mask(index, &self.defined);
        }
    }

    pub fn book<T: Tally>(&self, terms: Terms) -> T {
        let mut follower = Follower::new(vec![Account::<T>::new(terms)]);
        follower.follow(0, &self.words);
        follower.books.remove(0).finish()
    }

    /// The first of these bars at which the two differ.
    pub fn first_difference(&self, other: &Self, bars: &Range<usize>) -> Option<usize> {
        (bars.start / WORD_BITS..bars.end.div_ceil(WORD_BITS)).find_map(|index| {
            let differing = (self.words[index] ^ other.words[index]) & word_mask(index, bars);
            (differing != 0).then(|| index * WORD_BITS + differing.trailing_zeros() as usize)
        })
    }

    /// Word by word, the bars at which the direction turns to the given side.
    pub(super) fn fills(&self, long: bool) -> impl Iterator<Item = u64> {
        let after_first = self.defined.start + 1..self.defined.end;
        self.words.iter().enumerate().map(move |(index, &word)| {
            let before = word << 1 | index.checked_sub(1).map_or(0, |earlier| self.words[earlier] >> 63);
            (word ^ before) & if long { word } else { !word } & word_mask(index, &after_first)
        })
    }
}
