//! Wilder's RSI, which can be resumed at any candle.

use std::ops::Range;

use super::frame::Frame;
use crate::statistics::larger;

const CHECKPOINT_CANDLES: usize = 256;
/// Far below any move, and far above the subnormal numbers.
const NEGLIGIBLE: f64 = 1e-200;

/// Rises and falls, each `n` times its average.
type Sums = [f64; 2];

pub struct Rsi {
    length: usize,
    kept: f64,
    /// What candle `n`, and every 256th after it, adds its own move to.
    checkpoints: Vec<Sums>,
}

fn with_move([up, down]: Sums, difference: f64) -> Sums {
    [up + larger(difference, 0.0), down + larger(-difference, 0.0)]
}

impl Rsi {
    /// For the candles before this one.
    pub fn new(length: usize, frame: &Frame, end: usize) -> Self {
        let mut sums = frame.differences.of(1..length).fold([0.0; 2], with_move);
        let mut rsi = Self { length, kept: 1.0 - 1.0 / length as f64, checkpoints: vec![sums] };
        for end in (length + CHECKPOINT_CANDLES..=frame.candles.count().min(end + CHECKPOINT_CANDLES))
            .step_by(CHECKPOINT_CANDLES)
        {
            let differences = frame.differences.of(end - CHECKPOINT_CANDLES..end);
            sums = differences.fold(sums, |sums, difference| rsi.step(sums, difference));
            rsi.checkpoints.push(sums);
        }
        rsi
    }

    #[inline(always)]
    fn step(&self, sums: Sums, difference: f64) -> Sums {
        let [up, down] = with_move(sums, difference);
        if up < NEGLIGIBLE || down < NEGLIGIBLE {
            self.faded([up, down])
        } else {
            [up * self.kept, down * self.kept]
        }
    }

    /// A flat run keeps the ratio of the two for ever, so they must not underflow.
    #[cold]
    fn faded(&self, sums: Sums) -> Sums {
        if sums[0] + sums[1] < 1e30 * NEGLIGIBLE && self.kept > 0.0 {
            return sums;
        }
        sums.map(|sum| if sum < NEGLIGIBLE { 0.0 } else { sum * self.kept })
    }

    /// 50 before it is defined.
    pub fn values(&self, frame: &Frame, bars: Range<usize>, out: &mut [f64]) {
        let (candles, differences) = (frame.candles.covering(&bars), &frame.differences);
        let first = candles.start.max(self.length);
        out[..frame.bars_within(first, &bars).start].fill(50.0);
        let checkpoint = (first - self.length) / CHECKPOINT_CANDLES;
        let skipped = differences.of(self.length + checkpoint * CHECKPOINT_CANDLES..first);
        let mut sums = skipped.fold(self.checkpoints[checkpoint], |sums, it| self.step(sums, it));
        for (candle, difference) in (first..).zip(differences.of(first..first.max(candles.end))) {
            for at in frame.bars_within(candle, &bars) {
                let [up, down] = with_move(sums, frame.own_move(bars.start + at, candle));
                out[at] = if up + down > 0.0 { 100.0 * (up / (up + down)) } else { 50.0 };
            }
            sums = self.step(sums, difference);
        }
    }
}
