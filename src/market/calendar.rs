//! The columns that every series with dates has, from its bars' local times.

use super::Series;
use super::time::{DAY, MINUTE, timestamp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calendar {
    Clock,
    Weekday,
    Day,
    Month,
}

impl Calendar {
    pub const ALL: [(Self, &str, &str); 4] = [
        (Self::Clock, "clock", "the bar's local time in minutes from midnight, which compares with 09:30"),
        (Self::Weekday, "weekday", "its day's place in the week, from Monday as 1"),
        (Self::Day, "day", "its day of the month"),
        (Self::Month, "month", "its month, from January as 1"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|known| known.1.eq_ignore_ascii_case(name)).map(|known| known.0)
    }

    pub fn values(self, series: &Series) -> Vec<f64> {
        let (local, mut known) = (series.local(), (i128::MAX, 0));
        let value = |&time: &i64| {
            if self == Self::Clock {
                return local.wall(time).rem_euclid(DAY.into()) as f64 / MINUTE as f64;
            }
            let midnight = local.date(time);
            if known.0 != midnight {
                let midnight = midnight.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
                let date = jiff::tz::Offset::UTC.to_datetime(timestamp(midnight)).date();
                known.1 =
                    [date.weekday().to_monday_one_offset(), date.day(), date.month()][self as usize - 1];
            }
            known.0 = midnight;
            known.1.into()
        };
        series.times().iter().map(value).collect()
    }
}
