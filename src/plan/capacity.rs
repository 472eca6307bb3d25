//! Cuts a workload to fit a device's limits, and sizes every buffer that it will use.

use std::collections::BTreeMap;

use super::instructions::REFINED_TAP;
use super::method::{Averaging, Method};
use super::part::PartLimits;
use super::workload::Workload;
use crate::bits::WORD_BITS;

/// The bars or candles that the device takes at a time.
pub const STRIP: usize = 32;
/// The most bars that one invocation books. It also keeps their loops far inside any driver's limit.
pub const MOST_CHUNK_BARS: usize = 8192;

const MOST_SEGMENT_BARS: usize = 1 << 18;
/// In shorter slices, loading and storing the accounts would be much of the work.
const LEAST_SLICE_BARS: usize = 2048;
const MOST_BOOKS: usize = 1 << 20;
/// A pass whose convolutions are not shared ends after this many taps.
const PASS_TAPS: usize = 1 << 19;
/// No dispatch can be smaller than one task, which must end in time on any card even if every bar is refined.
const MOST_TASK_INSTRUCTIONS: f64 = 1e10;
/// The narrowest workgroup's strips, and the invocations of one that is not tuned.
const LEAST_GROUP_STRIPS: usize = 32;
const GROUP_SIZE: usize = 64;
/// Beyond this many, a table for each stop must be paid for by the combos that share it.
const FREE_STOP_VALUES: usize = 64;
const COMBOS_PER_STOP_VALUE: usize = 40;
/// Of the whole series' ranges, in which the tables' exits are searched for.
const MOST_RANGE_BYTES: usize = 1 << 30;

/// What is known of a device, and of how it is to compute.
#[derive(Clone, Copy, Debug)]
pub struct DeviceLimits {
    pub binding_bytes: usize,
    /// In each dimension of a dispatch.
    pub workgroups: usize,
    /// Its memory is the host's, so it is given less.
    pub is_software: bool,
    /// The bytes of a number in a row.
    pub real_bytes: usize,
    /// Prefix sums in floating point run over a whole segment, and keep two sums for each value.
    pub uses_prefix_sums: bool,
    pub averaging: Averaging,
}

impl DeviceLimits {
    /// Those of a usual card, in fp32.
    pub const fn usual(averaging: Averaging) -> Self {
        Self {
            binding_bytes: 1 << 30,
            workgroups: u16::MAX as usize,
            is_software: false,
            real_bytes: size_of::<f32>(),
            uses_prefix_sums: false,
            averaging,
        }
    }
}

/// How the device books.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Booking {
    /// From one change of position to the next.
    #[default]
    Plain,
    /// The same, with a table of exits for each value of a stop.
    Tabled,
    /// Bar by bar, where the grid needs that, or tables would not fit or pay.
    Singly,
}

/// What one pass holds on the device.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Of its largest stage.
    pub rows: usize,
    pub bitmasks: usize,
    /// Of its longest convolution.
    pub taps: usize,
}

#[derive(Debug)]
pub struct Capacity {
    pub limits: DeviceLimits,
    /// The series goes to the device in segments of this many bars, each with its own history.
    pub segment_bars: usize,
    /// Whether they may all stay there.
    pub is_resident: bool,
    /// For each timeframe.
    pub history_strips: Vec<usize>,
    /// The longest line of each timeframe and method.
    pub longest: BTreeMap<(usize, Method), u32>,
    /// Why the device cannot hold what it needs to book, if it cannot.
    pub ledger_obstacle: Option<&'static str>,
    pub booking: Booking,
    /// The fill bars that a segment's ledger tables cover.
    pub fill_bars: usize,
    /// The invocations that one dispatch may have, if each lists uncertain bars or writes a summary.
    pub list_entries: usize,
    pub summaries: usize,
    /// The rows that one line's prefix sums in floating point take.
    pub prefix_rows: usize,
    /// The comparisons and gates that one pass may have.
    pub most_bitmasks: usize,
    least_slice: usize,
    scratch_bytes: usize,
    most_rows: usize,
}

impl Capacity {
    /// The sizes, in bytes, of what the shaders declare.
    pub const LIST_HEADER: usize = 1088;
    pub const SUMMARY: usize = 104;
    pub const ACCOUNT: usize = 120;
    pub const EQUITY: usize = 136;
    pub const STEP: usize = 64;
    pub const TRAIL: usize = 104;
    /// A bar's two exits in one table, and its share of the ranges that they are searched for in.
    pub const EXITS: usize = 24;
    const RANGES: usize = 48;
    /// The entries of the table of logarithms, each as large as a fill.
    pub const LOGARITHMS: usize = 1024;
    /// The quads of a row's strip.
    pub const QUADS: usize = 10;
    /// A lookup table reaches this many candles further back than any window.
    pub const LOOKUP_MARGIN: usize = 4;
    /// A convolution's tasks take as much room as this many taps.
    pub(super) const TASK_TAPS: usize = 16;
    /// No bitmask takes more in a table.
    const BITMASK_TABLE: usize = 64;

    /// `None` if even the smallest segment does not fit.
    pub fn new(workload: &Workload, limits: DeviceLimits) -> Option<Self> {
        let sizes = || (WORD_BITS.ilog2()..=MOST_SEGMENT_BARS.ilog2()).rev().map(|power| 1usize << power);
        let without_ledger = sizes().find_map(|bars| Self::with_segments(workload, limits, bars, None))?;
        // Segments far shorter than they might be would cost more than booking on the host does.
        let worthwhile = || sizes().filter(|&bars| 64 * bars >= without_ledger.segment_bars);
        let tables_pay = workload.stop_values()
            <= FREE_STOP_VALUES.max(workload.warm.len() / COMBOS_PER_STOP_VALUE)
            && Self::RANGES * (workload.bars() + 16) <= limits.binding_bytes.min(MOST_RANGE_BYTES);
        let ways: &[Booking] = match workload.stop_values() {
            0 if workload.exit_rules.is_none() => &[Booking::Plain],
            1.. if tables_pay => &[Booking::Tabled, Booking::Singly],
            _ => &[Booking::Singly],
        };
        let fitted =
            |&way| worthwhile().find_map(|bars| Self::with_segments(workload, limits, bars, Some(way)));
        let ledger_obstacle = Some("the tables of its stops and delays do not fit the device");
        ways.iter().find_map(fitted).or(Some(Self { ledger_obstacle, ..without_ledger }))
    }

    fn with_segments(
        workload: &Workload,
        limits: DeviceLimits,
        segment_bars: usize,
        booking: Option<Booking>,
    ) -> Option<Self> {
        let (binding, real) = (limits.binding_bytes, limits.real_bytes);
        let bars = segment_bars.min(workload.bars().next_multiple_of(WORD_BITS));
        let timeframes = 0..workload.all_candles().len();
        let history_strips: Vec<usize> =
            timeframes.clone().map(|it| workload.reach(it).div_ceil(STRIP)).collect();
        let history = STRIP * history_strips.iter().copied().max().unwrap_or(0);
        let fill_bars = booking.map_or(0, |_| (bars + workload.lag_span()).min(workload.bars()));
        let amounts = workload.exit_rules.iter().flat_map(|rules| &rules.rows).map(Vec::len).sum::<usize>();
        let exit_bytes = match booking {
            Some(Booking::Tabled) => fill_bars * Self::EXITS * workload.stop_values(),
            Some(Booking::Singly) => 32 * fill_bars + 8 * bars * amounts,
            _ => 0,
        };
        // Values and wide closes for each candle, a lead and a share of a note for each bar, and room to align them.
        let frames = history_strips
            .iter()
            .map(|strips| (STRIP * strips + bars + WORD_BITS) * (real + 8) + bars * (real + 1) + 160);
        let segment_bytes = frames.sum::<usize>()
            + 8 * bars
            + 16 * fill_bars
            + exit_bytes
            + booking.map_or(0, |_| 16 * Self::LOGARITHMS)
            + 64;
        let lines = timeframes.flat_map(|timeframe| workload.lines(timeframe));
        let mut longest = BTreeMap::new();
        for line in lines {
            let length =
                longest.entry((line.timeframe, Method::of(line.indicator, limits.averaging))).or_insert(0);
            *length = line.indicator.length().max(*length);
        }
        let lookups = longest.iter().filter_map(|(&(timeframe, method), &length)| {
            let (parts, bytes) = method.lookup(length)?;
            Some(parts * bytes * (STRIP * history_strips[timeframe] + Self::LOOKUP_MARGIN + bars))
        });

        let scratch_bytes = binding.min(if limits.is_software { 32 << 20 } else { 256 << 20 });
        let least_slice = if limits.uses_prefix_sums { bars } else { bars.min(LEAST_SLICE_BARS) };
        let row_bytes = Self::row_strips(least_slice) * Self::QUADS * 4 * real;
        let prefix_rows = usize::from(limits.uses_prefix_sums)
            * (2 * (history + bars + WORD_BITS) * real).div_ceil(row_bytes);
        let most_rows = (scratch_bytes / Self::room_of_row(real, least_slice)).saturating_sub(prefix_rows);
        let most_bitmasks =
            ((scratch_bytes - 4) / (least_slice / 8 + 12)).min(binding / 2 / Self::BITMASK_TABLE);
        let invocations = |bytes: usize| (GROUP_SIZE * limits.workgroups).min(bytes);
        let list_entries =
            invocations((scratch_bytes / 8).max(binding.min(1 << 16)).saturating_sub(Self::LIST_HEADER) / 8);
        let all_bytes =
            (segment_bytes + lookups.clone().sum::<usize>()) * workload.bars().div_ceil(segment_bars);
        // Marking to market takes two extents and a day's end for each bar.
        let largest_buffer = lookups.fold(segment_bytes.max(36 * fill_bars), usize::max);
        let capacity = Self {
            limits,
            segment_bars,
            is_resident: all_bytes <= 4 * scratch_bytes.max(32 << 20),
            history_strips,
            longest,
            ledger_obstacle: None,
            booking: booking.unwrap_or_default(),
            fill_bars,
            list_entries,
            summaries: invocations(scratch_bytes / 2 / Self::SUMMARY),
            prefix_rows,
            least_slice,
            scratch_bytes,
            most_rows,
            most_bitmasks,
        };
        let fits = largest_buffer <= binding
            && capacity.holds_stage(2, 2, 2 * (history + Self::TASK_TAPS))
            && most_bitmasks >= workload.circuit.clauses.len() + workload.circuit.gates.len()
            && Self::row_strips(bars) <= list_entries.min(limits.workgroups * LEAST_GROUP_STRIPS);
        fits.then_some(capacity)
    }

    /// The strips of a row. A slice's candles may touch more than its bars fill.
    pub fn row_strips(slice_bars: usize) -> usize {
        slice_bars / STRIP + 2
    }

    /// Its quads and its wide values.
    fn room_of_row(real_bytes: usize, slice_bars: usize) -> usize {
        Self::row_strips(slice_bars) * (Self::QUADS * 4 * real_bytes + 8 * STRIP)
    }

    /// Each of its convolutions may need a row of its own to spread from.
    pub(super) fn holds_stage(&self, rows: usize, convolutions: usize, taps: usize) -> bool {
        rows + convolutions * (1 + self.prefix_rows) <= self.most_rows
            && taps * (self.limits.real_bytes + 8) + rows * 128 <= self.limits.binding_bytes / 2
    }

    /// Whether one pass may have this many taps for this many comparisons.
    pub(super) fn holds_taps(&self, taps: usize, comparisons: usize) -> bool {
        taps <= PASS_TAPS * (comparisons / 1024).clamp(1, 16)
    }

    /// The combos that a pass may book, each with this many accounts. Zero if not even one's fit.
    pub fn most_books(&self, workload: &Workload, accounts: usize) -> usize {
        let bitmasks = workload.circuit.clauses.len() + workload.circuit.gates.len();
        let trails = usize::from(self.booking == Booking::Singly) * (2 * accounts + 1) * Self::TRAIL;
        (self.scratch_bytes / (accounts * Self::ACCOUNT.max(Self::EQUITY)).max(trails))
            .min(self.most_bitmasks / bitmasks)
            .min(MOST_BOOKS)
    }

    /// The fp64 values that a pass's programs may keep.
    pub(super) fn most_values(&self) -> usize {
        self.scratch_bytes / size_of::<f64>()
    }

    /// The bars of a task whose every bar is an invocation.
    pub fn most_run_bars(&self) -> usize {
        self.segment_bars.min(GROUP_SIZE * self.limits.workgroups)
    }

    /// Programs whose runs would be shorter than this are better put in separate passes.
    pub(super) fn least_run_bars(&self) -> usize {
        1 << self.most_run_bars().min(self.least_slice).ilog2()
    }

    /// A part's rows then fit in runs of that many bars, and its tasks in one table.
    pub(super) fn part_limits(&self) -> PartLimits {
        let steps = (self.most_values() / 2 / self.least_run_bars()).min(self.limits.binding_bytes / 1024);
        PartLimits { pairs: (self.limits.binding_bytes / 128).min(1 << 14), steps }
    }

    /// Before the bitmasks lie three numbers for each: whether the host must decide it, and two carries of an `until`.
    pub fn bitmask_header(bitmasks: usize) -> usize {
        (3 * bitmasks).next_multiple_of(2)
    }

    pub fn bitmask_bytes(bitmasks: usize, slice_bars: usize) -> usize {
        4 * Self::bitmask_header(bitmasks) + bitmasks * slice_bars / 8
    }

    /// The most bars that a pass may take at a time.
    pub fn slice_bars(&self, needs: Needs, series_bars: usize) -> usize {
        let fits = |bars: usize| {
            (needs.rows * Self::room_of_row(self.limits.real_bytes, bars))
                .max(Self::bitmask_bytes(needs.bitmasks, bars))
                <= self.scratch_bytes
        };
        assert!(fits(self.least_slice), "a pass with {needs:?} was planned past {self:?}");
        let is_bounded = |bars: usize| (bars * needs.taps) as f64 * REFINED_TAP <= MOST_TASK_INSTRUCTIONS;
        let whole = self.segment_bars.min(series_bars.next_multiple_of(WORD_BITS));
        let mut equal_parts =
            (1..).map(|parts| whole.div_ceil(parts).next_multiple_of(WORD_BITS).max(self.least_slice));
        equal_parts.find(|&bars| bars == self.least_slice || fits(bars) && is_bounded(bars)).unwrap_or(whole)
    }
}
