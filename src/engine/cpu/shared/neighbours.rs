//! Compares neighbouring pairs: in 16 bits where that decides, else from the fp64 rows, else by a recheck.

use std::ops::Range;

use super::row::{RowValues, SCALE_BARS};
use super::tiles::is_mirror_image;
use crate::bits::{WORD_BITS, set_bits, word_mask};
use crate::engine::fp64::{ROUNDING, Refiner};
use crate::engine::simd::{self, Bounds, RUN_WORDS};
use crate::statistics::larger;

/// Above this many close calls in a word, comparing all 64 in fp64 vectors is cheaper.
const SPARSE_BARS: u32 = 16;

pub struct Neighbours<'a> {
    pub refiner: &'a Refiner<'a>,
    pub rows: &'a [RowValues],
    pub chunk: &'a Range<usize>,
    pub first_member: usize,
    pub pairs: &'a [[u32; 2]],
    pub distinct: &'a [u8],
    /// Of the left rows and of the right ones, where they are to be screened.
    pub bounds: Option<[&'a [Bounds]; 2]>,
}

#[derive(Default)]
pub struct Scratch {
    /// The words on which the pairs may differ.
    contested: Vec<usize>,
    /// A pair, a word, and its bars that 16 bits cannot decide.
    close_words: Vec<(usize, usize, u64)>,
    close_calls: Vec<CloseCall>,
}

/// One bar of a distinct pair, and of its mirror image if it has one.
struct CloseCall {
    pair: usize,
    is_mirrored: bool,
    /// Counted from the start of the chunk.
    bar: usize,
    values: [f64; 2],
    error: f64,
}

impl Neighbours<'_> {
    /// Writes each pair's words, and returns how many bars were rechecked.
    pub fn compare(&self, words: &mut [u64], scratch: &mut Scratch) -> u64 {
        let (stride, mut rechecked) = (words.len() / self.pairs.len(), 0);
        self.compare_coarsely(words, stride, scratch);
        let Scratch { close_words, close_calls, .. } = scratch;
        close_calls.clear();
        for &(pair, index, close) in close_words.iter() {
            let is_mirrored = is_mirror_image(self.pairs, pair + 1);
            if close.count_ones() > SPARSE_BARS {
                for pair in pair..=pair + usize::from(is_mirrored) {
                    rechecked += self.refine_word(pair, index, &mut words[pair * stride + index]);
                }
                continue;
            }
            for bar in set_bits(close).map(|bit| index * WORD_BITS + bit) {
                close_calls.push(CloseCall { pair, is_mirrored, bar, values: [0.0; 2], error: 0.0 });
            }
        }
        let (closes, band) = (self.closes(), self.refiner.group.family.band);
        // Most of these loads miss the cache. In a loop of their own, they wait together.
        for call in close_calls.iter_mut() {
            let ([left, right], bar) = (self.rows_of(call.pair), call.bar);
            call.values = [left.fine_at(bar, closes[bar]), right.fine_at(bar, closes[bar])];
            call.error = left.error + right.error;
        }
        for &CloseCall { pair, is_mirrored, bar, values: [left, right], error } in close_calls.iter() {
            let (width, index, bit) =
                (band.width(closes[bar], larger(left.abs(), right.abs())), bar / WORD_BITS, bar % WORD_BITS);
            let mut decide = |pair: usize, margin: f64| {
                let word = &mut words[pair * stride + index];
                *word = *word & !(1 << bit) | u64::from(margin < 0.0) << bit;
                if margin.abs() < error + 4.0 * ROUNDING * width {
                    rechecked += self.recheck(pair, index, 1 << bit, word);
                }
            };
            decide(pair, left - right + width);
            if is_mirrored {
                decide(pair + 1, right - left + width);
            }
        }
        rechecked
    }

    /// Gives each distinct pair the words on which all of them agree, and lists the others.
    fn screen(&self, words: &mut [u64], stride: usize, contested: &mut Vec<usize>) {
        contested.clear();
        contested.extend(0..self.words());
        let Some(bounds) = self.bounds else { return };
        let place = |pair: &u8| usize::from(*pair) * stride;
        let common = place(&self.distinct[0])..place(&self.distinct[0]) + self.words();
        let count = simd::screen(bounds, &mut words[common.clone()], contested);
        contested.truncate(count);
        self.distinct[1..].iter().for_each(|pair| words.copy_within(common.clone(), place(pair)));
    }

    /// Takes every pair over one run before the next, so that each row is fetched once.
    fn compare_coarsely(&self, words: &mut [u64], stride: usize, scratch: &mut Scratch) {
        self.screen(words, stride, &mut scratch.contested);
        let placed = |pair: usize| (pair * stride, self.rows_of(pair).map(|row| &row.coarse[..]));
        let placed: Vec<_> = self.distinct.iter().map(|&pair| placed(pair.into())).collect();
        let bars = 0..self.chunk.len();
        scratch.close_words.clear();
        for listed in scratch.contested.chunks(RUN_WORDS) {
            let run = std::array::from_fn(|place| listed[place.min(listed.len() - 1)]);
            for flagged in set_bits(simd::coarse_run(&placed, self.words(), &run, words)) {
                let close = simd::close_bars(placed[flagged].1, &run);
                let any = close.iter().rev().fold(0, |any, &close| any << 1 | u64::from(close != 0));
                scratch.close_words.extend(set_bits(any & ((1 << listed.len()) - 1)).map(|place| {
                    (self.distinct[flagged].into(), run[place], close[place] & word_mask(run[place], &bars))
                }));
            }
        }
        for pair in 0..self.pairs.len() {
            let (earlier, own) = words.split_at_mut(pair * stride);
            if self.pairs[pair][0] == self.pairs[pair][1] {
                own[..stride].fill(0);
            } else if is_mirror_image(self.pairs, pair) {
                own.iter_mut().zip(&earlier[(pair - 1) * stride..]).for_each(|(word, above)| *word = !above);
            }
        }
    }

    fn refine_word(&self, pair: usize, index: usize, word: &mut u64) -> u64 {
        let (bars, band) = (
            index * WORD_BITS..self.chunk.len().min((index + 1) * WORD_BITS),
            self.refiner.group.family.band,
        );
        let [left, right] = self.rows_of(pair);
        let [left_room, right_room] = &mut [[0.0; SCALE_BARS]; 2];
        let rows = [
            left.fine(bars.clone(), self.closes(), left_room),
            right.fine(bars.clone(), self.closes(), right_room),
        ];
        let (holding, uncertain) =
            simd::word_below(rows, &self.closes()[bars], band, left.error + right.error);
        *word = holding;
        if uncertain == 0 { 0 } else { self.recheck(pair, index, uncertain, word) }
    }

    fn recheck(&self, pair: usize, index: usize, uncertain: u64, word: &mut u64) -> u64 {
        self.refiner.recheck(self.first_member + pair, self.chunk.start / WORD_BITS + index, uncertain, word)
    }

    fn words(&self) -> usize {
        self.chunk.len().div_ceil(WORD_BITS)
    }

    fn closes(&self) -> &[f64] {
        &self.refiner.workload.series.closes()[self.chunk.start..]
    }

    #[inline(always)]
    fn rows_of(&self, pair: usize) -> [&RowValues; 2] {
        let [left, right] = self.pairs[pair];
        [&self.rows[left as usize], &self.rows[right as usize]]
    }
}
