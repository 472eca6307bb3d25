//! Builds bars from ticks or finer bars.

use std::ops::Range;

use super::bars::Bars;
use super::columns::Columns;
use super::names;
use crate::market::column::Role;
use crate::statistics::extent;

/// The rows must be in time order. Returns each new bar's open, high and low among the closes that went into it.
pub fn resample(bars: &mut Bars, duration: i64, columns: &Columns) -> [Vec<f64>; 3] {
    let mut end = 0;
    let runs: Vec<Range<usize>> =
        (bars.times.chunk_by(|a, b| a.div_euclid(duration) == b.div_euclid(duration)))
            .map(|run| (end..end + run.len(), end += run.len()).0)
            .collect();
    let gather = |values: &[f64], join: &dyn Fn(&[f64]) -> f64| -> Vec<f64> {
        runs.iter().map(|run| join(&values[run.clone()])).collect()
    };
    let ranges = Role::ALL.map(|role| gather(&bars.closes, &|prices| of_role(role, prices)));
    bars.findings.resampled_rows = Some(bars.times.len());
    bars.times =
        runs.iter().map(|run| bars.times[run.start].div_euclid(duration).saturating_mul(duration)).collect();
    bars.closes = gather(&bars.closes, &last);
    for (place, values) in bars.extras.iter_mut().enumerate() {
        let name = columns.extras.get(place).map_or("", |extra| &extra.name);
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
