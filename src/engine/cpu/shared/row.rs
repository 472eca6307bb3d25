//! One row's values over a stretch, in fp64 and in 16 bits.

use std::ops::Range;

use crate::bits::WORD_BITS;
use crate::engine::fp64::RowForm;
use crate::engine::simd::{self, CoarseWord, SLACK};
use crate::statistics::larger;
use crate::strategy::Band;

/// Bars that share one 16-bit scale.
pub const SCALE_BARS: usize = 128;

pub struct RowValues {
    /// Holds the fp64 values, from its first cache line on.
    buffer: Vec<f64>,
    pub error: f64,
    /// The largest magnitude under each scale.
    pub peaks: Vec<f64>,
    pub coarse: Vec<CoarseWord>,
}

impl RowValues {
    pub fn new(bars: usize) -> Self {
        let mut buffer = Vec::new();
        simd::at_least(&mut buffer, bars + SLACK);
        Self { buffer, error: 0.0, peaks: Vec::new(), coarse: vec![CoarseWord::ZERO; bars / WORD_BITS] }
    }

    #[inline]
    pub fn fine(&self) -> &[f64] {
        &self.buffer[simd::alignment(&self.buffer)..]
    }

    pub fn fine_mut(&mut self) -> &mut [f64] {
        let start = simd::alignment(&self.buffer);
        &mut self.buffer[start..]
    }

    /// Turns its line's values, which [`Self::fine`] holds, into its own.
    pub fn finish(&mut self, form: &RowForm, closes: &[f64]) {
        let mut peaks = std::mem::take(&mut self.peaks);
        let parts = self.fine_mut().chunks_mut(SCALE_BARS).zip(closes.chunks(SCALE_BARS));
        peaks.clear();
        peaks.extend(parts.map(|(values, closes)| form.apply(values, closes)));
        (self.error, self.peaks) = (form.error(simd::peak(&peaks)), peaks);
    }

    /// Outside its `defined` bars all rows are alike, which would make close calls. `place` tells them apart.
    pub fn set_apart(&mut self, defined: Range<usize>, place: usize) {
        let words_end = defined.end.next_multiple_of(WORD_BITS);
        for bars in [0..defined.start.min(defined.end), defined.end..words_end] {
            simd::fill_coarse(&mut self.coarse, bars, i16::MAX - 2 * (place % 8192) as i16);
        }
    }

    /// Rounds some parts, each of [`SCALE_BARS`], at their scales.
    pub fn coarsen(&mut self, parts: impl Iterator<Item = usize>, scales: &[f64]) {
        const PART_WORDS: usize = SCALE_BARS / WORD_BITS;
        let fine = &self.buffer[simd::alignment(&self.buffer)..];
        for part in parts {
            simd::coarsen(
                &fine[part * SCALE_BARS..],
                scales[part],
                &mut self.coarse[part * PART_WORDS..][..PART_WORDS],
            );
        }
    }
}

/// For each part, the largest scale at which these rows fit in 16 bits and their order is sure.
pub fn scales<'a>(rows: impl Iterator<Item = &'a RowValues>, band: Band, closes: &[f64]) -> Vec<f64> {
    let (mut error, mut peaks) = (0.0, vec![0.0; closes.len().div_ceil(SCALE_BARS)]);
    for row in rows {
        error = row.error.max(error);
        peaks.iter_mut().zip(&row.peaks).for_each(|(peak, &own)| *peak = larger(own, *peak));
    }
    // Values two steps apart once rounded were at least one step apart before. So a step must be wider than
    // the tie band and both rows' errors together.
    let highest = simd::peak(closes);
    let step = |peak: f64| (2.0 * (2.0 * error + band.width(highest, peak))).max(peak / 32_000.0);
    peaks.into_iter().map(|peak| 1.0 / step(peak).max(f64::MIN_POSITIVE)).collect()
}
