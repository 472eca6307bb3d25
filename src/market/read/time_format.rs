//! How a column writes its times.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::calendar::{self, DAY_FIRST, MONTH_FIRST};
use super::cell::{Readings, digits_value, quoted};
use super::clock::{Time, Zone};
use super::epoch::{self, Epoch};
use super::number;
use crate::error::{Error, Result};
use crate::setting::setting;

#[derive(Clone, Debug, PartialEq)]
pub enum TimeFormat {
    /// Written dates, with the order of day and month if it was given.
    Calendar(Option<usize>),
    Epoch(Epoch),
    Months,
    Pattern(String),
}

impl TimeFormat {
    pub fn from_option(option: Option<&str>) -> Result<Self> {
        let Some(option) = option else { return Ok(Self::Calendar(None)) };
        match option.trim().replace('µ', "u").to_lowercase().as_str() {
            "day-first" => Ok(Self::Calendar(Some(DAY_FIRST))),
            "month-first" => Ok(Self::Calendar(Some(MONTH_FIRST))),
            _ if option.contains('%') => Ok(Self::Pattern(option.into())),
            word => epoch::UNITS
                .iter()
                .find(|(name, _)| *name == word)
                .map(|(_, unit)| Self::Epoch(Epoch { unit: *unit, is_inferred: false }))
                .ok_or_else(|| {
                    Error::input(format!(
                        "{} {} is unknown; give s, ms, us, ns, day-first, month-first \
                     or a pattern such as '%d.%m.%Y %H:%M'",
                        setting("time_format"),
                        quoted(option)
                    ))
                }),
        }
    }

    /// The format to read these cells with: epochs if they look so and nothing else was asked for.
    pub fn fitted_to(&self, cells: &[&str]) -> Self {
        if !matches!(self, Self::Calendar(_)) {
            return self.clone();
        }
        let numbers: Vec<f64> = cells.iter().filter_map(|cell| number::rough_value(cell)).collect();
        if 2 * numbers.len() < cells.len() {
            let months = cells.iter().filter_map(|cell| calendar::month_alone(cell.as_bytes())).count();
            return if 2 * months > cells.len() { Self::Months } else { self.clone() };
        }
        if are_compact_months(&numbers) {
            return Self::Pattern(COMPACT_MONTHS.into());
        }
        // Compact dates are numbers too. Few epochs pass for one, and most of a column never does.
        let is_date = |cell: &&&str| {
            let date = match number::rough_value(cell) {
                // `2024013109` is an hour far more likely than a second in 2034, and is left to a pattern.
                Some(value @ 1.99e9..2.1e9) => (value / 100.0).floor().to_string(),
                // A float would lose the last digits of `20240131093000250`.
                Some(value @ ..1e15) => value.to_string(),
                _ => cell.to_string(),
            };
            calendar::readings(date.as_bytes()) != [None; 2]
        };
        let most_others = cells.len() - (3 * numbers.len()).div_ceil(4);
        if cells.iter().filter(|cell| !is_date(cell)).nth(most_others).is_none() {
            return self.clone();
        }
        epoch::likely_unit(&numbers)
            .map_or(self.clone(), |unit| Self::Epoch(Epoch { unit, is_inferred: true }))
    }

    /// A cell's time, read day first and month first.
    #[inline(always)]
    pub fn readings(&self, text: &[u8]) -> Readings<Time> {
        let in_utc = |instant: Option<i64>| [instant.map(|instant| Time { instant, offset: None }); 2];
        match self {
            Self::Calendar(None) => calendar::readings(text),
            Self::Calendar(Some(order)) => [calendar::readings(text)[*order]; 2],
            Self::Epoch(epoch) => in_utc(match digits_value(text) {
                Some(count) => epoch.time(|unit| count.checked_mul(unit)),
                None => epoch.time(|unit| epoch::from_text(text, unit)),
            }),
            Self::Months => in_utc(calendar::month_alone(text)),
            Self::Pattern(pattern) => [by_pattern(pattern, text); 2],
        }
    }

    /// What to tell someone whose time does not fit this format.
    pub fn complaint(&self) -> String {
        let (format, column) = (setting("time_format"), setting("time_column"));
        match self {
            Self::Calendar(None) => format!(
                "is not a time in a known form; write it like 2024-01-31 09:30, or give {format} (a pattern \
                 such as '%d.%m.%Y %H:%M', or s, ms, us or ns) or {column}"
            ),
            Self::Months => "is not a month, as the rows above it are; write the whole column one way".into(),
            Self::Epoch(epoch) => {
                format!("is not a time in {}; correct it, or give another {format}", epoch.name())
            }
            _ => format!("does not fit {format}; correct the one or the other"),
        }
    }
}

pub const COMPACT_MONTHS: &str = "%Y%m";

/// Only the step from `202312` to `202401` tells these from days with a two-digit year.
fn are_compact_months(numbers: &[f64]) -> bool {
    let steps = || numbers.windows(2).map(|pair| (pair[1] - pair[0]).abs());
    numbers
        .iter()
        .all(|number| (170_001.0..226_112.0).contains(number) && (1.0..=12.0).contains(&(number % 100.0)))
        && steps().all(|step| [0.0, 1.0, 89.0].contains(&step))
        && steps().any(|step| step == 89.0)
}

fn by_pattern(pattern: &str, text: &[u8]) -> Option<Time> {
    let mut parsed = BrokenDownTime::parse(pattern, text).ok()?;
    if let Ok(instant) = parsed.to_timestamp() {
        let offset = parsed.offset().map(Offset::seconds);
        return Some(Time { instant: instant.as_nanosecond().try_into().ok()?, offset });
    }
    // Monthly bars name no day.
    if parsed.month().is_some() && parsed.day().is_none() {
        parsed.set_day(Some(1)).ok()?;
    }
    let local = Offset::UTC.to_timestamp(parsed.to_datetime().ok()?).ok()?.as_nanosecond().try_into().ok()?;
    parsed.iana_time_zone().map_or(Zone::Unstated, Zone::Named).at(local)
}
