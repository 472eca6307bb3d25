//! Compares neighbouring pairs: in 16 bits where that decides, else from the fp64 rows, else by a recheck.

use std::ops::Range;

use super::row::RowValues;
use crate::bits::{WORD_BITS, nonzero_words, set_bits, word_mask};
use crate::engine::fp64::{ROUNDING, Referee};
use crate::engine::simd;

/// Above this many close calls in a word, comparing all 64 in fp64 vectors is cheaper.
const SPARSE_BARS: u32 = 16;

pub struct Neighbours<'a> {
    pub referee: &'a Referee<'a>,
    pub rows: &'a [RowValues],
    pub stretch: &'a Range<usize>,
    pub first_member: usize,
    pub pairs: &'a [[u32; 2]],
}

#[derive(Default)]
pub struct Scratch {
    /// The latest pair's.
    close_words: Vec<u64>,
    close_calls: Vec<CloseCall>,
}

struct CloseCall {
    pair: usize,
    /// Counted from the start of the stretch.
    bar: usize,
    values: [f64; 2],
}

impl Neighbours<'_> {
    /// Writes each pair's words, and returns how many bars were rechecked.
    pub fn compare(&self, words: &mut [u64], Scratch { close_words, close_calls }: &mut Scratch) -> u64 {
        let (stride, used) = (words.len() / self.pairs.len(), self.stretch.len().div_ceil(WORD_BITS));
        let mut rechecked = 0;
        close_words.resize(used, 0);
        close_calls.clear();
        for (pair, &[left, right]) in self.pairs.iter().enumerate() {
            let (earlier, own) = words.split_at_mut(pair * stride);
            if left == right {
                // A row always ties with itself.
                own[..used].fill(0);
                continue;
            } else if self.pairs[..pair].last() == Some(&[right, left]) {
                // The pair before was its mirror image, and has the same close calls.
                let mirrored = earlier[(pair - 1) * stride..].iter().zip(close_words.iter());
                own.iter_mut().zip(mirrored).for_each(|(word, (above, close))| *word = !(above | close));
            } else {
                let [left, right] = self.rows_of(pair);
                simd::coarse_bits(&left.coarse, &right.coarse, own, close_words);
            }
            for (start, chunk) in (0..).step_by(WORD_BITS).zip(close_words.chunks(WORD_BITS)) {
                for index in set_bits(nonzero_words(chunk)).map(|offset| start + offset) {
                    let close = close_words[index] & word_mask(index, &(0..self.stretch.len()));
                    if close.count_ones() <= SPARSE_BARS {
                        set_bits(close).for_each(|bit| {
                            close_calls.push(CloseCall {
                                pair,
                                bar: index * WORD_BITS + bit,
                                values: [0.0; 2],
                            })
                        });
                    } else {
                        rechecked += self.settle_word(pair, index, &mut words[pair * stride + index]);
                    }
                }
            }
        }
        // Nearly all of these loads miss the cache. In a loop of their own, they wait together.
        for call in close_calls.iter_mut() {
            call.values = self.rows_of(call.pair).map(|row| row.fine[call.bar]);
        }
        for &CloseCall { pair, bar, values: [left, right] } in close_calls.iter() {
            let width = self.referee.group.family.band.width(self.closes()[bar], left.abs().max(right.abs()));
            let margin = left - right + width;
            let (word, bit) = (&mut words[pair * stride + bar / WORD_BITS], bar % WORD_BITS);
            *word |= u64::from(margin < 0.0) << bit;
            if margin.abs() < self.error(pair) + 4.0 * ROUNDING * width {
                rechecked += self.recheck(pair, bar / WORD_BITS, 1 << bit, word);
            }
        }
        rechecked
    }

    fn settle_word(&self, pair: usize, index: usize, word: &mut u64) -> u64 {
        let (bars, band) = (
            index * WORD_BITS..self.stretch.len().min((index + 1) * WORD_BITS),
            self.referee.group.family.band,
        );
        let rows = self.rows_of(pair).map(|row| &row.fine[bars.start..]);
        let (holding, doubts) = simd::word_below(rows, &self.closes()[bars], band, self.error(pair));
        *word = holding;
        if doubts == 0 { 0 } else { self.recheck(pair, index, doubts, word) }
    }

    fn recheck(&self, pair: usize, index: usize, doubts: u64, word: &mut u64) -> u64 {
        self.referee.recheck(self.first_member + pair, self.stretch.start / WORD_BITS + index, doubts, word)
    }

    fn closes(&self) -> &[f64] {
        &self.referee.workload.series.closes()[self.stretch.start..]
    }

    fn rows_of(&self, pair: usize) -> [&RowValues; 2] {
        let [left, right] = self.pairs[pair];
        [&self.rows[left as usize], &self.rows[right as usize]]
    }

    fn error(&self, pair: usize) -> f64 {
        let [left, right] = self.rows_of(pair);
        left.error + right.error
    }
}
