//! The series on the device: one timeframe over one range of bars.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::formulation::Format;
use super::kernels::Kernels;
use super::layout::{WORD, Word, planes};
use super::{Formulation, Gpu, bound};
use crate::engine::Frame;
use crate::error::Result;
use crate::ledger::WORD_BITS;
use crate::statistics::extent;

/// Differences stored in f16 are scaled to this many bits, just inside its range.
const F16_EXPONENT: i32 = 15;
/// Segments are encoded this many at a time, which bounds the staging memory.
const UPLOAD_BATCH: usize = 8;

pub struct Segment {
    pub bars: Range<usize>,
    pub candles: Range<usize>,
    pub history_words: usize,
    /// Everything on the device is multiplied by this power of two.
    pub scale: f64,
    pub bindings: wgpu::BindGroup,
}

/// An even number, since the ledger's words are twice as wide.
fn words_for(count: usize) -> usize {
    count.next_multiple_of(WORD_BITS) / WORD
}

impl Segment {
    pub fn words(&self) -> usize {
        words_for(self.bars.len())
    }

    pub fn candle_words(&self) -> usize {
        words_for(self.candles.len())
    }
}

pub struct Encoder<'a> {
    frame: &'a Frame<'a>,
    formulation: Formulation,
    history_words: usize,
    scale: f64,
}

impl<'a> Encoder<'a> {
    pub fn new(frame: &'a Frame, formulation: Formulation, history_words: usize) -> Self {
        let largest = |values: &[f64]| extent(values.iter().map(|value| value.abs())).1;
        let scale = match (formulation.format() == Format::F16).then(|| largest(frame.differences())) {
            Some(difference) if difference > 0.0 => bound::scale(difference, F16_EXPONENT),
            _ => bound::scale(largest(frame.closes), bound::PRICE_EXPONENT),
        };
        Self { frame, formulation, history_words, scale }
    }

    pub fn upload(&self, gpu: &Gpu, kernels: &Kernels, segment_bars: usize) -> Result<Vec<Segment>> {
        let bars = self.frame.closes.len();
        let ranges: Vec<_> =
            (0..bars).step_by(segment_bars).map(|start| start..bars.min(start + segment_bars)).collect();
        let mut segments = Vec::new();
        for ranges in ranges.chunks(UPLOAD_BATCH) {
            let encode = |bars| {
                [self.values(bars), self.leads(bars), bytemuck::cast_slice(&self.words(bars)).to_vec()]
            };
            for (bars, contents) in ranges.iter().zip(ranges.par_iter().map(encode).collect::<Vec<_>>()) {
                let [values, leads, words] =
                    contents.map(|bytes| gpu.upload(&bytes, wgpu::BufferUsages::STORAGE));
                segments.push(Segment {
                    bars: bars.clone(),
                    candles: self.frame.candles.covering(bars),
                    history_words: self.history_words,
                    scale: self.scale,
                    bindings: kernels.bind_segment([&values?, &leads?, &words?])?,
                });
            }
            gpu.run(|_| ())?;
        }
        Ok(segments)
    }

    /// What the convolution reads: a history, then a value for each candle.
    fn values(&self, bars: &Range<usize>) -> Vec<u8> {
        let candles = self.frame.candles.covering(bars);
        let source = if self.formulation.uses_levels() {
            self.frame.candles.finals()
        } else {
            self.frame.differences()
        };
        let history = self.history_words * WORD;
        let mut values = vec![0.0; history + words_for(candles.len()) * WORD];
        let known = history.min(candles.start);
        values[history - known..][..known + candles.len()]
            .copy_from_slice(&source[candles.start - known..candles.end]);
        self.encode(self.formulation.format(), &values)
    }

    /// Each bar's own term on a coarser timeframe.
    fn leads(&self, bars: &Range<usize>) -> Vec<u8> {
        let candles = self.frame.candles;
        if candles.are_bars() {
            return Vec::new();
        }
        let base = |candle| if self.formulation.uses_levels() { 0.0 } else { candles.final_before(candle) };
        let mut leads: Vec<f64> =
            candles.walk(bars.clone()).map(|(bar, candle)| self.frame.closes[bar] - base(candle)).collect();
        leads.resize(words_for(bars.len()) * WORD, 0.0);
        self.encode(self.formulation.format().working(), &leads)
    }

    fn encode(&self, format: Format, values: &[f64]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(values.len() * format.bytes());
        format.encode(planes(values).map(|value| value * self.scale), &mut bytes);
        bytes
    }

    fn words(&self, bars: &Range<usize>) -> Vec<Word> {
        let (closes, candles) = (self.frame.closes, self.frame.candles);
        let has_moved = |bar: usize| closes[bar] != closes[bar.saturating_sub(1)];
        let history = (0..bars.start).rev().take(self.history_words * WORD);
        let mut quiet = history.take_while(|&bar| !has_moved(bar)).count() as u32;
        let (first_candle, mut previous) = (candles.candle_of(bars.start), 0);
        let mut words = vec![Word::zeroed(); words_for(bars.len())];
        for (bar, candle) in candles.walk(bars.clone()) {
            let (word, bit) = (&mut words[(bar - bars.start) / WORD], bar % WORD);
            if bit == 0 {
                (word.band, word.band_error) =
                    bound::band(&closes[bar..bars.end.min(bar + WORD)], self.scale);
                (word.quiet_before, word.first_candle) = (quiet, (candle - first_candle) as u32);
            } else {
                word.candle_starts |= u32::from(candle != previous) << bit;
            }
            word.moved |= u32::from(has_moved(bar)) << bit;
            quiet = if has_moved(bar) { 0 } else { quiet + 1 };
            previous = candle;
        }
        words
    }
}
