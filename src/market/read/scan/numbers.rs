//! Reads a column of numbers, and decides whether it has a decimal point or a decimal comma.

use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::DataType;

use super::two_way::TwoWay;
use crate::error::Result;
use crate::market::read::cell::{Readings, cell};
use crate::market::read::number::{COMMA, POINT, readings};
use crate::market::read::table::{Batch, Table};

/// With NaN where a cell has no number.
pub type Numbers = TwoWay<f64>;

impl Numbers {
    pub fn read(batch: &Batch, column: usize, parse: impl Fn(&[u8]) -> Readings<f64>) -> Self {
        let array = &batch.arrays[&column];
        if array.data_type().is_numeric() {
            let values = arrow_cast::cast(array, &DataType::Float64).expect("it holds doubles or integers");
            return Self::of(
                values.as_primitive::<Float64Type>().iter().map(|it| it.unwrap_or(f64::NAN)).collect(),
            );
        }
        let (texts, mut numbers) = (batch.texts(column), Self::of(Vec::with_capacity(batch.rows())));
        for (row, &number) in batch.numbers.iter().enumerate() {
            let text = cell(texts.value(row));
            let readings = if text.is_empty() { [None; 2] } else { parse(text) };
            numbers.push(readings, f64::NAN, number, text);
        }
        numbers
    }

    /// The first row of the batch that it was read from whose cell is neither blank nor a number in `range`.
    pub fn first_fault(&self, batch: &Batch, column: usize, range: RangeInclusive<f64>) -> Option<usize> {
        (0..batch.rows())
            .find(|&row| !range.contains(&self.values[row]) && !batch.text(column, row).is_empty())
    }

    /// Nothing if the marks agree on every value. `known` is that of a related column, and decides if this one does not.
    /// Also returns a remark for the note, where the mark is worth one.
    pub fn mark(&self, known: Option<usize>, table: &Table) -> Result<(Option<usize>, Option<&'static str>)> {
        let mut remark = None;
        let mark = self.convention(table, ["needs a decimal point", "needs a decimal comma"], |cell| {
            remark = Some("decimal point");
            // Yen rates have three decimals on every row, so a point gets the benefit of the doubt,
            // except among whole numbers in the dialect that goes with decimal commas.
            let is_open_throughout =
                self.second_readings.len() == self.values.iter().filter(|it| !it.is_nan()).count();
            let is_point = cell.contains('.') && (is_open_throughout || table.delimiter != Some(b';'));
            known.or_else(|| mark_in_other_columns(table)).or(is_point.then_some(POINT)).ok_or_else(|| {
                "may hold decimals or thousands, and no other number settles it; \
                 export the column with a decimal point and no thousands separators"
                    .into()
            })
        })?;
        Ok((mark, if mark == Some(COMMA) { Some("decimal comma") } else { remark }))
    }

    /// Under its own mark.
    pub fn settled(self, known: Option<usize>, table: &Table) -> Result<Vec<f64>> {
        self.mark(known, table).map(|(mark, _)| self.into_values(mark))
    }
}

fn mark_in_other_columns(table: &Table) -> Option<usize> {
    let texts = table.sample.iter().flat_map(|row| &row.cells);
    let fits = texts.map(|text| readings(cell(text.trim_end_matches(['%', 'K', 'M', 'B']).as_bytes())));
    let mut marks = fits
        .filter(|it| it[POINT].is_some() != it[COMMA].is_some())
        .map(|it| it[POINT].map_or(COMMA, |_| POINT));
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}
