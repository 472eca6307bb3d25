//! The zones that a table's rows give their times in.

use jiff::tz::TimeZone;

use crate::market::time::timestamp;

/// The first bar of each run in one zone. `None` is UTC, and so is every bar before the first run.
#[derive(Default)]
pub struct RowZones(Vec<(usize, Option<TimeZone>)>);

impl RowZones {
    #[inline(always)]
    pub fn push(&mut self, bar: usize, zone: Option<TimeZone>) {
        if self.0.last().map_or(&None, |last| &last.1) != &zone {
            self.0.push((bar, zone));
        }
    }

    /// Adds those of some rows that start at this bar.
    pub fn append(&mut self, first_bar: usize, later: &Self) {
        if later.0.first().is_none_or(|first| first.0 > 0) {
            self.push(first_bar, None);
        }
        later.0.iter().for_each(|(bar, zone)| self.push(first_bar + bar, zone.clone()));
    }

    /// Each bar's offset in seconds, as a column that can follow the bars into order. `None` where all are UTC.
    pub fn offsets(&self, times: &[i64]) -> Option<Vec<f64>> {
        let mut offsets = vec![0.0; self.0.first()?.0];
        let ends = self.0[1..].iter().map(|run| run.0).chain([times.len()]);
        for ((start, zone), end) in self.0.iter().zip(ends) {
            let offset =
                |&time: &i64| zone.as_ref().map_or(0, |zone| zone.to_offset(timestamp(time)).seconds());
            offsets.extend(times[*start..end].iter().map(offset).map(f64::from));
        }
        Some(offsets)
    }
}
