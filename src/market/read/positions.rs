//! A table of positions: a row for each bar, and a column for each combo.

use std::path::Path;

use super::cell::quoted;
use super::file_name::full_name;
use super::number::signed_readings;
use super::scan::Numbers;
use super::table::{self, Batch};
use super::{calendar, names};
use crate::error::{Error, Result};

/// Each column's values, with NaN for a blank. Columns of times, and of row numbers in front, are left out.
/// `bars` is how many rows it should have, if that is known.
pub fn read_positions(path: &Path, bars: Option<usize>) -> Result<Vec<Vec<f64>>> {
    read(path, bars).map_err(|error| error.within(full_name(path)))
}

fn value(cell: impl AsRef<[u8]>) -> Option<f64> {
    signed_readings(cell.as_ref()).into_iter().flatten().next()
}

fn read(path: &Path, bars: Option<usize>) -> Result<Vec<Vec<f64>>> {
    let (table, body) = table::open(path, &Default::default(), &[], &Default::default())?;
    let labels_rows = |&index: &usize| {
        let is_position = |cell: &str| value(cell).is_some_and(|it| it.abs() <= 1.0);
        let is_named = names::time_rank(table.name(index)).is_some();
        let mut cells = table.column(index).peekable();
        index + 1 < table.width
            && cells.peek().is_some()
            && (is_named || !table.is_mostly(index, is_position))
    };
    // Parquet has pandas' index last.
    let holds_times =
        |index: usize| table.is_mostly(index, |cell| calendar::readings(cell.as_bytes()) != [None; 2]);
    let wanted: Vec<_> = (0..table.width).skip_while(labels_rows).filter(|&it| !holds_times(it)).collect();
    let first = &table.sample[0];
    // Columns may be named by numbers, such as their lengths.
    let names_columns = table.header.is_empty()
        && first.number == 1
        && wanted.iter().any(|&index| value(first.cell(index)).is_some_and(|it| it > 1.0));
    let (mut columns, start) = (vec![Vec::new(); wanted.len()], first.number + u64::from(names_columns));
    let take = |batch: Batch| {
        let rows = Vec::from_iter((0..batch.rows()).filter(|&row| batch.numbers[row] >= start));
        let batch = batch.with_rows(&rows);
        (0..batch.rows()).try_for_each(|row| table.check_width(&batch, row))?;
        for (column, &index) in columns.iter_mut().zip(&wanted) {
            let read = Numbers::read(&batch, index, |cell| [value(cell); 2]);
            if let Some(row) = read.first_fault(&batch, index, f64::NEG_INFINITY..=f64::INFINITY) {
                let problem =
                    format!("{} is not a position; write -1, 0 or 1", quoted(&batch.text(index, row)));
                return Err(table.error(batch.numbers[row], problem));
            }
            for (value, number) in read.values.into_iter().zip(&batch.numbers) {
                // A row with nothing in it is a bar at which no combo is defined yet.
                column.resize((number - start) as usize, f64::NAN);
                column.push(value);
            }
        }
        Ok(())
    };
    body.scan(wanted.clone(), |batch| batch, take)?;
    if columns.is_empty() {
        return Err(Error::input("has no column of positions; write -1, 0 or 1 for each bar"));
    }
    let first_row = first.number as usize;
    let has_names = !table.header.is_empty();
    // pandas heads unnamed columns 0 and 1, which are positions too. Only the number of bars can tell.
    let was_data =
        !has_names && first_row == 2 && table.width <= 2 && bars.is_none_or(|bars| bars > columns[0].len());
    // Blank rows above the first position are bars too, unless that makes too many.
    let skipped =
        bars.map_or(usize::MAX, |bars| bars.saturating_sub(columns[0].len())).min(table.blank_lines);
    for (column, index) in columns.iter_mut().zip(wanted) {
        column.splice(..0, if was_data { vec![index as f64] } else { vec![f64::NAN; skipped] });
    }
    Ok(columns)
}
