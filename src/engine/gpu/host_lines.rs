//! The lines that the host gives the device: a user's own columns, and the recurrences that an inexact mode rounds.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::recurrence::Recurrence;
use super::segment::strips_for;
use super::setup::SeriesSetup;
use super::upload::Upload;
use crate::engine::fp64::Evaluator;
use crate::plan::{STRIP, StageRow};

pub struct HostLines<'a> {
    setup: &'a SeriesSetup<'a>,
    /// A row of each, and its recurrence unless it is a column.
    lines: Vec<(StageRow, Option<Recurrence>)>,
}

impl<'a> HostLines<'a> {
    pub fn new(setup: &'a SeriesSetup) -> Self {
        Self { setup, lines: Vec::new() }
    }

    /// Its line's place among the values. The multiples of one line come together, and share it.
    pub fn column_of(&mut self, row: StageRow) -> u32 {
        if self.lines.last().is_none_or(|last| !last.0.shares_line(&row)) {
            self.lines.push((row, self.setup.recurrence(row.operand.line)));
        }
        self.lines.len() as u32 - 1
    }

    /// Each line's, in fp64, for the whole strips of a slice. Slices must come in order.
    pub fn values(&mut self, bars: &Range<usize>) -> Arc<Upload> {
        let (setup, stride) = (self.setup, strips_for(bars.len()) * STRIP);
        let mut values = vec![0.0; self.lines.len() * stride];
        values.par_chunks_mut(stride).zip(&mut self.lines).for_each(|(values, (row, recurrence))| {
            let (line, (values, padding)) = (row.operand.line, values.split_at_mut(bars.len()));
            if let Some(recurrence) = recurrence {
                let frame = &setup.frames[line.timeframe];
                recurrence.offsets(frame, bars, values);
                values.iter_mut().zip(&frame.closes[bars.clone()]).for_each(|(value, close)| *value += close);
            } else {
                Evaluator::of_line(setup.workload, &setup.frames, line).values(bars.clone(), values);
            }
            padding.fill(values[values.len() - 1]);
        });
        Upload::new(bytemuck::cast_slice(&values).to_vec())
    }
}
