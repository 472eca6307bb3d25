//! The collapsed convolution in fp64.

use std::ops::Range;
use std::sync::OnceLock;

use super::frame::{Frame, ROUNDING};
use crate::engine::{bound, simd};
use crate::strategy::Gap;

/// A gap, ready to be evaluated at any bar.
pub struct Convolution {
    pub gap: Gap,
    /// Oldest first.
    pub taps: Vec<f64>,
    /// The most by which any of them is off.
    pub tap_error: f64,
    /// Bounds a sum's error, per unit of the largest difference in it.
    error_per_move: f64,
    narrowed: OnceLock<(Vec<f32>, f32)>,
}

impl Convolution {
    pub fn new(gap: Gap) -> Self {
        let taps = gap.taps();
        let (count, size) = (taps.len() as f64, taps.iter().map(|tap| tap.abs()).sum::<f64>());
        let tap_error = if gap.left == gap.right { 0.0 } else { gap.tap_error() };
        Self {
            gap,
            error_per_move: (count + 8.0) * ROUNDING * size + 2.0 * count * tap_error,
            tap_error,
            taps,
            narrowed: OnceLock::new(),
        }
    }

    /// Its taps in fp32, and their [`bound::convolution_factor`].
    pub fn narrowed(&self) -> &(Vec<f32>, f32) {
        self.narrowed.get_or_init(|| {
            (
                self.taps.iter().map(|&tap| tap as f32).collect(),
                bound::convolution_factor(&self.taps, self.tap_error, false),
            )
        })
    }

    /// The weight of the running candle's own difference.
    pub fn lead(&self) -> f64 {
        self.taps[self.taps.len() - 1]
    }

    /// Writes `rest`, and returns `lead` and a bound on the error of `lead · close + rest` at each bar.
    /// `rest` needs [`SLACK`](simd::SLACK) spare entries.
    pub fn values(&self, frame: &Frame, bars: Range<usize>, rest: &mut [f64]) -> (f64, f64) {
        self.values_by(frame, bars, rest, |weighed, candles, sums| {
            let count = candles.len();
            frame.differences.with_history(self.taps.len(), candles, |history| {
                simd::convolve(&self.taps[..weighed], history, sums, count);
            });
            0.0
        })
    }

    /// The same, where `sum` writes each candle's sum over a number of the oldest taps, and returns what it may be
    /// off by beyond fp64's error.
    pub fn values_by(
        &self,
        frame: &Frame,
        bars: Range<usize>,
        rest: &mut [f64],
        sum: impl FnOnce(usize, Range<usize>, &mut [f64]) -> f64,
    ) -> (f64, f64) {
        let (count, candles) = (self.taps.len(), frame.candles.covering(&bars));
        let mut error = self.error_per_move * frame.largest_move(count, &candles);
        if error == 0.0 {
            // No close has moved, or no tap weighs one.
            rest[..bars.len()].fill(0.0);
            return (0.0, 0.0);
        }
        if frame.candles.are_bars() {
            return (0.0, error + sum(count, bars, rest));
        }
        let lead = self.lead();
        frame.spread(&bars, rest, |candles, sums| {
            error += sum(count - 1, candles.clone(), sums);
            sums.iter_mut()
                .zip(candles)
                .for_each(|(sum, candle)| *sum -= lead * frame.candles.final_before(candle));
        });
        (lead, error + 4.0 * ROUNDING * lead.abs() * frame.highest(&candles))
    }

    /// The value at one bar, and a bound on its error.
    pub fn value_at(&self, frame: &Frame, bar: usize) -> (f64, f64) {
        let (count, candle) = (self.taps.len(), frame.candles.candle_of(bar));
        let earlier = frame.differences.weighed_before(&self.taps[..count - 1], candle);
        let error = self.error_per_move * frame.largest_move(count, &(candle..candle + 1));
        (self.lead() * frame.own_move(bar, candle) + earlier, error)
    }
}
