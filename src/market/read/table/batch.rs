//! Some rows of a table of any format, as Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, Time64NanosecondType, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use crate::market::read::cell::{Cell, OUT_OF_RANGE};
use crate::market::read::epoch::UNITS;
use crate::market::time::DAY;

/// No time, number or symbol is longer.
pub const LONGEST_CELL: usize = 128;

#[derive(Clone, Default)]
pub struct Batch {
    /// Each row's line in a text file, or its number in a binary one, from 1.
    pub numbers: Vec<u64>,
    /// Each row's fields, not counting blank ones past the table's width. Empty where no row can have shifted.
    pub fields: Vec<u64>,
    /// Each with its column. They have the types that [`simplified`] gives.
    pub arrays: Vec<(usize, ArrayRef)>,
    pub skipped: Skipped,
}

/// The blank rows, repeated headers and comments that a scan leaves out.
pub type Skipped = [u64; 3];

pub struct Row<'a> {
    pub number: u64,
    /// Those that were asked for.
    pub cells: &'a [Cell<'a>],
    pub(super) fields: Option<usize>,
}

impl Batch {
    pub fn array(&self, column: Option<usize>) -> Option<&ArrayRef> {
        self.arrays.binary_search_by_key(&column?, |it| it.0).ok().map(|place| &self.arrays[place].1)
    }

    /// Visits each row with the cells of these columns. An absent one is blank, and the one at `symbol` holds symbols.
    #[inline(always)]
    pub fn each_row<E>(
        &self,
        (columns, symbol): (&[Option<usize>], Option<usize>),
        mut visit: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let arrays = (0..columns.len()).filter_map(|at| Some((at, self.array(columns[at])?)));
        let arrays: Vec<_> = arrays.map(|(at, array)| (at, array.as_binary_opt::<i32>(), &**array)).collect();
        let mut cells = vec![Cell::Blank; columns.len()];
        self.numbers.iter().enumerate().try_for_each(|(row, &number)| {
            for &(at, texts, array) in &arrays {
                cells[at] = match texts {
                    Some(texts) if Some(at) == symbol => Cell::from_symbol(texts.value(row)),
                    Some(texts) => Cell::from_text(texts.value(row)),
                    None => typed_cell(array, row),
                };
            }
            visit(Row { number, cells: &cells, fields: self.fields.get(row).map(|&fields| fields as usize) })
        })
    }
}

fn typed_cell(array: &dyn Array, row: usize) -> Cell<'static> {
    let time = |time: i64, is_usable: bool, cell: fn(i64) -> Cell<'static>| {
        if is_usable { cell(time) } else { Cell::Text(OUT_OF_RANGE.as_bytes()) }
    };
    match array.data_type() {
        _ if array.is_null(row) => Cell::Blank,
        DataType::Float64 => Cell::from_float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Int64 => Cell::Integer(array.as_primitive::<Int64Type>().value(row)),
        DataType::Time64(_) => {
            let clock = array.as_primitive::<Time64NanosecondType>().value(row);
            time(clock, (0..=DAY).contains(&clock), Cell::Clock)
        }
        _ => {
            let instant = array.as_primitive::<TimestampNanosecondType>().value(row);
            time(instant, instant.unsigned_abs() < i64::MAX as u64, Cell::Instant)
        }
    }
}

/// As doubles, integers, instants or times of day in nanoseconds, or else as text, in which a null is empty.
pub fn simplified(array: &dyn Array) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    let scaled = |size: i64| {
        let counts = cast(array, &Int64)?;
        Ok::<_, ArrowError>(
            counts.as_primitive::<Int64Type>().unary::<_, Int64Type>(|it| it.saturating_mul(size)),
        )
    };
    let instants =
        |size| Ok(Arc::new(scaled(size)?.reinterpret_cast::<TimestampNanosecondType>()) as ArrayRef);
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
            Ok(Arc::new(scaled(UNITS[*unit as usize].1)?.reinterpret_cast::<Time64NanosecondType>()))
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

/// Makes a batch on any thread.
pub type Piece = Box<dyn FnOnce() -> crate::error::Result<Batch> + Send>;
pub type Pieces = Box<dyn Iterator<Item = crate::error::Result<Piece>> + Send>;
/// Gives the pieces with some columns, which are distinct and in rising order.
pub type Opener = Box<dyn FnOnce(Vec<usize>) -> crate::error::Result<Pieces> + Send>;
