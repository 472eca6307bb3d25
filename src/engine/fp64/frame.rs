//! One timeframe of a series, as the fp64 methods read it.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use crate::engine::simd::{self, SLACK};
use crate::market::Candles;
use crate::plan::Workload;
use crate::statistics::larger;

/// Twice the unit roundoff, which leaves room for a bound's second-order terms and its own rounding.
pub const ROUNDING: f64 = f64::EPSILON;

pub struct Frame<'a> {
    pub timeframe: usize,
    pub closes: &'a [f64],
    pub candles: &'a Candles<'a>,
    /// The differences between consecutive final closes. Zeros on both sides spare the kernels any edge case.
    padded: Vec<f64>,
    padding: usize,
    /// On a coarser timeframe, each candle's furthest close from the candle before, and its highest close.
    reaches: Option<[Vec<f64>; 2]>,
    /// The largest of each run of [`PEAK_CANDLES`] of those.
    peaks: [Vec<f64>; 2],
}

const PEAK_CANDLES: usize = 64;
/// What one thread takes at a time.
const RUN_CANDLES: usize = 16_384;

thread_local! {
    static CANDLE_VALUES: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

impl<'a> Frame<'a> {
    pub fn all(workload: &'a Workload) -> Vec<Self> {
        (0..workload.all_candles().len())
            .into_par_iter()
            .map(|timeframe| Self::new(workload, timeframe))
            .collect()
    }

    fn new(workload: &'a Workload, timeframe: usize) -> Self {
        let (closes, candles, padding) =
            (workload.series.closes(), workload.candles(timeframe), workload.reach(timeframe));
        let mut padded = vec![0.0; padding + candles.count() + SLACK];
        let runs =
            padded[padding + 1..].par_chunks_mut(RUN_CANDLES).zip(candles.finals().par_chunks(RUN_CANDLES));
        runs.enumerate().for_each(|(run, (differences, finals))| {
            let nexts = &candles.finals()[run * RUN_CANDLES + 1..];
            for (difference, (next, last)) in differences.iter_mut().zip(nexts.iter().zip(finals)) {
                *difference = next - last;
            }
        });
        let reach = |candle: usize| {
            let before = candles.final_before(candle);
            let own = closes[candles.bars_of(candle)].iter();
            own.fold((0.0, 0.0), |(moved, high), &close| {
                (larger((close - before).abs(), moved), larger(close, high))
            })
        };
        let reaches = (!candles.are_bars()).then(|| (0..candles.count()).map(reach).unzip().into());
        let mut frame =
            Self { timeframe, closes, candles, padded, padding, reaches, peaks: Default::default() };
        frame.peaks = [0, 1].map(|which| frame.reach(which).chunks(PEAK_CANDLES).map(simd::peak).collect());
        frame
    }

    fn reach(&self, which: usize) -> &[f64] {
        self.reaches.as_ref().map_or([self.differences(), self.closes][which], |reaches| &reaches[which])
    }

    fn peak(&self, which: usize, candles: Range<usize>) -> f64 {
        let (values, runs) =
            (self.reach(which), candles.start.div_ceil(PEAK_CANDLES)..candles.end / PEAK_CANDLES);
        if runs.is_empty() {
            return simd::peak(&values[candles]);
        }
        let ends = [candles.start..runs.start * PEAK_CANDLES, runs.end * PEAK_CANDLES..candles.end];
        ends.into_iter()
            .map(|end| simd::peak(&values[end]))
            .fold(simd::peak(&self.peaks[which][runs]), larger)
    }

    /// No difference that `taps` taps weigh, at any bar of these candles, is larger.
    pub fn largest_move(&self, taps: usize, candles: &Range<usize>) -> f64 {
        self.peak(0, (candles.start + 1).saturating_sub(taps)..candles.end)
    }

    /// No close in these candles, or the final one before them, is higher.
    pub fn highest(&self, candles: &Range<usize>) -> f64 {
        self.peak(1, candles.start.saturating_sub(1)..candles.end)
    }

    /// Each candle's final close less the one before. The first is zero.
    pub fn differences(&self) -> &[f64] {
        &self.padded[self.padding..][..self.candles.count()]
    }

    /// The differences from the oldest that `taps` taps weigh at this candle.
    pub fn history(&self, taps: usize, candle: usize) -> &[f64] {
        &self.padded[self.padding + candle + 1 - taps..]
    }

    /// A bar's close less the final close of the candle before its own.
    pub fn own_move(&self, bar: usize, candle: usize) -> f64 {
        self.closes[bar] - self.candles.final_before(candle)
    }

    /// Has `per_candle` write a value for each candle that holds these bars, and copies it to each bar.
    pub fn spread(
        &self,
        bars: &Range<usize>,
        out: &mut [f64],
        per_candle: impl FnOnce(Range<usize>, &mut [f64]),
    ) {
        let candles = self.candles.covering(bars);
        let Some(starts) = self.candles.starts() else { return per_candle(candles, out) };
        CANDLE_VALUES.with_borrow_mut(|values| {
            let values = simd::at_least(values, candles.len() + SLACK);
            per_candle(candles.clone(), values);
            simd::spread(values, &starts[candles.start + 1..=candles.end], bars.clone(), out);
        });
    }

    /// Those of a candle's bars that are among these, counted from the first of these.
    pub fn bars_within(&self, candle: usize, bars: &Range<usize>) -> Range<usize> {
        let own = self.candles.bars_of(candle);
        own.start.clamp(bars.start, bars.end) - bars.start..own.end.clamp(bars.start, bars.end) - bars.start
    }
}
