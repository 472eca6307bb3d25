//! A file of any format as a table: a header, a sample of its first rows, and one scan of all rows.

mod arrow_cell;
mod columnar;
mod delimited;
mod footer;
mod header;
mod records;
mod source;

use std::convert::Infallible;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

pub use footer::Footer;

use super::cell::{Cell, digits_value, quoted};
use super::{names, number};
use crate::error::{Error, Result};
use crate::limits::MAX_BARS;
use source::Source;

const SAMPLE_ROWS: usize = 1000;
/// Leaves a file of the most bars room for its titles and dropped rows.
const MAX_ROWS: u64 = MAX_BARS as u64 + SAMPLE_ROWS as u64;

pub struct Table {
    /// Empty if the file has none.
    pub header: Vec<String>,
    /// The first rows of data; never empty.
    pub sample: Vec<SampleRow>,
    pub width: usize,
    /// What separates the fields of a text file.
    pub delimiter: Option<u8>,
    /// The numbers of fields that a row may have without its columns having shifted.
    fields: RangeInclusive<usize>,
}

pub struct SampleRow {
    pub number: u64,
    pub cells: Vec<String>,
}

impl SampleRow {
    /// Empty where the cell is blank or missing.
    pub fn cell(&self, index: usize) -> &str {
        self.cells
            .get(index)
            .filter(|cell| !Cell::from_text(cell.as_bytes()).is_blank())
            .map_or("", String::as_str)
    }
}

/// The rows of a table, not yet read.
pub enum Body {
    Delimited(Box<delimited::Body>),
    Columnar(columnar::Body),
}

pub struct Row<'a> {
    /// The line of a text file or the row of a binary one, from 1.
    pub number: u64,
    /// The cells that the scan asked for.
    pub cells: &'a [Cell<'a>],
    /// How many fields the row has, not counting blank ones past the table's width.
    fields: usize,
}

pub enum Scanned<'a, T> {
    Row(Row<'a>),
    Chunk(T),
}

/// Rows that a scan does not visit.
#[derive(Clone, Copy, Default)]
pub struct Skipped {
    pub blank: u64,
    pub headers: u64,
    pub comments: u64,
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
            Source::Text(text) => delimited::open(text, expected)?,
            Source::Columnar(format, file) => columnar::open(format, file)?,
        };
        if table.sample.is_empty() {
            return Err(Error::input("found no rows of numbers; check that the export finished"));
        }
        Ok((table, body))
    }

    pub fn name(&self, index: usize) -> &str {
        self.header.get(index).map_or("", String::as_str)
    }

    /// A column's cells in the sample, without the blank ones.
    pub fn column(&self, index: usize) -> impl Iterator<Item = &str> {
        self.sample.iter().map(move |row| row.cell(index)).filter(|cell| !cell.is_empty())
    }

    /// Whether at least half of a column's sample passes a test, which leaves room for faults and footers.
    pub fn is_mostly(&self, index: usize, test: impl Fn(&str) -> bool) -> bool {
        2 * self.column(index).filter(|cell| test(cell)).count() >= self.column(index).count().max(1)
    }

    pub fn holds_numbers(&self, index: usize) -> bool {
        self.is_mostly(index, |cell| number::rough_value(cell).is_some())
    }

    /// Whether a column only numbers the rows.
    pub fn is_index(&self, index: usize) -> bool {
        let count = |cell: &str| digits_value(cell.as_bytes()).filter(|&count| count < 10_000_000);
        let counts: Vec<i64> = self.column(index).filter_map(count).collect();
        let is_marked = if self.header.is_empty() {
            index == 0
                && matches!(counts.first(), Some(0 | 1))
                && counts.windows(2).all(|pair| pair[1] == pair[0] + 1)
        } else {
            names::is_index(self.name(index))
        };
        let has_company = (0..self.width).any(|other| other != index && self.holds_numbers(other));
        is_marked && self.is_mostly(index, |cell| count(cell).is_some()) && has_company
    }

    /// The column that a flag gives by its number or name.
    pub fn find(&self, flag: &str, asked: &str) -> Result<usize> {
        let matching = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.header.len()).filter(|&index| test(self.name(index))).collect()
        };
        let mut found = matching(&|name| name == asked);
        if let Some(number) = asked.trim().parse().ok().filter(|number| (1..=self.width).contains(number)) {
            found = vec![number - 1];
        } else if found.is_empty() {
            found = matching(&|name| names::key(name) == names::key(asked));
        }
        let (problem, choices) = match found[..] {
            [only] => return Ok(only),
            [] => ("no column", self.listing(0..self.width)),
            _ => ("several columns", self.listing(found)),
        };
        Err(Error::input(format!(
            "{flag} {} matches {problem}; give a name or number from: {choices}",
            quoted(asked)
        )))
    }

    /// Refuses a row whose cells may not be under their own names.
    #[inline(always)]
    pub fn check_width(&self, row: &Row) -> Result<()> {
        if self.fields.contains(&row.fields) {
            return Ok(());
        }
        let remedy = if row.fields > self.width {
            "put quotes around values that hold the delimiter"
        } else {
            "complete or remove the row, which may have been cut short"
        };
        Err(self.error(
            row.number,
            format!("{} fields, where the table has {}; {remedy}", row.fields, self.width),
        ))
    }

    pub fn place(&self, number: u64) -> String {
        format!("{} {number}", if self.delimiter.is_some() { "line" } else { "row" })
    }

    pub fn error(&self, number: u64, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.place(number)))
    }

    pub fn label(&self, index: usize) -> String {
        match self.name(index) {
            "" => format!("column {}", index + 1),
            name => format!("column {}", quoted(name)),
        }
    }

    /// Columns by number, each with its name or else its first value.
    pub fn listing(&self, columns: impl IntoIterator<Item = usize>) -> String {
        const MOST: usize = 20;
        let entry = |index| {
            let name = Some(self.name(index)).filter(|name| !name.is_empty());
            format!("{} {}", index + 1, quoted(name.unwrap_or(self.sample[0].cell(index))))
        };
        let mut columns = columns.into_iter();
        let entries: Vec<String> = columns.by_ref().take(MOST).map(entry).collect();
        entries.join(", ") + if columns.next().is_some() { ", …" } else { "" }
    }
}

fn too_many_rows() -> Error {
    Error::input(format!("holds more than the limit of {MAX_BARS} bars; split it, or use longer bars"))
}

fn unreadable(error: std::io::Error) -> Error {
    Error::input(format!("cannot be read: {error}"))
}
