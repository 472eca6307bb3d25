//! Has the device fill a segment's exit tables: where each stop closes a position, for every entry bar and side.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::command::{Command, Dispatch, Inputs};
use super::kernel::{self, Options};
use super::layout::{ExitTask, Packed, Tabling, wide};
use super::segment::Segment;
use super::setup::SeriesSetup;
use super::sizer::Cost;
use super::upload::Upload;
use crate::ledger::Phase;
use crate::plan::Booking;
use crate::plan::instructions::EXIT_STEP;
use crate::strategy::Stop;

/// The steps of a usual search for an exit, and the most that `exits.wgsl` takes.
pub const SEARCH_STEPS: Cost = Cost { least: 4.0, most: 4096.0 };
/// The entries of a task in one dispatch, so that even the longest searches end in time.
const MOST_ENTRIES: usize = 4096;

/// What the searches read, which is the same for every segment.
pub struct ExitSearch {
    tasks: Arc<Upload>,
    count: u32,
    ranges: Arc<Upload>,
}

impl ExitSearch {
    /// `None` unless the device books from tables.
    pub fn new(setup: &SeriesSetup) -> Option<Self> {
        let (workload, prices) = (setup.workload, &setup.workload.prices);
        (setup.ledger.is_ok() && setup.capacity.booking == Booking::Tabled).then_some(())?;
        let least_phase = if prices.ranges.is_some() { Phase::Open } else { Phase::Close } as u32;
        let tasks = Stop::ALL.into_iter().flat_map(|stop| {
            let percents = workload.grid.stop_values(stop).iter().filter(|percent| percent.is_finite());
            percents.map(move |percent| ExitTask {
                percent: wide(percent.to_bits() as i64),
                stop: stop as u32,
                least_phase,
            })
        });
        let mut table = Packed::default();
        table.extend(tasks);
        let [opens, highs, lows] = prices.ranges.unwrap_or([prices.closes; 3]);
        let mut ranges: Vec<[u64; 2]> = Vec::with_capacity(3 * workload.bars() + 32);
        for (first, second) in [(opens, prices.closes), (highs, lows)] {
            let both = (first, second).into_par_iter().with_min_len(4096);
            ranges.par_extend(
                both.map(|(first, second)| [first, second].map(|it| (it * setup.scales.wide) as u64)),
            );
        }
        let mut level = workload.bars()..ranges.len();
        while level.len() > 1 {
            for first in level.clone().step_by(2) {
                let [a, b] = [ranges[first], ranges[(first + 1).min(level.end - 1)]];
                ranges.push([a[0].max(b[0]), a[1].min(b[1])]);
            }
            level = level.end..ranges.len();
        }
        let ranges = Upload::new(bytemuck::cast_slice(&ranges).to_vec());
        Some(Self { tasks: Upload::new(table.0), count: 2 * workload.stop_values() as u32, ranges })
    }

    /// For the fills of these signal bars, at every delay.
    pub fn record(&self, setup: &SeriesSetup, segment: &Segment, bars: &Range<usize>) -> Vec<Command> {
        let (capacity, prices) = (&setup.capacity, &setup.workload.prices);
        let (table, lookup) = (Arc::clone(&self.tasks), Some(Arc::clone(&self.ranges)));
        let inputs = Inputs { table, segment: Arc::clone(&segment.upload), lookup };
        let end = (bars.end - segment.bars.start + setup.workload.lag_span()).min(capacity.fill_bars);
        let most = MOST_ENTRIES.min(capacity.most_run_bars());
        let dispatch = |first: usize| {
            let tabling = Tabling {
                first_entry: (segment.first_fill + first) as u32,
                bars: setup.workload.bars() as u32,
                fills: 4 * (segment.fills + first as u32),
                exits: segment.exits + 3 * first as u32,
                side_exits: capacity.fill_bars as u32,
                wait: prices.first_test(0) as u32,
                hundred: setup.ledger.map(|units| units.gain(100.0)).unwrap_or_default(),
                ..Tabling::default()
            };
            let entries = most.min(end - first);
            let cost = SEARCH_STEPS.times(entries * EXIT_STEP as usize);
            Dispatch::new(
                (kernel::EXIT_TABLES, Options::default()),
                tabling,
                &inputs,
                (0..self.count, entries),
                cost,
            )
            .into()
        };
        (bars.start - segment.bars.start..end).step_by(most).map(dispatch).collect()
    }
}
