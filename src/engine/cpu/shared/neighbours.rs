//! Compares neighbouring pairs: in 16 bits where that decides, else from the fp64 rows, else by a recheck.

use std::ops::Range;

use super::row::RowValues;
use crate::bits::{WORD_BITS, set_bits, word_mask};
use crate::engine::fp64::{ROUNDING, Referee};
use crate::engine::simd::{self, CHUNK_WORDS};

/// Above this many close calls in a word, comparing all 64 in fp64 vectors is cheaper.
const SPARSE_BARS: u32 = 16;
/// Screening a row costs about as much as comparing a pair, and spares half of the words.
const PAIRS_PER_SCREENED_ROW: usize = 2;

pub struct Neighbours<'a> {
    pub referee: &'a Referee<'a>,
    pub rows: &'a [RowValues],
    pub stretch: &'a Range<usize>,
    pub first_member: usize,
    pub pairs: &'a [[u32; 2]],
}

#[derive(Default)]
pub struct Scratch {
    /// The words on which the pairs may differ.
    contested: Vec<usize>,
    /// A pair, a word, and its bars that 16 bits cannot decide.
    close_words: Vec<(usize, usize, u64)>,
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
    pub fn compare(&self, words: &mut [u64], scratch: &mut Scratch) -> u64 {
        let (stride, mut rechecked) = (words.len() / self.pairs.len(), 0);
        self.compare_coarsely(words, stride, scratch);
        let Scratch { close_words, close_calls, .. } = scratch;
        close_calls.clear();
        for &(pair, index, close) in close_words.iter() {
            for pair in pair..=pair + usize::from(self.is_mirror_image(pair + 1)) {
                let word = &mut words[pair * stride + index];
                if close.count_ones() > SPARSE_BARS {
                    rechecked += self.settle_word(pair, index, word);
                } else {
                    *word &= !close;
                    close_calls.extend(set_bits(close).map(|bit| CloseCall {
                        pair,
                        bar: index * WORD_BITS + bit,
                        values: [0.0; 2],
                    }));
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

    /// Whether it has the same close calls as the pair before, and elsewhere the opposite bits.
    fn is_mirror_image(&self, pair: usize) -> bool {
        let reverses = |pair: usize| match self.pairs.get(pair.wrapping_sub(1)..=pair) {
            Some(&[before, [left, right]]) => before == [right, left] && left != right,
            _ => false,
        };
        reverses(pair) && !reverses(pair - 1)
    }

    /// Gives each of these pairs the words on which all of them agree, and lists the others.
    fn screen(&self, distinct: &[usize], words: &mut [u64], stride: usize, contested: &mut Vec<usize>) {
        let sides = [0, 1].map(|side| {
            let mut rows: Vec<u32> = distinct.iter().map(|&pair| self.pairs[pair][side]).collect();
            rows.sort_unstable();
            rows.dedup();
            rows.into_iter().map(|row| &self.rows[row as usize].coarse[..]).collect::<Vec<_>>()
        });
        contested.clear();
        contested.extend(0..self.words());
        if distinct.len() > PAIRS_PER_SCREENED_ROW * (sides[0].len() + sides[1].len()) {
            let common = distinct[0] * stride..distinct[0] * stride + self.words();
            let count = simd::screen([&sides[0], &sides[1]], &mut words[common.clone()], contested);
            contested.truncate(count);
            distinct[1..].iter().for_each(|pair| words.copy_within(common.clone(), pair * stride));
        }
    }

    /// Takes every pair over one chunk before the next, so that each row is fetched once.
    fn compare_coarsely(&self, words: &mut [u64], stride: usize, scratch: &mut Scratch) {
        let is_tie = |pair: usize| self.pairs[pair][0] == self.pairs[pair][1];
        let distinct: Vec<_> =
            (0..self.pairs.len()).filter(|&pair| !is_tie(pair) && !self.is_mirror_image(pair)).collect();
        self.screen(&distinct, words, stride, &mut scratch.contested);
        let placed = |&pair: &usize| (pair * stride, self.rows_of(pair).map(|row| &row.coarse[..]));
        let (placed, bars): (Vec<_>, _) = (distinct.iter().map(placed).collect(), 0..self.stretch.len());
        scratch.close_words.clear();
        for listed in scratch.contested.chunks(CHUNK_WORDS) {
            let chunk = std::array::from_fn(|place| listed[place.min(listed.len() - 1)]);
            for flagged in set_bits(simd::coarse_chunk(&placed, self.words(), &chunk, words)) {
                let close = simd::close_bars(placed[flagged].1, &chunk);
                let any = close.iter().rev().fold(0, |any, &close| any << 1 | u64::from(close != 0));
                scratch.close_words.extend(set_bits(any & ((1 << listed.len()) - 1)).map(|place| {
                    (distinct[flagged], chunk[place], close[place] & word_mask(chunk[place], &bars))
                }));
            }
        }
        for pair in 0..self.pairs.len() {
            let (earlier, own) = words.split_at_mut(pair * stride);
            if is_tie(pair) {
                own[..stride].fill(0);
            } else if self.is_mirror_image(pair) {
                own.iter_mut().zip(&earlier[(pair - 1) * stride..]).for_each(|(word, above)| *word = !above);
            }
        }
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

    fn words(&self) -> usize {
        self.stretch.len().div_ceil(WORD_BITS)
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
