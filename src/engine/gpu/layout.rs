//! The structs and memory layouts that `shaders/common.wgsl` declares.

use bytemuck::{Pod, Zeroable};

/// The bars or candles that one invocation owns.
pub const WORD: usize = 32;
/// The words of a task that share a header.
pub const TILE_WORDS: usize = 256;
/// One word in this many adds the stamp to its header.
pub const STAMP_WORDS: usize = 32;
/// Stamps, the list's head and the overflow flag.
pub const HEADER_SIZE: usize = 3;
/// A word's position, its doubtful bits and the next entry.
pub const ENTRY_SIZE: usize = 3;
/// Eight of sums, and one of error bounds.
pub const ROW_PLANES: usize = 9;
pub const NONE: u32 = u32::MAX;

/// One dispatch. Positions in the output count `u32`s.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct StepParameters {
    pub first_task: u32,
    pub tasks: u32,
    /// In quads.
    pub first_tap: u32,
    pub words: u32,
    pub candle_words: u32,
    pub history_words: u32,
    /// The cell at which the prefix sums start, after the rows.
    pub scratch: u32,
    pub bits: u32,
    pub headers: u32,
    pub list: u32,
    pub list_capacity: u32,
    pub stamp: u32,
}

/// A line to convolve, or rows to compare.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Task {
    /// Its first quad of taps. A comparison has one, with each row's weight on the running candle.
    pub taps: u32,
    pub quads: u32,
    /// The differences that a bar depends on.
    pub span: u32,
    /// The error bound per unit of the values' norm or, in a comparison, of the running candle's difference.
    pub error_factor: f32,
    pub row: u32,
    pub other_row: u32,
    pub padding: [u32; 2],
}

/// What a kernel knows of 32 bars besides their prices.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Word {
    /// The first bar's tie band, and how far any bar's may be from it.
    pub band: f32,
    pub band_error: f32,
    /// The bars whose close differs from the one before, and how many in a row did not just before this word.
    pub moved: u32,
    pub quiet_before: u32,
    /// The first bar's candle within the segment, and the later bars that start one.
    pub first_candle: u32,
    pub candle_starts: u32,
}

/// Reorders whole words of values into eight planes of quads.
pub fn planes(values: &[f64]) -> impl Iterator<Item = f64> {
    (0..WORD)
        .step_by(4)
        .flat_map(move |quad| values.chunks_exact(WORD).flat_map(move |word| &word[quad..quad + 4]))
        .copied()
}

/// Where [`planes`] puts a value.
pub fn plane_position(index: usize, words: usize) -> usize {
    (index % WORD / 4 * words + index / WORD) * 4 + index % 4
}
