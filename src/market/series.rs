//! The price series.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::column::{Column, Role};
use super::line_values::LineValues;
use super::local::{LocalTime, Timing};
use super::signals::{FLAT, POSITION, Signals};
use super::time::{MINUTE, duration_text, time_text};
use super::zone::{parse_day_start, parse_zone};
use crate::error::{Error, Result};
use crate::limits::{COLUMN_VALUES, MAX_BARS, PRICES};
use crate::text::{best_matches, name_key, printable};

/// Bars in rising time order, each a time and a positive, finite close, with any other columns of numbers.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    times: Arc<Vec<i64>>,
    closes: Arc<Vec<f64>>,
    interval: i64,
    pub(super) local: LocalTime,
    pub(super) columns: Vec<Column>,
    pub(crate) signals: Option<Signals>,
}

impl Series {
    /// Makes a series from times, in nanoseconds since the Unix epoch, and their closes. Its local time is UTC.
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
            times: times.into(),
            closes: closes.into(),
            local: LocalTime::default(),
            columns: Vec::new(),
            signals: None,
        })
    }

    /// Cuts candles and days, and shows times, by the clock of this zone: an IANA name or an offset.
    ///
    /// # Errors
    /// There is no such zone.
    pub fn with_zone(mut self, zone: &str) -> Result<Self> {
        self.local.set_zone(&parse_zone(zone)?, &self.times);
        Ok(self)
    }

    /// Counts days and candles from this local time, such as `09:15`. A start after noon opens the next date.
    ///
    /// # Errors
    /// It is not a time of day.
    pub fn with_day_start(mut self, start: &str) -> Result<Self> {
        self.local.day_start = parse_day_start(start)?;
        Ok(self)
    }

    pub(super) fn checked_column(&self, name: &str, mut members: Vec<LineValues>) -> Result<Column> {
        let fault = |problem: String| Err(Error::input(format!("the column {name:?} {problem}")));
        if name_key(name).is_empty() {
            return fault("needs a letter or a digit in its name".into());
        }
        if let Some(values) = members.iter().find(|values| values.len() != self.bars()) {
            return fault(format!(
                "has {} values for {} bars; give one for each bar",
                values.len(),
                self.bars()
            ));
        }
        let outlier = |values: &LineValues| {
            let mut found = None;
            values.each_run(|first, run| {
                let bar = first_failing(
                    run.iter().map(|value| value.is_nan() | (value.abs() <= *COLUMN_VALUES.end())),
                );
                found = found.or(bar.map(|bar| (first + bar, run[bar])));
            });
            found
        };
        if let Some((bar, value)) = members.par_iter().find_map_first(outlier) {
            let (low, high) = (COLUMN_VALUES.start(), COLUMN_VALUES.end());
            return fault(format!(
                "has {value:e} at bar {bar}, outside {low:e} to {high:e}; write a gap as NaN"
            ));
        }
        // Trades are filled at these, which must lie side by side.
        if let Some(prices) =
            members.first_mut().filter(|it| Role::named(name).is_some() && it.as_slice().is_none())
        {
            *prices = prices.to_vec().into();
        }
        Ok(Column::family(name, members))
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

    pub(crate) fn interval_text(&self) -> String {
        if self.local.timing == Timing::Unknown {
            "unknown length".into()
        } else {
            duration_text(self.interval)
        }
    }

    pub(crate) fn local(&self) -> &LocalTime {
        &self.local
    }

    /// A bar's time or, where the data has no dates, its number.
    pub(crate) fn shown_time(&self, bar: usize) -> i64 {
        if self.local.is_dated() { self.times[bar] } else { bar as i64 }
    }

    pub(crate) fn time_text(&self, bar: usize) -> String {
        self.local.text(self.shown_time(bar))
    }

    /// Whether a rule that names this column gets the bars' own opens, highs or lows.
    pub(crate) fn is_own_price(&self, name: &str) -> bool {
        Role::named(name).is_some() && self.find_column(name).is_some_and(|column| !column.is_line)
    }

    /// The same moves at another level of prices.
    pub(crate) fn shifted(&self, shift: f64) -> Result<Self> {
        let moved = |prices: &[f64]| prices.iter().map(|price| price + shift).collect();
        let column = |column: &Column| match Role::named(&column.name) {
            Some(_) => column.mapped(moved),
            None => column.clone(),
        };
        let (local, columns) = (self.local.clone(), self.columns.iter().map(column).collect());
        Ok(Self { local, columns, ..Self::new(&self.name, self.times.to_vec(), moved(&self.closes))? })
    }

    /// A column's value at each bar, with NaN for a gap. Nothing if it is absent or was not read.
    #[cfg(test)]
    pub(crate) fn column(&self, name: &str) -> Option<&[f64]> {
        self.find_column(name)?.prices(&self.closes)
    }

    /// One line of a column that holds a family of them.
    pub(crate) fn family_member(&self, name: &str, member: usize) -> Option<LineValues> {
        match (&self.signals, name) {
            (Some(signals), POSITION) => {
                (member < signals.count()).then(|| LineValues::of_signals(signals, member, self.bars()))
            }
            (Some(_), FLAT) => (member == 0).then(|| LineValues::strided(vec![0.0].into(), 0, self.bars())),
            _ => self.find_column(name)?.members(&self.closes).get(member).cloned(),
        }
    }

    /// The bars' own columns that were read, besides the close.
    pub(crate) fn own_columns(&self) -> impl Iterator<Item = (&str, &[f64])> {
        self.columns
            .iter()
            .filter(|it| !it.is_line)
            .filter_map(|it| Some((&*it.name, it.prices(&self.closes)?)))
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
            times: self.times[..bars].to_vec().into(),
            closes: self.closes[..bars].to_vec().into(),
            interval: most_common_gap(&self.times[..bars]),
            local: self.local.clone(),
            columns: self
                .columns
                .iter()
                .map(|column| column.with_lines(|values| values.first(bars)))
                .collect(),
            signals: self.signals.clone(),
        }
    }

    /// Of names that fit equally well, a caller's line wins. `None` if several are left.
    fn find_column(&self, name: &str) -> Option<&Column> {
        let found = best_matches(name, self.columns.iter().map(|column| column.name.as_str()));
        let standing = |&place: &usize| (self.columns[place].is_line, self.columns[place].is_read());
        let best = found.iter().map(standing).max()?;
        match found.into_iter().filter(|place| standing(place) == best).collect::<Vec<_>>()[..] {
            [only] => Some(&self.columns[only]),
            _ => None,
        }
    }

    /// The place of the bars' own column in a role or, failing that, of a caller's line.
    pub(super) fn place_of(&self, role: Role) -> Option<usize> {
        let places =
            (0..self.columns.len()).filter(|&place| Role::named(&self.columns[place].name) == Some(role));
        places.min_by_key(|&place| (!self.columns[place].is_read(), self.columns[place].is_line))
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
    fn lines_whose_names_differ_only_in_case_or_punctuation_stay_apart() {
        let mut series = Series::new("s", vec![0], vec![1.0]).unwrap();
        let names = ["k", "K", "band_1_5", "band_15"];
        for (name, value) in names.into_iter().zip(0..) {
            series.columns.push(Column::given(name, vec![value.into()]));
        }
        assert_eq!(names.map(|name| series.column(name).unwrap()[0]), [0.0, 1.0, 2.0, 3.0]);
        assert_eq!((series.column("BAND_15"), series.column("band15")), (Some(&[3.0][..]), None));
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
