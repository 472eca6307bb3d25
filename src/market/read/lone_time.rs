//! One time that was typed, with no column around it to settle its form.

use super::cell::quoted;
use super::time_format::TimeFormat;
use super::{calendar, epoch, number};
use crate::error::{Error, Result};
use crate::market::When;

pub fn parse_time(text: &str) -> Result<When> {
    let text = text.trim();
    let refusal = |problem: &str| {
        Error::usage(format!("{} {problem}; write it like 2024-01-31 or 2024-01-31T09:30:00Z", quoted(text)))
    };
    // A small number is more likely a year or a count of bars than a second in 1970.
    let is_small =
        number::rough_value(text).is_some_and(|value| value != 0.0 && value.abs() < epoch::SMALLEST_LIKELY);
    let written = TimeFormat::Calendar(None);
    let format = if is_small { written } else { written.fitted_to(&[text]) };
    if format == TimeFormat::Months {
        return Err(refusal("has no day"));
    }
    let time = match format.readings(text.as_bytes()) {
        [None, None] => return Err(refusal("is not a time in a known form, from 1678 to 2261")),
        [Some(first), Some(second)] if first != second => {
            return Err(refusal("may be day first or month first"));
        }
        [Some(time), _] | [_, Some(time)] => time,
    };
    if calendar::also_reads_year_first(text.as_bytes()) {
        return Err(refusal("may start or end with its year"));
    }
    Ok(match (format, time.offset) {
        (TimeFormat::Calendar(_), _) if calendar::is_date_alone(text.as_bytes()) => When::Day(time.instant),
        (TimeFormat::Calendar(_), None) => When::Local(time.instant),
        _ => When::Instant(time.instant),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::market::time::{MINUTE, SECOND};

    /// 2024-01-31T00:00:00Z.
    const MIDNIGHT: i64 = 1_706_659_200 * SECOND;

    #[test]
    fn a_date_alone_is_its_whole_day() {
        for text in
            ["2024-01-31", " 2024.01.31 ", "20240131", "31.01.2024", "1/31/24", "Jan 31, 2024", "31-Jan-2024"]
        {
            assert_eq!(parse_time(text).unwrap(), When::Day(MIDNIGHT), "{text}");
        }
    }

    #[test]
    fn a_full_time_is_local_unless_it_names_its_zone() {
        let time = MIDNIGHT + 570 * MINUTE;
        for text in ["2024-01-31 09:30", "202401310930"] {
            assert_eq!(parse_time(text).unwrap(), When::Local(time), "{text}");
        }
        for text in ["2024-01-31T04:30:00-05:00", "2024-01-31 09:30 UTC", "1706693400", "1706693400000"] {
            assert_eq!(parse_time(text).unwrap(), When::Instant(time), "{text}");
        }
        assert_eq!(parse_time("2024-01-31T00:00Z").unwrap(), When::Instant(MIDNIGHT));
    }

    #[test]
    fn unclear_times_are_refused_with_a_form_that_works() {
        for text in [
            "01/02/2024",
            "24-01-15",
            "2024",
            "600",
            "2024-02-30",
            "yesterday",
            "",
            "inf",
            "9999-01-01",
            "1e30",
        ] {
            let error = parse_time(text).expect_err(text);
            assert_eq!(error.kind(), ErrorKind::Usage);
            assert!(error.to_string().contains("like 2024-01-31"), "{error}");
        }
    }
}
