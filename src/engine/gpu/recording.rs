//! What every kernel's commands for one slice of one stage are made from.

use std::ops::Range;
use std::sync::Arc;

use super::command::Inputs;
use super::kernel::Options;
use super::layout::{Rows, Slice};
use super::segment::{Segment, strips_for};
use super::setup::SeriesSetup;
use super::upload::Upload;

pub struct Recording<'a> {
    pub setup: &'a SeriesSetup<'a>,
    pub segment: &'a Segment,
    pub bars: &'a Range<usize>,
    pub table: &'a Arc<Upload>,
    pub options: Options,
    pub rows: Rows,
    /// The place of the first bitmask.
    pub bitmasks: u32,
}

impl Recording<'_> {
    pub fn strips(&self) -> usize {
        strips_for(self.bars.len())
    }

    pub fn slice(&self, timeframe: usize) -> Slice {
        self.segment.slice(timeframe, self.bars)
    }

    pub fn inputs(&self) -> Inputs {
        Inputs { table: Arc::clone(self.table), segment: Arc::clone(&self.segment.upload), lookup: None }
    }
}
