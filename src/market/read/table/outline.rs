//! What is known of a table before its scan: the header, and a sample of its first rows.

use std::collections::BTreeMap;
use std::fmt::Display;

use compact_str::CompactString;

use super::batch::Batch;
use crate::error::{Error, Result};
use crate::market::read::cell::{cell, digits_value, quoted};
use crate::market::read::{names, number};
use crate::setting::setting;
use crate::text::name_key;

pub const SAMPLE_ROWS: usize = 1000;

#[derive(Default)]
pub struct Table {
    /// Empty if the file has none.
    pub header: Vec<String>,
    /// Each column's symbol, from a further header row. Empty if there is none.
    pub tags: Vec<String>,
    /// The columns whose type is a date or an instant, with any zone that it names.
    pub typed_times: BTreeMap<usize, Option<String>>,
    /// The first rows of data; never empty.
    pub sample: Vec<SampleRow>,
    /// The lines with no value in them that lie just above those.
    pub blank_lines: usize,
    pub width: usize,
    /// What separates the fields of a text file.
    pub delimiter: Option<u8>,
    pub(super) places: Places,
    /// The fewest and the most fields that a row may have without its columns having shifted.
    pub(super) fields: [usize; 2],
}

/// What the numbers of its rows count.
#[derive(Clone, Copy, Default)]
pub enum Places {
    #[default]
    Lines,
    Rows,
    /// The rows of one of several sheets, which was not asked for.
    FirstSheet,
    /// In JSON, which has no lines for the header that it was given.
    Candles {
        header_lines: u64,
    },
}

pub struct SampleRow {
    pub number: u64,
    /// Short ones need no memory of their own, which would cost a short file as much as its scan.
    pub cells: Vec<CompactString>,
}

impl SampleRow {
    /// Empty where the cell is blank or missing.
    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).filter(|it| !cell(it.as_bytes()).is_empty()).map_or("", CompactString::as_str)
    }

    pub fn names(&self) -> Vec<String> {
        self.cells.iter().map(|cell| cell.as_str().into()).collect()
    }
}

impl Table {
    pub fn name(&self, index: usize) -> &str {
        self.header.get(index).map_or("", String::as_str)
    }

    /// A column's cells in the sample, without the blank ones.
    pub fn column(&self, index: usize) -> impl Iterator<Item = &str> {
        self.sample.iter().map(move |row| row.cell(index)).filter(|cell| !cell.is_empty())
    }

    /// Whether at least half of a column's sample passes a test, which leaves room for faults and footers.
    pub fn is_mostly(&self, index: usize, test: impl Fn(&str) -> bool) -> bool {
        let cells = self.column(index).count().max(1);
        let (mut passed, mut failed) = (0, 0);
        for cell in self.column(index) {
            *(if test(cell) { &mut passed } else { &mut failed }) += 1;
            if 2 * passed >= cells || 2 * failed > cells {
                break;
            }
        }
        2 * passed >= cells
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

    /// The column that a setting gives by its number or name.
    pub fn find(&self, setting_name: &str, asked: &str) -> Result<usize> {
        let matching = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.header.len()).filter(|&index| test(self.name(index))).collect()
        };
        let mut found = matching(&|name| name == asked);
        if let Some(number) = asked.trim().parse().ok().filter(|number| (1..=self.width).contains(number)) {
            found = vec![number - 1];
        } else if found.is_empty() {
            found = matching(&|name| name_key(name) == name_key(asked));
        }
        let (problem, choices) = match found[..] {
            [only] => return Ok(only),
            [] => ("no column", self.listing(0..self.width)),
            _ => ("several columns", self.listing(found)),
        };
        Err(Error::input(format!(
            "{} {} matches {problem}; give a name or number from: {choices}",
            setting(setting_name),
            quoted(asked)
        )))
    }

    /// Refuses a row whose cells may not be under their own names.
    #[inline(always)]
    pub fn check_width(&self, batch: &Batch, row: usize) -> Result<()> {
        let ([fewest, width], fields) = (self.fields, batch.fields[row] as usize);
        if (fewest..=width).contains(&fields) {
            return Ok(());
        }
        let remedy = if fields > width {
            "put quotes around values that hold the delimiter"
        } else {
            "complete or remove the row, which may have been cut short"
        };
        Err(self.error(batch.numbers[row], format!("{fields} fields, where the table has {width}; {remedy}")))
    }

    pub fn place(&self, number: u64) -> String {
        match self.places {
            Places::Lines => format!("line {number}"),
            Places::Rows => format!("row {number}"),
            Places::FirstSheet => {
                format!("row {number} of the first sheet ({} picks another)", setting("sheet"))
            }
            Places::Candles { header_lines } => format!("candle {}", number - header_lines),
        }
    }

    /// Gives its first columns these names, in place of any that it has.
    pub fn rename(&mut self, list: &str) -> Result<()> {
        self.header = list.split(',').map(|name| name.trim().into()).collect();
        if self.header.len() > self.width {
            let (flag, count, width) = (setting("columns"), self.header.len(), self.width);
            return Err(Error::input(format!("{flag} has {count} names, but the table has {width} columns")));
        }
        self.header.resize(self.width, String::new());
        self.tags.clear();
        Ok(())
    }

    /// Some of its columns alone, each under a new name.
    pub fn narrowed(&self, columns: &[(usize, String)]) -> Self {
        let row = |row: &SampleRow| SampleRow {
            number: row.number,
            cells: columns.iter().map(|column| row.cell(column.0).into()).collect(),
        };
        let typed_time = |place: usize| Some((place, self.typed_times.get(&columns[place].0)?.clone()));
        Self {
            header: columns.iter().map(|column| column.1.clone()).collect(),
            tags: Vec::new(),
            typed_times: (0..columns.len()).filter_map(typed_time).collect(),
            sample: self.sample.iter().map(row).collect(),
            width: columns.len(),
            ..*self
        }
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
