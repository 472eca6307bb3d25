//! `cpu-sliding`: inner WMAs from shared prefix sums and outer WMAs from running sums, at the same cost
//! for any length. Words with a gap too near the tie band for its error bound are rechecked.

mod table;

use std::ops::Range;

use rayon::prelude::*;

use self::table::{Table, is_one_window};
use super::formula::Formula;
use super::method::{Method, words_from_values};
use crate::bits::WORD_BITS;
use crate::engine::fp64::{Estimate, Evaluator, Frame, ROUNDING, Refiner};
use crate::engine::simd::{self, STRIDE};
use crate::plan::Workload;
use crate::strategy::{Gap, TIE_BAND};

/// Longer chunks spread the warm-up further, and make the error bound grow with their square.
const CHUNK_BARS: usize = 12_288;
/// Each lane runs at least this many times its history, which bounds the warm-up and the tables' size.
const RUN_OVER_HISTORY: usize = 2;

pub struct Sliding {
    chunk_bars: usize,
    /// For each timeframe and chunk, where any of its lines needs them: with a run of candles in each vector lane,
    /// and with all in one.
    tables: Vec<[Vec<Table>; 2]>,
}

/// For each timeframe, the candles that a recurrence looks back over.
fn histories(workload: &Workload) -> impl Iterator<Item = usize> {
    (0..workload.all_candles().len()).map(|timeframe| {
        let stacks = || workload.lines(timeframe).iter().filter_map(|line| line.indicator.average()?.stack());
        let outer = stacks().map(|stack| stack.outer).max().unwrap_or(1);
        outer.next_multiple_of(STRIDE) + stacks().map(|stack| stack.longest_inner()).max().unwrap_or(1)
    })
}

/// Its tables fix where its chunks start. Other engines can start at any word, so a multiple of this suits all.
pub fn sliding_chunk_bars(workload: &Workload) -> usize {
    (RUN_OVER_HISTORY * histories(workload).max().unwrap_or(1) * simd::lanes()).next_multiple_of(CHUNK_BARS)
}

impl Sliding {
    pub fn new(workload: &Workload) -> Self {
        let chunk_bars = sliding_chunk_bars(workload);
        let tables = histories(workload).enumerate().map(|(timeframe, history)| {
            let (candles, lines) = (workload.candles(timeframe), workload.lines(timeframe));
            let stacked =
                lines.iter().filter_map(|line| line.indicator.average()).filter(|it| it.stack().is_some());
            [(false, simd::lanes()), (true, 1)].map(|(is_plain, width)| {
                let is_needed = stacked.clone().any(|average| is_one_window(average) == is_plain);
                let starts =
                    (0..if is_needed { workload.bars() } else { 0 }).into_par_iter().step_by(chunk_bars);
                let chunks = starts.map(|start| start..workload.bars().min(start + chunk_bars));
                chunks
                    .map(|bars| Table::new(candles.finals(), candles.covering(&bars), history, width))
                    .collect()
            })
        });
        Self { chunk_bars, tables: tables.collect() }
    }

    fn table(&self, frame: &Frame, gap: Gap, chunk: &Range<usize>) -> &Table {
        &self.tables[frame.timeframe][usize::from(is_plain(gap))][chunk.start / self.chunk_bars]
    }

    /// Writes a gap at each of a chunk's candles, and returns a bound on its error.
    fn fill(&self, frame: &Frame, gap: Gap, chunk: &Range<usize>, out: &mut [f64]) -> f64 {
        let table = self.table(frame, gap, chunk);
        if is_plain(gap) {
            let (formula, error) = table.formula(gap);
            formula.fill(0, out);
            return error;
        }
        let (recurrence, errors) = table.recurrence(gap, &[0.0; simd::MOST_LANES]);
        simd::slide_values(&recurrence, out);
        errors.into_iter().fold(0.0, f64::max)
    }
}

fn is_plain(gap: Gap) -> bool {
    gap.sides().into_iter().all(is_one_window)
}

impl Method for Sliding {
    fn chunk_bars(&self, _shared: bool) -> usize {
        self.chunk_bars
    }

    fn values(&self, evaluator: &Evaluator, chunk: Range<usize>, rest: &mut [f64]) -> Estimate {
        // The close's offset from itself needs no sums.
        let Some(convolution) = evaluator.convolution().filter(|it| it.gap.window() > 1) else {
            return evaluator.values(chunk, rest);
        };
        let (frame, candles) = (evaluator.frame, evaluator.frame.candles);
        if candles.are_bars() {
            return Estimate {
                lead: 0.0,
                error: self.fill(frame, convolution.gap, &chunk, &mut rest[..chunk.len()]),
            };
        }
        // The sums weigh each candle's final close, which each bar then swaps for its own.
        let (lead, mut error) = (convolution.lead(), 0.0);
        frame.spread(&chunk, rest, |covered, sums| {
            error = self.fill(frame, convolution.gap, &chunk, &mut sums[..covered.len()]);
            sums.iter_mut().zip(&candles.finals()[covered]).for_each(|(sum, close)| *sum -= lead * close);
        });
        let swap_error = 8.0 * ROUNDING + 2.0 * convolution.tap_error;
        Estimate { lead, error: error + swap_error * frame.highest(&candles.covering(&chunk)) }
    }

    fn formula(&self, evaluator: &Evaluator, chunk: &Range<usize>) -> Option<(Formula, Estimate)> {
        let (frame, gap) = (evaluator.frame, evaluator.gap()?);
        (frame.candles.are_bars() && gap.window() > 1 && is_plain(gap)).then(|| {
            let (formula, error) = self.table(frame, gap, chunk).formula(gap);
            (formula, Estimate { lead: 0.0, error })
        })
    }

    fn words(&self, refiner: &Refiner, member: usize, chunk: Range<usize>, words: &mut [u64]) -> u64 {
        let evaluator = &refiner.evaluators[member];
        let Some(gap) = evaluator.gap().filter(|&gap| evaluator.frame.candles.are_bars() && !is_plain(gap))
        else {
            return words_from_values(self, refiner, member, chunk, words);
        };
        // One tie band serves a lane's whole run, and the bound allows for the difference.
        let table = self.table(evaluator.frame, gap, &chunk);
        let bands = table.lanes.map(|lane| TIE_BAND * lane.centre);
        let (recurrence, errors) = table.recurrence(gap, &bands);
        let errors = std::array::from_fn::<_, { simd::MOST_LANES }, _>(|lane| {
            errors[lane] + TIE_BAND * table.lanes[lane].radius
        });
        let mut uncertain = Vec::new();
        simd::slide_bits(&recurrence, &errors, words, &mut uncertain);
        let first_word = chunk.start / WORD_BITS;
        uncertain
            .into_iter()
            .map(|index| refiner.recheck(member, first_word + index, u64::MAX, &mut words[index]))
            .sum()
    }
}
