//! How a column writes its times.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::calendar::{self, DAY_FIRST, MONTH_FIRST};
use super::cell::{Cell, quoted};
use super::two_way::Readings;
use super::{clock, epoch, number};
use crate::error::{Error, Result};
use crate::setting::setting;

#[derive(Clone, Debug, PartialEq)]
pub enum TimeFormat {
    /// Written dates, with the order of day and month if it was given.
    Calendar(Option<usize>),
    /// Counts of a unit of this many nanoseconds.
    Epoch(i64),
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
                .map(|(_, unit)| Self::Epoch(*unit))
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
        let numbers: Vec<f64> = cells.iter().filter_map(|cell| number::rough_value(cell)).collect();
        if !matches!(self, Self::Calendar(_)) || 2 * numbers.len() < cells.len() {
            return self.clone();
        }
        // Compact dates are numbers too. Few epochs pass for one, and most of a column never does.
        let is_date = |value: &&f64| {
            // `2024013109` is an hour far more likely than a second in 2034, and is left to a pattern.
            let date = if (1.99e9..2.1e9).contains(*value) { (**value / 100.0).floor() } else { **value };
            calendar::readings(date.to_string().as_bytes()) != [None; 2]
        };
        if 4 * numbers.iter().filter(is_date).count() >= 3 * numbers.len() {
            return self.clone();
        }
        epoch::likely_unit(&numbers).map_or(self.clone(), Self::Epoch)
    }

    /// A cell's time, read day first and month first.
    #[inline(always)]
    pub fn readings(&self, cell: Cell) -> Readings<i64> {
        match (self, cell) {
            (_, Cell::Instant(time)) => [Some(time); 2],
            (Self::Epoch(unit), _) => [epoch::nanoseconds(cell, *unit); 2],
            (Self::Calendar(order), Cell::Text(text)) => {
                let readings = calendar::readings(text);
                order.map_or(readings, |order| [readings[order]; 2])
            }
            (Self::Pattern(pattern), Cell::Text(text)) => [by_pattern(pattern, text); 2],
            (_, Cell::Integer(_) | Cell::Float(_)) => self.readings_as_text(cell),
            (_, Cell::Blank | Cell::Clock(_)) => [None; 2],
        }
    }

    /// A binary file may hold `20240131` as a number.
    #[inline(never)]
    fn readings_as_text(&self, number: Cell) -> Readings<i64> {
        self.readings(Cell::Text(number.text().as_bytes()))
    }

    /// What to tell someone whose time does not fit this format.
    pub fn complaint(&self) -> String {
        let (format, column) = (setting("time_format"), setting("time_column"));
        match self {
            Self::Calendar(None) => format!(
                "is not a time in a known form; write it like 2024-01-31 09:30, or give {format} (a pattern \
                 such as '%d.%m.%Y %H:%M', or s, ms, us or ns) or {column}"
            ),
            Self::Epoch(unit) => {
                format!("is not a time in {}; correct it, or give another {format}", Self::epoch_name(*unit))
            }
            _ => format!("does not fit {format}; correct the one or the other"),
        }
    }

    pub fn epoch_name(unit: i64) -> String {
        let name = epoch::UNITS.iter().find(|(_, size)| *size == unit).map_or("", |(name, _)| name);
        format!("epoch {name}")
    }
}

fn by_pattern(pattern: &str, text: &[u8]) -> Option<i64> {
    let mut parsed = BrokenDownTime::parse(pattern, text).ok()?;
    if let Ok(instant) = parsed.to_timestamp() {
        return instant.as_nanosecond().try_into().ok();
    }
    // Monthly bars name no day.
    if parsed.month().is_some() && parsed.day().is_none() {
        parsed.set_day(Some(1)).ok()?;
    }
    let local = Offset::UTC.to_timestamp(parsed.to_datetime().ok()?).ok()?.as_nanosecond().try_into().ok()?;
    parsed.iana_time_zone().map_or(Some(local), |zone| clock::in_named_zone(local, zone))
}
