//! How long a candle lasts.

use std::ops::Range;
use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::{Date, date};

use super::time::{DAY, UNITS, WEEK};
use crate::error::{Error, Result};

const EPOCH: Date = date(1970, 1, 1);
/// The epoch was a Thursday, and weeks start on the Monday before it.
const MONDAY: i128 = -3 * DAY as i128;

#[derive(Clone, Debug, PartialEq)]
pub struct Timeframe {
    text: String,
    count: i64,
    /// `None` counts bar intervals.
    unit: Option<Span>,
}

/// A candle's length. Times here are local, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    Fixed(i64),
    Months(i64),
}

impl Span {
    /// The times of the candle that holds this one.
    pub fn around(self, time: i128) -> Range<i128> {
        let candle = match self {
            Self::Fixed(duration) => (time - self.start(0)).div_euclid(duration.into()),
            Self::Months(count) => {
                let day = EPOCH + SignedDuration::from_hours(24 * time.div_euclid(DAY.into()) as i64);
                (12 * i128::from(day.year() - 1970) + i128::from(day.month() - 1)).div_euclid(count.into())
            }
        };
        self.start(candle)..self.start(candle + 1)
    }

    /// Candles are counted from the one that holds the Unix epoch.
    pub fn start(self, candle: i128) -> i128 {
        match self {
            Self::Fixed(duration) => {
                candle * i128::from(duration) + if duration % WEEK == 0 { MONDAY } else { 0 }
            }
            Self::Months(count) => {
                // No bar lies a thousand years from the epoch.
                let month = (candle * i128::from(count)).clamp(-12_000, 12_000) as i16;
                date(1970 + month.div_euclid(12), month.rem_euclid(12) as i8 + 1, 1)
                    .duration_since(EPOCH)
                    .as_nanos()
            }
        }
    }

    pub fn shortest(self) -> i64 {
        match self {
            Self::Fixed(duration) => duration,
            Self::Months(count) => count.saturating_mul(28 * DAY),
        }
    }
}

impl Timeframe {
    /// As the user typed it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// `None` for `1x`, where each bar is its own candle whatever its time.
    pub fn span(&self, interval: i64) -> Option<Span> {
        match (self.count, self.unit) {
            (1, None) => None,
            (count, None) => Some(Span::Fixed(count.saturating_mul(interval))),
            (count, Some(Span::Fixed(unit))) => Some(Span::Fixed(count.saturating_mul(unit))),
            (count, Some(Span::Months(_))) => Some(Span::Months(count)),
        }
    }

    /// `None` for a multiple of the bar interval.
    pub fn own_span(&self) -> Option<Span> {
        self.unit.and_then(|_| self.span(0))
    }

    /// Whether it is surely longer than the bar interval, which may not be known yet.
    pub fn is_coarser(&self, interval: Option<i64>) -> bool {
        let interval = interval.or(self.unit.is_none().then_some(1));
        interval.is_some_and(|interval| self.span(interval).is_some_and(|span| span.shortest() > interval))
    }
}

impl FromStr for Timeframe {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let malformed = || {
            Error::usage(format!(
                "{text:?} is not a timeframe; write a multiple of the bar interval (15x) or a duration (30s, 5m, 4h, 1d, 1w, 1mo)"
            ))
        };
        let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).ok_or_else(malformed)?);
        let count = count.parse().ok().filter(|&count| count > 0).ok_or_else(malformed)?;
        let unit = match unit.to_lowercase().as_str() {
            // Many platforms write a month this way, and others a minute.
            _ if unit == "M" => return Err(malformed()),
            "x" => None,
            "mo" => Some(Span::Months(1)),
            "w" | "wk" => Some(Span::Fixed(WEEK)),
            name => {
                let name = if name == "min" { "m" } else { name };
                Some(Span::Fixed(UNITS.iter().find(|unit| unit.0 == name).ok_or_else(malformed)?.1))
            }
        };
        Ok(Self { text: text.to_owned(), count, unit })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::time::{MINUTE, time_text};

    fn span(text: &str) -> Option<Span> {
        text.parse::<Timeframe>().unwrap().span(7)
    }

    #[test]
    fn spans() {
        assert_eq!(span("1x"), None);
        for (text, duration) in
            [("15x", 105), ("5min", 5 * MINUTE), ("7D", WEEK), ("2w", 2 * WEEK), ("999999999999d", i64::MAX)]
        {
            assert_eq!(span(text), Some(Span::Fixed(duration)));
        }
        for text in ["", "5", "x", "0x", "-1x", "1M", "1.5h", "5é"] {
            assert!(text.parse::<Timeframe>().is_err(), "{text}");
        }
    }

    #[test]
    fn weeks_start_on_mondays_and_months_on_their_first() {
        let candle = |text: &str, day: i64| {
            let times = span(text).unwrap().around((day * DAY).into());
            [times.start, times.end].map(|time| time_text(time as i64)[..10].to_owned())
        };
        // 2024-02-29.
        assert_eq!(candle("7d", 19_782), ["2024-02-26", "2024-03-04"]);
        assert_eq!(candle("1mo", 19_782), ["2024-02-01", "2024-03-01"]);
        assert_eq!(candle("2w", 0), ["1969-12-29", "1970-01-12"]);
        assert_eq!(candle("3mo", -1), ["1969-10-01", "1970-01-01"]);
        assert!(span("999999999999mo").unwrap().around(i64::MIN.into()).contains(&-1));
    }
}
