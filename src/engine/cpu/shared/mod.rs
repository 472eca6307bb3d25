//! Groups of rows: each distinct line is computed once per stretch, and pairs are compared from that.

mod neighbours;
mod row;

use std::ops::Range;

use rayon::prelude::*;

use self::neighbours::{Neighbours, Scratch};
use self::row::{RowValues, SCALE_BARS};
use super::method::Method;
use crate::bits::WORD_BITS;
use crate::engine::contract::{Block, Sink};
use crate::engine::fp64::Referee;
use crate::engine::simd;
use crate::error::Result;
use crate::plan::{Form, Row};

/// Pairs that follow each other on the Z curve, and whose rows' chunks fit in the first cache together.
const NEIGHBOURS: usize = 64;
const ROW_BYTES: usize = 64 << 20;
const BLOCK_WORDS: usize = 1 << 18;

pub struct SharedRows {
    /// A multiple of [`SCALE_BARS`], and of the bars in [`simd::CHUNK_WORDS`].
    stretch_bars: usize,
    rows: Vec<RowValues>,
    words: Vec<u64>,
}

impl SharedRows {
    pub fn new(stretch_bars: usize) -> Self {
        Self { stretch_bars, rows: Vec::new(), words: Vec::new() }
    }

    pub fn most_rows(&self) -> usize {
        (ROW_BYTES / (self.stretch_bars * (size_of::<f64>() + size_of::<i16>()))).max(2)
    }

    /// The group must be of rows, and the bars must start a word. Returns how many bars were rechecked.
    pub fn run(
        &mut self,
        method: &impl Method,
        referee: &Referee,
        bars: Range<usize>,
        sink: Sink,
    ) -> Result<u64> {
        let Form::Rows { rows, pairs, .. } = &referee.group.form else {
            unreachable!("the group is of rows")
        };
        let stretch_words = self.stretch_bars / WORD_BITS;
        let (block_pairs, mut rechecked) = (BLOCK_WORDS / stretch_words, 0);
        for first_bar in bars.clone().step_by(self.stretch_bars) {
            let stretch = first_bar..bars.end.min(first_bar + self.stretch_bars);
            self.fill_rows(method, referee, rows, &stretch);
            for (first, pairs) in (0..).step_by(block_pairs).zip(pairs.chunks(block_pairs)) {
                self.words.resize(pairs.len() * stretch_words, 0);
                let runs =
                    self.words.par_chunks_mut(NEIGHBOURS * stretch_words).zip(pairs.par_chunks(NEIGHBOURS));
                let compare = |scratch: &mut Scratch, (run, (words, pairs))| {
                    let first_member = first + run * NEIGHBOURS;
                    Neighbours { referee, rows: &self.rows, stretch: &stretch, first_member, pairs }
                        .compare(words, scratch)
                };
                rechecked += runs.enumerate().map_init(Scratch::default, compare).sum::<u64>();
                let start = referee.group.members.start + first;
                sink(&Block {
                    entries: start..start + pairs.len(),
                    first_bar,
                    stretch_words,
                    words: &self.words,
                })?;
            }
        }
        Ok(rechecked)
    }

    fn fill_rows(
        &mut self,
        method: &impl Method,
        referee: &Referee,
        planned: &[Row],
        stretch: &Range<usize>,
    ) {
        self.rows.resize_with(self.rows.len().max(planned.len()), || RowValues::new(self.stretch_bars));
        let (rows, band) = (&mut self.rows[..planned.len()], referee.group.family.band);
        let closes = &referee.workload.series.closes()[stretch.clone()];
        let mut with_plans: Vec<_> = rows.iter_mut().zip(planned).collect();
        with_plans.par_chunk_by_mut(|a, b| a.1.line == b.1.line).for_each(|same_line| {
            let ((first, plan), others) = same_line.split_first_mut().expect("a line has a row");
            let evaluator = &referee.evaluators[plan.line];
            let estimate = method.values(evaluator, stretch.clone(), &mut first.fine);
            others.iter_mut().for_each(|(row, _)| row.fine.copy_from_slice(&first.fine));
            for (row, plan) in same_line {
                row.finish(&evaluator.row_form(estimate, plan.multiple, band, stretch), closes);
            }
        });
        // Values two steps apart once rounded were at least one step apart before. So a step must be wider than
        // the tie band and both rows' errors together.
        let (error, highest) = (rows.iter().map(|row| row.error).fold(0.0, f64::max), simd::peak(closes));
        let scale = |part: usize| {
            let peak = rows.iter().map(|row| row.peaks[part]).fold(0.0, f64::max);
            1.0 / (2.0 * (2.0 * error + band.width(highest, peak)))
                .max(peak / 32_000.0)
                .max(f64::MIN_POSITIVE)
        };
        let scales: Vec<f64> = (0..closes.len().div_ceil(SCALE_BARS)).map(scale).collect();
        rows.par_iter_mut().for_each(|row| row.coarsen(&scales));
    }
}
