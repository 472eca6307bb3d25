//! The price series.

use std::collections::HashMap;
use std::sync::Arc;

use super::column::Column;
use super::time::{MINUTE, time_text};
use crate::error::{Error, Result};
use crate::limits::{COLUMN_VALUES, MAX_BARS, PRICES};
use crate::text::{name_key, printable};

/// Bars in rising time order, each a time and a positive, finite close, with any other columns of numbers.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    times: Vec<i64>,
    closes: Vec<f64>,
    interval: i64,
    pub(super) columns: Vec<Column>,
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
        if let Some(bar) =
            first_failing(closes.iter().map(|&close| (close >= *PRICES.start()) & (close <= *PRICES.end())))
        {
            let (close, low, high) = (closes[bar], PRICES.start(), PRICES.end());
            return Err(Error::input(format!("bar {bar} closes at {close:e}, outside {low:e} to {high:e}")));
        }
        if let Some(before) = first_failing(times.iter().zip(&times[1..]).map(|(before, time)| before < time))
        {
            let bar = before + 1;
            let time = time_text(times[bar]);
            return Err(Error::input(format!("bar {bar}, at {time}, is not later than the bar before it")));
        }
        Ok(Self {
            name: printable(name),
            interval: most_common_gap(&times),
            times,
            closes,
            columns: Vec::new(),
        })
    }

    /// Adds a column of numbers, one for each bar, in which NaN is a gap.
    ///
    /// Names are compared without their case, padding and punctuation, and a column of the same name is
    /// replaced. `open`, `high` and `low` are taken for the bars' other prices.
    ///
    /// ```
    /// let series = roofline::Series::new("example", vec![0, 60_000_000_000], vec![10.0, 10.5])?
    ///     .with_column("volume", vec![f64::NAN, 1200.0])?;
    /// # Ok::<(), roofline::Error>(())
    /// ```
    ///
    /// # Errors
    /// The name has no letter or digit, there is not one value for each bar, or a value lies outside ±1e50.
    pub fn with_column(mut self, name: &str, values: Vec<f64>) -> Result<Self> {
        self.add_family(name, vec![values.into()]).map(|()| self)
    }

    pub(super) fn add_family(&mut self, name: &str, members: Vec<Arc<Vec<f64>>>) -> Result<()> {
        let fault = |problem: String| Err(Error::input(format!("the column {name:?} {problem}")));
        if name_key(name).is_empty() {
            return fault("needs a letter or a digit in its name".into());
        }
        for values in &members {
            if values.len() != self.bars() {
                return fault(format!(
                    "has {} values for {} bars; give one for each bar",
                    values.len(),
                    self.bars()
                ));
            }
            if let Some(bar) =
                values.iter().position(|value| !value.is_nan() && !COLUMN_VALUES.contains(value))
            {
                let (value, low, high) = (values[bar], COLUMN_VALUES.start(), COLUMN_VALUES.end());
                return fault(format!(
                    "has {value:e} at bar {bar}, outside {low:e} to {high:e}; write a gap as NaN"
                ));
            }
        }
        self.put_column(Column::family(name, members));
        Ok(())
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

    /// A column's value at each bar, with NaN for a gap. Nothing if it is absent or was not read.
    pub(crate) fn column(&self, name: &str) -> Option<&[f64]> {
        self.family_member(name, 0)
    }

    /// One line of a column that holds a family of them.
    pub(crate) fn family_member(&self, name: &str, member: usize) -> Option<&[f64]> {
        self.find_column(name)?.values(member, &self.closes)
    }

    /// The columns besides the time and the close, including those of its file that were not read.
    pub(crate) fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// The series as if it had ended after this many bars, at least one.
    pub(crate) fn first_bars(&self, bars: usize) -> Self {
        let bars = bars.clamp(1, self.bars());
        Self {
            name: self.name.clone(),
            times: self.times[..bars].to_vec(),
            closes: self.closes[..bars].to_vec(),
            interval: most_common_gap(&self.times[..bars]),
            columns: self
                .columns
                .iter()
                .map(|column| column.mapped(|values| values[..bars].to_vec()))
                .collect(),
        }
    }

    pub(super) fn find_column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.is_named(name))
    }

    pub(super) fn put_column(&mut self, column: Column) {
        match self.columns.iter_mut().find(|earlier| earlier.is_named(&column.name)) {
            Some(earlier) => *earlier = column,
            None => self.columns.push(column),
        }
    }
}

/// Mostly none fails, and a loop with no early exit learns that several at a time.
fn first_failing(mut checks: impl Iterator<Item = bool> + Clone) -> Option<usize> {
    if checks.clone().fold(true, |all, passes| all & passes) {
        None
    } else {
        checks.position(|passes| !passes)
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
    fn a_column_replaces_one_of_the_same_key() {
        let series = Series::new("s", vec![0, 1], vec![1.0, 2.0]).unwrap();
        let series = series.with_column("Open Interest", vec![1.0, 1.0]).unwrap();
        let series = series.with_column("open_interest", vec![0.0, -3.0]).unwrap();
        assert_eq!(series.column("OPENINTEREST").unwrap(), [0.0, -3.0]);
        assert_eq!(series.column_names(), ["open_interest"]);
        assert_eq!(series.column("open"), None);
    }

    #[test]
    fn the_first_bars_have_their_own_interval_and_columns() {
        let series = Series::new("s", vec![0, 5, 6, 7], vec![1.0, 2.0, 3.0, 4.0]).unwrap();
        let short = series.with_column("v", vec![9.0, 8.0, 7.0, 6.0]).unwrap().first_bars(2);
        assert_eq!((short.times(), short.closes(), short.interval()), (&[0, 5][..], &[1.0, 2.0][..], 5));
        assert_eq!(short.column("v").unwrap(), [9.0, 8.0]);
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
