//! Reads a column of times, and decides the order of day and month.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampNanosecondType};
use arrow_array::{ArrayRef, BinaryArray};
use arrow_schema::DataType;

use super::two_way::TwoWay;
use crate::error::Result;
use crate::market::read::cell::cell;
use crate::market::read::table::{Batch, NO_TIME, Table};
use crate::market::read::time_column::TimeColumn;
use crate::market::read::time_format::TimeFormat;
use crate::market::read::{calendar, clock, epoch};
use crate::setting::setting;

#[derive(Default)]
pub struct Times {
    /// With [`NO_TIME`] where a row has none.
    pub instants: TwoWay<i64>,
    /// Each row's own offset in seconds, up to the last that is not UTC.
    pub offsets: TwoWay<f64>,
}

impl Times {
    pub fn read(batch: &Batch, column: &TimeColumn) -> Self {
        let typed = match typed(&batch.arrays[&column.index], &column.format) {
            Some(instants) if column.clock.is_none() => {
                return Self { instants: TwoWay::of(instants), ..Self::default() };
            }
            typed => typed,
        };
        let written = typed.is_none().then(|| match column.parts[..] {
            [] => batch.texts(column.index),
            _ => BinaryArray::from_iter_values((0..batch.rows()).map(|row| column.date(batch, row))),
        });
        let clocks = column.clock.map(|clock| batch.texts(clock.index));
        let mut times = Self { instants: TwoWay::of(Vec::with_capacity(batch.rows())), ..Self::default() };
        for (row, &number) in batch.numbers.iter().enumerate() {
            let date = if let Some(dates) = &written { cell(dates.value(row)) } else { &[] };
            let clock = if let Some(clocks) = &clocks { cell(clocks.value(row)) } else { &[] };
            let readings = match &typed {
                Some(dates) => column.with_clock([(dates[row] != NO_TIME).then_some(dates[row]); 2], clock),
                None => column.readings(date, clock),
            };
            times.instants.push(readings.map(|time| Some(time?.instant)), NO_TIME, number, date);
            let offsets = readings.map(|time| Some(time?.offset.unwrap_or(0)));
            if !matches!(offsets, [None | Some(0), None | Some(0)]) {
                times.offsets.values.resize(row, 0.0);
                times.offsets.push(offsets.map(|it| it.map(f64::from)), 0.0, number, date);
            }
        }
        times
    }

    /// Takes in the rows below.
    pub fn append(&mut self, below: Self) {
        if !below.offsets.values.is_empty() {
            self.offsets.values.resize(self.instants.values.len(), 0.0);
            self.offsets.append(below.offsets);
        }
        self.instants.append(below.instants);
    }

    /// The instants, their offsets unless all are UTC, and a remark on their form.
    pub fn settled(
        mut self,
        column: &TimeColumn,
        table: &Table,
    ) -> Result<(Vec<i64>, Vec<f64>, Option<String>)> {
        let order = self.instants.convention(table, ["is day first", "is month first"], |_| {
            // Read the other way, monthly bars would be the first twelve days of each year.
            match [0, 1].map(|order| calendar::are_monthly(&self.instants.clone().into_values(Some(order)))) {
                [one, other] if one != other => Ok(usize::from(other)),
                _ => Err(format!(
                    "is ambiguous, and no date in the column settles it; give {0} day-first or {0} month-first",
                    setting("time_format")
                )),
            }
        })?;
        let cells = || table.column(column.clock.map_or(column.index, |clock| clock.index));
        let zone = clock::TWO_MEANINGS.iter().find(|zone| cells().any(|cell| cell.ends_with(zone.0)));
        let forms = [order.map(|order| ["day first", "month first"][order]), zone.map(|zone| zone.1)];
        let form = match column.format {
            TimeFormat::Epoch(epoch) => Some(epoch.name()),
            _ => forms.into_iter().flatten().map(String::from).reduce(|order, zone| order + ", " + &zone),
        };
        if !self.offsets.values.is_empty() {
            self.offsets.values.resize(self.instants.values.len(), 0.0);
        }
        Ok((self.instants.into_values(order), self.offsets.into_values(order), form))
    }
}

/// The instants of a column that needs no parsing.
fn typed(array: &ArrayRef, format: &TimeFormat) -> Option<Vec<i64>> {
    let or_none = |time: Option<i64>| time.unwrap_or(NO_TIME);
    Some(match (array.data_type(), format) {
        (DataType::Timestamp(..), _) => {
            array.as_primitive::<TimestampNanosecondType>().iter().map(or_none).collect()
        }
        (DataType::Int64, TimeFormat::Epoch(epoch)) => (array.as_primitive::<Int64Type>().iter())
            .map(|count| or_none(epoch.time(|unit| count?.checked_mul(unit))))
            .collect(),
        (DataType::Float64, TimeFormat::Epoch(epoch)) => (array.as_primitive::<Float64Type>().iter())
            .map(|count| or_none(epoch.time(|unit| epoch::from_float(count?, unit))))
            .collect(),
        _ => return None,
    })
}
