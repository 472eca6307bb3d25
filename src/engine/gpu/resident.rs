//! A series as the device reads it, segment by segment. It needs no device.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::command::{Command, Executor};
use super::exits::ExitSearch;
use super::scratch::Area;
use super::segment::Segment;
use super::setup::SeriesSetup;
use super::upload::Upload;
use crate::error::Result;
use crate::runs::runs;

/// Segments are encoded this many at a time, which bounds the memory that waits to cross the link.
const ENCODED_TOGETHER: usize = 4;

pub struct Resident<'a> {
    pub setup: SeriesSetup<'a>,
    /// Empty where the series is too long to stay on the device.
    segments: Vec<Segment>,
    /// Where the device books from exit tables, until those that stay there are filled.
    exit_search: Option<ExitSearch>,
}

impl<'a> Resident<'a> {
    /// Hands `send` the series' uploads, a few segments at a time.
    pub fn new(
        setup: SeriesSetup<'a>,
        mut send: impl FnMut(Vec<&Arc<Upload>>) -> Result<()>,
    ) -> Result<Self> {
        let kept: Vec<usize> = (0..setup.segment_count()).filter(|_| setup.capacity.is_resident).collect();
        let mut segments = Vec::new();
        for indices in kept.chunks(ENCODED_TOGETHER) {
            let encoded: Vec<Segment> = indices.par_iter().map(|&index| setup.encode(index)).collect();
            send(encoded.iter().flat_map(Segment::uploads).collect())?;
            segments.extend(encoded);
        }
        Ok(Self { exit_search: ExitSearch::new(&setup), setup, segments })
    }

    /// Has the device fill the exit tables of the segments that stay on it.
    pub fn fill_exit_tables<E: Executor>(&mut self, executor: impl FnOnce() -> Result<E>) -> Result<()> {
        let Some(search) = self.exit_search.take_if(|_| !self.segments.is_empty()) else { return Ok(()) };
        let mut executor = executor()?;
        self.segments
            .iter()
            .try_for_each(|segment| executor.replay(search.record(&self.setup, segment, &segment.bars)))?;
        executor.replay(vec![Command::Read(vec![(Area::Control, 0..0)])])?;
        executor.flush()?;
        executor.receive(&mut |_| ())
    }

    /// The same for some bars of a segment that does not stay.
    pub fn exit_tables(&self, segment: &Segment, bars: &Range<usize>) -> Vec<Command> {
        self.exit_search.iter().flat_map(|search| search.record(&self.setup, segment, bars)).collect()
    }

    /// Visits these bars in order, at most this many at a time.
    pub fn each_slice(
        &self,
        bars: Range<usize>,
        slice_bars: usize,
        mut visit: impl FnMut(&Segment, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let size = self.setup.capacity.segment_bars;
        let touched: Vec<usize> =
            (bars.start / size..bars.end.div_ceil(size)).filter(|_| !bars.is_empty()).collect();
        // The next is encoded while the device runs this one.
        for indices in touched.chunks(rayon::current_num_threads().div_ceil(4).min(ENCODED_TOGETHER)) {
            let streamed = indices.par_iter().filter(|_| self.segments.is_empty());
            let streamed: Vec<Segment> = streamed.map(|&index| self.setup.encode(index)).collect();
            for (place, &index) in indices.iter().enumerate() {
                let segment = streamed.get(place).unwrap_or_else(|| &self.segments[index]);
                let own = bars.start.max(segment.bars.start)..bars.end.min(segment.bars.end);
                runs(own, slice_bars).try_for_each(|slice| visit(segment, slice))?;
            }
        }
        Ok(())
    }
}
