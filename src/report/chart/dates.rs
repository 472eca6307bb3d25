//! Ticks at round times, for an axis of seconds since 1970 began on some clock.

use jiff::Timestamp;

/// Beyond the time of any bar, and well within the calendar.
pub const FARTHEST: f64 = 1e10;
const MOST_TICKS: f64 = 10.0;

/// In milliseconds.
const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MEAN_MONTH: i64 = 2_629_746 * SECOND;
/// So that weekly ticks fall on Mondays.
const FIRST_MONDAY: i64 = 4 * DAY;

/// A unit, its multiples that make a round step, and how a tick is then written.
const EVEN_STEPS: [(i64, &[i64], &str); 5] = [
    (1, &[5, 10, 20, 50, 100, 200, 500], "%H:%M:%S%.3f"),
    (SECOND, &[1, 2, 5, 10, 15, 30], "%H:%M:%S"),
    (MINUTE, &[1, 2, 5, 10, 15, 30], "%H:%M"),
    (HOUR, &[1, 2, 3, 6, 12], "%H:%M"),
    (DAY, &[1, 2, 4, 7, 14], DAY_OF_MONTH),
];
const MONTH_STEPS: [i64; 10] = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600];
const DAY_OF_MONTH: &str = "%-d %b";

fn written(millisecond: i64, pattern: &str) -> String {
    Timestamp::from_millisecond(millisecond)
        .map(|time| time.strftime(pattern).to_string())
        .unwrap_or_default()
}

/// Gives the year and the day, which a tick may leave out.
pub fn title(first: f64, last: f64, clock: &str) -> String {
    let pattern = if last - first < (10 * DAY / SECOND) as f64 { "%Y-%m-%d %H:%M" } else { "%Y-%m-%d" };
    let [first, last] = [first, last].map(|time| written((time * 1e3) as i64, pattern));
    format!("{first} to {last}, {clock}")
}

pub fn ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let (low, high) = ((low * 1e3).ceil() as i64, (high * 1e3).floor() as i64);
    let least_step = ((high - low) as f64 / MOST_TICKS) as i64;
    let mut even_steps = EVEN_STEPS
        .into_iter()
        .flat_map(|(unit, counts, pattern)| counts.iter().map(move |count| (count * unit, pattern)));
    let (times, pattern) = match even_steps.find(|&(step, _)| step >= least_step) {
        Some((step, pattern)) => {
            let first = low + (FIRST_MONDAY - low).rem_euclid(step);
            ((0..).map(|count| first + count * step).take_while(|&time| time <= high).collect(), pattern)
        }
        None => {
            let months =
                MONTH_STEPS.into_iter().find(|months| months * MEAN_MONTH >= least_step).unwrap_or(1200);
            (month_starts(low, high, months), if months < 12 { "%b %Y" } else { "%Y" })
        }
    };
    let tick = |time: i64| {
        let is_midnight = time % DAY == 0 && pattern.starts_with("%H");
        (time as f64 / 1e3, written(time, if is_midnight { DAY_OF_MONTH } else { pattern }))
    };
    times.into_iter().map(tick).collect()
}

fn month_starts(low: i64, high: i64, stride: i64) -> Vec<i64> {
    let start = |month: i64| {
        let date = jiff::civil::Date::new((month / 12) as i16, (month % 12 + 1) as i8, 1).ok()?;
        Some(date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs() * SECOND)
    };
    let near = |time: i64| 1970 * 12 + time / MEAN_MONTH;
    let months = (near(low) - 2..=near(high) + 2).filter(|month| month % stride == 0);
    months.filter_map(start).filter(|time| (low..=high).contains(time)).collect()
}
