//! The collapsed convolution in fp64.

use std::ops::Range;

use super::frame::{Frame, ROUNDING};
use crate::engine::simd;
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
        }
    }

    /// The weight of the running candle's own difference.
    pub fn lead(&self) -> f64 {
        self.taps[self.taps.len() - 1]
    }

    /// Writes `rest`, and returns `lead` and a bound on the error of `lead · close + rest` at each bar.
    /// `rest` needs [`SLACK`](simd::SLACK) spare entries.
    pub fn values(&self, frame: &Frame, bars: Range<usize>, rest: &mut [f64]) -> (f64, f64) {
        let (count, candles) = (self.taps.len(), frame.candles.covering(&bars));
        let error = self.error_per_move * frame.largest_move(count, &candles);
        if error == 0.0 {
            // No close has moved, or no tap weighs one.
            rest[..bars.len()].fill(0.0);
            return (0.0, 0.0);
        }
        if frame.candles.are_bars() {
            simd::convolve(&self.taps, frame.history(count, bars.start), rest, bars.len());
            return (0.0, error);
        }
        let lead = self.lead();
        frame.spread(&bars, rest, |candles, sums| {
            simd::convolve(&self.taps[..count - 1], frame.history(count, candles.start), sums, candles.len());
            sums.iter_mut()
                .zip(candles)
                .for_each(|(sum, candle)| *sum -= lead * frame.candles.final_before(candle));
        });
        (lead, error + 4.0 * ROUNDING * lead.abs() * frame.highest(&candles))
    }

    /// The value at one bar, and a bound on its error.
    pub fn value_at(&self, frame: &Frame, bar: usize) -> (f64, f64) {
        let (count, candle) = (self.taps.len(), frame.candles.candle_of(bar));
        let earlier = simd::dot(&self.taps[..count - 1], frame.history(count, candle));
        let error = self.error_per_move * frame.largest_move(count, &(candle..candle + 1));
        (self.lead() * frame.own_move(bar, candle) + earlier, error)
    }
}
