//! Cuts a slice's bars where a fold's window starts or ends, and into the chunks that are booked apart.

use std::ops::Range;

use super::gains::GainUnits;
use super::layout::{Booking, Merging, Windows};
use super::setup::SeriesSetup;
use super::stage::Slicing;
use crate::ledger::{self, Folds};
use crate::plan::{MOST_CHUNK_BARS, STRIP};
use crate::runs::runs;

/// Enough invocations to fill a large GPU.
const WANTED_CHUNKS: usize = 1 << 17;
const LEAST_CHUNK_BARS: usize = 1024;

pub struct Period {
    pub merging: Merging,
    /// The accounts that each combo has open.
    pub accounts: usize,
}

impl Period {
    /// In runs of at most this many bars, each as one chunk. Only the last closes a window.
    pub fn pieces(&self, most_bars: usize) -> impl Iterator<Item = (Booking, Windows)> {
        let Merging { booking: whole, windows, .. } = self.merging;
        runs(whole.start as usize..whole.end as usize, most_bars).map(move |bars| {
            let (start, end) = (bars.start as u32, bars.end as u32);
            let closes_first = if end == whole.end { windows.closes_first } else { 0 };
            (Booking { start, end, chunk_bars: end - start, ..whole }, Windows { closes_first, ..windows })
        })
    }
}

/// For some of a pass's combos, which have one lag. Few tasks get many chunks, so that even one spreads over the device.
pub fn periods(
    (setup, units, folds): (&SeriesSetup, &GainUnits, Option<&Folds>),
    Slicing { segment, bars, .. }: Slicing,
    lag: usize,
    [tasks, combos]: [usize; 2],
) -> Vec<Period> {
    let (workload, capacity, of_folds) =
        (setup.workload, &setup.capacity, folds.map_or(&[][..], Folds::periods));
    let before = 0..of_folds.first().map_or(workload.bars(), |first| first.fills.start);
    let before = ledger::Period { fills: before, open: 0..0, closes_window: false };
    let (first_fill, (decisive, tolerance)) = (bars.start + lag, units.decisive());
    let within = (first_fill - segment.first_fill) as u32;
    let period = |ledger::Period { fills, open, closes_window }: &ledger::Period| {
        let part: Range<usize> =
            Some(fills.start.max(first_fill)..fills.end.min(bars.end + lag)).filter(|it| !it.is_empty())?;
        let wanted = part.len() * tasks / WANTED_CHUNKS.min(capacity.summaries);
        let chunks = part.len().div_ceil(wanted.clamp(LEAST_CHUNK_BARS, MOST_CHUNK_BARS));
        let booking = Booking {
            first_bar: bars.start as u32,
            start: (part.start - first_fill) as u32,
            end: (part.end - first_fill) as u32,
            chunk_bars: part.len().div_ceil(chunks).next_multiple_of(STRIP) as u32,
            fills: segment.fills + within,
            exits: segment.exits + 3 * within,
            moment: workload.prices.fill_moment(first_fill).0,
            side_exits: capacity.fill_bars as u32,
            hundred: units.gain(100.0),
            decisive,
            tolerance,
            growth_shift: units.growth_shift,
            ..Booking::default()
        };
        let closes_first = (*closes_window && part.end == fills.end).into();
        let merging = Merging {
            booking,
            windows: Windows { stride: combos as u32, first: open.start as u32, closes_first, padding: 0 },
            last_close: setup.scales.wide_price(workload.prices.closes[part.end - 1]),
            chunks: chunks as u32,
            coarsening: units.coarsening(),
            ends_series: (part.end == workload.bars()).into(),
            ..Merging::default()
        };
        Some(Period { merging, accounts: 1 + open.len() })
    };
    [&before].into_iter().chain(of_folds).filter_map(period).collect()
}
