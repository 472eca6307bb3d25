//! One row's values over a stretch, in fp64 and in 16 bits.

use std::ops::Range;

use crate::bits::WORD_BITS;
use crate::engine::fp64::RowForm;
use crate::engine::simd::{self, CoarseWord, SLACK};

/// Bars that share one 16-bit scale.
pub const SCALE_BARS: usize = 128;

pub struct RowValues {
    pub fine: Vec<f64>,
    pub error: f64,
    /// The largest magnitude under each scale.
    pub peaks: Vec<f64>,
    pub coarse: Vec<CoarseWord>,
}

impl RowValues {
    pub fn new(bars: usize) -> Self {
        Self {
            fine: vec![0.0; bars + SLACK],
            error: 0.0,
            peaks: Vec::new(),
            coarse: vec![CoarseWord::ZERO; bars / WORD_BITS],
        }
    }

    /// Turns its line's values, which `fine` holds, into its own.
    pub fn finish(&mut self, form: &RowForm, closes: &[f64]) {
        let parts = self.fine.chunks_mut(SCALE_BARS).zip(closes.chunks(SCALE_BARS));
        self.peaks.clear();
        self.peaks.extend(parts.map(|(values, closes)| form.apply(values, closes)));
        self.error = form.error(simd::peak(&self.peaks));
    }

    /// Outside its `defined` bars all rows are alike, which would make close calls. `place` tells them apart.
    pub fn set_apart(&mut self, defined: Range<usize>, place: usize) {
        let words_end = defined.end.next_multiple_of(WORD_BITS);
        for bars in [0..defined.start.min(defined.end), defined.end..words_end] {
            simd::fill_coarse(&mut self.coarse, bars, i16::MAX - 2 * (place % 8192) as i16);
        }
    }

    pub fn coarsen(&mut self, scales: &[f64]) {
        let parts = self.fine.chunks(SCALE_BARS).zip(self.coarse.chunks_mut(SCALE_BARS / WORD_BITS));
        parts.zip(scales).for_each(|((fine, coarse), &scale)| simd::coarsen(fine, scale, coarse));
    }
}
