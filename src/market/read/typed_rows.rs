//! A shortcut for binary tables: timestamps and doubles with nothing to drop or refuse need no cells.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, PrimitiveArray};
use arrow_schema::{DataType, TimeUnit};

use super::columns::{Columns, FIRST_EXTRA};
use super::epoch::UNITS;
use super::plain_rows::{Piece, Run};
use crate::limits::{COLUMN_VALUES, PRICES};

/// `arrays` are those of [`Columns::wanted`].
pub fn parse(arrays: &[Option<&dyn Array>], columns: &Columns, first_line: u64) -> Option<Run> {
    let (true, &[Some(times), None, Some(closes), ..]) = (columns.are_plain(), arrays) else { return None };
    let doubles = |array: &dyn Array, is_usable: fn(&f64) -> bool| {
        let values =
            array.as_primitive_opt::<Float64Type>().filter(|array| array.null_count() == 0)?.values();
        values.iter().all(is_usable).then(|| values.to_vec())
    };
    let extra =
        |array: &Option<&dyn Array>| doubles((*array)?, |it| it.is_nan() || COLUMN_VALUES.contains(it));
    let piece = Piece {
        closes: doubles(closes, |close| PRICES.contains(close)).filter(|closes| !closes.is_empty())?,
        times: instants(times)?,
        zones: Default::default(),
        extras: arrays[FIRST_EXTRA..].iter().map(extra).collect::<Option<_>>()?,
    };
    Some(Run { first_line, pieces: vec![piece] })
}

fn instants(array: &dyn Array) -> Option<Vec<i64>> {
    let (DataType::Timestamp(unit, _), 0) = (array.data_type(), array.null_count()) else { return None };
    let units = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
    let (_, size) = UNITS[units.iter().position(|known| known == unit)?];
    let counts = array.to_data().into_builder().data_type(DataType::Int64).build().ok()?;
    PrimitiveArray::<Int64Type>::from(counts).values().iter().map(|count| count.checked_mul(size)).collect()
}
