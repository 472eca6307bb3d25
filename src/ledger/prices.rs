//! The prices at which positions fill and stop.

use std::ops::Range;
use std::sync::OnceLock;

use crate::error::Result;
use crate::market::time::DAY;
use crate::market::{Series, Span, Timing};
use crate::serial::Serial;
use crate::setting::setting;
use crate::statistics::{larger, slice_extent, smaller};
use crate::strategy::Fill;

pub const EXTENT_BARS: usize = 64;
/// The bars whose worst and best price a position's stops are tested on together.
pub const RANGE_BARS: usize = 8;
const YEAR: f64 = 365.25 * DAY as f64;

/// What happens within a bar, in the order in which it is taken to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Open,
    Worst,
    Best,
    /// From the best price back towards the close.
    Retreat,
    Close,
}

/// A phase of a bar. Earlier moments are smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub u32);

impl Moment {
    pub const NEVER: Self = Self(u32::MAX);
    /// As `BAR_MOMENTS` in `common.wgsl`.
    pub const PER_BAR: usize = 8;

    pub fn new(bar: usize, phase: Phase) -> Self {
        Self((bar * Self::PER_BAR) as u32 + phase as u32)
    }

    pub fn bar(self) -> usize {
        self.0 as usize / Self::PER_BAR
    }

    pub fn phase(self) -> Phase {
        [Phase::Open, Phase::Worst, Phase::Best, Phase::Retreat, Phase::Close]
            [self.0 as usize % Self::PER_BAR]
    }
}

pub struct Prices<'a> {
    pub(super) serial: Serial,
    pub series: &'a Series,
    pub closes: &'a [f64],
    /// The closes or the opens.
    pub fills: &'a [f64],
    pub fill_phase: Phase,
    /// Opens, highs and lows, where stops are tested on them.
    pub ranges: Option<[&'a [f64]; 3]>,
    day_ends: OnceLock<Vec<u32>>,
    extents: OnceLock<Vec<(f64, f64)>>,
    signed_ranges: [OnceLock<Vec<[f64; 2]>>; 2],
}

impl<'a> Prices<'a> {
    pub fn new(series: &'a Series, fill: Fill, intrabar: bool) -> Result<Self> {
        let needed_by =
            |name, value| move |error: crate::Error| error.within(format!("{} {value}", setting(name)));
        let (fills, fill_phase) = match fill {
            Fill::Close => (series.closes(), Phase::Close),
            Fill::NextOpen => (series.opens().map_err(needed_by("fill", "next-open"))?, Phase::Open),
        };
        let ranges = intrabar.then(|| series.ranges().map_err(needed_by("stops", "intrabar"))).transpose()?;
        Ok(Self {
            serial: Serial::next(),
            series,
            closes: series.closes(),
            fills,
            fill_phase,
            ranges,
            day_ends: OnceLock::new(),
            extents: OnceLock::new(),
            signed_ranges: Default::default(),
        })
    }

    pub fn fill_moment(&self, bar: usize) -> Moment {
        Moment::new(bar, self.fill_phase)
    }

    /// The first bar on which the stops of a position entered at this one are tested.
    pub fn first_test(&self, entry: usize) -> usize {
        entry + usize::from(self.fill_phase == Phase::Close)
    }

    /// Each bar's worst price for a side, and its best.
    pub fn extremes(&self, side: f64) -> [&'a [f64]; 2] {
        match self.ranges {
            None => [self.closes; 2],
            Some([_, highs, lows]) if side > 0.0 => [lows, highs],
            Some([_, highs, lows]) => [highs, lows],
        }
    }

    /// For each [`RANGE_BARS`] bars, the worst and the best of those prices, times the side.
    #[inline(always)]
    pub fn signed_ranges(&self, side: f64) -> &[[f64; 2]] {
        self.signed_ranges[usize::from(side < 0.0)].get_or_init(|| {
            let [worst, best] = self.extremes(side).map(|prices| prices.chunks(RANGE_BARS));
            let furthest =
                |prices: &[f64], sign: f64| prices.iter().map(|it| sign * it).fold(f64::MIN, larger);
            worst.zip(best).map(|(worst, best)| [-furthest(worst, -side), furthest(best, side)]).collect()
        })
    }

    /// The time that some bars cover. NaN where they have no times.
    #[inline(always)]
    pub fn years(&self, bars: &Range<usize>) -> f64 {
        let (series, times) = (self.series, self.series.times());
        let duration = times[bars.end - 1].abs_diff(times[bars.start]) as f64 + series.interval() as f64;
        if series.local().timing == Timing::Unknown { f64::NAN } else { duration * (1.0 / YEAR) }
    }

    /// The local days that some bars touch.
    pub fn days(&self, bars: &Range<usize>) -> usize {
        let day_of = |bar: usize| self.day_ends().partition_point(|&end| (end as usize) < bar);
        1 + day_of(bars.end - 1) - day_of(bars.start)
    }

    /// Each local day's last bar.
    pub fn day_ends(&self) -> &[u32] {
        self.day_ends.get_or_init(|| {
            let starts = self.series.local().candle_starts(self.series.times(), Span::Fixed(DAY));
            starts[1..].iter().map(|start| start - 1).collect()
        })
    }

    /// The lowest and highest price, be it a close or a fill, of each [`EXTENT_BARS`] bars.
    pub fn extents(&self) -> &[(f64, f64)] {
        self.extents.get_or_init(|| {
            let both = |(closes, fills): (&[f64], &[f64])| {
                let one = slice_extent(closes);
                let other = if std::ptr::eq(closes, fills) { one } else { slice_extent(fills) };
                (smaller(one.0, other.0), larger(one.1, other.1))
            };
            self.closes.chunks(EXTENT_BARS).zip(self.fills.chunks(EXTENT_BARS)).map(both).collect()
        })
    }
}
