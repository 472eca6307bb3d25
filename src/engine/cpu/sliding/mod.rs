//! `cpu-sliding`: inner WMAs from shared prefix sums and outer WMAs from running sums, at the same cost
//! for any length. Words with a gap too near the tie band for its error bound are rechecked.

mod table;

use std::ops::Range;

use rayon::prelude::*;

use self::table::Table;
use super::method::{Method, words_from_values};
use crate::bits::WORD_BITS;
use crate::engine::fp64::{Estimate, Evaluator, Frame, ROUNDING, Referee};
use crate::engine::simd;
use crate::plan::Workload;
use crate::strategy::TIE_BAND;

/// Longer stretches spread the warm-up further, and make the error bound grow with their square.
const STRETCH_BARS: usize = 12_288;
/// Each lane runs at least this many times its history, which bounds the warm-up and the tables' size.
const RUN_OVER_HISTORY: usize = 2;

pub struct Sliding {
    stretch_bars: usize,
    /// For each timeframe and stretch.
    tables: Vec<Vec<Table>>,
}

/// For each timeframe, the candles that a recurrence looks back over.
fn histories(workload: &Workload) -> impl Iterator<Item = usize> {
    (0..workload.all_candles().len()).map(|timeframe| {
        let stacks = || workload.lines(timeframe).iter().filter_map(|line| line.indicator.average()?.stack());
        let outer = stacks().map(|stack| stack.outer).max().unwrap_or(1);
        outer + stacks().map(|stack| stack.longest_inner()).max().unwrap_or(1)
    })
}

/// Its tables fix where its stretches start. Other engines can start at any word, so a multiple of this suits all.
pub fn sliding_stretch_bars(workload: &Workload) -> usize {
    (RUN_OVER_HISTORY * histories(workload).max().unwrap_or(1) * simd::lanes()).next_multiple_of(STRETCH_BARS)
}

impl Sliding {
    pub fn new(workload: &Workload) -> Self {
        let stretch_bars = sliding_stretch_bars(workload);
        let tables = workload.all_candles().iter().zip(histories(workload)).map(|(candles, history)| {
            let starts = (0..workload.bars()).into_par_iter().step_by(stretch_bars);
            let stretches = starts.map(|start| start..workload.bars().min(start + stretch_bars));
            stretches.map(|bars| Table::new(candles.finals(), candles.covering(&bars), history)).collect()
        });
        Self { stretch_bars, tables: tables.collect() }
    }

    fn table(&self, frame: &Frame, stretch: &Range<usize>) -> &Table {
        &self.tables[frame.timeframe][stretch.start / self.stretch_bars]
    }
}

impl Method for Sliding {
    fn stretch_bars(&self, _shared: bool) -> usize {
        self.stretch_bars
    }

    fn values(&self, evaluator: &Evaluator, stretch: Range<usize>, rest: &mut [f64]) -> Estimate {
        // The close's offset from itself needs no sums.
        let Some(convolution) = evaluator.convolution().filter(|it| it.gap.window() > 1) else {
            return evaluator.values(stretch, rest);
        };
        let (frame, candles) = (evaluator.frame, evaluator.frame.candles);
        let table = self.table(frame, &stretch);
        let (recurrence, errors) = table.recurrence(convolution.gap, &[0.0; simd::MOST_LANES]);
        let error = errors.into_iter().fold(0.0, f64::max);
        if candles.are_bars() {
            simd::slide_values(&recurrence, &mut rest[..stretch.len()]);
            return Estimate { lead: 0.0, error };
        }
        // The recurrence weighs each candle's final close, which each bar then swaps for its own.
        let lead = convolution.lead();
        frame.spread(&stretch, rest, |covered, sums| {
            simd::slide_values(&recurrence, &mut sums[..covered.len()]);
            sums.iter_mut().zip(&candles.finals()[covered]).for_each(|(sum, close)| *sum -= lead * close);
        });
        let swap_error = 8.0 * ROUNDING + 2.0 * convolution.tap_error;
        Estimate { lead, error: error + swap_error * frame.highest(&candles.covering(&stretch)) }
    }

    fn words(&self, referee: &Referee, member: usize, stretch: Range<usize>, words: &mut [u64]) -> u64 {
        let evaluator = &referee.evaluators[member];
        let Some(convolution) = evaluator.convolution().filter(|_| evaluator.frame.candles.are_bars()) else {
            return words_from_values(self, referee, member, stretch, words);
        };
        // One tie band serves a lane's whole run, and the bound allows for the difference.
        let table = self.table(evaluator.frame, &stretch);
        let bands = table.lanes.map(|lane| TIE_BAND * lane.centre);
        let (recurrence, errors) = table.recurrence(convolution.gap, &bands);
        let errors = std::array::from_fn::<_, { simd::MOST_LANES }, _>(|lane| {
            errors[lane] + TIE_BAND * table.lanes[lane].radius
        });
        let mut doubts = Vec::new();
        simd::slide_bits(&recurrence, &errors, words, &mut doubts);
        let first_word = stretch.start / WORD_BITS;
        doubts
            .into_iter()
            .map(|index| referee.recheck(member, first_word + index, u64::MAX, &mut words[index]))
            .sum()
    }
}
