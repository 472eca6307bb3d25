//! Groups of rows: each distinct line is computed once per stretch, and pairs are compared from that.

mod neighbours;
mod row;

use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use self::neighbours::{Neighbours, Scratch};
use self::row::{RowValues, SCALE_BARS};
use super::method::Method;
use crate::bits::WORD_BITS;
use crate::engine::contract::{Batches, Sink};
use crate::engine::fp64::Referee;
use crate::engine::simd;
use crate::error::Result;
use crate::plan::{Form, Row};
use crate::strategy::Line;

/// Pairs that follow each other on the Z curve, and whose rows' chunks fit in the first cache together.
const NEIGHBOURS: usize = 64;
const ROW_BYTES: usize = 64 << 20;

/// A short series' rows are left for the next, since clearing new ones would take as long as filling them.
const MOST_SPARE_VALUES: usize = 1 << 21;

thread_local! {
    static SCRATCH: Cell<Scratch> = Cell::default();
    static SPARE_ROWS: Cell<Vec<RowValues>> = const { Cell::new(Vec::new()) };
}

pub struct SharedRows {
    pub most_rows: usize,
    /// A multiple of [`SCALE_BARS`].
    stretch_bars: usize,
    rows: Vec<RowValues>,
}

impl Drop for SharedRows {
    fn drop(&mut self) {
        if (1..=MOST_SPARE_VALUES).contains(&self.rows.iter().map(|row| row.fine.len()).sum()) {
            SPARE_ROWS.set(std::mem::take(&mut self.rows));
        }
    }
}

impl SharedRows {
    pub fn new(stretch_bars: usize, series_bars: usize) -> Self {
        Self {
            most_rows: (ROW_BYTES / (stretch_bars * (size_of::<f64>() + size_of::<i16>()))).max(2),
            stretch_bars: stretch_bars.min(series_bars.next_multiple_of(SCALE_BARS)),
            rows: Vec::new(),
        }
    }

    /// The group must be of rows, and the bars must start a word. Returns how many bars were rechecked.
    pub fn run(
        &mut self,
        method: &impl Method,
        referee: &Referee,
        bars: Range<usize>,
        sink: Sink,
    ) -> Result<u64> {
        let Form::Rows { lines, rows, pairs } = &referee.group.form else {
            unreachable!("the group is of rows")
        };
        let mut rechecked = 0;
        for first_bar in bars.clone().step_by(self.stretch_bars) {
            let stretch = first_bar..bars.end.min(first_bar + self.stretch_bars);
            self.fill_rows(method, referee, (lines, rows), &stretch);
            let fill = &|members: Range<usize>, words: &mut [u64]| {
                let (first_member, pairs, mut scratch) = (members.start, &pairs[members], SCRATCH.take());
                let neighbours =
                    Neighbours { referee, rows: &self.rows, stretch: &stretch, first_member, pairs };
                (neighbours.compare(words, &mut scratch), SCRATCH.set(scratch)).0
            };
            let (entries, stretch_words) = (referee.group.members.clone(), stretch.len().div_ceil(WORD_BITS));
            rechecked +=
                sink.take_batches(&Batches { entries, size: NEIGHBOURS, first_bar, stretch_words, fill })?;
        }
        Ok(rechecked)
    }

    fn fill_rows(
        &mut self,
        method: &impl Method,
        referee: &Referee,
        (lines, planned): (&[Line], &[Row]),
        stretch: &Range<usize>,
    ) {
        if self.rows.is_empty() {
            self.rows = SPARE_ROWS.take();
            self.rows.retain(|row| row.coarse.len() * WORD_BITS >= self.stretch_bars);
        }
        self.rows.resize_with(self.rows.len().max(planned.len()), || RowValues::new(self.stretch_bars));
        let (rows, band) = (&mut self.rows[..planned.len()], referee.group.family.band);
        let closes = &referee.workload.series.closes()[stretch.clone()];
        let mut with_plans: Vec<_> = rows.iter_mut().zip(planned).collect();
        with_plans.par_chunk_by_mut(|a, b| a.1.line == b.1.line).for_each(|same_line| {
            let ((first, plan), others) = same_line.split_first_mut().expect("a line has a row");
            let evaluator = &referee.evaluators[plan.line];
            let estimate = method.values(evaluator, stretch.clone(), &mut first.fine);
            others
                .iter_mut()
                .for_each(|(row, _)| row.fine[..closes.len()].copy_from_slice(&first.fine[..closes.len()]));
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
        rows.par_iter_mut().zip(planned).enumerate().for_each(|(place, (row, plan))| {
            row.coarsen(&scales);
            let first = referee.workload.line_defined(lines[plan.line]).start;
            row.set_apart(first.saturating_sub(stretch.start)..stretch.len(), place);
        });
    }
}
