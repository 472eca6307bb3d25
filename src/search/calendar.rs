//! Cuts a walk-forward test by the calendar.

use std::ops::Range;

use jiff::Span;
use jiff::civil::DateTime;

use crate::error::{Error, Result};
use crate::limits::MAX_FOLDS;
use crate::market::time::timestamp;
use crate::market::{Series, Timing};
use crate::setting::setting;

/// Each fold chooses on the time before it, and scores on its own.
#[derive(Clone, Copy, Debug)]
pub struct Calendar {
    train: Span,
    test: Span,
}

impl Calendar {
    pub fn parse(train: &str, test: &str) -> Result<Self> {
        let span = |name: &str, text: &str| {
            let span = text.trim().parse::<Span>().ok().filter(|span| span.is_positive());
            span.ok_or_else(|| {
                Error::usage(format!(
                    "{} {text:?} is not a whole number with a unit, such as 2y, 18mo, 4w, 30d, 12h or 90m",
                    setting(name)
                ))
            })
        };
        Ok(Self { train: span("train", train)?, test: span("test", test)? })
    }

    /// Each fold's bars in and out of sample, among these. Where the series has a gap, a fold may have no bars, and is left out.
    pub fn windows(
        self,
        series: &Series,
        bars: Range<usize>,
        anchored: bool,
    ) -> Result<Vec<[Range<usize>; 2]>> {
        let (local, times, Self { train, test }) = (series.local(), &series.times()[bars.clone()], self);
        let both = format!("{} {train:#} and {} {test:#}", setting("train"), setting("test"));
        if local.timing == Timing::Unknown {
            return Err(Error::input(format!(
                "{both} need times, and {} has none; give the bars' spacing with {}",
                series.name(),
                setting("interval")
            )));
        }
        // Whole days are counted by the date that a bar's day has, so that no edge falls within one.
        let counts_days = [train, test].iter().all(|span| span.years(0).months(0).weeks(0).days(0).is_zero());
        let clock = |time: i64| {
            let wall = if counts_days { local.date(time) } else { local.wall(time) };
            jiff::tz::Offset::UTC.to_datetime(timestamp(wall.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
        };
        let bar_at = |time: Option<DateTime>| {
            bars.start + time.map_or(times.len(), |time| times.partition_point(|&it| clock(it) < time))
        };
        // From the first bar each time, or the 31st would drift to the 28th.
        let after = |tests: usize, training: Span| {
            let tests = test.checked_mul(tests as i64).ok()?;
            let months = |span: Span| 12 * i64::from(span.get_years()) + i64::from(span.get_months());
            let whole = clock(*times.first()?)
                .checked_add(Span::new().try_months(months(tests) + months(training)).ok()?)
                .ok()?;
            whole.checked_add(tests.years(0).months(0)).ok()?.checked_add(training.years(0).months(0)).ok()
        };
        let mut windows = Vec::new();
        for fold in 0.. {
            let [start, cut, end] = [
                after(if anchored { 0 } else { fold }, Span::new()),
                after(fold, train),
                after(fold + 1, train),
            ]
            .map(bar_at);
            if cut == bars.end {
                break;
            } else if windows.len() == MAX_FOLDS || fold == 100 * MAX_FOLDS {
                return Err(Error::input(format!(
                    "{both} make more than {MAX_FOLDS} folds; take a longer {} (m is minutes, and mo months)",
                    setting("test")
                )));
            } else if start < cut && cut < end {
                windows.push([start..cut, cut..end]);
            }
        }
        if windows.is_empty() {
            let (first, last) =
                (series.time_text(bars.start.min(bars.end - 1)), series.time_text(bars.end - 1));
            return Err(Error::input(format!(
                "{both} leave nothing to test on: after the longest warm-up, the series runs from {first} to {last}"
            )));
        }
        Ok(windows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::time::DAY;

    #[test]
    fn edges_fall_on_the_same_day_of_each_month_and_gaps_make_no_fold() {
        // From 2024-01-31, without June and July.
        let times: Vec<i64> = (19_753..20_000)
            .filter(|day| !(19_874..19_935).contains(day))
            .map(|day| day * DAY + DAY / 2)
            .collect();
        let series = Series::new("days", times.clone(), vec![1.0; times.len()]).unwrap();
        let edges = |train, anchored| {
            let windows = Calendar::parse(train, "1mo")?.windows(&series, 0..times.len(), anchored)?;
            let date = |bar: usize| series.time_text(bar)[5..10].to_owned();
            Ok::<_, Error>(
                windows
                    .iter()
                    .map(|it| format!("{} {}", date(it[0].start), date(it[1].start)))
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(
            edges("3mo", false).unwrap(),
            ["01-31 04-30", "04-30 07-31", "07-31 08-31", "07-31 09-30"]
        );
        assert_eq!(edges("7mo", true).unwrap(), ["01-31 08-31", "01-31 09-30"]);
        assert!(edges("2y", false).unwrap_err().to_string().contains("leave nothing to test on"));
        assert!(["2", "-1d", "0d"].iter().all(|train| edges(train, false).is_err()));
    }
}
