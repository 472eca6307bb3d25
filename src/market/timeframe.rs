//! How long a candle lasts.

use std::str::FromStr;

use super::time::UNITS;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Timeframe {
    text: String,
    count: i64,
    /// `None` counts bar intervals.
    unit: Option<i64>,
}

impl Timeframe {
    /// As the user typed it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// `None` for `1x`, where each bar is its own candle whatever its time.
    pub fn duration(&self, interval: i64) -> Option<i64> {
        match (self.count, self.unit) {
            (1, None) => None,
            (count, unit) => Some(count.saturating_mul(unit.unwrap_or(interval))),
        }
    }

    /// `None` for a multiple of the bar interval.
    pub fn fixed_duration(self) -> Option<i64> {
        self.unit.and_then(|_| self.duration(0))
    }

    /// Whether it is surely longer than the bar interval, which may not be known yet.
    pub fn is_coarser(&self, interval: Option<i64>) -> bool {
        let interval = interval.or(self.unit.is_none().then_some(1));
        interval.is_some_and(|interval| self.duration(interval).is_some_and(|duration| duration > interval))
    }
}

impl FromStr for Timeframe {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let malformed = || {
            Error::usage(format!(
                "{text:?} is not a timeframe; write a multiple of the bar interval (15x) or a duration (30s, 5m, 4h, 7d)"
            ))
        };
        let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).ok_or_else(malformed)?);
        let count = count.parse().ok().filter(|&count| count > 0).ok_or_else(malformed)?;
        let unit = match unit.to_lowercase().as_str() {
            // Many platforms write a month this way.
            _ if unit == "M" => return Err(malformed()),
            "x" => None,
            name => {
                let name = if name == "min" { "m" } else { name };
                Some(UNITS.iter().find(|unit| unit.0 == name).ok_or_else(malformed)?.1)
            }
        };
        Ok(Self { text: text.to_owned(), count, unit })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::time::{DAY, MINUTE};

    #[test]
    fn durations() {
        let duration = |text: &str| text.parse::<Timeframe>().unwrap().duration(7);
        assert_eq!(duration("1x"), None);
        assert_eq!(duration("15x"), Some(105));
        assert_eq!(duration("5min"), Some(5 * MINUTE));
        assert_eq!(duration("7D"), Some(7 * DAY));
        assert_eq!(duration("999999999999d"), Some(i64::MAX));
        for text in ["", "5", "x", "0x", "-1x", "1M", "1.5h", "5é"] {
            assert!(text.parse::<Timeframe>().is_err(), "{text}");
        }
    }
}
