//! Two-length grids: each distinct average is computed once per stretch, and pairs are compared from that.

use std::ops::Range;

use rayon::prelude::*;

use super::vectorised::Method;
use crate::engine::Block;
use crate::engine::group::Group;
use crate::engine::simd::{self, SLACK};
use crate::ledger::{WORD_BITS, nonzero_words, set_bits, word_mask};
use crate::statistics::extent;
use crate::strategy::TIE_BAND;

/// Bars that share one 16-bit scale.
const PIECE_BARS: usize = 256;
/// Above this many close calls in a word, comparing all 64 in fp64 vectors is cheaper.
const SPARSE_BARS: u32 = 16;
/// On the Z curve, these are a block of four averages by eight.
const TILE_PAIRS: usize = 32;
const ROW_BYTES: usize = 64 << 20;
const BLOCK_WORDS: usize = 1 << 18;

/// One average's offsets from the close over a stretch.
struct Row {
    fine: Vec<f64>,
    error: Option<f64>,
    peaks: Vec<f64>,
    coarse: Vec<i16>,
}

pub struct SharedRows {
    /// A multiple of [`PIECE_BARS`].
    stretch_bars: usize,
    rows: Vec<Row>,
    words: Vec<u64>,
}

impl SharedRows {
    pub fn new(stretch_bars: usize) -> Self {
        Self { stretch_bars, rows: Vec::new(), words: Vec::new() }
    }

    pub fn most_rows(&self) -> usize {
        (ROW_BYTES / (self.stretch_bars * (size_of::<f64>() + size_of::<i16>()))).max(2)
    }

    /// Returns how many bars were rechecked.
    pub fn run(
        &mut self,
        method: &impl Method,
        group: &Group,
        pairs: &[[u32; 2]],
        sink: &mut dyn FnMut(&Block),
    ) -> u64 {
        let (bars, stretch_bars) = (group.frame.closes.len(), self.stretch_bars);
        let stretch_words = stretch_bars / WORD_BITS;
        let block_pairs = BLOCK_WORDS / stretch_words;
        let mut rechecked = 0;
        for first_bar in (0..bars).step_by(stretch_bars) {
            let stretch = first_bar..bars.min(first_bar + stretch_bars);
            self.fill_rows(method, group, &stretch);
            for (first, pairs) in (0..).step_by(block_pairs).zip(pairs.chunks(block_pairs)) {
                self.words.resize(pairs.len() * stretch_words, 0);
                let tiles =
                    self.words.par_chunks_mut(TILE_PAIRS * stretch_words).zip(pairs.par_chunks(TILE_PAIRS));
                rechecked += tiles
                    .enumerate()
                    .map_init(Vec::new, |close_calls, (tile, (words, pairs))| {
                        let tile =
                            Tile { group, rows: &self.rows, first_member: first + tile * TILE_PAIRS, pairs };
                        tile.compare(&stretch, words, close_calls)
                    })
                    .sum::<u64>();
                let start = group.signals.start + first;
                sink(&Block {
                    signals: start..start + pairs.len(),
                    first_bar,
                    stretch_words,
                    words: &self.words,
                });
            }
        }
        rechecked
    }

    fn fill_rows(&mut self, method: &impl Method, group: &Group, stretch: &Range<usize>) {
        let size = self.stretch_bars;
        let new_row =
            || Row { fine: vec![0.0; size + SLACK], error: None, peaks: Vec::new(), coarse: vec![0; size] };
        self.rows.resize_with(self.rows.len().max(group.lines.len()), new_row);
        let (rows, closes) = (&mut self.rows[..group.lines.len()], &group.frame.closes[stretch.clone()]);
        rows.par_iter_mut().zip(&group.lines).for_each(|(row, line)| {
            let estimate = method.values(group, line, stretch.clone(), &mut row.fine);
            let pieces = row.fine.chunks_mut(PIECE_BARS).zip(closes.chunks(PIECE_BARS));
            row.error = estimate.error;
            row.peaks.clear();
            row.peaks.extend(pieces.map(|(values, closes)| simd::add_lead(values, estimate.lead, closes)));
        });
        // Values two steps apart once rounded were at least one step apart before. So a step must be wider than
        // the tie band and both rows' errors together.
        let error = rows.iter().filter_map(|row| row.error).fold(0.0, f64::max);
        let finest_step = 2.0 * (2.0 * error + TIE_BAND * extent(closes.iter().copied()).1);
        let step =
            |piece: usize| rows.iter().map(|row| row.peaks[piece] / 32_000.0).fold(finest_step, f64::max);
        let scales: Vec<f64> =
            (0..closes.len().div_ceil(PIECE_BARS)).map(|piece| 1.0 / step(piece)).collect();
        rows.par_iter_mut().for_each(|row| {
            let pieces = row.fine.chunks(PIECE_BARS).zip(row.coarse.chunks_mut(PIECE_BARS));
            pieces.zip(&scales).for_each(|((fine, coarse), &scale)| simd::coarsen(fine, scale, coarse));
        });
    }
}

/// Neighbouring pairs, which have few rows between them.
struct Tile<'a> {
    group: &'a Group<'a>,
    rows: &'a [Row],
    first_member: usize,
    pairs: &'a [[u32; 2]],
}

impl Tile<'_> {
    /// In 16 bits where that decides, else from the fp64 rows, else by the group's recheck.
    fn compare(&self, stretch: &Range<usize>, words: &mut [u64], close_calls: &mut Vec<u64>) -> u64 {
        let (stride, used) = (words.len() / self.pairs.len(), stretch.len().div_ceil(WORD_BITS));
        let coarse = |line: u32| &self.rows[line as usize].coarse[..used * WORD_BITS];
        let coarse: Vec<_> = self.pairs.iter().map(|&[left, right]| [coarse(left), coarse(right)]).collect();
        close_calls.resize(words.len(), 0);
        simd::coarse_bits(&coarse, stride, words, close_calls);
        let mut rechecked = 0;
        // An average always ties with itself, and its bits are already clear.
        for (pair, &[left, right]) in self.pairs.iter().enumerate().filter(|(_, pair)| pair[0] != pair[1]) {
            let rows = [&self.rows[left as usize], &self.rows[right as usize]];
            let (words, close_calls) = (&mut words[pair * stride..], &close_calls[pair * stride..][..used]);
            for (start, close_calls) in (0..).step_by(WORD_BITS).zip(close_calls.chunks(WORD_BITS)) {
                for offset in set_bits(nonzero_words(close_calls)) {
                    let (index, closes) = (start + offset, &self.group.frame.closes[stretch.clone()]);
                    let doubts = settle(rows, closes, index, close_calls[offset], &mut words[index]);
                    if doubts != 0 {
                        let (member, in_series) =
                            (self.first_member + pair, stretch.start / WORD_BITS + index);
                        rechecked += self.group.recheck(member, in_series, doubts, &mut words[index]);
                    }
                }
            }
        }
        rechecked
    }
}

/// Decides a word's close calls from the fp64 rows, and returns those that the rows' errors leave in doubt.
fn settle([left, right]: [&Row; 2], closes: &[f64], index: usize, close_calls: u64, word: &mut u64) -> u64 {
    let error = left.error.into_iter().chain(right.error).reduce(|a, b| a + b);
    let (start, close_calls) = (index * WORD_BITS, close_calls & word_mask(index, &(0..closes.len())));
    let gap = |bit: usize| left.fine[start + bit] - right.fine[start + bit];
    let mut doubts = 0;
    if close_calls.count_ones() <= SPARSE_BARS {
        for bit in set_bits(close_calls) {
            let margin = gap(bit) + TIE_BAND * closes[start + bit];
            *word |= u64::from(margin < 0.0) << bit;
            doubts |= u64::from(error.is_some_and(|error| margin.abs() <= error)) << bit;
        }
    } else {
        let (gaps, closes) = (
            std::array::from_fn::<_, WORD_BITS, _>(gap),
            &closes[start..closes.len().min(start + WORD_BITS)],
        );
        simd::long_bits(&gaps, 0.0, closes, error, std::slice::from_mut(word), |_, _| doubts = close_calls);
    }
    doubts
}
