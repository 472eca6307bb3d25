//! Functions with a length as people write them, in fp32 or fp64. They share no arithmetic with the programs.

use crate::market::Candles;
use crate::strategy::expression::Function;
use crate::strategy::{Shape, Window};

/// A way to compute, and the format that it computes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    pub method: Method,
    pub is_fp32: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Each window is summed afresh, and a variance takes two passes.
    Levels,
    /// Sums take in the new value and give up the old, and a variance is from the sum of squares.
    Running,
    /// The same sums as differences of cumulative ones.
    Prefix,
    /// As the first, less the present value, from the differences between values. Only those are in the format, or
    /// are stored in f16.
    Differences { in_f16: bool },
}

/// The sums of a window's values, of their squares, and of the values times 1…n.
#[derive(Clone, Copy, Default)]
struct Sums([f64; 3]);

impl Arithmetic {
    #[inline(always)]
    fn round(self, value: f64) -> f64 {
        if self.is_fp32 { f64::from(value as f32) } else { value }
    }

    /// Of a value that is kept between functions. One that is not finite is a gap.
    pub(super) fn stored(self, value: f64) -> f64 {
        let value = if matches!(self.method, Method::Differences { .. }) { value } else { self.round(value) };
        if value.is_finite() { value } else { f64::NAN }
    }

    /// A function's values, which are gaps before it is defined. The source has no gap from its first value on.
    pub(super) fn apply(
        self,
        function: Function,
        length: u32,
        source: &[f64],
        candles: &Candles,
    ) -> Vec<f64> {
        let run = Run::new(self, source, candles);
        if let Some(share) = function.share(length) {
            return run.recurrence(length as usize, share);
        }
        let count = length as usize;
        match function {
            Function::Average(average) => match average.with_length(length).shape() {
                Shape::Stack(stack) => {
                    let mut inner = vec![0.0; source.len()];
                    for (by, window) in stack.terms() {
                        let terms = inner.iter_mut().zip(run.mean(window));
                        terms.for_each(|(sum, mean)| *sum = self.stored(*sum + self.stored(by * mean)));
                    }
                    if stack.outer > 1 {
                        Run::new(self, &inner, candles).mean(Window::Ramp(stack.outer))
                    } else {
                        inner
                    }
                }
                Shape::Weighted(_, weight) => {
                    let weights = (0..count).map(|place| weight(place as f64, count as f64));
                    let total: f64 = weights.clone().sum();
                    run.weighted(weights.map(|weight| weight / total).collect())
                }
                Shape::Exponential(_) => unreachable!("a recurrence has a share"),
            },
            Function::Stdev => run.deviation(count),
            Function::Peak => run.windows(count, |seen| seen.iter().copied().fold(f64::MIN, f64::max)),
            Function::Trough => run.windows(count, |seen| seen.iter().copied().fold(f64::MAX, f64::min)),
            Function::Lag => run.windows(count + 1, |seen| seen[0]),
            Function::Sum | Function::Rma => run
                .mean(Window::Flat(count))
                .into_iter()
                .map(|mean| self.stored(mean * count as f64))
                .collect(),
        }
    }
}

/// One source on one timeframe.
struct Run<'a> {
    arithmetic: Arithmetic,
    source: &'a [f64],
    candles: &'a Candles<'a>,
    start: usize,
    /// From the first candle that has a value.
    finals: Vec<f64>,
    /// Brings the largest difference to the top of f16's range.
    half_scale: f64,
}

impl<'a> Run<'a> {
    fn new(arithmetic: Arithmetic, source: &'a [f64], candles: &'a Candles) -> Self {
        let start = source.iter().position(|value| !value.is_nan()).unwrap_or(source.len());
        let covered = if start < source.len() { candles.covering(&(start..source.len())) } else { 0..0 };
        let finals: Vec<f64> = covered.map(|candle| source[candles.bars_of(candle).end - 1]).collect();
        let largest = finals.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(1e-200, f64::max);
        Self { arithmetic, source, candles, start, finals, half_scale: (15.0 - largest.log2().ceil()).exp2() }
    }

    /// `value` is given each bar's value, the candles before its own, and whether it ends that one. It is a gap until
    /// there are this many candles.
    fn each_bar(&self, window: usize, mut value: impl FnMut(f64, usize, bool) -> f64) -> Vec<f64> {
        let mut values = vec![f64::NAN; self.source.len()];
        if self.start < values.len() {
            let first = self.candles.candle_of(self.start);
            for (bar, candle) in self.candles.walk(self.start..values.len()) {
                let found =
                    value(self.source[bar], candle - first, bar + 1 == self.candles.bars_of(candle).end);
                values[bar] =
                    if candle - first + 1 >= window { self.arithmetic.stored(found) } else { f64::NAN };
            }
        }
        values
    }

    fn difference(&self, moved: f64, is_final: bool) -> f64 {
        match self.arithmetic.method {
            Method::Differences { in_f16: true } if is_final => {
                half::f16::from_f64(moved * self.half_scale).to_f64() / self.half_scale
            }
            _ => self.arithmetic.round(moved),
        }
    }

    /// From each window, oldest first, and what its values were taken less.
    fn windows_less(&self, length: usize, of: impl Fn(&[f64], f64) -> f64) -> Vec<f64> {
        let (mut seen, uses_differences) =
            (vec![0.0; length], matches!(self.arithmetic.method, Method::Differences { .. }));
        let moves: Vec<f64> =
            self.finals.windows(2).map(|pair| self.difference(pair[1] - pair[0], true)).collect();
        self.each_bar(length, |own, before, is_final| {
            let Some(oldest) = (before + 1).checked_sub(length) else { return f64::NAN };
            if !uses_differences {
                seen[..length - 1].copy_from_slice(&self.finals[oldest..before]);
                seen[length - 1] = own;
                return of(&seen, 0.0);
            }
            for place in (0..length - 1).rev() {
                let moved = if place + 2 == length {
                    self.difference(own - self.finals[before - 1], is_final)
                } else {
                    moves[oldest + place]
                };
                seen[place] = self.arithmetic.round(seen[place + 1] - moved);
            }
            of(&seen, own)
        })
    }

    /// For a function that rises with its values.
    fn windows(&self, length: usize, of: impl Fn(&[f64]) -> f64) -> Vec<f64> {
        self.windows_less(length, |seen, origin| origin + of(seen))
    }

    fn total(&self, terms: impl Iterator<Item = f64>) -> f64 {
        terms.fold(0.0, |sum, term| self.arithmetic.round(sum + self.arithmetic.round(term)))
    }

    fn weighted(&self, mut weights: Vec<f64>) -> Vec<f64> {
        weights.iter_mut().for_each(|weight| *weight = self.arithmetic.round(*weight));
        self.windows(weights.len(), |seen| {
            self.total(seen.iter().zip(&weights).map(|(value, weight)| value * weight))
        })
    }

    fn mean(&self, window: Window) -> Vec<f64> {
        let part = if matches!(window, Window::Flat(_)) { 0 } else { 2 };
        self.sums(window.length(), |sums| sums.0[part] / window.total_weight())
            .unwrap_or_else(|| self.weighted(window.weights()))
    }

    fn deviation(&self, length: usize) -> Vec<f64> {
        let (round, count) = (|value| self.arithmetic.round(value), length as f64);
        let from_squares = |Sums([sum, squares, _])| {
            round(round(squares / count) - round(round(sum / count).powi(2))).max(0.0).sqrt()
        };
        self.sums(length, from_squares).unwrap_or_else(|| {
            self.windows_less(length, |seen, _| {
                let mean = round(self.total(seen.iter().copied()) / count);
                round(round(self.total(seen.iter().map(|value| round(value - mean).powi(2))) / count).sqrt())
            })
        })
    }

    /// `None` for a method that keeps none.
    fn sums(&self, length: usize, of: impl Fn(Sums) -> f64) -> Option<Vec<f64>> {
        let (round, mut kept) = (|value| self.arithmetic.round(value), vec![Sums::default()]);
        let is_running = self.arithmetic.method == Method::Running;
        (is_running || self.arithmetic.method == Method::Prefix).then(|| {
            self.each_bar(length, |own, before, is_final| {
                let Sums([sum, squares, ramp]) = kept[before];
                let old = before.checked_sub(length).filter(|_| is_running).map_or(0.0, |it| self.finals[it]);
                let newest = if is_running {
                    round(round(length as f64 * own) - sum)
                } else {
                    round((before + 1) as f64 * own)
                };
                let moved = [round(own - old), round(round(own * own) - round(old * old)), newest];
                let next = Sums([sum + moved[0], squares + moved[1], ramp + moved[2]].map(round));
                kept.extend(is_final.then_some(next));
                if is_running {
                    return of(next);
                }
                let oldest = (before + 1).saturating_sub(length);
                let [sum, squares, ramp] = [0, 1, 2].map(|part| round(next.0[part] - kept[oldest].0[part]));
                of(Sums([sum, squares, round(ramp - round(oldest as f64 * sum))]))
            })
        })
    }

    fn recurrence(&self, length: usize, share: f64) -> Vec<f64> {
        let (round, mut kept) = (|value| self.arithmetic.round(value), 0.0);
        let uses_differences = matches!(self.arithmetic.method, Method::Differences { .. });
        self.each_bar(length, |own, before, is_final| {
            let moved = || self.difference(own - self.finals[before.saturating_sub(1)], is_final);
            let next = round(match (uses_differences, before < length) {
                (true, true) => kept - round(moved() * round(before as f64 / length as f64)),
                (true, false) => round(1.0 - share) * round(kept - moved()),
                (false, true) => round(kept + own) / if before + 1 == length { length as f64 } else { 1.0 },
                (false, false) => kept + round(round(share) * round(own - kept)),
            });
            kept = if is_final { next } else { kept };
            if uses_differences { own + next } else { next }
        })
    }
}
