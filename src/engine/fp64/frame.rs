//! One timeframe of a series, as the fp64 methods read it.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use super::differences::Differences;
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
    pub differences: Differences<'a>,
    /// On a coarser timeframe, each candle's furthest close from the candle before, and its highest close.
    reaches: Option<[Vec<f64>; 2]>,
    /// The largest of each run of [`PEAK_CANDLES`] of those.
    peaks: [Vec<f64>; 2],
}

const PEAK_CANDLES: usize = 64;
/// The least of those runs that one thread takes.
const THREAD_RUNS: usize = 256;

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
        let (closes, candles) = (workload.series.closes(), workload.candles(timeframe));
        let reach = |candle: usize| {
            let before = candles.final_before(candle);
            let own = closes[candles.bars_of(candle)].iter();
            own.fold((0.0, 0.0), |(moved, high), &close| {
                (larger((close - before).abs(), moved), larger(close, high))
            })
        };
        let reaches = (!candles.are_bars()).then(|| (0..candles.count()).map(reach).unzip().into());
        let differences = Differences::new(candles.finals());
        let mut frame = Self { timeframe, closes, candles, differences, reaches, peaks: Default::default() };
        let starts = (0..candles.count()).into_par_iter().step_by(PEAK_CANDLES).with_min_len(THREAD_RUNS);
        let runs = starts.map(|start| start..candles.count().min(start + PEAK_CANDLES));
        let peaks: (Vec<_>, Vec<_>) =
            runs.map(|run| (frame.scan(0, run.clone()), frame.scan(1, run))).unzip();
        frame.peaks = peaks.into();
        frame
    }

    /// As [`Self::peak`], candle by candle.
    fn scan(&self, which: usize, candles: Range<usize>) -> f64 {
        match (&self.reaches, which) {
            (Some(reaches), _) => simd::peak(&reaches[which][candles]),
            (None, 0) => self.differences.largest(candles),
            (None, _) => simd::peak(&self.closes[candles]),
        }
    }

    /// The largest of the first or the second of their reaches.
    fn peak(&self, which: usize, candles: Range<usize>) -> f64 {
        let runs = candles.start.div_ceil(PEAK_CANDLES)..candles.end / PEAK_CANDLES;
        if runs.is_empty() {
            return self.scan(which, candles);
        }
        let ends = [candles.start..runs.start * PEAK_CANDLES, runs.end * PEAK_CANDLES..candles.end];
        ends.into_iter().map(|end| self.scan(which, end)).fold(simd::peak(&self.peaks[which][runs]), larger)
    }

    /// No difference that `taps` taps weigh, at any bar of these candles, is larger.
    pub fn largest_move(&self, taps: usize, candles: &Range<usize>) -> f64 {
        self.peak(0, (candles.start + 1).saturating_sub(taps)..candles.end)
    }

    /// No close in these candles, or the final one before them, is higher.
    pub fn highest(&self, candles: &Range<usize>) -> f64 {
        self.peak(1, candles.start.saturating_sub(1)..candles.end)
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
