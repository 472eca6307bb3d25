//! Each candle's final close less the one before. They are worked out where they are needed, since keeping them
//! would take as much memory as the closes.

use std::cell::RefCell;
use std::ops::Range;

use crate::engine::simd::{self, SLACK};
use crate::serial::Serial;

/// The first candle's is zero, as are those before and after the series.
pub struct Differences<'a> {
    finals: &'a [f64],
    serial: Serial,
}

/// The last that a thread wrote out. It mostly takes the same candles for many lines in a row.
#[derive(Default)]
struct Written {
    source: Option<(Serial, Range<usize>)>,
    history: usize,
    buffer: Vec<f64>,
}

thread_local! {
    static WRITTEN: RefCell<Written> = RefCell::default();
}

impl<'a> Differences<'a> {
    pub fn new(finals: &'a [f64]) -> Self {
        Self { finals, serial: Serial::next() }
    }

    /// Those of some candles after the first.
    pub fn of(&self, candles: Range<usize>) -> impl Iterator<Item = f64> + use<'a> {
        let lasts = &self.finals[candles.start - 1..];
        self.finals[candles].iter().zip(lasts).map(|(next, last)| next - last)
    }

    /// The largest magnitude among those of some candles.
    pub fn largest(&self, candles: Range<usize>) -> f64 {
        simd::largest_step(&self.finals[candles.start.saturating_sub(1)..candles.end])
    }

    /// The sum of those just before a candle, with a tap for each, oldest first.
    pub fn weighed_before(&self, taps: &[f64], candle: usize) -> f64 {
        let count = taps.len().min(candle.saturating_sub(1));
        simd::weigh_steps(&taps[taps.len() - count..], &self.finals[candle.saturating_sub(count + 1)..])
    }

    /// Fills `out` from `history` candles before this one.
    pub fn write(&self, history: usize, candle: usize, out: &mut [f64]) {
        let (zeros, out) = out.split_at_mut((history + 1).saturating_sub(candle));
        let finals = &self.finals[candle.saturating_sub(history + 1)..];
        let (known, past_end) = out.split_at_mut(out.len().min(finals.len() - 1));
        zeros.fill(0.0);
        simd::write_steps(finals, known);
        past_end.fill(0.0);
    }

    /// Hands `read` all that `taps` taps weigh at these candles, and [`SLACK`] more.
    pub fn with_history(&self, taps: usize, candles: Range<usize>, read: impl FnOnce(&[f64])) {
        WRITTEN.with_borrow_mut(|written| {
            let source = Some((self.serial, candles.clone()));
            let is_stale = written.source != source || written.history < taps;
            if is_stale {
                // Lengths mostly rise, so the next lines will look further back.
                (written.source, written.history) = (source, taps.next_power_of_two());
            }
            let values = simd::at_least(&mut written.buffer, written.history + candles.len() + SLACK);
            if is_stale {
                self.write(written.history, candles.start, values);
            }
            read(&values[written.history + 1 - taps..]);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::random::Random;

    #[test]
    fn every_reading_matches_the_plain_difference_whatever_was_read_before() {
        let mut random = Random::new(1);
        let series = [(); 2].map(|()| (0..40).map(|_| random.below(999) as f64).collect::<Vec<_>>());
        let all = series.each_ref().map(|finals| Differences::new(finals));
        for _ in 0..2000 {
            // Few choices, so that a thread often has the candles already, or the same ones of the other series.
            let (differences, taps) = (&all[random.below(2)], 1 + random.below(30));
            let candles = [0..7, 1..40, 25..40][random.below(3)].clone();
            let plain = |place: usize| match (candles.start + 1 + place).checked_sub(taps) {
                Some(candle @ 1..40) => differences.finals[candle] - differences.finals[candle - 1],
                _ => 0.0,
            };
            let expected: Vec<f64> = (0..taps - 1 + candles.len() + SLACK).map(plain).collect();
            differences.with_history(taps, candles.clone(), |found| assert_eq!(found, expected));

            let (before, own) = expected[..taps - 1 + candles.len()].split_at(taps - 1);
            let weights: Vec<f64> = (1..taps).map(|weight| weight as f64).collect();
            let sum: f64 = weights.iter().zip(before).map(|(weight, value)| weight * value).sum();
            assert_eq!(differences.weighed_before(&weights, candles.start), sum);
            assert_eq!(differences.largest(candles.clone()), simd::peak(own));
            assert!(differences.of(candles.start + 1..candles.end).eq(own[1..].iter().copied()));
        }
    }
}
