//! An EMA's offset from the close, which can be resumed at any candle.

use std::ops::Range;

use super::convolution::Convolution;
use super::frame::{Frame, ROUNDING};
use crate::strategy::{Average, Gap};

const CHECKPOINT_CANDLES: usize = 256;
const ABREAST: usize = 4;
/// A flat run decays the offset towards subnormal numbers, which are slow. This is far below any tie band.
const NEGLIGIBLE: f64 = 1e-150;

pub struct Ema {
    /// The plain mean, which it is on its first candle.
    seed: Convolution,
    /// The share of its offset that the average keeps at each candle: 1 − 2/(n + 1).
    kept: f64,
    first_candle: usize,
    /// The offset at the final close of the first candle, and of every 256th after it.
    checkpoints: Vec<f64>,
}

impl Ema {
    /// For the candles before this one.
    pub fn new(average: Average, frame: &Frame, end: usize) -> Self {
        let (length, seed) = (average.window(), Convolution::new(Gap::offset(average)));
        let mut offset = seed.value_at(frame, frame.candles.bars_of(length - 1).end - 1).0;
        let kept = 1.0 - 2.0 / (length + 1) as f64;
        let mut ema = Self { seed, kept, first_candle: length - 1, checkpoints: vec![offset] };
        for end in (length + CHECKPOINT_CANDLES..=frame.candles.count().min(end + CHECKPOINT_CANDLES))
            .step_by(CHECKPOINT_CANDLES)
        {
            offset = ema.advance(offset, frame.differences.of(end - CHECKPOINT_CANDLES..end));
            ema.checkpoints.push(offset);
        }
        ema
    }

    fn step(&self, offset: f64, difference: f64) -> f64 {
        self.kept * (offset - difference)
    }

    fn advance(&self, offset: f64, differences: impl Iterator<Item = f64>) -> f64 {
        let offset = differences.fold(offset, |offset, difference| self.step(offset, difference));
        if offset.abs() < NEGLIGIBLE { 0.0 } else { offset }
    }

    fn final_offset(&self, frame: &Frame, candle: usize) -> f64 {
        let checkpoint = (candle - self.first_candle) / CHECKPOINT_CANDLES;
        let resumed = self.first_candle + checkpoint * CHECKPOINT_CANDLES + 1;
        self.advance(self.checkpoints[checkpoint], frame.differences.of(resumed..candle + 1))
    }

    /// As [`Convolution::value_at`]. After its first candle, this value is the definition.
    pub fn value_at(&self, frame: &Frame, bar: usize) -> (f64, f64) {
        match frame.candles.candle_of(bar) {
            candle if candle <= self.first_candle => self.seed.value_at(frame, bar),
            candle => (self.step(self.final_offset(frame, candle - 1), frame.own_move(bar, candle)), 0.0),
        }
    }

    /// As [`Convolution::values`], but for the rounding of the values themselves.
    pub fn values(&self, frame: &Frame, bars: Range<usize>, rest: &mut [f64]) -> (f64, f64) {
        let lead = if frame.candles.are_bars() { 0.0 } else { -self.kept };
        frame.spread(&bars, rest, |candles, sums| {
            self.candle_sums(frame, candles.clone(), sums);
            if lead != 0.0 {
                sums.iter_mut()
                    .zip(candles)
                    .for_each(|(sum, candle)| *sum -= lead * frame.candles.final_before(candle));
            }
        });
        let mut error = NEGLIGIBLE;
        let seeded = frame.bars_within(self.first_candle, &bars);
        for (rest, bar) in rest[..seeded.start].iter_mut().zip(bars.clone()) {
            *rest = -lead * frame.closes[bar];
        }
        for at in seeded {
            let (offset, seed_error) = self.seed.value_at(frame, bars.start + at);
            (rest[at], error) = (offset - lead * frame.closes[bars.start + at], error.max(seed_error));
        }
        (lead, error + 4.0 * ROUNDING * lead.abs() * frame.highest(&frame.candles.covering(&bars)))
    }

    /// Where each bar is a candle, the offsets. Otherwise, what each candle keeps of the offset before it.
    fn candle_sums(&self, frame: &Frame, candles: Range<usize>, out: &mut [f64]) {
        let (lag, weight) = if frame.candles.are_bars() { (0, 1.0) } else { (1, self.kept) };
        let start = candles.start.max(self.first_candle + lag).min(candles.end);
        let (before, out) = out[..candles.len()].split_at_mut(start - candles.start);
        before.fill(0.0);
        let (mut candle, mut rest) = (start - lag, out);
        while !rest.is_empty() {
            if (candle - self.first_candle).is_multiple_of(CHECKPOINT_CANDLES)
                && rest.len() > ABREAST * CHECKPOINT_CANDLES
            {
                let (runs, later) = rest.split_at_mut(ABREAST * CHECKPOINT_CANDLES);
                self.runs_abreast(frame, candle, weight, runs);
                (candle, rest) = (candle + runs.len(), later);
                continue;
            }
            // Each run ends at a checkpoint, so that the next one starts from it at no cost.
            let run = rest.len().min(CHECKPOINT_CANDLES - (candle - self.first_candle) % CHECKPOINT_CANDLES);
            let mut offset = self.final_offset(frame, candle);
            rest[0] = weight * offset;
            for (sum, difference) in
                rest[1..run].iter_mut().zip(frame.differences.of(candle + 1..candle + run))
            {
                offset = self.step(offset, difference);
                *sum = weight * offset;
            }
            (candle, rest) = (candle + run, &mut rest[run..]);
        }
    }

    /// From a checkpoint's candle on. A step waits for the one before, so several runs take no longer than one.
    fn runs_abreast(&self, frame: &Frame, candle: usize, weight: f64, out: &mut [f64]) {
        const CANDLES: usize = ABREAST * CHECKPOINT_CANDLES;
        let (finals, out) = (&frame.candles.finals()[candle..][..=CANDLES], &mut out[..CANDLES]);
        let mut offsets: [f64; ABREAST] =
            std::array::from_fn(|run| self.final_offset(frame, candle + run * CHECKPOINT_CANDLES));
        for step in 0..CHECKPOINT_CANDLES {
            for (run, offset) in offsets.iter_mut().enumerate() {
                let at = run * CHECKPOINT_CANDLES + step;
                (out[at], *offset) = (weight * *offset, self.step(*offset, finals[at + 1] - finals[at]));
            }
        }
    }
}
