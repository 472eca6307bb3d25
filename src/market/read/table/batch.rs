//! Some rows of a table of any format, as Arrow arrays.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use crate::market::read::cell::cell;
use crate::market::read::epoch::UNITS;
use crate::market::time::{DAY, SECOND, time_text};

/// No time, number or symbol is longer.
pub const LONGEST_CELL: usize = 128;
/// Stands for a time that is missing, unreadable or past the limits.
pub const NO_TIME: i64 = i64::MIN;
/// The text of a binary time that is past the limits.
pub const OUT_OF_RANGE: &str = "<out of range>";

#[derive(Default)]
pub struct Batch {
    /// Each row's line in a text file, or its number in a binary one, from 1.
    pub numbers: Vec<u64>,
    /// Each row's fields, not counting blank ones past the table's width. 0 where no row can have shifted.
    pub fields: Vec<u64>,
    /// By their columns. They have the types that [`simplified`] gives.
    pub arrays: BTreeMap<usize, ArrayRef>,
    pub skipped: Skipped,
}

/// The blank rows, repeated headers and comments that a scan leaves out.
pub type Skipped = [u64; 3];

impl Batch {
    pub fn rows(&self) -> usize {
        self.numbers.len()
    }

    /// A cell as a text file would hold it. It is empty where it is blank, or its column was not read.
    pub fn text(&self, column: usize, row: usize) -> String {
        let Some(array) = self.arrays.get(&column).filter(|it| it.is_valid(row)) else {
            return String::new();
        };
        match array.data_type() {
            DataType::Binary => String::from_utf8_lossy(cell(array.as_binary::<i32>().value(row))).into(),
            DataType::Int64 => array.as_primitive::<Int64Type>().value(row).to_string(),
            DataType::Float64 => match array.as_primitive::<Float64Type>().value(row) {
                value if value.is_nan() => String::new(),
                value => value.to_string(),
            },
            _ => match array.as_primitive::<TimestampNanosecondType>().value(row) {
                NO_TIME => OUT_OF_RANGE.into(),
                time => time_text(time),
            },
        }
    }

    /// A column's fields, likewise. Those of text are as they were written.
    pub fn texts(&self, column: usize) -> BinaryArray {
        let written = self.arrays[&column].as_binary_opt().cloned();
        written.unwrap_or_else(|| {
            BinaryArray::from_iter_values((0..self.rows()).map(|row| self.text(column, row)))
        })
    }

    /// Some rows of several batches, each as its batch and its row. Each column is given with its new place.
    pub fn gather(
        batches: &[Self],
        columns: &[[usize; 2]],
        rows: &[(usize, usize)],
    ) -> Result<Self, ArrowError> {
        let array = |&[column, place]: &[usize; 2]| {
            let sources: Vec<&dyn Array> = batches.iter().map(|batch| &*batch.arrays[&column]).collect();
            Ok((place, arrow_select::interleave::interleave(&sources, rows)?))
        };
        Ok(Self {
            numbers: rows.iter().map(|&(batch, row)| batches[batch].numbers[row]).collect(),
            fields: rows.iter().map(|&(batch, row)| batches[batch].fields[row]).collect(),
            arrays: columns.iter().map(array).collect::<Result<_, ArrowError>>()?,
            skipped: batches[0].skipped,
        })
    }

    /// The rows must be in rising order.
    pub fn with_rows(self, rows: &[usize]) -> Self {
        if rows.len() == self.rows() {
            return self;
        }
        let columns = Vec::from_iter(self.arrays.keys().map(|&column| [column; 2]));
        let rows = Vec::from_iter(rows.iter().map(|&row| (0, row)));
        Self::gather(&[self], &columns, &rows).expect("one batch has one type in each column")
    }
}

/// As doubles, integers or instants in nanoseconds, or else as text, in which a null is empty.
pub fn simplified(array: &dyn Array) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    let instants = |unit: i64| {
        // Databases write infinity as the largest count.
        let time = |count: i64| count.checked_mul(unit).filter(|it| it.unsigned_abs() < i64::MAX as u64);
        let counts = cast(array, &Int64)?;
        let times = counts.as_primitive::<Int64Type>().unary(|count| time(count).unwrap_or(NO_TIME));
        Ok(Arc::<arrow_array::TimestampNanosecondArray>::new(times) as ArrayRef)
    };
    let is_text = |kind: &DataType| kind.is_string() || matches!(kind, Binary | LargeBinary | BinaryView);
    match array.data_type() {
        // Views spare a long value in a dictionary a copy for every row.
        Dictionary(_, values) => {
            simplified(&cast(array, if is_text(values) { &BinaryView } else { values })?)
        }
        Timestamp(unit, _) => instants(UNITS[*unit as usize].1),
        Date32 => instants(DAY),
        Date64 => instants(UNITS[1].1),
        Time32(unit) | Time64(unit) => {
            let (counts, unit) = (cast(array, &Int64)?, UNITS[*unit as usize].1);
            let text = |it: Option<i64>| it.map_or([b' '; 18], |it| clock_text(it.saturating_mul(unit)));
            Ok(Arc::new(BinaryArray::from_iter_values(counts.as_primitive::<Int64Type>().iter().map(text))))
        }
        kind if kind.is_integer() => {
            let exactly = CastOptions { safe: false, ..CastOptions::default() };
            cast_with_options(array, &Int64, &exactly).or_else(|_| cast(array, &Float64))
        }
        kind if kind.is_floating() || kind.is_null() => cast(array, &Float64),
        // Dividing by a power of ten would round twice; parsing rounds once.
        kind if kind.is_numeric() => cast(&cast(array, &Utf8)?, &Float64),
        Boolean => simplified(&cast(array, &Utf8)?),
        kind if is_text(kind) => {
            let views = cast(array, &BinaryView)?;
            let texts = views.as_binary_view().iter().map(|text| text.unwrap_or_default().trim_ascii());
            let short = texts.map(|text| if text.len() > LONGEST_CELL { b"<too long>" } else { text });
            Ok(Arc::new(BinaryArray::from_iter_values(short)))
        }
        _ => Ok(Arc::new(BinaryArray::from_iter_values((0..array.len()).map(|_| "<unsupported type>")))),
    }
}

/// Databases end a day at 24:00, for which `arrow-cast` would refuse the whole column. `format!` is several times slower.
fn clock_text(time: i64) -> [u8; 18] {
    if !(0..=DAY).contains(&time) {
        return *b"<not within a day>";
    }
    let (seconds, mut text) = (time / SECOND, *b"00:00:00.000000000");
    let whole = seconds / 3600 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60;
    let mut rest = whole * SECOND + time % SECOND;
    for digit in text.iter_mut().rev().filter(|byte| byte.is_ascii_digit()) {
        (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
    }
    text
}

/// Makes a batch on any thread.
pub type Piece = Box<dyn FnOnce() -> crate::error::Result<Batch> + Send>;
pub type Pieces = Box<dyn Iterator<Item = crate::error::Result<Piece>> + Send>;
/// Gives the pieces with some columns, which are distinct and in rising order.
pub type Opener = Box<dyn FnOnce(Vec<usize>) -> crate::error::Result<Pieces> + Send>;
