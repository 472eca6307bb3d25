//! The structs and memory layouts that the shaders declare, and where their fields are explained.

use bytemuck::{Pod, Zeroable};

use crate::plan::STRIP;

pub const NONE: u32 = u32::MAX;
/// The invocations in a workgroup of a kernel that is not tuned, and in each run that adds one stamp.
pub const GROUP_SIZE: usize = 64;
/// In a plane's count of doubts.
pub const UNSETTLED: u32 = 1 << 31;

/// Two's complement, the low half first.
pub type Wide = [u32; 2];

pub fn wide(value: i64) -> Wide {
    [value as u32, (value >> 32) as u32]
}

pub fn from_wide([low, high]: Wide) -> f64 {
    (i64::from(high) << 32 | i64::from(low)) as f64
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
    struct Step {
        first_task: u32, tasks: u32, first_bar: u32, first_strip: u32, bars: u32, strips: u32,
        first_candle_strip: u32, candle_strips: u32, values: u32, value_strips: u32, history_strips: u32,
        leads: u32, lead_strips: u32, notes: u32, closes: u32, close_scale: f32, row_strips: u32, planes: u32,
        operands: u32, list: u32, lanes: u32, scratch: u32, masks: [u32; 2], carries: [u32; 2],
    }
    struct Task {
        taps: u32, quads: u32, span: u32, error_factor: f32, output: u32, source: u32, operand: u32, padding: u32,
    }
    struct Tile { left: [u32; 4], right: [u32; 4], planes: [[u32; 4]; 4] }
    struct Note {
        band: f32, band_error: f32, moved: u32, quiet_before: u32, first_candle: u32, candle_starts: u32,
    }
    struct Operand {
        level: Wide, taps: u32, quads: u32, timeframe: u32, first_bar: u32, span: u32, error_per_move: f32,
    }
    struct Booking {
        first_task: u32, tasks: u32, first_bar: u32, strips: u32, planes: u32, start: u32, end: u32,
        chunk_bars: u32, chunks: u32, fills: u32, exits: u32, moment: u32, side_exits: u32, coarsening: u32,
        masks: [u32; 2], allowed: [u32; 2], hundred: Wide, decisive: Wide, last_close: Wide, tolerance: u32,
        whole: u32, window: u32, closed: u32, opens_window: u32, ends_series: u32,
    }
    struct Combo { planes: [u32; 2], fee: Wide, tables: [u32; 3], first_bar: u32 }
    struct Stats {
        trades: u32, wins: u32, unsure: u32, padding: u32, equity: Wide, peak: Wide, trough: Wide, drawdown: Wide,
        won: Wide, lost: Wide, large_squares: Wide, small_squares: Wide,
    }
    struct Hold { position: u32, entry: u32, stop: u32, padding: u32, reciprocal: Wide, stop_gain: Wide }
    struct Account { stats: Stats, hold: Hold }
}

/// Reorders whole strips of values into eight banks of quads.
pub fn banks(values: &[f64]) -> impl Iterator<Item = f64> {
    (0..STRIP)
        .step_by(4)
        .flat_map(move |quad| values.chunks_exact(STRIP).flat_map(move |strip| &strip[quad..quad + 4]))
        .copied()
}

/// Where [`banks`] puts a value, in banks of this many strips.
pub fn bank_position(index: usize, strips: usize) -> usize {
    (index % STRIP / 4 * strips + index / STRIP) * 4 + index % 4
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
}
