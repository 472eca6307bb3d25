//! A table of positions: a row for each bar, and a column for each combo.

use std::path::Path;

use super::cell::Cell;
use super::file_name::full_name;
use super::{calendar, names, number, table};
use crate::error::{Error, Result};

/// Each column's values, with NaN for a blank. Columns of times, and of row numbers in front, are left out.
/// `bars` is how many rows it should have, if that is known.
pub fn read_positions(path: &Path, bars: Option<usize>) -> Result<Vec<Vec<f64>>> {
    read(path, bars).map_err(|error| error.within(full_name(path)))
}

fn value(cell: Cell) -> Option<f64> {
    let [point, comma] = number::signed_readings(cell);
    point.or(comma).or(cell.is_blank().then_some(f64::NAN))
}

fn read(path: &Path, bars: Option<usize>) -> Result<Vec<Vec<f64>>> {
    let (table, body) = table::open(path, &Default::default(), &[], &Default::default())?;
    let labels_rows = |&index: &usize| {
        let is_position =
            |cell: &str| value(Cell::from_text(cell.as_bytes())).is_some_and(|it| it.abs() <= 1.0);
        let is_named = names::time_rank(table.name(index)).is_some();
        let mut cells = table.column(index).peekable();
        index + 1 < table.width
            && cells.peek().is_some()
            && (is_named || !table.is_mostly(index, is_position))
    };
    // Parquet has pandas' index last.
    let holds_times =
        |index: usize| table.is_mostly(index, |cell| calendar::readings(cell.as_bytes()) != [None; 2]);
    let wanted: Vec<_> =
        (0..table.width).skip_while(labels_rows).filter(|&it| !holds_times(it)).map(Some).collect();
    let first = &table.sample[0];
    // Columns may be named by numbers, such as their lengths.
    let names_columns = table.header.is_empty()
        && first.number == 1
        && wanted
            .iter()
            .flatten()
            .any(|&index| value(Cell::from_text(first.cell(index).as_bytes())).is_some_and(|it| it > 1.0));
    let (mut columns, mut last_row) = (vec![Vec::new(); wanted.len()], None);
    body.scan(&wanted, |row| {
        table.check_width(&row)?;
        if names_columns && row.number == 1 {
            last_row = Some(1);
            return Ok(());
        }
        // A row with nothing in it is a bar at which no combo is defined yet.
        let blank_rows = last_row.replace(row.number).map_or(0, |last| row.number - last - 1) as usize;
        for (column, &cell) in columns.iter_mut().zip(row.cells) {
            let fault =
                || table.error(row.number, format!("{} is not a position; write -1, 0 or 1", cell.quoted()));
            column.extend(std::iter::repeat_n(f64::NAN, blank_rows).chain([value(cell).ok_or_else(fault)?]));
        }
        Ok(())
    })?;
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
    for (column, index) in columns.iter_mut().zip(wanted.into_iter().flatten()) {
        column.splice(..0, if was_data { vec![index as f64] } else { vec![f64::NAN; skipped] });
    }
    Ok(columns)
}
