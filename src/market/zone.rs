//! A zone and the start of a day, as a user names them.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;

use super::time::{DAY, SECOND};
use crate::error::{Error, Result};
use crate::setting::setting;

/// An IANA name or an offset.
pub fn parse_zone(text: &str) -> Result<TimeZone> {
    let text = text.trim();
    let offset = ["UTC", "GMT"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
    let zone = match offset.split_at_checked(1) {
        _ if matches!(offset, "" | "Z") => (!text.is_empty()).then_some(TimeZone::UTC),
        Some((sign @ ("+" | "-"), size)) => {
            let zero = if size.split(':').next().is_some_and(|hours| hours.len() == 1) { "0" } else { "" };
            DateTimeParser::new().parse_time_zone(format!("{sign}{zero}{size}")).ok()
        }
        _ => TimeZone::get(text).ok().filter(|zone| !zone.is_unknown()),
    };
    zone.ok_or_else(|| {
        Error::usage(format!(
            "{text:?} is not a zone; give {} a name such as America/New_York, or an offset such as +05:30",
            setting("zone")
        ))
    })
}

/// From midnight to the start of that date's day. A start after noon opens the next date, and so is negative.
pub fn parse_day_start(text: &str) -> Result<i64> {
    let time: jiff::civil::Time =
        format!("{:0>5}", text.trim()).parse().ok().filter(|_| text.contains(':')).ok_or_else(|| {
            Error::usage(format!(
                "{} {text:?} is not a time of day such as 09:15 or 17:00",
                setting("day_start")
            ))
        })?;
    let start = time.duration_since(jiff::civil::Time::midnight()).as_secs() * SECOND;
    Ok(if start > DAY / 2 { start - DAY } else { start })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::time::{MINUTE, timestamp};

    #[test]
    fn a_zone_is_a_name_or_an_offset() {
        for (text, minutes) in [
            ("utc", 0),
            ("Z", 0),
            (" asia/kolkata ", 330),
            ("+05:30", 330),
            ("-0500", -300),
            ("UTC+8", 480),
            ("GMT-3:30", -210),
        ] {
            assert_eq!(parse_zone(text).unwrap().to_offset(timestamp(0)).seconds(), 60 * minutes, "{text}");
        }
        for text in ["", "New York", "+", "+99:00", "IST", "é"] {
            assert!(parse_zone(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_start_after_noon_opens_the_next_date() {
        for (text, minutes) in [("9:15", 555), ("12:00", 720), ("17:00:00", -420)] {
            assert_eq!(parse_day_start(text).unwrap(), minutes * MINUTE);
        }
        assert!(["9", "24:00", "noon"].iter().all(|text| parse_day_start(text).is_err()));
    }
}
