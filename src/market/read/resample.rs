//! Builds bars from ticks or finer bars.

use std::ops::Range;

use super::bars::Bars;
use super::columns::Extra;
use super::names;
use crate::market::column::Role;
use crate::market::{LocalTime, Span};
use crate::statistics::extent;

/// The rows must be in time order. Returns each new bar's open, high and low among the closes that went into it.
pub fn resample(bars: &mut Bars, span: Span, local: &LocalTime) -> [Vec<f64>; 3] {
    let (mut starts, mut times) = (Vec::new(), Vec::new());
    local.each_candle(&bars.times, span, |row, start| {
        // A candle that a change of offset cut short started with its first row.
        let follows = row.checked_sub(1).is_none_or(|before| start > bars.times[before].into());
        starts.push(row);
        times.push(i64::try_from(start).ok().filter(|_| follows).unwrap_or(bars.times[row]));
    });
    starts.push(bars.times.len());
    let runs: Vec<Range<usize>> = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
    let gather = |values: &[f64], join: &dyn Fn(&[f64]) -> f64| -> Vec<f64> {
        runs.iter().map(|run| join(&values[run.clone()])).collect()
    };
    let ranges = Role::ALL.map(|role| gather(&bars.closes, &|prices| of_role(role, prices)));
    bars.findings.resampled_rows = Some(bars.times.len());
    bars.times = times;
    bars.rows = if bars.rows.is_empty() { Vec::new() } else { gather(&bars.rows, &last) };
    bars.closes = gather(&bars.closes, &last);
    for (Extra { name, .. }, values) in bars.columns.extras.iter().zip(&mut bars.extras) {
        *values = match Role::named(name) {
            Some(role) => gather(values, &|prices| of_role(role, prices)),
            None if names::is_sum(name) => {
                gather(values, &|parts| present(parts).reduce(|a, b| a + b).unwrap_or(f64::NAN))
            }
            None => gather(values, &last),
        };
    }
    ranges
}

fn present(values: &[f64]) -> impl DoubleEndedIterator<Item = f64> {
    values.iter().copied().filter(|value| !value.is_nan())
}

fn last(values: &[f64]) -> f64 {
    present(values).next_back().unwrap_or(f64::NAN)
}

fn of_role(role: Role, prices: &[f64]) -> f64 {
    match (role, present(prices).next()) {
        (_, None) => f64::NAN,
        (Role::Open, Some(first)) => first,
        (Role::High, _) => extent(present(prices)).1,
        (Role::Low, _) => extent(present(prices)).0,
    }
}
