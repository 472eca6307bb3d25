//! The price series.

use std::collections::HashMap;

use super::time::{MINUTE, time_text};
use crate::error::{Error, Result};
use crate::limits::{MAX_BARS, PRICES};
use crate::text::printable;

/// Bars in rising time order, each a time and a positive, finite close.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    times: Vec<i64>,
    closes: Vec<f64>,
    interval: i64,
}

impl Series {
    /// Makes a series from times, in nanoseconds since the Unix epoch, and their closes.
    ///
    /// # Errors
    /// The two differ in length or are empty, a time does not rise, or a close is not a usable price.
    pub fn new(name: &str, times: Vec<i64>, closes: Vec<f64>) -> Result<Self> {
        if times.len() != closes.len() {
            return Err(Error::input(format!("{} times for {} closes", times.len(), closes.len())));
        }
        if !(1..=MAX_BARS).contains(&closes.len()) {
            return Err(Error::input(format!("a series holds 1 to {MAX_BARS} bars, not {}", closes.len())));
        }
        if let Some(bar) = closes.iter().position(|close| !PRICES.contains(close)) {
            let (close, low, high) = (closes[bar], PRICES.start(), PRICES.end());
            return Err(Error::input(format!("bar {bar} closes at {close:e}, outside {low:e} to {high:e}")));
        }
        if let Some(bar) = (1..times.len()).find(|&bar| times[bar] <= times[bar - 1]) {
            let time = time_text(times[bar]);
            return Err(Error::input(format!("bar {bar}, at {time}, is not later than the bar before it")));
        }
        Ok(Self { name: printable(name), interval: most_common_gap(&times), times, closes })
    }

    /// The name that reports give this series.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each bar's time, in nanoseconds since the Unix epoch.
    pub fn times(&self) -> &[i64] {
        &self.times
    }

    /// Each bar's close.
    pub fn closes(&self) -> &[f64] {
        &self.closes
    }

    pub(crate) fn bars(&self) -> usize {
        self.closes.len()
    }

    /// The most common gap between bars.
    pub(crate) fn interval(&self) -> i64 {
        self.interval
    }
}

/// Of gaps that are equally common, the shortest wins.
fn most_common_gap(times: &[i64]) -> i64 {
    let mut counts: HashMap<i64, usize> = HashMap::new();
    let mut gaps = times.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).peekable();
    while let Some(gap) = gaps.next() {
        // Regular series are long runs of one gap, so counting by runs spares the hashing.
        let repeats = std::iter::from_fn(|| gaps.next_if_eq(&gap)).count();
        *counts.entry(gap).or_default() += 1 + repeats;
    }
    counts.into_iter().max_by_key(|&(gap, count)| (count, -gap)).map_or(MINUTE, |(gap, _)| gap)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_the_most_common_gap() {
        assert_eq!(most_common_gap(&[0, 1, 6, 11, 12, 17, 100]), 5);
        assert_eq!(most_common_gap(&[0, 7, 10]), 3);
    }

    #[test]
    fn unusable_bars_are_named() {
        let message = |times, closes| Series::new("s", times, closes).unwrap_err().to_string();
        assert!(message(vec![0, 1], vec![1.0, 0.0]).starts_with("bar 1 closes at 0e0"));
        assert!(message(vec![0, 1], vec![f64::NAN, 1.0]).starts_with("bar 0 closes at NaN"));
        assert!(message(vec![5, 5], vec![1.0, 1.0]).contains("not later"));
        assert_eq!(message(vec![5], vec![]), "1 times for 0 closes");
    }
}
