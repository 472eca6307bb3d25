//! Written dates: ISO, compact, dotted, slashed, or with the month's name.

use jiff::civil::Date;
use jiff::tz::Offset;

use super::cell::{Readings, digits_value, split_digits};
use super::clock::{Clock, Time, time_of_day};
use crate::market::time::{SECOND, timestamp};

/// The conventions of a date's [`Readings`].
pub const DAY_FIRST: usize = 0;
pub const MONTH_FIRST: usize = 1;

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// One of a date's three parts.
#[derive(Clone, Copy, PartialEq)]
enum DatePart {
    Short(i64),
    Year(i64),
    Month(i64),
}

/// A date and any time of day after it, read day first and month first.
#[inline(always)]
pub fn readings(text: &[u8]) -> Readings<Time> {
    if let Some(time) = iso_instant(text) { [Some(time); 2] } else { readings_of_any_form(text) }
}

/// The form of most large files, `2024-01-31T09:30:00` with no zone but UTC, in which each digit has its place.
#[inline(always)]
fn iso_instant(text: &[u8]) -> Option<Time> {
    let (date, clock) = text.split_at_checked(10)?;
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = date else { return None };
    let (&[b'T' | b' ', h0, h1, b':', n0, n1, b':', s0, s1], zone @ (b"" | b"Z" | b"+00:00")) =
        clock.split_at_checked(9)?
    else {
        return None;
    };
    let digit = |byte: u8| byte.is_ascii_digit().then(|| i64::from(byte - b'0'));
    let pair = |tens, ones| Some(10 * digit(tens)? + digit(ones)?);
    let clock = time_of_day(pair(h0, h1)?, pair(n0, n1)?, pair(s0, s1)?)?;
    let date = midnight(100 * pair(y0, y1)? + pair(y2, y3)?, pair(m0, m1)?, pair(d0, d1)?)?;
    Some(Time { instant: date.checked_add(clock)?, offset: zone.first().map(|_| 0) })
}

#[inline(always)]
fn readings_of_any_form(text: &[u8]) -> Readings<Time> {
    let Some((midnights, rest)) = compact_date(text).or_else(|| separated_date(text)) else {
        return [None; 2];
    };
    let clock = match rest {
        [] => Some(Clock::utc(0)),
        [b'T' | b't' | b'_' | b'-' | b',' | b';' | b':', rest @ ..] | rest => {
            Clock::parse(rest.trim_ascii_start())
        }
    };
    clock.map_or([None; 2], |clock| clock.on_each(midnights))
}

/// The start of a month that is written with its whole year and no day: `2024-01`, `2024M01`, `1/2024`, `Jan 2024`.
pub fn month_alone(text: &[u8]) -> Option<i64> {
    use DatePart::{Month, Short, Year};
    let (first, rest) = part(text)?;
    // `2024.01` and `2024,01` are numbers.
    let rest = match rest {
        [b'-', b'M', rest @ ..] | [b'M' | b'm', rest @ ..]
            if rest.first().is_some_and(u8::is_ascii_digit) =>
        {
            rest
        }
        [b'-' | b'/' | b' ', rest @ ..] => rest,
        _ => return None,
    };
    match (first, part(rest)?) {
        (Year(year), (Short(month) | Month(month), [])) | (Short(month) | Month(month), (Year(year), [])) => {
            midnight(year, month, 1)
        }
        _ => None,
    }
}

/// Whether these times fall on one day of the month, in more than one year.
pub fn are_monthly(times: &[i64]) -> bool {
    let dates = Vec::from_iter(times.iter().map(|&time| Offset::UTC.to_datetime(timestamp(time))));
    dates.iter().all(|date| date.day() == dates[0].day())
        && dates.iter().any(|date| date.year() != dates[0].year())
}

/// Whether text is a date with no time of day.
pub fn is_date_alone(text: &[u8]) -> bool {
    compact_date(text)
        .or_else(|| separated_date(text))
        .is_some_and(|(readings, rest)| readings != [None; 2] && rest.is_empty())
}

/// Whether one date, such as `24-01-15`, is also a date if it starts with its year.
pub fn also_reads_year_first(text: &[u8]) -> bool {
    matches!(three_parts(text), Some(([DatePart::Short(year), DatePart::Short(month), DatePart::Short(day)], _))
        if midnight(2000 + year, month, day).is_some())
}

/// Whether text starts as a date does, so that failing to read it is a fault and not a footer.
pub fn starts_like_a_date(text: &[u8]) -> bool {
    text.first().is_some_and(u8::is_ascii_digit) || part(without_weekday(text)).is_some()
}

/// Whether text is a date in a year that no time in nanoseconds reaches.
pub fn is_past_limit(text: &[u8]) -> bool {
    let is_far = |year: i64| !(1678..=2261).contains(&year);
    three_parts(text).is_some_and(|(parts, _)| {
        parts.iter().any(|part| matches!(part, &DatePart::Year(year) if is_far(year)))
    }) || text.len() == 8
        && digits_value(text).is_some_and(|date| {
            is_far(date / 10_000) && midnight(2000, date / 100 % 100, date % 100).is_some()
        })
}

/// Whether dates such as `24-01-15` may start with the year: their last part changes most often.
pub fn may_be_year_first<'a>(dates: impl Iterator<Item = &'a str>) -> bool {
    let dates: Vec<[DatePart; 3]> = dates.filter_map(|date| Some(three_parts(date.as_bytes())?.0)).collect();
    let changes = |index: usize| dates.windows(2).filter(|pair| pair[0][index] != pair[1][index]).count();
    dates.iter().all(|date| matches!(date, [DatePart::Short(_), _, DatePart::Short(1..=31)]))
        && changes(2) > changes(0).max(changes(1))
}

/// `20240131`, alone or run together with its time of day.
#[inline(always)]
fn compact_date(text: &[u8]) -> Option<(Readings<i64>, &[u8])> {
    let (date, rest) = text.split_at_checked(8)?;
    let date = digits_value(date)?;
    Some(([midnight(date / 10_000, date / 100 % 100, date % 100); 2], rest))
}

#[inline(always)]
fn separated_date(text: &[u8]) -> Option<(Readings<i64>, &[u8])> {
    use DatePart::{Month, Short, Year};
    // The pivot of POSIX `strptime`.
    let full = |year| if year < 69 { 2000 + year } else { 1900 + year };
    let (mut parts, rest) = three_parts(without_weekday(text))?;
    if let [Short(_) | Month(_), _, Short(year)] = parts {
        parts[2] = Year(full(year));
    }
    let midnights = match parts {
        [Year(year), Short(month) | Month(month), Short(day)]
        | [Month(month), Short(day), Year(year)]
        | [Short(day), Month(month), Year(year)] => [midnight(year, month, day); 2],
        [Short(first), Short(second), Year(year)] => {
            [midnight(year, second, first), midnight(year, first, second)]
        }
        _ => return None,
    };
    Some((midnights, rest))
}

#[inline(always)]
fn three_parts(text: &[u8]) -> Option<([DatePart; 3], &[u8])> {
    let (first, rest) = part(text)?;
    let (second, rest) = part(without_separators(rest))?;
    let (third, rest) = part(without_separators(rest))?;
    // In `Jan 5 10:30` the third number is an hour, not a year.
    (!matches!(
        (first, third, rest),
        (DatePart::Short(_) | DatePart::Month(_), DatePart::Short(_), [b':', ..])
    ))
    .then_some(([first, second, third], rest))
}

#[inline(always)]
fn part(text: &[u8]) -> Option<(DatePart, &[u8])> {
    match split_digits(text) {
        ([], _) => named(text, MONTHS).map(|(month, rest)| (DatePart::Month(month), rest)),
        (digits @ ([_] | [_, _]), rest) => Some((DatePart::Short(digits_value(digits)?), rest)),
        (digits @ [_, _, _, _], rest) => Some((DatePart::Year(digits_value(digits)?), rest)),
        _ => None,
    }
}

/// The number, from 1, of the name that the first word spells or shortens.
fn named<'a>(text: &'a [u8], names: &str) -> Option<(i64, &'a [u8])> {
    let (word, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
    (word.len() >= 3).then_some(())?;
    let is_spelt =
        |name: &str| name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    Some((names.split(' ').position(is_spelt)? as i64 + 1, rest))
}

#[inline(always)]
fn without_weekday(text: &[u8]) -> &[u8] {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return text;
    }
    named(text, WEEKDAYS).map_or(text, |(_, rest)| without_separators(rest))
}

#[inline(always)]
fn without_separators(mut text: &[u8]) -> &[u8] {
    while let [b'-' | b'/' | b'.' | b' ' | b',', rest @ ..] = text {
        text = rest;
    }
    text
}

#[inline(always)]
fn midnight(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Offset::UTC.to_timestamp(date.into()).ok()?.as_second().checked_mul(SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::time::time_text;

    fn read(text: &str) -> [Option<String>; 2] {
        readings(text.as_bytes()).map(|time| time.map(|time| time_text(time.instant)))
    }

    #[test]
    fn one_instant_is_read_in_every_spelling() {
        for text in [
            "2024-03-05T14:30:00Z",
            "2024-03-05 14:30",
            "2024/3/5 2:30 pm",
            "2024.03.05 14:30:00.000",
            "20240305 143000",
            "202403051430",
            "20240305T143000Z",
            "20240305  09:30:00 America/New_York",
            "2024-03-05 09:30:00 EST",
            "2024-03-05 20:00:00+05:30",
            "2024-03-05 09:30:00-05",
            "2024-03-05T15:30:00+01:00[Europe/Paris]",
            "5-Mar-24 14:30",
            "05MAR2024:14:30:00",
            "March 5, 2024, 2:30:00\u{202f}PM",
            "Tue Mar 05 2024 16:30:00 GMT+0200 (Eastern European Standard Time)",
        ] {
            assert_eq!(read(text).map(Option::unwrap_or_default), ["2024-03-05T14:30:00Z"; 2], "{text}");
        }
    }

    #[test]
    fn the_shortcut_for_iso_times_changes_no_reading() {
        let mut taken = 0;
        for text in ["2024-02-29T23:59:59Z", "1969-12-31 24:00:00", "2262-04-11 23:47:16+00:00"] {
            for (place, byte) in (0..text.len()).flat_map(|place| (b' '..=b'~').map(move |it| (place, it))) {
                let mut changed = text.as_bytes().to_vec();
                changed[place] = byte;
                assert_eq!(readings(&changed), readings_of_any_form(&changed), "{}", changed.escape_ascii());
                taken += usize::from(iso_instant(&changed).is_some());
            }
        }
        assert!(taken > 100, "{taken}");
    }

    #[test]
    fn a_year_at_the_end_leaves_the_order_open() {
        assert_eq!(
            read("1/2/99 12:00 AM").map(Option::unwrap),
            ["1999-02-01T00:00:00Z", "1999-01-02T00:00:00Z"]
        );
        assert_eq!(read("13.02.2024"), [Some("2024-02-13T00:00:00Z".into()), None]);
    }

    #[test]
    fn impossible_and_unclear_times_have_no_reading() {
        for text in [
            "2023-02-29",
            "2024-03-05 25:00",
            "2024-03-05 13:00 PM",
            "2024-03-05 10:00 IST",
            "2024-11-03 01:30 America/New_York",
            "Jan 5 10:30:00",
            "9999-12-31",
        ] {
            assert_eq!(read(text), [None, None], "{text}");
        }
    }
}
