//! A series' wall clock, by which its candles and days are cut and its times are shown.

use std::ops::Range;

use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

use super::time::{DAY, MINUTE, SECOND, time_text, timestamp};
use super::timeframe::Span;

/// The default is UTC, with days from midnight.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LocalTime {
    /// From each instant on, the clock is this many seconds ahead of UTC. Before the first it is UTC.
    offsets: Vec<(i64, i32)>,
    /// Where the offsets are those of a named zone.
    name: Option<String>,
    /// From midnight to the start of that date's day.
    pub(super) day_start: i64,
    pub timing: Timing,
}

/// What is known of when the bars were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Timing {
    #[default]
    Dated,
    /// Only the interval. The times count from the Unix epoch, and are not shown.
    Spaced,
    /// Only the order. The times are minutes, and mean nothing.
    Unknown,
}

/// A time that was typed, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    /// It named its zone.
    Instant(i64),
    /// On the series' own clock.
    Local(i64),
    /// The midnight of a date that stands for its whole day.
    Day(i64),
}

impl LocalTime {
    pub fn undated(timing: Timing) -> Self {
        Self { timing, ..Self::default() }
    }

    /// The times must be in order.
    pub(super) fn set_zone(&mut self, zone: &TimeZone, times: &[i64]) {
        let (first, last) = (timestamp(times[0]), timestamp(times[times.len() - 1]));
        let changes = zone.following(first).take_while(|change| change.timestamp() <= last);
        let changes =
            changes.map(|change| (change.timestamp().as_nanosecond() as i64, change.offset().seconds()));
        self.set_offsets([(i64::MIN, zone.to_offset(first).seconds())].into_iter().chain(changes));
        self.name = zone.iana_name().filter(|&name| name != "UTC").map(Into::into);
    }

    /// From instants in order, each with its offset in seconds. The first offset also holds before its instant.
    pub(super) fn set_offsets(&mut self, offsets: impl Iterator<Item = (i64, i32)>) {
        (self.offsets, self.name) = (Vec::new(), None);
        for (place, (time, offset)) in offsets.enumerate() {
            if offset != self.offsets.last().map_or(0, |last| last.1) {
                self.offsets.push((if place == 0 { i64::MIN } else { time }, offset));
            }
        }
    }

    pub fn is_dated(&self) -> bool {
        self.timing == Timing::Dated
    }

    pub fn is_utc(&self) -> bool {
        self.offsets.is_empty()
    }

    /// Its IANA name or its one offset. `None` for UTC, and where the rows give several offsets.
    pub fn zone_name(&self) -> Option<String> {
        match self.offsets[..] {
            [(i64::MIN, seconds)] if self.name.is_none() => Some(format!(
                "{}{}",
                if seconds < 0 { '-' } else { '+' },
                clock_text(i64::from(seconds.abs()) * SECOND)
            )),
            _ => self.name.clone(),
        }
    }

    /// `None` for midnight.
    pub fn day_start_text(&self) -> Option<String> {
        (self.day_start != 0).then(|| clock_text(self.day_start.rem_euclid(DAY)))
    }

    fn offset(&self, time: i64) -> i32 {
        self.offsets[..self.offsets.partition_point(|change| change.0 <= time)]
            .last()
            .map_or(0, |change| change.1)
    }

    /// What the clock shows, counted as if it were UTC.
    pub fn wall(&self, time: i64) -> i128 {
        i128::from(time) + i128::from(i64::from(self.offset(time)) * SECOND)
    }

    /// The midnight of the date whose day holds this time.
    pub fn date(&self, time: i64) -> i128 {
        Span::Fixed(DAY).around(self.wall(time) - i128::from(self.day_start)).start
    }

    /// Of [`Series::shown_time`](super::Series::shown_time): ISO 8601 with its offset, or the bar's number.
    pub fn text(&self, time: i64) -> String {
        match Offset::from_seconds(self.offset(time)) {
            _ if !self.is_dated() => format!("bar {time}"),
            Ok(offset) if offset != Offset::UTC => timestamp(time).display_with_offset(offset).to_string(),
            _ => time_text(time),
        }
    }

    /// Each run of bars with one offset, and that offset in nanoseconds.
    fn runs<'a>(&'a self, times: &'a [i64]) -> impl DoubleEndedIterator<Item = (Range<usize>, i128)> + 'a {
        let edge = move |change: usize| {
            self.offsets
                .get(change)
                .map_or(times.len(), |change| times.partition_point(|&time| time < change.0))
        };
        let run = move |next: usize| match next.checked_sub(1) {
            None => (0..edge(0), 0),
            Some(change) => {
                (edge(change)..edge(next), i128::from(i64::from(self.offsets[change].1) * SECOND))
            }
        };
        (0..=self.offsets.len()).map(run).filter(|run| !run.0.is_empty())
    }

    /// Visits each candle's first bar, with the instant at which the candle began by that bar's clock.
    pub fn each_candle(&self, times: &[i64], span: Span, mut visit: impl FnMut(usize, i128)) {
        let (mut candle, mut last_offset) = (0..0, 0);
        for (bars, offset) in self.runs(times) {
            // Otherwise the hour that the clocks repeat would be one candle with the hour before it.
            if std::mem::replace(&mut last_offset, offset) != offset && span.shortest() < DAY {
                candle = 0..0;
            }
            let shift = offset - i128::from(self.day_start);
            for (bar, &time) in bars.clone().zip(&times[bars]) {
                if !candle.contains(&(i128::from(time) + shift)) {
                    candle = span.around(i128::from(time) + shift);
                    visit(bar, candle.start - shift);
                }
            }
        }
    }

    /// Each candle's first bar, and then the number of bars.
    pub fn candle_starts(&self, times: &[i64], span: Span) -> Vec<u32> {
        let mut starts = Vec::new();
        self.each_candle(times, span, |bar, _| starts.push(bar as u32));
        starts.push(times.len() as u32);
        starts
    }

    /// The instants that a typed time stands for, on a clock with this offset.
    fn instants(&self, when: When, offset: i128) -> Range<i128> {
        let (start, length) = match when {
            When::Instant(time) => (time.into(), 1),
            When::Local(time) => (i128::from(time) - offset, 1),
            When::Day(midnight) => (i128::from(midnight) + i128::from(self.day_start) - offset, DAY.into()),
        };
        start..start + length
    }

    /// The first bar at or after a time, or the number of bars.
    pub fn first_from(&self, times: &[i64], when: When) -> usize {
        let first = |(bars, offset): (Range<usize>, i128)| {
            let start = self.instants(when, offset).start;
            let first = bars.start + times[bars.clone()].partition_point(|&time| i128::from(time) < start);
            bars.contains(&first).then_some(first)
        };
        self.runs(times).find_map(first).unwrap_or(times.len())
    }

    /// How many bars there are up to the end of a time.
    pub fn count_to(&self, times: &[i64], when: When) -> usize {
        let count = |(bars, offset): (Range<usize>, i128)| {
            let end = self.instants(when, offset).end;
            let within = times[bars.clone()].partition_point(|&time| i128::from(time) < end);
            (within > 0).then_some(bars.start + within)
        };
        self.runs(times).rev().find_map(count).unwrap_or(0)
    }
}

fn clock_text(since_midnight: i64) -> String {
    format!("{:02}:{:02}", since_midnight / MINUTE / 60, since_midnight / MINUTE % 60)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::Series;

    const HOUR: i64 = 60 * MINUTE;
    /// 2024-11-03, on which New York's clocks went back at 06:00 UTC.
    const SUNDAY: i64 = 20_030 * DAY;

    fn half_hours() -> Series {
        let times = (-48..96).map(|step| SUNDAY + step * HOUR / 2).collect();
        Series::new("s", times, vec![1.0; 144]).unwrap().with_zone("America/New_York").unwrap()
    }

    fn starts(series: &Series, duration: i64) -> Vec<String> {
        let starts = series.local().candle_starts(series.times(), Span::Fixed(duration));
        starts[1..starts.len() - 1]
            .iter()
            .map(|&bar| series.time_text(bar as usize)[8..].to_owned())
            .collect()
    }

    #[test]
    fn days_follow_the_clock_and_a_repeated_hour_is_two_candles() {
        let series = half_hours();
        assert_eq!(starts(&series, DAY), ["02T00:00:00-04:00", "03T00:00:00-04:00", "04T00:00:00-05:00"]);
        assert_eq!(
            starts(&series, 4 * HOUR)[6..9],
            ["03T00:00:00-04:00", "03T01:00:00-05:00", "03T04:00:00-05:00"]
        );
        let series = series.with_day_start("17:00").unwrap();
        assert_eq!(starts(&series, DAY), ["02T17:00:00-04:00", "03T17:00:00-05:00", "04T17:00:00-05:00"]);
        assert_eq!(starts(&series, 7 * DAY), ["03T17:00:00-05:00"]);
    }

    #[test]
    fn a_typed_time_is_local_unless_it_names_its_zone() {
        let series = half_hours();
        let period = |when| {
            let (local, times) = (series.local(), series.times());
            [local.first_from(times, when), local.count_to(times, when) - 1].map(|bar| series.time_text(bar))
        };
        assert_eq!(period(When::Day(SUNDAY)), ["2024-11-03T00:00:00-04:00", "2024-11-03T23:30:00-05:00"]);
        assert_eq!(
            period(When::Local(SUNDAY + HOUR)),
            ["2024-11-03T01:00:00-04:00", "2024-11-03T01:00:00-05:00"]
        );
        assert_eq!(period(When::Instant(SUNDAY)), ["2024-11-02T20:00:00-04:00"; 2]);
    }
}
