//! One row's values over a chunk, in fp64 and in 16 bits.

use std::ops::Range;

use crate::bits::WORD_BITS;
use crate::engine::cpu::formula::Formula;
use crate::engine::cpu::method::Method;
use crate::engine::fp64::{Estimate, Evaluator, RowForm};
use crate::engine::simd::{self, CoarseWord, SLACK};
use crate::statistics::larger;
use crate::strategy::Band;

/// Bars that share one 16-bit scale.
pub const SCALE_BARS: usize = 128;
const PART_WORDS: usize = SCALE_BARS / WORD_BITS;

/// Room for the fp64 values of the bars under one scale.
pub type ScaleValues = [f64; SCALE_BARS];

#[derive(Default)]
pub struct RowValues {
    /// Where the line has one, its fp64 values are not kept.
    formula: Option<Formula>,
    form: RowForm,
    /// Otherwise this holds them, from its first cache line on.
    buffer: Vec<f64>,
    pub error: f64,
    /// The largest magnitude under each scale.
    pub peaks: Vec<f64>,
    pub coarse: Vec<CoarseWord>,
}

impl RowValues {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.buffer[..]) + size_of_val(&self.coarse[..])
    }

    /// Takes up a line over a chunk. Returns how its values stand to the line's.
    pub fn compute(&mut self, method: &impl Method, evaluator: &Evaluator, chunk: &Range<usize>) -> Estimate {
        let Some((formula, estimate)) = method.formula(evaluator, chunk) else {
            self.formula = None;
            let room = chunk.len().next_multiple_of(SCALE_BARS) + SLACK;
            return method.values(evaluator, chunk.clone(), simd::at_least(&mut self.buffer, room));
        };
        self.formula = Some(formula);
        estimate
    }

    /// Takes up the same line as a row that is yet to be finished.
    pub fn copy(&mut self, other: &Self, bars: usize) {
        self.formula.clone_from(&other.formula);
        if self.formula.is_none() {
            let room = bars.next_multiple_of(SCALE_BARS);
            simd::at_least(&mut self.buffer, room).copy_from_slice(&other.kept()[..room]);
        }
    }

    /// Turns its line's values into its own, and rounds them if the scales are known.
    pub fn finish(&mut self, form: RowForm, closes: &[f64], scales: Option<&[f64]>) {
        let (start, mut room) = (simd::alignment(&self.buffer), [0.0; SCALE_BARS]);
        self.coarse.resize(closes.len().div_ceil(SCALE_BARS) * PART_WORDS, CoarseWord::ZERO);
        self.peaks.clear();
        for (part, (closes, coarse)) in
            closes.chunks(SCALE_BARS).zip(self.coarse.chunks_mut(PART_WORDS)).enumerate()
        {
            let values = match &self.formula {
                Some(formula) => {
                    formula.fill(part * SCALE_BARS, &mut room[..closes.len()]);
                    &mut room
                }
                None => &mut self.buffer[start + part * SCALE_BARS..],
            };
            self.peaks.push(form.apply(values, closes));
            if let Some(scales) = scales {
                simd::coarsen(values, scales[part], coarse);
            }
        }
        (self.form, self.error) = (form, form.error(simd::peak(&self.peaks)));
    }

    /// Rounds some parts of a finished row at their scales.
    pub fn coarsen(&mut self, parts: impl Iterator<Item = usize>, scales: &[f64], closes: &[f64]) {
        let (mut coarse, mut room) = (std::mem::take(&mut self.coarse), [0.0; SCALE_BARS]);
        for part in parts {
            let bars = part * SCALE_BARS..closes.len().min((part + 1) * SCALE_BARS);
            let out = &mut coarse[part * PART_WORDS..][..PART_WORDS];
            simd::coarsen(self.fine(bars, closes, &mut room), scales[part], out);
        }
        self.coarse = coarse;
    }

    /// Its fp64 values at some bars of one part, and then anything up to that part's end.
    pub fn fine<'a>(&'a self, bars: Range<usize>, closes: &[f64], room: &'a mut ScaleValues) -> &'a [f64] {
        let Some(formula) = &self.formula else { return &self.kept()[bars.start..] };
        formula.fill(bars.start, &mut room[..bars.len()]);
        self.form.apply(room, &closes[bars]);
        room
    }

    #[inline(always)]
    pub fn fine_at(&self, bar: usize, close: f64) -> f64 {
        match &self.formula {
            Some(formula) => self.form.of(formula.at(bar), close),
            None => self.kept()[bar],
        }
    }

    #[inline(always)]
    fn kept(&self) -> &[f64] {
        &self.buffer[simd::alignment(&self.buffer)..]
    }

    /// Outside its `defined` bars all rows are alike, which would make close calls. `place` tells them apart.
    pub fn set_apart(&mut self, defined: Range<usize>, place: usize) {
        let words_end = defined.end.next_multiple_of(WORD_BITS);
        for bars in [0..defined.start.min(defined.end), defined.end..words_end] {
            simd::fill_coarse(&mut self.coarse, bars, i16::MAX - 2 * (place % 8192) as i16);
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
