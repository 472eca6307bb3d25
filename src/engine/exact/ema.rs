//! An EMA's offset from the close, which can be resumed at any candle.

use std::ops::Range;

use super::Frame;
use crate::engine::simd;

const CHECKPOINT_CANDLES: usize = 256;
/// A flat run decays the offset towards subnormal numbers, which are slow. This is far below any tie band.
const NEGLIGIBLE: f64 = 1e-150;

pub struct EmaTrack {
    /// The share of its offset that the average keeps at each candle: 1 − 2/(n + 1).
    kept: f64,
    first_candle: usize,
    /// The offset at the final close of the first candle, and of every 256th after it.
    checkpoints: Vec<f64>,
}

impl EmaTrack {
    pub fn new(length: usize, seed_taps: &[f64], frame: &Frame) -> Self {
        let first_candle = length - 1;
        let seed = simd::dot(seed_taps, frame.history(seed_taps, first_candle));
        let mut track = Self { kept: 1.0 - 2.0 / (length + 1) as f64, first_candle, checkpoints: vec![seed] };
        let mut offset = seed;
        for differences in frame.differences()[length..].chunks_exact(CHECKPOINT_CANDLES) {
            offset = track.advance(offset, differences);
            track.checkpoints.push(offset);
        }
        track
    }

    pub fn lead(&self) -> f64 {
        -self.kept
    }

    fn step(&self, offset: f64, difference: f64) -> f64 {
        self.kept * (offset - difference)
    }

    fn advance(&self, offset: f64, differences: &[f64]) -> f64 {
        let offset = differences.iter().fold(offset, |offset, &difference| self.step(offset, difference));
        if offset.abs() < NEGLIGIBLE { 0.0 } else { offset }
    }

    fn final_offset(&self, frame: &Frame, candle: usize) -> f64 {
        let checkpoint = (candle - self.first_candle) / CHECKPOINT_CANDLES;
        let resumed = self.first_candle + checkpoint * CHECKPOINT_CANDLES + 1;
        self.advance(self.checkpoints[checkpoint], &frame.differences()[resumed..candle + 1])
    }

    /// At a bar after the first candle, whose close is `own` above the previous candle's.
    pub fn value(&self, frame: &Frame, candle: usize, own: f64) -> f64 {
        self.step(self.final_offset(frame, candle - 1), own)
    }

    /// See [`Frame::candle_sums`]. Candles before the average starts get zero.
    pub fn candle_sums(&self, frame: &Frame, candles: Range<usize>, out: &mut [f64]) {
        // On a coarser timeframe a candle's sum is what it keeps of the previous candle's offset.
        let (lag, weight) = if frame.candles.are_bars() { (0, 1.0) } else { (1, self.kept) };
        let start = candles.start.max(self.first_candle + lag).min(candles.end);
        let (before, out) = out[..candles.len()].split_at_mut(start - candles.start);
        before.fill(0.0);
        for (piece, out) in out.chunks_mut(CHECKPOINT_CANDLES).enumerate() {
            let first = start - lag + piece * CHECKPOINT_CANDLES;
            let mut offset = self.final_offset(frame, first);
            out[0] = weight * offset;
            for (sum, &difference) in out[1..].iter_mut().zip(&frame.differences()[first + 1..]) {
                offset = self.step(offset, difference);
                *sum = weight * offset;
            }
        }
    }
}
