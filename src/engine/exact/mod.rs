//! The collapsed convolution in fp64. It is `cpu-collapsed`'s method and every faster method's referee.

mod ema;

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use self::ema::EmaTrack;
use super::Workload;
use super::simd::{self, SLACK};
use crate::ledger::WORD_BITS;
use crate::market::Candles;
use crate::strategy::{Average, Gap};

/// A gap, ready to be evaluated at any bar.
pub struct Line {
    pub gap: Gap,
    /// Oldest first. For a recursive average they serve only the candle on which it starts.
    pub taps: Vec<f64>,
    ema: Option<EmaTrack>,
}

impl Line {
    /// A recursive average is allowed only in [`Gap::offset`].
    pub fn new(gap: Gap, frame: &Frame) -> Self {
        let taps = gap.taps();
        let ema = gap.is_recursive().then(|| EmaTrack::new(gap.left.window(), &taps, frame));
        Self { gap, taps, ema }
    }

    /// The weight of the running candle's own difference.
    pub fn lead(&self) -> f64 {
        self.ema.as_ref().map_or(self.taps[self.taps.len() - 1], EmaTrack::lead)
    }
}

/// One timeframe of a series, as differences between consecutive candles' final closes.
pub struct Frame<'a> {
    pub closes: &'a [f64],
    pub candles: &'a Candles<'a>,
    /// Zeros on both sides spare the kernels any edge case.
    padded: Vec<f64>,
    padding: usize,
}

thread_local! {
    static CANDLE_SUMS: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

impl<'a> Frame<'a> {
    pub fn all(workload: &'a Workload) -> Vec<Self> {
        let frame = |(timeframe, candles): (usize, &'a Candles<'a>)| {
            let padding = workload.reach(timeframe);
            let finals = candles.finals();
            let mut padded = vec![0.0; padding + finals.len() + SLACK];
            for (difference, pair) in padded[padding + 1..].iter_mut().zip(finals.windows(2)) {
                *difference = pair[1] - pair[0];
            }
            Self { closes: workload.series.closes(), candles, padded, padding }
        };
        workload.all_candles().par_iter().enumerate().map(frame).collect()
    }

    /// Each candle's final close less the one before. The first is zero.
    pub fn differences(&self) -> &[f64] {
        &self.padded[self.padding..][..self.candles.count()]
    }

    /// The differences from the oldest that `taps` weigh at this candle.
    fn history(&self, taps: &[f64], candle: usize) -> &[f64] {
        &self.padded[self.padding + candle + 1 - taps.len()..]
    }

    /// Writes `rest` and returns `lead`, where the line's value at each bar is `lead · close + rest`.
    /// `rest` needs [`SLACK`] spare entries.
    pub fn values(&self, line: &Line, bars: Range<usize>, rest: &mut [f64]) -> f64 {
        if self.candles.are_bars() {
            self.candle_sums(line, bars, rest);
            return 0.0;
        }
        let lead = line.lead();
        self.spread(&bars, rest, |candles, sums| {
            self.candle_sums(line, candles.clone(), sums);
            for (sum, candle) in sums.iter_mut().zip(candles) {
                *sum -= lead * self.candles.final_before(candle);
            }
        });
        if line.ema.is_some() {
            let seed = self.candles.bars_of(line.gap.window() - 1);
            for bar in seed.start.max(bars.start)..seed.end.min(bars.end) {
                rest[bar - bars.start] = self.value_at(line, bar) - lead * self.closes[bar];
            }
        }
        lead
    }

    /// Has `per_candle` write a value for each candle that holds these bars, and copies it to each bar.
    pub fn spread(
        &self,
        bars: &Range<usize>,
        out: &mut [f64],
        per_candle: impl FnOnce(Range<usize>, &mut [f64]),
    ) {
        let candles = self.candles.covering(bars);
        let starts = self.candles.starts().expect("only a coarser timeframe is spread");
        CANDLE_SUMS.with_borrow_mut(|sums| {
            let sums = simd::at_least(sums, candles.len() + SLACK);
            per_candle(candles.clone(), sums);
            simd::spread(sums, &starts[candles.start + 1..=candles.end], bars.clone(), out);
        });
    }

    /// Where each bar is a candle, the line's values. Otherwise, all of each value but the running candle's
    /// own term. `out` needs [`SLACK`] spare entries.
    pub fn candle_sums(&self, line: &Line, candles: Range<usize>, out: &mut [f64]) {
        match &line.ema {
            Some(ema) => ema.candle_sums(self, candles, out),
            None => {
                let taps = &line.taps[..line.taps.len() - usize::from(!self.candles.are_bars())];
                simd::convolve(taps, self.history(&line.taps, candles.start), out, candles.len());
            }
        }
    }

    pub fn value_at(&self, line: &Line, bar: usize) -> f64 {
        let candle = self.candles.candle_of(bar);
        let own = self.closes[bar] - self.candles.final_before(candle);
        match &line.ema {
            Some(ema) if candle >= line.gap.window() => ema.value(self, candle, own),
            _ => {
                let (lead, earlier) = line.taps.split_last().expect("a line has a tap");
                lead * own + simd::dot(earlier, self.history(&line.taps, candle))
            }
        }
    }

    /// How far an average lies above the close, at every bar.
    pub fn offsets(&self, average: Average) -> Vec<f64> {
        let line = Line::new(Gap::offset(average), self);
        let mut offsets = vec![0.0; self.closes.len() + SLACK];
        let lead = self.values(&line, 0..self.closes.len(), &mut offsets);
        offsets.truncate(self.closes.len());
        offsets.iter_mut().zip(self.closes).for_each(|(offset, close)| *offset += lead * close);
        offsets
    }

    /// The directions of up to 64 bars, for a gap that is one line less another, if there is another.
    pub fn long_word(&self, left: &Line, right: Option<&Line>, first_bar: usize) -> u64 {
        let bars = first_bar..self.closes.len().min(first_bar + WORD_BITS);
        if self.is_flat(left, &bars) && right.is_none_or(|right| self.is_flat(right, &bars)) {
            return 0;
        }
        let mut gaps = [0.0; WORD_BITS + SLACK];
        let mut lead = self.values(left, bars.clone(), &mut gaps);
        if let Some(right) = right {
            let mut others = [0.0; WORD_BITS + SLACK];
            lead -= self.values(right, bars.clone(), &mut others);
            gaps.iter_mut().zip(others).for_each(|(gap, other)| *gap -= other);
        }
        let mut word = [0];
        simd::long_bits(&gaps, lead, &self.closes[bars], None, &mut word, |_, _| ());
        word[0]
    }

    fn is_flat(&self, line: &Line, bars: &Range<usize>) -> bool {
        let window = || &self.history(&line.taps, bars.start)[..line.taps.len() + bars.len() - 1];
        self.candles.are_bars() && line.ema.is_none() && window().iter().all(|&difference| difference == 0.0)
    }
}
