//! `cpu-per-bar`: both sides of each comparison from their definitions at every bar. It shares no arithmetic with
//! the fast engines, but for the exact stage that decides what its own rounding cannot.
//!
//! An expression is defined by its program, so it runs that, for one comparison at a time and with nothing shared.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::cells::{BLOCK_COMPARISONS, Cells};
use super::definition::Definition;
use super::programs;
use crate::bits::WORD_BITS;
use crate::engine::contract::{Effort, Engine, Sink};
use crate::engine::fp64::{Evaluator, Frame, ROUNDING, holds_exactly};
use crate::error::Result;
use crate::plan::{Entry, Workload};
use crate::strategy::Comparison;

/// Less work than this is not worth handing to another thread.
const TASK_MULTIPLY_ADDS: usize = 100_000;

pub struct PerBar<'a> {
    workload: &'a Workload<'a>,
    frames: Vec<Frame<'a>>,
    first_bar: usize,
    cells: Cells,
}

impl<'a> PerBar<'a> {
    /// Computes only the bars from `first_bar`, so that a sample of it can be timed.
    pub fn new(workload: &'a Workload, first_bar: usize) -> Self {
        Self { workload, frames: Frame::all(workload), first_bar, cells: Cells::new(WORD_BITS) }
    }
}

struct Plain<'a> {
    workload: &'a Workload<'a>,
    frames: &'a [Frame<'a>],
    comparison: Comparison,
    sides: [Definition<'a>; 2],
    evaluators: [OnceLock<Evaluator<'a>>; 2],
}

impl Plain<'_> {
    fn holds(&self, bar: usize, seen: &mut Vec<f64>) -> bool {
        let operands = self.comparison.sides();
        let [(left, left_error), (right, right_error)] = [0, 1].map(|side| {
            let ((value, error), multiple) = (self.sides[side].value(bar, seen), operands[side].multiple());
            (multiple * value, multiple.abs() * (error + ROUNDING * value.abs()))
        });
        let width =
            self.comparison.band().width(self.workload.series.closes()[bar], left.abs().max(right.abs()));
        let margin = left - right + width;
        if margin.abs() >= left_error + right_error + 4.0 * ROUNDING * width {
            return margin < 0.0;
        }
        holds_exactly(self.workload, self.comparison, bar, |side| {
            let evaluator = || Evaluator::of_line(self.workload, self.frames, operands[side].line);
            self.evaluators[side].get_or_init(evaluator).value_at(bar).0
        })
    }
}

impl Engine for PerBar<'_> {
    fn bitmasks(&mut self, entries: &[Entry], computed: Range<usize>, sink: Sink) -> Result<Effort> {
        let (workload, frames) = (self.workload, &self.frames);
        let first_bar = self.first_bar.max(computed.start);
        let bars =
            if first_bar < computed.end { first_bar / WORD_BITS * WORD_BITS..computed.end } else { 0..0 };
        // A recursive line keeps a value for each candle, so those are taken a comparison at a time.
        let group_size =
            if workload.families.iter().all(|family| family.collapses) { BLOCK_COMPARISONS } else { 1 };
        for (start, group) in (0..).step_by(group_size).zip(entries.chunks(group_size)) {
            if group[0].comparison.variants().is_some() {
                programs::run(workload, entries, start..start + 1, bars.clone(), sink)?;
                continue;
            }
            let define = |&Entry { comparison, .. }: &Entry| {
                let sides = comparison.sides().map(|side| Definition::new(workload, side.line));
                Plain { workload, frames, comparison, sides, evaluators: Default::default() }
            };
            let plains: Vec<Plain> = group.iter().map(define).collect();
            self.cells.run(start..start + group.len(), bars.clone(), sink, |member, bars, words| {
                let plain = &plains[member];
                let cost = plain.comparison.multiply_adds_by_definition();
                let wanted =
                    bars.start.max(first_bar).max(workload.defined(plain.comparison).start)..bars.end;
                let bit = |seen: &mut Vec<f64>, bar: usize| {
                    u64::from(workload.cancel.check().is_ok() && plain.holds(bar, seen)) << (bar % WORD_BITS)
                };
                // A sample of long averages may be only a few bars, which must still use every core.
                let task_bars = (TASK_MULTIPLY_ADDS / cost).max(1);
                words[0] = wanted.into_par_iter().with_min_len(task_bars).map_init(Vec::new, bit).sum();
                0
            })?;
        }
        Ok(Effort::default())
    }
}
