//! What prices are read from: a file, or a table in memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::file_name::{full_name, short_name, symbol_name};
use super::options::ReadOptions;
use super::positions::check_positions;
use super::table::{Body, Table};
use crate::error::{Error, Result};
use crate::market::Series;
use crate::text::printable;

/// A file or a table of prices.
#[derive(Clone, Debug)]
pub struct Input {
    pub(super) content: Content,
    pub(super) symbol: String,
    pub(super) lines: Vec<GivenLine>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    File(PathBuf),
    Table(Vec<RecordBatch>),
}

/// A column that a caller gives, or a family of them. NaN is a gap.
#[derive(Clone, Debug)]
pub struct GivenLine {
    /// What rules call it.
    pub name: String,
    /// The values of each line in the family, or of the only one.
    pub members: Vec<Arc<Vec<f64>>>,
}

impl Input {
    /// A file, or a folder of them.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self { symbol: printable(&symbol_name(path)), content: Content::File(path.into()), lines: Vec::new() }
    }

    /// A table in memory, read by the same rules as a file. There must be a batch, though it may have no row.
    pub fn table(name: &str, batches: Vec<RecordBatch>) -> Self {
        Self { symbol: printable(name), content: Content::Table(batches), lines: Vec::new() }
    }

    /// Under another symbol than its file's name.
    pub fn named(self, symbol: &str) -> Self {
        Self { symbol: printable(symbol), ..self }
    }

    /// Adds columns for the rules. Each has a value for every row of a table, or for every bar of a file.
    pub fn with_lines(self, lines: Vec<GivenLine>) -> Self {
        Self { lines, ..self }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Content::File(path) = &self.content { Some(path) } else { None }
    }

    /// For reports.
    pub(super) fn short_name(&self) -> String {
        self.path().map_or(self.symbol.clone(), short_name)
    }

    /// For messages.
    pub(super) fn full_name(&self) -> String {
        self.path().map_or(self.symbol.clone(), full_name)
    }

    pub(super) fn open(&self, options: &ReadOptions) -> Result<(Table, Body)> {
        let asked = [&options.time_column, &options.price_column].into_iter().filter_map(Option::as_deref);
        match &self.content {
            Content::File(path) => Table::open(path, options.text_encoding()?, &asked.collect::<Vec<_>>()),
            Content::Table(batches) => {
                let rows = batches.iter().map(RecordBatch::num_rows).sum();
                self.lines.iter().try_for_each(|line| line.check_length(rows, "row"))?;
                Table::in_memory(batches)
            }
        }
    }

    /// Its lines that go by rows, and those that go by bars.
    pub(super) fn lines(&self) -> [&[GivenLine]; 2] {
        if self.path().is_some() { [&[], &self.lines] } else { [&self.lines, &[]] }
    }
}

impl GivenLine {
    /// Refuses anything but positions: -1, 0 and 1, and NaN before a member's first value.
    pub fn check_positions(&self) -> Result<()> {
        check_positions(&self.name, self.members.iter().map(|sides| &sides[..]))
    }

    fn check_length(&self, count: usize, noun: &str) -> Result<()> {
        let Some(values) = self.members.iter().find(|values| values.len() != count) else { return Ok(()) };
        Err(Error::input(format!(
            "{:?} has {} values for {count} {noun}s; give one for each {noun}, and a column for each line",
            self.name,
            values.len()
        )))
    }

    pub(super) fn at_rows(&self, rows: &[usize]) -> Self {
        let is_whole = rows.iter().copied().eq(0..self.members[0].len());
        let pick = |values: &Arc<Vec<f64>>| match is_whole {
            true => Arc::clone(values),
            false => Arc::new(rows.iter().map(|&row| values[row]).collect()),
        };
        Self { name: self.name.clone(), members: self.members.iter().map(pick).collect() }
    }

    pub(crate) fn add_to(&self, series: &mut Series) -> Result<()> {
        self.check_length(series.bars(), "bar")?;
        let mut column = series.checked_column(&self.name, self.members.clone())?;
        column.is_line = true;
        series.columns.push(column);
        Ok(())
    }
}
