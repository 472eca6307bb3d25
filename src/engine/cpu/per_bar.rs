//! `cpu-per-bar`: both averages from their definitions at every bar. It shares no arithmetic with the fast engines.

use rayon::prelude::*;

use super::cells::{BLOCK_SIGNALS, Cells};
use crate::engine::{Block, Effort, Engine, Workload};
use crate::error::Result;
use crate::ledger::WORD_BITS;
use crate::strategy::{Average, Shape, Signal, Window, is_long};

/// Less work than this is not worth handing to another thread.
const TASK_MULTIPLY_ADDS: usize = 100_000;

pub struct PerBar<'a> {
    workload: &'a Workload<'a>,
    first_bar: usize,
    cells: Cells,
}

impl<'a> PerBar<'a> {
    /// Computes only the bars from `first_bar`, so that a sample of it can be timed.
    pub fn new(workload: &'a Workload, first_bar: usize) -> Self {
        Self { workload, first_bar, cells: Cells::new(WORD_BITS) }
    }
}

impl Engine for PerBar<'_> {
    fn directions(&mut self, signals: &[Signal], sink: &mut dyn FnMut(&Block)) -> Result<Effort> {
        let (workload, closes) = (self.workload, self.workload.series.closes());
        // A recursive average keeps a value for each candle, so those are taken a signal at a time.
        let group_size =
            if signals.iter().any(|signal| signal.gap.is_recursive()) { 1 } else { BLOCK_SIGNALS };
        for (start, group) in (0..).step_by(group_size).zip(signals.chunks(group_size)) {
            let define = |signal: &Signal| {
                signal
                    .gap
                    .sides()
                    .map(|average| Definition::new(average, workload.candles(signal.timeframe).finals()))
            };
            let definitions: Vec<_> = group.iter().map(define).collect();
            let (first_bar, members) = (self.first_bar, start..start + group.len());
            let bars =
                if first_bar < closes.len() { first_bar / WORD_BITS * WORD_BITS..closes.len() } else { 0..0 };
            self.cells.run(members, bars, sink, |member, bars, words| {
                let (candles, gap) = (workload.candles(group[member].timeframe), group[member].gap);
                let ([left, right], window) = (&definitions[member], gap.window());
                let wanted =
                    candles.walk(bars).filter(|&(bar, candle)| bar >= first_bar && candle + 1 >= window);
                let bit = |seen: &mut Vec<f64>, (bar, candle): (usize, usize)| {
                    seen.clear();
                    seen.extend(&candles.finals()[candle + 1 - window..candle]);
                    seen.push(closes[bar]);
                    u64::from(is_long(left.value(seen, candle) - right.value(seen, candle), closes[bar]))
                        << (bar % WORD_BITS)
                };
                // A sample of long averages may be only a few bars, which must still use every core.
                let task_bars = (TASK_MULTIPLY_ADDS / gap.multiply_adds_by_definition()).max(1);
                words[0] = wanted
                    .collect::<Vec<_>>()
                    .into_par_iter()
                    .with_min_len(task_bars)
                    .map_init(Vec::new, bit)
                    .sum();
                0
            });
        }
        Ok(Effort::default())
    }
}

/// Weights are oldest first, and sum to 1.
enum Definition {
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
}

impl Definition {
    fn new(average: Average, finals: &[f64]) -> Self {
        match average.shape() {
            Shape::Stack(stack) => Self::Stack {
                outer: Window::Ramp(stack.outer).weights(),
                inner: stack.terms().map(|(coefficient, window)| (coefficient, window.weights())).collect(),
            },
            Shape::Weighted(length, weight) => {
                let weights = (0..length).map(|j| weight(j as f64, length as f64));
                let total: f64 = weights.clone().sum();
                Self::Weighted(weights.map(|weight| weight / total).collect())
            }
            Shape::Exponential(length) => {
                let seed = Window::Flat(length).weights();
                let mut values = vec![weigh(&seed, &finals[..length])];
                for &close in &finals[length..] {
                    values.push(ema_step(values[values.len() - 1], close, length));
                }
                Self::Exponential { seed, finals: values }
            }
        }
    }

    /// `seen` ends with the running candle, whose number is `candle`.
    fn value(&self, seen: &[f64], candle: usize) -> f64 {
        match self {
            Self::Stack { outer, inner } => {
                let inner_sum =
                    |seen| inner.iter().map(|(scale, weights)| scale * weigh(weights, seen)).sum::<f64>();
                outer
                    .iter()
                    .rev()
                    .enumerate()
                    .map(|(age, weight)| weight * inner_sum(&seen[..seen.len() - age]))
                    .sum()
            }
            Self::Weighted(weights) => weigh(weights, seen),
            Self::Exponential { seed, finals } => match candle.checked_sub(seed.len()) {
                Some(previous) => ema_step(finals[previous], seen[seen.len() - 1], seed.len()),
                None => weigh(seed, seen),
            },
        }
    }
}

fn weigh(weights: &[f64], seen: &[f64]) -> f64 {
    weights.iter().zip(&seen[seen.len() - weights.len()..]).map(|(weight, close)| weight * close).sum()
}

fn ema_step(average: f64, close: f64, length: usize) -> f64 {
    average + (close - average) * 2.0 / (length + 1) as f64
}
