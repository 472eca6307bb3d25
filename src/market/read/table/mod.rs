//! A file of any format as a table: a header, a sample of its first rows, and one scan of all rows.

mod archive;
mod arrow_cell;
mod columnar;
mod delimited;
mod faults;
mod footer;
mod header;
mod json;
mod outline;
mod records;
mod row;
mod source;
mod spool;
mod workbook;

use std::convert::Infallible;
use std::path::Path;

use arrow_array::RecordBatch;
use encoding_rs::Encoding;

pub use footer::Footer;
pub use outline::{SampleRow, Table};
pub use row::{Bulk, Row, Scanned, Skipped};
pub use spool::{Body as SpooledRows, Spool};

use crate::error::{Error, Result};
use source::ByteSource;

/// The rows of a table, not yet read.
pub enum Body {
    Delimited(Box<delimited::Body>),
    Columnar(columnar::Body),
    Spooled(SpooledRows),
}

impl Body {
    /// Visits every row with the cells of `columns`, in that order. An absent column is blank.
    pub fn scan(
        self,
        columns: &[Option<usize>],
        visit: impl FnMut(Row) -> Result<()> + Send,
    ) -> Result<Skipped> {
        self.scan_with_symbol(columns, None, visit)
    }

    /// As [`Self::scan`], where `symbol` is the place among `columns` of one that holds symbols.
    pub fn scan_with_symbol(
        self,
        columns: &[Option<usize>],
        symbol: Option<usize>,
        mut visit: impl FnMut(Row) -> Result<()> + Send,
    ) -> Result<Skipped> {
        self.scan_with_shortcut(columns, symbol, |_, _| None::<Infallible>, |Scanned::Row(row)| visit(row))
    }

    /// As [`Self::scan_with_symbol`], but `shortcut` is first offered many rows at once, with the first one's
    /// number. What it makes of one is visited in place of those rows.
    pub fn scan_with_shortcut<T: Send>(
        self,
        columns: &[Option<usize>],
        symbol: Option<usize>,
        shortcut: impl Fn(Bulk, u64) -> Option<T>,
        mut visit: impl FnMut(Scanned<T>) -> Result<()> + Send,
    ) -> Result<Skipped> {
        match self {
            Self::Delimited(body) => {
                return body.scan(columns, symbol, move |text, line| shortcut(Bulk::Text(text), line), visit);
            }
            Self::Columnar(body) => body.scan(columns, symbol, shortcut, visit)?,
            Self::Spooled(rows) => rows.scan(columns, |row| visit(Scanned::Row(row)))?,
        }
        Ok(Skipped::default())
    }
}

impl Table {
    /// Opens a file. The column names in `expected` help to tell its header from titles.
    pub fn open(path: &Path, encoding: Option<&'static Encoding>, expected: &[&str]) -> Result<(Self, Body)> {
        match ByteSource::open(path, encoding)? {
            ByteSource::Text(text, places) => {
                let (table, body) = delimited::open(text, places, expected)?;
                table.with_rows(Body::Delimited(Box::new(body)))
            }
            ByteSource::Columnar(format, file) => Self::of_columns(columnar::Body::File(format, file)),
        }
    }

    /// There must be a batch.
    pub fn in_memory(batches: &[RecordBatch]) -> Result<(Self, Body)> {
        Self::of_columns(columnar::Body::Memory(batches.to_vec()))
    }

    fn of_columns(body: columnar::Body) -> Result<(Self, Body)> {
        body.outline()?.with_rows(Body::Columnar(body))
    }

    fn with_rows(self, body: Body) -> Result<(Self, Body)> {
        if self.sample.is_empty() {
            return Err(Error::input("found no rows of numbers; check that the export finished"));
        }
        Ok((self, body))
    }
}
