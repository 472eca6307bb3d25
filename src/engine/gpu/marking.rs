//! Marks a pass's accounts to market, from the same bitmasks that were booked.

use std::ops::Range;
use std::sync::Arc;

use super::command::{Command, Dispatch, Inputs};
use super::kernel;
use super::layout::{Marking, Packed, Signals};
use super::periods::Period;
use super::segment::Segment;
use super::setup::SeriesSetup;
use super::sizer::Cost;
use super::upload::Upload;
use crate::plan::STRIP;
use crate::plan::instructions::{BOOKED_STRIP, MARKED_EVENT};

/// The most bars that one invocation follows. On a software adapter, that keeps its loops inside Mesa's limit.
const HARDWARE_BARS: usize = 16_384;
const SOFTWARE_BARS: usize = 1024;
/// A bar may have a run that is halved, its own close, a change and a stop.
const MOST_EVENTS_PER_BAR: usize = 3;
/// The numbers in an extent.
const EXTENT_WORDS: u32 = 4;

/// A tree of the closes' extents, and then the last bar of each bar's day. All combos share it.
fn table(setup: &SeriesSetup, segment: &Segment) -> Arc<Upload> {
    let (prices, count) = (&setup.workload.prices, setup.capacity.fill_bars);
    let bars = (segment.first_fill..).take(count).map(|bar| bar.min(prices.closes.len() - 1));
    let mut tree = vec![[0u64; 2]; count];
    tree.extend(bars.clone().map(|bar| [(prices.closes[bar] * setup.scales.wide) as u64; 2]));
    for node in (1..count).rev() {
        let [left, right] = [tree[2 * node], tree[2 * node + 1]];
        tree[node] = [left[0].min(right[0]), left[1].max(right[1])];
    }
    let (mut packed, ends) = (Packed::default(), prices.day_ends());
    packed.push(&tree);
    packed.extend(bars.map(|bar| ends[ends.partition_point(|&end| (end as usize) < bar)]));
    Upload::new(packed.0)
}

/// The inputs with the segment's table, and the place among the days' ends of the period's slice.
pub fn inputs(setup: &SeriesSetup, segment: &Segment, inputs: &Inputs, period: &Period) -> (Inputs, u32) {
    let lookup = Some(Arc::clone(segment.closes.get_or_init(|| table(setup, segment))));
    let days =
        2 * setup.capacity.fill_bars as u32 * EXTENT_WORDS + period.merging.booking.fills - segment.fills;
    (Inputs { lookup, ..inputs.clone() }, days)
}

pub fn most_bars(setup: &SeriesSetup) -> usize {
    if setup.capacity.limits.is_software { SOFTWARE_BARS } else { HARDWARE_BARS }
}

/// For this many of each combo's accounts.
pub fn record(
    (setup, segment, inputs): (&SeriesSetup, &Segment, &Inputs),
    (period, accounts): (&Period, usize),
    signals: Signals,
    tasks: &Range<u32>,
    commands: &mut Vec<Command>,
) {
    let (inputs, days) = self::inputs(setup, segment, inputs, period);
    for (booking, windows) in period.pieces(most_bars(setup)) {
        let leaves = setup.capacity.fill_bars as u32 + booking.fills - segment.fills;
        let marking = Marking { booking, signals, windows, leaves, days, ..Marking::default() };
        let strip = Cost { least: BOOKED_STRIP, most: (MOST_EVENTS_PER_BAR * STRIP) as f64 * MARKED_EVENT };
        let cost = strip.times(accounts * (booking.chunk_bars as usize).div_ceil(STRIP));
        let kernel = (kernel::MARK_TO_MARKET, setup.options());
        commands.push(Dispatch::new(kernel, marking, &inputs, (tasks.clone(), accounts), cost).into());
    }
}
