//! One value of an Arrow array as a cell.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, downcast_dictionary_array};
use arrow_schema::{DataType, TimeUnit};

use crate::market::read::cell::Cell;
use crate::market::time::{DAY, SECOND};

const MILLISECOND: i64 = SECOND / 1000;
const MICROSECOND: i64 = MILLISECOND / 1000;

/// Values that are no use as a time or a number become text that says so, for the refusal to quote.
pub fn cell(array: &dyn Array, row: usize) -> Cell<'_> {
    cell_with(array, row, Cell::from_text)
}

pub fn cell_with<'a>(array: &'a dyn Array, row: usize, from_text: fn(&'a [u8]) -> Cell<'a>) -> Cell<'a> {
    if array.is_null(row) {
        return Cell::Blank;
    }
    macro_rules! value {
        ($type:ty) => {
            array.as_primitive::<$type>().value(row)
        };
    }
    match array.data_type() {
        DataType::Null => Cell::Blank,
        DataType::Float64 => Cell::from_float(value!(Float64Type)),
        DataType::Float32 => Cell::from_float(value!(Float32Type).into()),
        DataType::Float16 => Cell::from_float(value!(Float16Type).into()),
        DataType::Int64 => Cell::Integer(value!(Int64Type)),
        DataType::Int32 => Cell::Integer(value!(Int32Type).into()),
        DataType::Int16 => Cell::Integer(value!(Int16Type).into()),
        DataType::Int8 => Cell::Integer(value!(Int8Type).into()),
        DataType::UInt64 => {
            let value = value!(UInt64Type);
            value.try_into().map_or(Cell::Float(value as f64), Cell::Integer)
        }
        DataType::UInt32 => Cell::Integer(value!(UInt32Type).into()),
        DataType::UInt16 => Cell::Integer(value!(UInt16Type).into()),
        DataType::UInt8 => Cell::Integer(value!(UInt8Type).into()),
        DataType::Decimal32(_, scale) => decimal(value!(Decimal32Type), *scale),
        DataType::Decimal64(_, scale) => decimal(value!(Decimal64Type), *scale),
        DataType::Decimal128(_, scale) => decimal(value!(Decimal128Type), *scale),
        DataType::Decimal256(_, scale) => decimal(value!(Decimal256Type), *scale),
        // Arrow stores UTC whatever the zone.
        DataType::Timestamp(TimeUnit::Second, _) => instant(value!(TimestampSecondType), SECOND),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            instant(value!(TimestampMillisecondType), MILLISECOND)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            instant(value!(TimestampMicrosecondType), MICROSECOND)
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => instant(value!(TimestampNanosecondType), 1),
        DataType::Date32 => instant(value!(Date32Type).into(), DAY),
        DataType::Date64 => instant(value!(Date64Type), MILLISECOND),
        DataType::Time32(TimeUnit::Second) => clock(value!(Time32SecondType).into(), SECOND),
        DataType::Time32(TimeUnit::Millisecond) => clock(value!(Time32MillisecondType).into(), MILLISECOND),
        DataType::Time64(TimeUnit::Microsecond) => clock(value!(Time64MicrosecondType), MICROSECOND),
        DataType::Time64(TimeUnit::Nanosecond) => clock(value!(Time64NanosecondType), 1),
        DataType::Utf8 => from_text(array.as_string::<i32>().value(row).as_bytes()),
        DataType::LargeUtf8 => from_text(array.as_string::<i64>().value(row).as_bytes()),
        DataType::Utf8View => from_text(array.as_string_view().value(row).as_bytes()),
        DataType::Binary => from_text(array.as_binary::<i32>().value(row)),
        DataType::BinaryView => from_text(array.as_binary_view().value(row)),
        DataType::Boolean => Cell::Text(if array.as_boolean().value(row) { b"true" } else { b"false" }),
        _ => downcast_dictionary_array! {
            array => array.key(row).map_or(Cell::Blank, |key| cell_with(array.values(), key, from_text)),
            _ => Cell::Text(b"<unsupported type>"),
        },
    }
}

/// Dividing by a power of ten would round twice; parsing rounds once.
fn decimal(digits: impl std::fmt::Display, scale: i8) -> Cell<'static> {
    format!("{digits}e{}", -i32::from(scale)).parse().map_or(Cell::Blank, Cell::Float)
}

fn instant(count: i64, unit: i64) -> Cell<'static> {
    count.checked_mul(unit).map_or(Cell::Text(b"<out of range>"), Cell::Instant)
}

fn clock(count: i64, unit: i64) -> Cell<'static> {
    count
        .checked_mul(unit)
        .filter(|time| (0..=DAY).contains(time))
        .map_or(Cell::Text(b"<out of range>"), Cell::Clock)
}
