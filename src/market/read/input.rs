//! What prices are read from: a file, or a table in memory.

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;

use super::file_name::{full_name, is_standard_input, short_name, symbol_name};
use super::options::ReadOptions;
use super::table::{self, Body, Table};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::market::{Given, GivenLine, Signals};
use crate::text::printable;

/// A file or a table of prices.
#[derive(Clone, Debug)]
pub struct Input {
    pub(super) content: Content,
    pub(super) symbol: String,
    pub(super) given: Given,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    File(PathBuf),
    Table(Vec<RecordBatch>),
}

impl Input {
    /// A file, or a folder of them.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self {
            symbol: printable(&symbol_name(path)),
            content: Content::File(path.into()),
            given: Given::default(),
        }
    }

    /// A table in memory, read by the same rules as a file. There must be a batch, though it may have no row.
    pub fn table(name: &str, batches: Vec<RecordBatch>) -> Self {
        Self { symbol: printable(name), content: Content::Table(batches), given: Given::default() }
    }

    /// Under another symbol than its file's name.
    pub fn named(self, symbol: &str) -> Self {
        Self { symbol: printable(symbol), ..self }
    }

    /// Adds columns for the rules. Each has a value for every row of a table, or for every bar of a file.
    pub fn with_lines(self, lines: Vec<GivenLine>) -> Self {
        Self { given: Given { lines, ..self.given }, ..self }
    }

    /// Adds the signals for a grid that [books them](crate::GridBuilder::signals), likewise.
    pub fn with_signals(self, signals: Signals) -> Self {
        Self { given: Given { signals: Some(signals), ..self.given }, ..self }
    }

    pub(crate) fn lines(&self) -> &[GivenLine] {
        &self.given.lines
    }

    /// Unlike a pipe.
    pub(super) fn can_be_read_again(&self) -> bool {
        self.path().is_none_or(|path| !is_standard_input(path) && path.is_file())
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

    pub(super) fn open(&self, options: &ReadOptions, cancel: &Cancel) -> Result<(Table, Body)> {
        let asked = [&options.time_column, &options.price_column].into_iter().filter_map(Option::as_deref);
        match &self.content {
            Content::File(path) => table::open(path, options, &asked.collect::<Vec<_>>(), cancel),
            Content::Table(batches) => {
                self.given.check_length(batches.iter().map(RecordBatch::num_rows).sum(), "row")?;
                table::in_memory(batches, options, cancel)
            }
        }
    }
}
