//! Groups of rows: each distinct line is computed once per chunk, and pairs are compared from that.

mod neighbours;
mod row;
mod tiles;

use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use self::neighbours::{Neighbours, Scratch};
use self::row::{RowValues, SCALE_BARS, scales};
use self::tiles::Tiling;
use super::method::Method;
use crate::bits::WORD_BITS;
use crate::engine::contract::{Batches, Sink};
use crate::engine::fp64::Refiner;
use crate::error::Result;
use crate::plan::{Form, Row};
use crate::strategy::Line;

const ROW_BYTES: usize = 64 << 20;
/// One line in this many is computed first, and the scales are guessed from those with some room to spare.
const PILOT_SPACING: usize = 16;
const PILOT_ROOM: f64 = 1.125;

/// A short series' rows and tiles are left for the next, since making new ones would take as long as filling them.
const MOST_SPARE_VALUES: usize = 1 << 21;
const MOST_SPARE_BYTES: usize = 20 << 20;

thread_local! {
    static SCRATCH: Cell<Scratch> = Cell::default();
    static SPARE_TILING: Cell<Option<Tiling>> = const { Cell::new(None) };
    static SPARE_ROWS: Cell<Vec<RowValues>> = const { Cell::new(Vec::new()) };
}

pub struct SharedRows {
    pub most_rows: usize,
    /// A multiple of [`SCALE_BARS`].
    chunk_bars: usize,
    rows: Vec<RowValues>,
}

impl Drop for SharedRows {
    fn drop(&mut self) {
        if (1..=MOST_SPARE_BYTES).contains(&self.rows.iter().map(RowValues::bytes).sum()) {
            SPARE_ROWS.set(std::mem::take(&mut self.rows));
        }
    }
}

impl SharedRows {
    pub fn new(chunk_bars: usize, series_bars: usize) -> Self {
        Self {
            most_rows: (ROW_BYTES / (chunk_bars * (size_of::<f64>() + size_of::<i16>()))).max(2),
            chunk_bars: chunk_bars.min(series_bars.next_multiple_of(SCALE_BARS)),
            rows: Vec::new(),
        }
    }

    /// The group must be of rows, and the bars must start a word. Returns how many bars were rechecked.
    pub fn run(
        &mut self,
        method: &impl Method,
        refiner: &Refiner,
        bars: Range<usize>,
        sink: Sink,
    ) -> Result<u64> {
        let Form::Rows { lines, rows, pairs } = &refiner.group.form else {
            unreachable!("the group is of rows")
        };
        let spare = SPARE_TILING.take().filter(|tiling| tiling.pairs == *pairs);
        let (mut tiling, mut rechecked) =
            (spare.unwrap_or_else(|| Tiling::new(refiner.entries, pairs, rows.len())), 0);
        for first_bar in bars.clone().step_by(self.chunk_bars) {
            let chunk = first_bar..bars.end.min(first_bar + self.chunk_bars);
            self.fill_rows(method, refiner, (lines, rows), &chunk);
            let (entries, chunk_words) = (refiner.group.members.clone(), chunk.len().div_ceil(WORD_BITS));
            tiling.fill_envelopes(&self.rows, chunk_words);
            let fill = &|tile: usize, words: &mut [u64]| {
                let (members, mut scratch) = (tiling.members[tile].clone(), SCRATCH.take());
                let neighbours = Neighbours {
                    refiner,
                    rows: &self.rows,
                    chunk: &chunk,
                    first_member: members.start,
                    pairs: &pairs[members],
                    distinct: &tiling.tiles[tile].distinct,
                    bounds: tiling.bounds(tile),
                };
                (neighbours.compare(words, &mut scratch), SCRATCH.set(scratch)).0
            };
            rechecked += sink.take_batches(&Batches {
                entries,
                members: &tiling.members,
                first_bar,
                chunk_words,
                fill,
            })?;
        }
        SPARE_TILING.set((rows.len() * self.chunk_bars <= MOST_SPARE_VALUES).then_some(tiling));
        Ok(rechecked)
    }

    fn fill_rows(
        &mut self,
        method: &impl Method,
        refiner: &Refiner,
        (lines, planned): (&[Line], &[Row]),
        chunk: &Range<usize>,
    ) {
        if self.rows.is_empty() {
            self.rows = SPARE_ROWS.take();
        }
        self.rows.resize_with(self.rows.len().max(planned.len()), RowValues::default);
        let (rows, band) = (&mut self.rows[..planned.len()], refiner.group.family.band);
        let closes = &refiner.workload.series.closes()[chunk.clone()];
        let parts = 0..closes.len().div_ceil(SCALE_BARS);
        let is_pilot = |plan: &Row| (lines.len() - 1 - plan.line).is_multiple_of(PILOT_SPACING);
        let fill = |same_line: &mut [(&mut RowValues, &Row)], scales: Option<&[f64]>| {
            let ((first, plan), others) = same_line.split_first_mut().expect("a line has a row");
            let evaluator = &refiner.evaluators[plan.line];
            let estimate = first.compute(method, evaluator, chunk);
            others.iter_mut().for_each(|(row, _)| row.copy(first, closes.len()));
            for (row, plan) in same_line {
                row.finish(evaluator.row_form(estimate, plan.multiple, band, chunk), closes, scales);
            }
        };
        // With the scales known, the other rows are rounded while they are still in the cache.
        let (mut pilots, mut others): (Vec<_>, Vec<_>) =
            rows.iter_mut().zip(planned).partition(|it| is_pilot(it.1));
        pilots.par_chunk_by_mut(|a, b| a.1.line == b.1.line).for_each(|rows| fill(rows, None));
        let mut chosen = scales(pilots.iter().map(|it| &*it.0), band, closes);
        chosen.iter_mut().for_each(|scale| *scale /= PILOT_ROOM);
        others.par_chunk_by_mut(|a, b| a.1.line == b.1.line).for_each(|rows| fill(rows, Some(&chosen)));
        let largest = scales(rows.iter(), band, closes);
        let misjudged: Vec<usize> = parts.clone().filter(|&part| chosen[part] > largest[part]).collect();
        misjudged.iter().for_each(|&part| chosen[part] = largest[part]);
        rows.par_iter_mut().zip(planned).enumerate().for_each(|(place, (row, plan))| {
            match is_pilot(plan) {
                true => row.coarsen(parts.clone(), &chosen, closes),
                false => row.coarsen(misjudged.iter().copied(), &chosen, closes),
            }
            let first = refiner.workload.line_defined(lines[plan.line]).start;
            row.set_apart(first.saturating_sub(chunk.start)..chunk.len(), place);
        });
    }
}
