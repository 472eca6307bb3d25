//! Cuts a workload to fit a device's limits, and sizes every buffer that it will use.

use rustc_hash::FxHashSet;

use super::call::Entry;
use super::group::Grouping;
use super::workload::Workload;
use crate::bits::WORD_BITS;

/// The bars or candles that one invocation on the device owns.
pub const STRIP: usize = 32;

const MOST_SEGMENT_BARS: usize = 1 << 18;
/// Shorter stretches would make dispatches too small to fill a large GPU.
const LEAST_STRETCH_BARS: usize = 1 << 14;
const MOST_BOOKS: usize = 1 << 14;
const MOST_GAPS: usize = 1024;
/// A pass whose lines are not shared ends after this many bytes of taps, so that the host can prepare the next.
const PASS_TAP_BYTES: usize = 4 << 20;
/// So many are never too many for a pass.
const FEW_OPERANDS: usize = 256;
/// The narrowest workgroup's strips, and the invocations of one that is not tuned.
const LEAST_GROUP_STRIPS: usize = 32;
const GROUP_SIZE: usize = 64;
/// Beyond this many, a table for each stop must be paid for by the combos that share it.
const FREE_STOP_VALUES: usize = 64;
const COMBOS_PER_STOP_VALUE: usize = 40;

/// What is known of a device and of how it holds numbers.
#[derive(Clone, Copy, Debug)]
pub struct DeviceLimits {
    pub binding_bytes: usize,
    /// In each dimension of a dispatch.
    pub workgroups: usize,
    /// Its memory is the host's, so it is given less.
    pub is_software: bool,
    /// The bytes of a number in a row.
    pub real_bytes: usize,
    /// Prefix sums run over a whole segment, and keep two sums for each value.
    pub uses_prefix_sums: bool,
}

/// What one pass holds on the device.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Of its largest group.
    pub rows: usize,
    pub planes: usize,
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
    /// Why the device cannot hold what it needs to book, if it cannot.
    pub ledger_obstacle: Option<&'static str>,
    /// The fill bars that a segment's ledger tables cover.
    pub fill_bars: usize,
    /// The invocations that one dispatch may have, if each lists a doubt or writes a summary.
    pub list_entries: usize,
    pub summaries: usize,
    /// The rows that one line's prefix sums take.
    pub prefix_rows: usize,
    least_stretch: usize,
    scratch_bytes: usize,
    most_rows: usize,
    most_gaps: usize,
    most_planes: usize,
    /// Whether the whole grid has few, which spares counting those of each pass.
    has_few_operands: bool,
}

impl Capacity {
    /// The sizes, in bytes, of what `gpu/layout.rs` declares.
    pub const LIST_HEADER: usize = 1088;
    pub const SUMMARY: usize = 96;
    pub const ACCOUNT: usize = 112;
    pub const TILE: usize = 96;
    /// A row's eight banks of values and one of error bounds, and what a row may need besides itself: a row
    /// of candles to spread from, or two for the host's wide values.
    pub const BANKS: usize = 9;
    const ROWS_PER_ROW: usize = 3;

    /// `None` if even the smallest segment does not fit.
    pub fn new(workload: &Workload, limits: DeviceLimits) -> Option<Self> {
        let lags = crate::statistics::extent(
            workload.grid.delays().iter().map(|delay| delay.min(workload.bars() as f64)),
        );
        let lag_span = (lags.1 - lags.0) as usize;
        let stop_values = workload.stop_values();
        let sizes = || (WORD_BITS.ilog2()..=MOST_SEGMENT_BARS.ilog2()).rev().map(|power| 1usize << power);
        let without_ledger = sizes().find_map(|bars| Self::with_segments(workload, limits, bars, None))?;
        // Segments far shorter than they might be would cost more than booking on the host does.
        let mut worthwhile = sizes().filter(|&bars| 64 * bars >= without_ledger.segment_bars);
        let obstacle = if stop_values > FREE_STOP_VALUES.max(workload.warm.len() / COMBOS_PER_STOP_VALUE) {
            "its stops have too many values for the few combos that share them"
        } else if let Some(capacity) =
            worthwhile.find_map(|bars| Self::with_segments(workload, limits, bars, Some(lag_span)))
        {
            return Some(capacity);
        } else {
            "the tables of its stops and delays do not fit the device"
        };
        Some(Self { ledger_obstacle: Some(obstacle), ..without_ledger })
    }

    fn with_segments(
        workload: &Workload,
        limits: DeviceLimits,
        segment_bars: usize,
        lag_span: Option<usize>,
    ) -> Option<Self> {
        let (binding, real) = (limits.binding_bytes, limits.real_bytes);
        let bars = segment_bars.min(workload.bars().next_multiple_of(WORD_BITS));
        let history_strips: Vec<usize> =
            (0..workload.all_candles().len()).map(|it| workload.reach(it).div_ceil(STRIP)).collect();
        let history = STRIP * history_strips.iter().copied().max().unwrap_or(0);
        let fill_bars = lag_span.map_or(0, |span| (bars + span).min(workload.bars()));
        // Values and wide closes for each candle, a lead and a share of a note for each bar, and room to align them.
        let frames = history_strips
            .iter()
            .map(|strips| (STRIP * strips + bars + WORD_BITS) * (real + 8) + bars * (real + 1) + 160);
        let segment_bytes =
            frames.sum::<usize>() + 8 * bars + fill_bars * (16 + 24 * workload.stop_values()) + 64;

        let scratch_bytes = binding.min(if limits.is_software { 32 << 20 } else { 256 << 20 });
        let least_stretch = if limits.uses_prefix_sums { bars } else { bars.min(LEAST_STRETCH_BARS) };
        let row_bytes = Self::row_strips(least_stretch) * Self::BANKS * 4 * real;
        let prefix_rows = usize::from(limits.uses_prefix_sums)
            * (2 * (history + bars + WORD_BITS) * real).div_ceil(row_bytes);
        let row_room = (scratch_bytes / row_bytes).saturating_sub(prefix_rows);
        let most_lines = binding / 2 / ((history + 8) * (real + 8) + 160);
        let most_rows = (row_room / (Self::ROWS_PER_ROW + prefix_rows)).min(most_lines);
        let most_planes = (scratch_bytes / (least_stretch / 8 + 16)).min(binding / 2 / Self::TILE);
        let invocations = |bytes: usize| (GROUP_SIZE * limits.workgroups).min(bytes);
        let list_entries =
            invocations((scratch_bytes / 8).max(binding.min(1 << 16)).saturating_sub(Self::LIST_HEADER) / 8);
        let fits = segment_bytes <= binding
            && most_rows >= 2
            && most_planes >= workload.circuit.clauses.len() + workload.circuit.gates.len()
            && Self::row_strips(bars) <= list_entries.min(limits.workgroups * LEAST_GROUP_STRIPS);
        fits.then(|| Self {
            limits,
            segment_bars,
            is_resident: segment_bytes * workload.bars().div_ceil(segment_bars)
                <= 4 * scratch_bytes.max(32 << 20),
            history_strips,
            ledger_obstacle: None,
            fill_bars,
            list_entries,
            summaries: invocations(scratch_bytes / 4 / Self::SUMMARY),
            prefix_rows,
            least_stretch,
            scratch_bytes,
            most_rows,
            most_gaps: row_room.min(most_lines).min(MOST_GAPS),
            most_planes,
            has_few_operands: workload.most_operands() <= FEW_OPERANDS,
        })
    }

    /// The length of a row's banks. A stretch's candles may touch more strips than its bars fill.
    pub fn row_strips(stretch_bars: usize) -> usize {
        stretch_bars / STRIP + 2
    }

    pub fn grouping<'a>(&self, workload: &'a Workload) -> Grouping<'a> {
        Grouping::new(workload, self.most_gaps, self.most_rows)
    }

    /// The combos that a pass may book, each with this many accounts. Zero if not even one's fit.
    pub fn most_books(&self, accounts: usize) -> usize {
        (self.scratch_bytes / (accounts * Self::ACCOUNT)).min(MOST_BOOKS)
    }

    /// Whether one pass may make these comparisons, and this many other planes from them.
    pub fn admits(&self, entries: &[Entry], other_planes: usize) -> bool {
        if entries.len() + other_planes > self.most_planes {
            return false;
        }
        if self.has_few_operands && entries.iter().all(|entry| entry.lap == 0) {
            return true;
        }
        let lines: FxHashSet<_> =
            entries.iter().flat_map(|entry| entry.comparison.sides().map(|side| (entry.lap, side))).collect();
        let windows = lines.iter().filter_map(|(_, side)| Some(side.line.indicator.convolution()?.window()));
        let tap_bytes = windows.sum::<usize>() * (self.limits.real_bytes + 8);
        lines.len() <= FEW_OPERANDS
            || tap_bytes <= PASS_TAP_BYTES * (entries.len() / lines.len()).clamp(1, 16)
    }

    pub fn row_bytes(&self, rows: usize, stretch_bars: usize) -> usize {
        rows * Self::BANKS * Self::row_strips(stretch_bars) * 4 * self.limits.real_bytes
    }

    /// Before the planes lie three numbers for each: its count of doubts, and two carries of an `until`.
    pub fn plane_header(planes: usize) -> usize {
        (3 * planes).next_multiple_of(2)
    }

    pub fn plane_bytes(&self, planes: usize, stretch_bars: usize) -> usize {
        4 * Self::plane_header(planes) + planes * stretch_bars / 8
    }

    /// The most bars that a pass may take at a time.
    pub fn stretch_bars(&self, needs: Needs, series_bars: usize) -> usize {
        let fits = |&bars: &usize| {
            self.row_bytes(needs.rows, bars).max(self.plane_bytes(needs.planes, bars)) <= self.scratch_bytes
        };
        assert!(fits(&self.least_stretch), "a pass with {needs:?} was planned past {self:?}");
        let whole = self.segment_bars.min(series_bars.next_multiple_of(WORD_BITS));
        let mut equal_parts =
            (1..).map(|parts| whole.div_ceil(parts).next_multiple_of(WORD_BITS).max(self.least_stretch));
        equal_parts.find(fits).unwrap_or(self.least_stretch)
    }
}
