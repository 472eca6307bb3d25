//! The last stage, which cannot err: a comparison in rational arithmetic.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Float, Signed};

use crate::market::Candles;
use crate::plan::Workload;
use crate::strategy::{Average, Band, Comparison, Indicator, Operand, Shape};

/// Whether a comparison holds at a bar at which it is defined.
///
/// `evaluated` gives the left or right side's line at that bar, as an [`Evaluator`](super::Evaluator) does. It is
/// asked only of lines whose fp64 value is their definition.
pub fn holds_exactly(
    workload: &Workload,
    comparison: Comparison,
    bar: usize,
    evaluated: impl Fn(usize) -> f64,
) -> bool {
    let close = workload.series.closes()[bar];
    let [left, right] =
        [0, 1].map(|side| exact_value(workload, comparison.sides()[side], bar, || evaluated(side)));
    let band = match comparison.band() {
        Band::Oscillator => exact(1.0) / exact(1e7),
        Band::Column => left.abs().max(right.abs()) / exact(1e12),
        Band::Price => exact(close) / exact(1e12),
    };
    left + band < right
}

/// What defines one side of a comparison at a bar.
pub fn exact_value(
    workload: &Workload,
    operand: Operand,
    bar: usize,
    evaluated: impl Fn() -> f64,
) -> BigRational {
    let (close, candles) = (workload.series.closes()[bar], workload.candles(operand.line.timeframe));
    let value = match operand.line.indicator {
        Indicator::Average(average) => {
            weighted_mean(average, candles, bar, close).unwrap_or_else(|| exact(close) + exact(evaluated()))
        }
        _ => exact(evaluated()),
    };
    exact(operand.multiple()) * value
}

fn exact(value: f64) -> BigRational {
    BigRational::from_float(value).expect("prices, columns and multiples are finite")
}

/// `None` for an `ema` past its first candle. The weights of an `alma` are their fp64 values.
fn weighted_mean(average: Average, candles: &Candles, bar: usize, close: f64) -> Option<BigRational> {
    let candle = candles.candle_of(bar);
    let newest_first = || std::iter::once(close).chain(candles.finals()[..candle].iter().rev().copied());
    let mean = |weights: &[f64]| {
        let weights = || weights.iter().copied();
        sum_of_products(weights().zip(newest_first()))
            / sum_of_products(weights().map(|weight| (weight, 1.0)))
    };
    match average.shape() {
        Shape::Stack(stack) => {
            let terms = stack.terms().map(|(coefficient, inner)| {
                let weights: Vec<f64> = stack.whole_weights(inner).0.map(|weight| weight as f64).collect();
                exact(coefficient) * mean(&weights)
            });
            Some(terms.sum())
        }
        Shape::Weighted(length, weight) => {
            Some(mean(&(0..length).rev().map(|j| weight(j as f64, length as f64)).collect::<Vec<_>>()))
        }
        Shape::Exponential(length) => (candle < length).then(|| mean(&vec![1.0; length])),
    }
}

/// Products of two mantissas have 106 bits, so those of one exponent add up in 128 for the longest window.
fn sum_of_products(pairs: impl Iterator<Item = (f64, f64)>) -> BigRational {
    let mut by_exponent: BTreeMap<i32, i128> = BTreeMap::new();
    for (a, b) in pairs.filter(|&(a, b)| a != 0.0 && b != 0.0) {
        let [(a, a_exponent, a_sign), (b, b_exponent, b_sign)] = [a, b].map(Float::integer_decode);
        *by_exponent.entry(i32::from(a_exponent) + i32::from(b_exponent)).or_default() +=
            i128::from(a_sign * b_sign) * i128::from(a) * i128::from(b);
    }
    let least = by_exponent.keys().next().copied().unwrap_or(0);
    let sum: BigInt =
        by_exponent.into_iter().map(|(exponent, sum)| BigInt::from(sum) << (exponent - least)).sum();
    BigRational::from(sum) * exact(2.0).pow(least)
}
