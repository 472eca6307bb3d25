//! Averages by their textbook recurrences, in fp32. Each candle needs the one before, so the host runs them.

use std::ops::Range;

use super::formulation::Formulation;
use super::kernel::Format;
use crate::engine::fp64::Frame;
use crate::strategy::{Average, Window};

pub struct Recurrence {
    state: State,
    /// The candles whose final closes it has taken.
    candles: usize,
    format: Format,
    scale: f64,
}

enum State {
    Sums {
        inner: Vec<(f32, RunningSum)>,
        outer: RunningSum,
    },
    /// The sum of the closes until there are `length`, and then the average.
    Ema {
        length: usize,
        value: f32,
    },
    /// The same, less the close and from differences.
    EmaOffset {
        length: usize,
        offset: f32,
    },
}

struct RunningSum {
    window: Window,
    ring: Vec<f32>,
    oldest: usize,
    plain: f32,
    weighted: f32,
}

impl Recurrence {
    /// `None` where the formulation computes this average in another way.
    pub fn new(average: Average, frame: &Frame, formulation: Formulation, scale: f64) -> Option<Self> {
        let (length, first) = (average.window(), (frame.candles.finals()[0] * scale) as f32);
        let state = match (formulation, average.stack()) {
            (Formulation::Running, Some(stack)) if length > 1 => State::Sums {
                inner: stack
                    .terms()
                    .map(|(by, window)| (by as f32, RunningSum::new(window, first)))
                    .collect(),
                outer: RunningSum::new(Window::Ramp(stack.outer), first),
            },
            _ if !average.is_recursive() || !formulation.narrows_ema() => return None,
            _ if formulation.uses_levels() => State::Ema { length, value: 0.0 },
            _ => State::EmaOffset { length, offset: 0.0 },
        };
        Some(Self { state, candles: 0, format: formulation.format(), scale })
    }

    /// Writes the average less the close at each bar. Chunks must come in order.
    pub fn offsets(&mut self, frame: &Frame, bars: &Range<usize>, out: &mut [f64]) {
        let last_bar = |candle: usize| frame.candles.bars_of(candle).end - 1;
        for candle in self.candles..frame.candles.candle_of(bars.start) {
            self.offset(frame, last_bar(candle), true);
        }
        for (out, (bar, candle)) in out.iter_mut().zip(frame.candles.walk(bars.clone())) {
            *out = self.offset(frame, bar, bar == last_bar(candle));
        }
    }

    /// A close that does not end its candle leaves no trace.
    fn offset(&mut self, frame: &Frame, bar: usize, ends_candle: bool) -> f64 {
        let (candle, close) = (self.candles, frame.closes[bar] * self.scale);
        let (price, keep) =
            (close as f32, |state: &mut f32, next| *state = if ends_candle { next } else { *state });
        let offset = match &mut self.state {
            State::Sums { inner, outer } => {
                let sum = inner.iter_mut().map(|(by, sum)| *by * sum.next(price, ends_candle)).sum();
                f64::from(outer.next(sum, ends_candle)) - close
            }
            State::Ema { length, value } => {
                let next = match (candle + 1).cmp(length) {
                    std::cmp::Ordering::Less => *value + price,
                    std::cmp::Ordering::Equal => (*value + price) / *length as f32,
                    std::cmp::Ordering::Greater => *value + 2.0 / (*length + 1) as f32 * (price - *value),
                };
                keep(value, next);
                if candle + 1 < *length { 0.0 } else { f64::from(next) - close }
            }
            State::EmaOffset { length, offset } => {
                let moved = frame.own_move(bar, candle) * self.scale;
                // As on the device, only final closes' differences are stored in f16.
                let is_half = self.format == Format::F16 && ends_candle;
                let moved = if is_half { half::f16::from_f64(moved).to_f32() } else { moved as f32 };
                let next = match candle < *length {
                    true => *offset - moved * (candle as f32 / *length as f32),
                    false => (1.0 - 2.0 / (*length + 1) as f32) * (*offset - moved),
                };
                keep(offset, next);
                next.into()
            }
        };
        self.candles += usize::from(ends_candle);
        offset / self.scale
    }
}

impl RunningSum {
    /// As if every earlier value had been `first`.
    fn new(window: Window, first: f32) -> Self {
        let length = window.length();
        let (plain, weighted) = (length as f32 * first, Window::Ramp(length).total_weight() as f32 * first);
        Self { window, ring: vec![first; length], oldest: 0, plain, weighted }
    }

    fn next(&mut self, value: f32, keeps: bool) -> f32 {
        if self.ring.len() == 1 {
            return value;
        }
        let weighted = self.weighted + (self.ring.len() as f32 * value - self.plain);
        let plain = self.plain + (value - self.ring[self.oldest]);
        if keeps {
            (self.weighted, self.plain, self.ring[self.oldest]) = (weighted, plain, value);
            self.oldest = if self.oldest + 1 == self.ring.len() { 0 } else { self.oldest + 1 };
        }
        (if matches!(self.window, Window::Ramp(_)) { weighted } else { plain })
            / self.window.total_weight() as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fp64::Evaluator;
    use crate::plan::Workload;
    use crate::{Grid, Series};

    #[test]
    fn each_follows_its_average_with_the_error_of_its_format() {
        let series = Series::synthetic(800, 1).unwrap();
        // The least and the most that the worst error may be, on prices near 30,000.
        for (line, formulation, errors) in [
            ("sma(9)", Formulation::Running, 1e-3..1.0),
            ("hma3(30)", Formulation::Running, 1e-3..25.0),
            ("ema(20)", Formulation::Level, 1e-4..0.05),
            ("ema(20)", Formulation::Delta, 1e-6..1e-3),
            ("ema(20)", Formulation::F16, 1e-3..0.5),
        ] {
            let grid = Grid::builder().long_when(&format!("{line} > 1")).timeframes("1x,7x").build().unwrap();
            let workload = Workload::new(&series, &grid).unwrap();
            let frames = Frame::all(&workload);
            for frame in &frames {
                let mut lines = workload.lines(frame.timeframe).iter();
                let (&line, average) = lines.find_map(|it| Some((it, it.indicator.average()?))).unwrap();
                let exact = Evaluator::of_line(&workload, &frames, line).offsets(1.0);
                let (mut recurrence, mut found) =
                    (Recurrence::new(average, frame, formulation, 4.0).unwrap(), vec![0.0; 800]);
                for bars in [0..400, 500..800] {
                    recurrence.offsets(frame, &bars, &mut found[bars.clone()]);
                }
                let bars = workload.line_defined(line).filter(|bar| !(400..500).contains(bar));
                let worst = bars.map(|bar| (found[bar] - exact[bar]).abs()).fold(0.0, f64::max);
                assert!(errors.contains(&worst), "{line:?} in {formulation:?} is off by {worst}");
                assert!(Recurrence::new(average, frame, Formulation::Certified, 4.0).is_none());
            }
        }
    }
}
