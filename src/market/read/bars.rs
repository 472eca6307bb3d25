//! The bars that a table's rows gave, and where each came from.

use std::sync::Arc;

use super::columns::Columns;
use super::note::Findings;
use super::table::Table;
use crate::error::{Error, Result};
use crate::limits::MAX_BARS;
use crate::setting::setting;

#[derive(Default)]
pub struct Bars {
    /// Where files are joined, these are the first one's.
    pub table: Arc<Table>,
    pub columns: Arc<Columns>,
    pub times: Vec<i64>,
    pub closes: Vec<f64>,
    /// In the order of [`Columns::extras`].
    pub extras: Vec<Vec<f64>>,
    /// The closes of [`Columns::twin`], with NaN for a gap. Empty without one.
    pub twin: Vec<f64>,
    /// Each row's own offset in seconds. Empty where all are UTC.
    pub offsets: Vec<f64>,
    /// Each bar's row. Empty unless a caller's lines must follow it.
    pub rows: Vec<f64>,
    pub origins: Origins,
    /// Where files are joined, the first bar of each, and its name.
    pub files: Vec<(usize, String)>,
    pub findings: Findings,
}

/// The line or row of each bar, kept as the starts of unbroken runs to spare a number per bar.
#[derive(Default)]
pub struct Origins(Vec<(usize, u64)>);

impl Origins {
    pub fn push(&mut self, bar: usize, row: u64) {
        if self.0.last().is_none_or(|&(first_bar, first_row)| first_row + (bar - first_bar) as u64 != row) {
            self.0.push((bar, row));
        }
    }

    pub fn row(&self, bar: usize) -> u64 {
        let (first_bar, first_row) = self.0[self.0.partition_point(|&(first_bar, _)| first_bar <= bar) - 1];
        first_row + (bar - first_bar) as u64
    }
}

impl Bars {
    /// Takes in the next file's.
    pub fn append(&mut self, mut next: Self) -> Result<()> {
        let (count, more) = (self.times.len(), next.times.len());
        if !self.columns.can_join(&next.columns) {
            let (join, first) = (setting("join"), &self.files[0].1);
            return Err(Error::input(format!(
                "{join} needs times and the same columns in every file, as in {first}"
            )));
        } else if count + more > MAX_BARS {
            return Err(Error::input(format!("takes the series past the limit of {MAX_BARS} bars")));
        }
        if self.offsets.len() + next.offsets.len() > 0 {
            self.offsets.resize(count, 0.0);
            next.offsets.resize(more, 0.0);
        }
        self.values_mut().zip(next.values_mut()).for_each(|(values, more)| values.append(more));
        self.times.append(&mut next.times);
        next.origins.0.iter().for_each(|&(bar, row)| self.origins.push(count + bar, row));
        self.files.extend(next.files.into_iter().map(|(_, name)| (count, name)));
        self.findings.count(next.findings.skipped, next.findings.unusable);
        Ok(())
    }

    /// A bar's line or row, before the bars are put in order.
    pub fn place(&self, bar: usize) -> String {
        let file = self.files.iter().rfind(|file| file.0 <= bar).map(|file| format!(" of {}", file.1));
        self.table.place(self.origins.row(bar)) + &file.unwrap_or_default()
    }

    /// All that has a value for each bar, but the times.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        let own = [&mut self.closes, &mut self.twin, &mut self.offsets, &mut self.rows];
        own.into_iter().chain(&mut self.extras).filter(|values| !values.is_empty())
    }
}
