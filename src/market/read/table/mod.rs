//! A file of any format as a table: a header, a sample of its first rows, and one scan of all rows.

mod arrow_cell;
mod columnar;
mod delimited;
mod faults;
mod footer;
mod header;
mod outline;
mod records;
mod row;
mod source;

use std::convert::Infallible;
use std::path::Path;

pub use footer::Footer;
pub use outline::{SampleRow, Table};
pub use row::{Row, Scanned, Skipped};

use crate::error::{Error, Result};
use source::Source;

/// The rows of a table, not yet read.
pub enum Body {
    Delimited(Box<delimited::Body>),
    Columnar(columnar::Body),
}

impl Body {
    /// Visits every row with the cells of `columns`, in that order. An absent column is blank.
    pub fn scan(
        self,
        columns: &[Option<usize>],
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<Skipped> {
        self.scan_with_shortcut(columns, |_, _| None::<Infallible>, |Scanned::Row(row)| visit(row))
    }

    /// As [`Self::scan`], but `shortcut` is first offered chunks of a text's whole lines, each with its first
    /// line's number. What it makes of one is visited in place of those rows.
    pub fn scan_with_shortcut<T: Send>(
        self,
        columns: &[Option<usize>],
        shortcut: impl Fn(&[u8], u64) -> Option<T> + Send,
        mut visit: impl FnMut(Scanned<T>) -> Result<()>,
    ) -> Result<Skipped> {
        match self {
            Self::Delimited(body) => body.scan(columns, shortcut, visit),
            Self::Columnar(body) => {
                body.scan(columns, |row| visit(Scanned::Row(row))).map(|()| Skipped::default())
            }
        }
    }
}

impl Table {
    /// Opens a file. The column names in `expected` help to tell its header from titles.
    pub fn open(path: &Path, expected: &[&str]) -> Result<(Self, Body)> {
        let (table, body) = match Source::open(path)? {
            Source::Text(text) => delimited::open(text, expected)
                .map(|(table, body)| (table, Body::Delimited(Box::new(body))))?,
            Source::Columnar(format, file) => {
                columnar::open(format, file).map(|(table, body)| (table, Body::Columnar(body)))?
            }
        };
        if table.sample.is_empty() {
            return Err(Error::input("found no rows of numbers; check that the export finished"));
        }
        Ok((table, body))
    }
}
