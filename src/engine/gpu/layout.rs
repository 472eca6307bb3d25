//! The structs and memory layouts that the shaders declare, and where their fields are explained.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::plan::STRIP;

pub const NONE: u32 = u32::MAX;
/// The invocations in a workgroup of a kernel that is not tuned, and in each run that adds one stamp.
pub const GROUP_SIZE: usize = 64;

/// Two's complement, the low half first.
pub type Wide = [u32; 2];

pub fn wide(value: i64) -> Wide {
    [value as u32, (value >> 32) as u32]
}

pub fn from_wide([low, high]: Wide) -> i64 {
    i64::from(high) << 32 | i64::from(low)
}

/// The mantissa's halves, the exponent and padding, as in `float.wgsl`.
pub type Float = [u32; 4];

pub fn from_float([low, high, exponent, _]: Float) -> f64 {
    from_wide([low, high]) as f64 * 2f64.powi((exponent as i32 - 0x2000_0000).max(-1000))
}

/// Declares structs, and lists each one's size and its fields' offsets for the test that compares them with WGSL's.
macro_rules! twins {
    ($(struct $name:ident { $($field:ident: $kind:ty),* $(,)? })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Default, Pod, Zeroable)]
            pub struct $name { $(pub $field: $kind),* }
        )*

        #[cfg(test)]
        pub const TWINS: &[(&str, usize, &[(&str, usize)])] = &[
            $((stringify!($name), size_of::<$name>(), &[$((stringify!($field), std::mem::offset_of!($name, $field))),*])),*
        ];
    };
}

twins! {
    struct Tasks { first: u32, count: u32, width: u32, list: u32 }
    struct Slice {
        first_bar: u32, first_strip: u32, bars: u32, strips: u32, closes: u32, notes: u32, finals: u32,
        first_candle: u32,
    }
    struct Note {
        band: f32, band_error: f32, moved: u32, quiet_before: u32, first_candle: u32, candle_starts: u32,
        candle_ends: u32,
    }
    struct Rows { row: u32, quad: u32, strip: u32, unit: f32 }

    struct Task {
        taps: u32, quads: u32, span: u32, error_factor: f32, output: u32, source: u32, first_bar: u32,
        wide_taps: u32, error_per_move: f32, padding: u32, factor: Wide,
    }
    struct Convolving {
        tasks: Tasks, slice: Slice, rows: Rows, values: u32, value_strips: u32, history_strips: u32,
        first_candle_strip: u32, bitmasks: u32, scratch: u32, candle_strips: u32, padding: u32,
    }
    struct Spreading {
        tasks: Tasks, slice: Slice, rows: Rows, leads: u32, lead_strips: u32, first_candle_strip: u32, bitmasks: u32,
    }
    struct Refining { tasks: Tasks, slice: Slice, rows: Rows, bitmasks: u32, lanes: u32, bars: u32, padding: u32 }

    struct Row { factor: Wide, place: u32, first_bar: u32, length: u32, origin_mask: u32 }
    struct Term { reciprocal: Wide, shift: u32, length: u32, coefficient: i32, lead: u32 }
    struct SumsTask { row: Row, terms: [Term; 3] }
    struct EmaTask { row: Row, share: Wide, seed_share: Wide }
    struct RsiTask { row: Row, kept: Wide, error: f32, padding: u32 }
    struct ZScoreTask { row: Row, shift: u32, host_error: f32 }
    struct ExtremeTask { row: Row }
    struct PlainTask { row: Row, number: Wide }
    struct ColumnTask { row: Row, multiple: Wide, unit_bits: i32, column: u32 }
    struct Lines { tasks: Tasks, slice: Slice, rows: Rows, origin: Wide, stride: u32, history: u32 }
    struct Scanning {
        tasks: Tasks, slice: Slice, rows: Rows, origin: Wide, first_line: u32, lines: u32, states: u32, padding: u32,
    }

    struct Enclosing { tasks: Tasks, rows: Rows, slack: f32, padding: u32 }
    struct Band { constant: Wide, of_close: u32, of_sides: u32 }
    struct Comparing { tasks: Tasks, slice: Slice, rows: Rows, band: Band, bitmasks: u32, run_strips: u32 }
    struct Evaluating { tasks: Tasks, first: u32, count: u32, input_place: u32, input_stride: u32 }
    struct Operation {
        kind: u32, start: u32, length: u32, table: u32, own: [u32; 2], a: [u32; 2], b: [u32; 2], lags: [u32; 2],
        of_a: Wide, of_b: Wide, of_seed: Wide, state: u32, padding: u32,
    }
    struct Ordering { tasks: Tasks, first_bar: u32, bitmasks: u32, strips: u32, padding: u32 }
    struct RowPair { left: [u32; 2], right: [u32; 2], bitmask: u32, padding: u32 }
    struct Gating {
        tasks: Tasks, first_bar: u32, strips: u32, masks: [u32; 2], carries: [u32; 2], bitmasks: u32, padding: u32,
    }

    struct Booking {
        first_combo: u32, combos: u32, first_bar: u32, start: u32, end: u32, chunk_bars: u32, fills: u32,
        exits: u32, moment: u32, side_exits: u32, hundred: Wide, decisive: Wide, tolerance: u32,
        growth_shift: u32,
    }
    struct Signals { masks: [u32; 2], allowed: [u32; 2], bitmasks: u32, strips: u32, padding: [u32; 2] }
    struct Windows { stride: u32, first: u32, closes_first: u32, padding: u32 }
    struct Following { tasks: Tasks, booking: Booking, signals: Signals }
    struct Crossing {
        tasks: Tasks, booking: Booking, slice: Slice, rows: Rows, band: Band, terms: Combo, positions: [u32; 2],
        padding: [u32; 2],
    }
    struct Merging {
        tasks: Tasks, booking: Booking, windows: Windows, last_close: Wide, chunks: u32, coarsening: u32,
        ends_series: u32, first_bars: u32,
    }
    struct Marking { tasks: Tasks, booking: Booking, signals: Signals, windows: Windows, leaves: u32, days: u32 }
    struct Combo { bitmasks: [u32; 2], fee: Wide, tables: [u32; 3], first_bar: u32, stake: Wide, padding: [u32; 2] }
    struct Tabling {
        tasks: Tasks, first_entry: u32, bars: u32, fills: u32, exits: u32, side_exits: u32, wait: u32, hundred: Wide,
    }
    struct ExitTask { percent: Wide, stop: u32, least_phase: u32 }
    struct Singling {
        tasks: Tasks, booking: Booking, signals: Signals, windows: Windows, last_close: Wide, chunks: u32,
        coarsening: u32, entry_masks: [u32; 2], ranges: u32, amounts: u32, amount_stride: u32, trails: u32,
        handovers: u32, days: u32,
    }
    struct SingleCombo {
        combo: Combo, entries: [u32; 2], max_hold: u32, flags: u32, rows: [u32; 4], loss: Wide, profit: Wide,
        trailing: Wide, padding: Wide,
    }
    struct Stats {
        trades: u32, wins: u32, unsure: u32, worst: i32, pnl: Wide, growth: Wide, peak: Wide, trough: Wide,
        drawdown: Wide, won: Wide, lost: Wide, large_squares: Wide, small_squares: Wide,
    }
    struct Hold { position: u32, entry: u32, stop: u32, unsure: u32, reciprocal: Wide, stop_gain: Wide }
    struct Account { stats: Stats, hold: Hold }
    struct Equity {
        hold: Hold, fall: Wide, drawdown: Wide, today: Wide, wanted: u32, held_closes: u32, worst: i32, unsure: u32,
        rises: Float, falls: Float, rising_squares: Float, falling_squares: Float,
    }
}

/// Reorders whole strips of values into eight banks of quads.
pub fn banks(values: &[f64]) -> impl Iterator<Item = f64> {
    (0..STRIP)
        .step_by(4)
        .flat_map(move |quad| values.chunks_exact(STRIP).flat_map(move |strip| &strip[quad..quad + 4]))
        .copied()
}

/// The contents of a buffer that the shaders read as arrays of several types.
#[derive(Default)]
pub struct Packed(pub Vec<u8>);

impl Packed {
    /// Pads to a whole number of elements of this size, and returns that number.
    pub fn align(&mut self, element_bytes: usize) -> u32 {
        self.0.resize(self.0.len().next_multiple_of(element_bytes), 0);
        (self.0.len() / element_bytes) as u32
    }

    /// Returns the first one's place in an array of their type.
    pub fn push<T: Pod>(&mut self, elements: &[T]) -> u32 {
        let place = self.align(size_of::<T>());
        self.0.extend_from_slice(bytemuck::cast_slice(elements));
        place
    }

    pub fn extend<T: Pod>(&mut self, elements: impl Iterator<Item = T>) -> u32 {
        let place = self.align(size_of::<T>());
        elements.for_each(|element| self.0.extend_from_slice(bytemuck::bytes_of(&element)));
        place
    }

    pub fn par_extend<T: Pod + Send>(&mut self, elements: impl IndexedParallelIterator<Item = T>) -> u32 {
        let (place, start) = (self.align(size_of::<T>()), self.0.len());
        // Zeroed pages are left for the threads to touch.
        let mut grown = vec![0; start + elements.len() * size_of::<T>()];
        grown[..start].copy_from_slice(&self.0);
        let cells = grown[start..].par_chunks_exact_mut(size_of::<T>());
        cells.zip(elements).for_each(|(cell, element)| cell.copy_from_slice(bytemuck::bytes_of(&element)));
        self.0 = grown;
        place
    }
}
