//! Each line as its definition reads, one bar at a time.

use crate::engine::fp64::ROUNDING;
use crate::market::{Candles, LineValues};
use crate::plan::Workload;
use crate::statistics::{extent, larger};
use crate::strategy::{Indicator, Line, Shape, Window};

/// Far more than two fp64 programs' `rsi` or `zscore` differ by, and a tenth of their tie band.
const OSCILLATOR_ERROR: f64 = 1e-8;
/// No average's weights add up to more in size.
const MOST_WEIGHT: f64 = 5.0;

pub struct Definition<'a> {
    closes: &'a [f64],
    candles: &'a Candles<'a>,
    window: usize,
    formula: Formula<'a>,
    /// The highest close up to the end of each run of [`HIGH_BARS`].
    highs: Vec<f64>,
}

const HIGH_BARS: usize = 1024;

/// Weights are oldest first, and sum to 1.
enum Formula<'a> {
    Stack {
        outer: Vec<f64>,
        inner: Vec<(f64, Vec<f64>)>,
    },
    Weighted(Vec<f64>),
    /// With its value at each final close, from the first at which it is defined.
    Exponential {
        seed: Vec<f64>,
        finals: Vec<f64>,
    },
    /// With its mean rise and fall at each final close, likewise.
    Rsi(Vec<[f64; 2]>),
    ZScore,
    Highest,
    Lowest,
    Column(&'a LineValues),
    Present(&'a LineValues),
    One,
}

impl<'a> Definition<'a> {
    pub fn new(workload: &'a Workload, line: Line) -> Self {
        let (closes, candles, window) =
            (workload.series.closes(), workload.candles(line.timeframe), line.indicator.window());
        let finals = candles.finals();
        let formula = match line.indicator {
            Indicator::Average(average) => average_formula(average.shape(), finals),
            Indicator::Rsi(_) => {
                let mut means = vec![first_means(&finals[..window])];
                for pair in finals[window - 1..].windows(2) {
                    means.push(wilder_step(means[means.len() - 1], pair[1] - pair[0], window - 1));
                }
                Formula::Rsi(means)
            }
            Indicator::ZScore(_) => Formula::ZScore,
            Indicator::Highest(_) => Formula::Highest,
            Indicator::Lowest(_) => Formula::Lowest,
            Indicator::Column(column) => Formula::Column(workload.column(column)),
            Indicator::Present(column) => Formula::Present(workload.column(column)),
            Indicator::One => Formula::One,
            Indicator::Expression(_) => unreachable!("an expression is a program"),
        };
        // Only an EMA's error depends on closes outside its window.
        let remembered = if matches!(formula, Formula::Exponential { .. }) { closes } else { &[] };
        let highs = remembered.chunks(HIGH_BARS).scan(0.0, |high, closes| {
            *high = closes.iter().copied().fold(*high, larger);
            Some(*high)
        });
        Self { closes, candles, window, highs: highs.collect(), formula }
    }

    /// The value at a bar at which it is defined, and a bound on its error. `seen` is scratch.
    pub fn value(&self, bar: usize, seen: &mut Vec<f64>) -> (f64, f64) {
        let (candle, close, window) = (self.candles.candle_of(bar), self.closes[bar], self.window);
        seen.clear();
        seen.extend(&self.candles.finals()[candle + 1 - window..candle]);
        seen.push(close);
        let rounding = |high: f64| 2.0 * (window + 16) as f64 * ROUNDING * MOST_WEIGHT * high;
        let in_window = || rounding(crate::engine::simd::peak(seen));
        match &self.formula {
            Formula::Stack { outer, inner } => {
                let inner_sum =
                    |seen| inner.iter().map(|(scale, weights)| scale * weigh(weights, seen)).sum::<f64>();
                let terms = outer
                    .iter()
                    .rev()
                    .enumerate()
                    .map(|(age, weight)| weight * inner_sum(&seen[..window - age]));
                (terms.sum(), in_window())
            }
            Formula::Weighted(weights) => (weigh(weights, seen), in_window()),
            Formula::Exponential { seed, finals } => {
                let value = candle
                    .checked_sub(window)
                    .map_or_else(|| weigh(seed, seen), |at| ema_step(finals[at], close, window));
                (value, rounding(self.highs[bar / HIGH_BARS]))
            }
            Formula::Rsi(means) => {
                let step = |at: usize| wilder_step(means[at], close - seen[window - 2], window - 1);
                let [up, down] = candle.checked_sub(window).map_or_else(|| first_means(seen), step);
                (if up + down > 0.0 { 100.0 * up / (up + down) } else { 50.0 }, OSCILLATOR_ERROR)
            }
            Formula::ZScore => {
                let mean = seen.iter().map(|it| it - close).sum::<f64>() / window as f64;
                let variance = seen.iter().map(|it| (it - close - mean).powi(2)).sum::<f64>() / window as f64;
                (if variance > 0.0 { -mean / variance.sqrt() } else { 0.0 }, OSCILLATOR_ERROR)
            }
            Formula::Highest => (extent(seen[..window - 1].iter().copied()).1, 0.0),
            Formula::Lowest => (extent(seen[..window - 1].iter().copied()).0, 0.0),
            Formula::Column(values) => (if values.at(bar).is_nan() { 0.0 } else { values.at(bar) }, 0.0),
            Formula::Present(values) => (if values.at(bar).is_nan() { 0.0 } else { 2.0 }, 0.0),
            Formula::One => (1.0, 0.0),
        }
    }
}

fn average_formula<'a>(shape: Shape, finals: &[f64]) -> Formula<'a> {
    match shape {
        Shape::Stack(stack) => Formula::Stack {
            outer: Window::Ramp(stack.outer).weights(),
            inner: stack.terms().map(|(coefficient, window)| (coefficient, window.weights())).collect(),
        },
        Shape::Weighted(length, weight) => {
            let weights = (0..length).map(|j| weight(j as f64, length as f64));
            let total: f64 = weights.clone().sum();
            Formula::Weighted(weights.map(|weight| weight / total).collect())
        }
        Shape::Exponential(length) => {
            let seed = Window::Flat(length).weights();
            let mut values = vec![weigh(&seed, &finals[..length])];
            for &close in &finals[length..] {
                values.push(ema_step(values[values.len() - 1], close, length));
            }
            Formula::Exponential { seed, finals: values }
        }
    }
}

fn weigh(weights: &[f64], seen: &[f64]) -> f64 {
    weights.iter().zip(&seen[seen.len() - weights.len()..]).map(|(weight, close)| weight * close).sum()
}

fn ema_step(average: f64, close: f64, length: usize) -> f64 {
    average + (close - average) * 2.0 / (length + 1) as f64
}

fn first_means(closes: &[f64]) -> [f64; 2] {
    let total = |sign: f64| closes.windows(2).map(|pair| (sign * (pair[1] - pair[0])).max(0.0)).sum::<f64>();
    [1.0, -1.0].map(|sign| total(sign) / (closes.len() - 1) as f64)
}

fn wilder_step(means: [f64; 2], change: f64, length: usize) -> [f64; 2] {
    // On a flat run their ratio never changes, so they are kept from underflowing.
    if change == 0.0 && length > 1 && means[0] + means[1] < 1e-170 {
        return means;
    }
    let step = |mean: f64, new: f64| (mean * (length - 1) as f64 + new.max(0.0)) / length as f64;
    [step(means[0], change), step(means[1], -change)]
}
