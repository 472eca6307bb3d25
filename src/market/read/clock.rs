//! Times of day and their zones.

use std::ops::Range;

use jiff::tz::{Offset, TimeZone};

use super::cell::{Readings, billionths, digits_value, split_digits};
use crate::market::time::{MINUTE, SECOND, timestamp};

/// Hours ahead of UTC. `IST` is left out, since India, Ireland and Israel all use it.
#[rustfmt::skip]
const ABBREVIATIONS: [(&str, i64); 28] = [
    ("EST", -5), ("EDT", -4), ("CST", -6), ("CDT", -5), ("MST", -7), ("MDT", -6), ("PST", -8), ("PDT", -7),
    ("AKST", -9), ("AKDT", -8), ("HST", -10), ("WET", 0), ("WEST", 1), ("BST", 1), ("CET", 1), ("CEST", 2),
    ("EET", 2), ("EEST", 3), ("MSD", 4), ("SAST", 2), ("HKT", 8), ("SGT", 8), ("JST", 9), ("KST", 9),
    ("AEST", 10), ("AEDT", 11), ("NZST", 12), ("NZDT", 13),
];
/// Those that have another meaning too, and what the note says of each.
pub const TWO_MEANINGS: [(&str, &str); 2] =
    [("CST", "CST as US Central time, not China's"), ("BST", "BST as British Summer Time")];
/// The local times, from 2011 to 2014, at which Moscow's standard time was four hours ahead and not three.
const MOSCOW_FOUR_AHEAD: Range<i64> = 1_301_194_800 * SECOND..1_414_288_800 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    pub instant: i64,
    /// The seconds by which its zone is ahead of UTC, if it names one.
    pub offset: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Clock<'a> {
    since_midnight: i64,
    zone: Zone<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Zone<'a> {
    Unstated,
    Ahead(i64),
    Moscow,
    Named(&'a str),
}

impl<'a> Clock<'a> {
    pub fn utc(since_midnight: i64) -> Self {
        Self { since_midnight, zone: Zone::Unstated }
    }

    /// Reads `9:30`, `09:30:00.250`, `093000`, `093000250` or `9 AM`, and any zone after it.
    #[inline(always)]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (digits, mut rest) = split_digits(text);
        let mut parts = [digits_value(digits)?, 0, 0];
        let (mut found, mut fraction) = (1, 0);
        match digits.len() {
            1 | 2 => {
                while let (1 | 2, [b':' | b'.', tens @ b'0'..=b'9', ones @ b'0'..=b'9', after @ ..]) =
                    (found, rest)
                {
                    parts[found] = i64::from((tens - b'0') * 10 + (ones - b'0'));
                    (found, rest) = (found + 1, after);
                }
            }
            4 => (parts, found) = ([parts[0] / 100, parts[0] % 100, 0], 2),
            6 | 9 | 12 => {
                let whole = digits_value(&digits[..6])?;
                (parts, found) = ([whole / 10_000, whole / 100 % 100, whole % 100], 3);
                fraction = billionths(&digits[6..]).unwrap_or(0);
            }
            _ => return None,
        }
        if let (3, [b'.' | b',' | b':', after @ ..]) = (found, rest) {
            let (digits, after) = split_digits(after);
            (fraction, rest) = (billionths(digits)?, after);
        }
        let [mut hour, minute, second] = parts;
        // Recent locales put a narrow no-break space before AM and PM.
        rest = rest.strip_prefix("\u{202f}".as_bytes()).unwrap_or(rest).trim_ascii_start();
        if let [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', after @ ..] = rest
            && !after.first().is_some_and(u8::is_ascii_alphabetic)
        {
            (hour <= 12).then_some(())?;
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
            rest = after.trim_ascii_start();
        } else if found == 1 {
            return None;
        }
        let since_midnight = time_of_day(hour, minute, second)? + fraction;
        Some(Self { since_midnight, zone: zone(rest)? })
    }

    /// The times at which this clock shows on each reading of a date, given as midnight, UTC.
    #[inline(always)]
    pub fn on_each(self, [first, second]: Readings<i64>) -> Readings<Time> {
        let on = |midnight: Option<i64>| self.zone.at(midnight?.checked_add(self.since_midnight)?);
        if first == second { [on(first); 2] } else { [on(first), on(second)] }
    }
}

impl Zone<'_> {
    #[inline(always)]
    pub fn at(self, local: i64) -> Option<Time> {
        let ahead = match self {
            Self::Unstated => return Some(Time { instant: local, offset: None }),
            Self::Ahead(offset) => offset,
            Self::Moscow => (3 + i64::from(MOSCOW_FOUR_AHEAD.contains(&local))) * 60 * MINUTE,
            Self::Named(name) => return in_zone(&TimeZone::get(name).ok()?, local),
        };
        Some(Time { instant: local.checked_sub(ahead)?, offset: Some((ahead / SECOND) as i32) })
    }
}

/// A local time that a change of daylight saving repeats or skips has no one instant.
pub fn in_zone(zone: &TimeZone, local: i64) -> Option<Time> {
    let time = zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(timestamp(local))).unambiguous().ok()?;
    let offset = Some(zone.to_offset(time).seconds());
    Some(Time { instant: time.as_nanosecond().try_into().ok()?, offset })
}

/// Nanoseconds since midnight. `24:00` is the end of the day.
#[inline(always)]
pub fn time_of_day(hour: i64, minute: i64, second: i64) -> Option<i64> {
    let is_valid = (hour < 24 && minute < 60 && second < 60) || (hour, minute, second) == (24, 0, 0);
    is_valid.then(|| (hour * 60 + minute) * MINUTE + second * SECOND)
}

#[inline(always)]
fn zone(text: &[u8]) -> Option<Zone<'_>> {
    match text.strip_prefix(b"UTC").or(text.strip_prefix(b"GMT")).unwrap_or(text) {
        _ if text.is_empty() => Some(Zone::Unstated),
        [] | [b'Z' | b'z'] => Some(Zone::Ahead(0)),
        b"MSK" => Some(Zone::Moscow),
        [b'+', offset @ ..] => offset_size(offset).map(Zone::Ahead),
        [b'-', offset @ ..] => offset_size(offset).map(|size| Zone::Ahead(-size)),
        _ => {
            let name = str::from_utf8(text).ok()?;
            let known = ABBREVIATIONS.iter().find(|(abbreviation, _)| name == *abbreviation);
            known
                .map(|(_, hours)| Zone::Ahead(hours * 60 * MINUTE))
                .or(name.contains('/').then_some(Zone::Named(name)))
        }
    }
}

fn offset_size(text: &[u8]) -> Option<i64> {
    let (hours, minutes, rest) = match split_digits(text) {
        (digits @ [_, _, _, _], rest) => (&digits[..2], &digits[2..], rest),
        (hours @ ([_] | [_, _]), [b':', rest @ ..]) => (hours, rest.get(..2)?, &rest[2..]),
        (hours @ ([_] | [_, _]), rest) => (hours, &b"0"[..], rest),
        _ => return None,
    };
    // A zone's name after its offset adds nothing.
    let is_complete = matches!(rest.trim_ascii_start(), [] | [b'[' | b'(' | b'A'..=b'Z', ..]);
    time_of_day(digits_value(hours)?, digits_value(minutes)?, 0).filter(|_| is_complete)
}
