//! Named columns of numbers, such as timings, read as tolerantly as prices.

use std::path::Path;

use super::file_name::{full_name, short_name};
use super::table::{self, Footer, Table};
use super::two_way::TwoWayColumn;
use super::{decimal_mark, number};
use crate::error::{Error, Result};
use crate::text::name_key;

#[derive(Clone, Debug)]
pub struct NumberTable {
    /// The file's name, without its folders.
    pub name: String,
    /// The column names as found, for messages. Empty if the file has no header.
    pub header: Vec<String>,
    /// `line 3` or `row 3`, for each row that has a wanted number.
    pub places: Vec<String>,
    /// For each wanted name, its column if there is one. A blank cell is `None`; all others are finite.
    pub columns: Vec<Option<Vec<Option<f64>>>>,
}

pub fn read_numbers(path: &Path, wanted: &[&str]) -> Result<NumberTable> {
    read(path, wanted).map_err(|error| error.within(full_name(path)))
}

fn read(path: &Path, wanted: &[&str]) -> Result<NumberTable> {
    let (table, body) = table::open(path, &Default::default(), wanted, &Default::default())?;
    let indices = wanted.iter().map(|name| only_column(&table, name)).collect::<Result<Vec<_>>>()?;
    let mut columns: Vec<TwoWayColumn<f64>> = wanted.iter().map(|_| TwoWayColumn::default()).collect();

    let mut places = Vec::new();
    let mut footer = Footer::default();
    body.scan(&indices, |row| {
        let readings: Vec<_> = row
            .cells
            .iter()
            .map(|&cell| number::readings(cell).map(|value| value.filter(|value| value.is_finite())))
            .collect();
        let has_numbers = readings.iter().any(|&readings| readings != [None; 2]);
        if let Some(bad) =
            (0..wanted.len()).find(|&at| readings[at] == [None; 2] && !row.cells[at].is_blank())
        {
            let (value, name) = (row.cells[bad].quoted(), wanted[bad]);
            let fault = table
                .error(row.number, format!("{value} in column {name} is not a number; correct or remove it"));
            return if has_numbers { Err(fault) } else { footer.add(fault) };
        }
        if has_numbers {
            footer.refuse_data_below()?;
            table.check_width(&row)?;
            places.push(table.place(row.number));
            for (at, &cell) in row.cells.iter().enumerate() {
                if cell.is_blank() {
                    columns[at].push_gap()
                } else {
                    columns[at].push(readings[at], row.number, cell)
                }
            }
        }
        Ok(())
    })?;
    if let Some(fault) = footer.fault.filter(|_| places.is_empty()) {
        return Err(fault);
    }
    let settled = columns.into_iter().zip(indices).map(|(column, index)| {
        let values = decimal_mark::settle(column, None, &table)?.values.into_iter();
        Ok(index.map(|_| values.map(|value| (!value.is_nan()).then_some(value)).collect()))
    });
    Ok(NumberTable {
        name: short_name(path),
        columns: settled.collect::<Result<_>>()?,
        header: table.header,
        places,
    })
}

fn only_column(table: &Table, name: &str) -> Result<Option<usize>> {
    match Vec::from_iter((0..table.width).filter(|&index| name_key(table.name(index)) == name_key(name)))[..]
    {
        ref found @ ([] | [_]) => Ok(found.first().copied()),
        ref found => Err(Error::input(format!(
            "several columns are named {name}: {}; keep one",
            table.listing(found.to_vec())
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timings(text: &str) -> Result<NumberTable> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read_numbers(file.path(), &["batch", "cpu_s", "naive_s"])
    }

    #[test]
    fn named_columns_are_found_in_an_untidy_table() {
        let text = "\u{feff}Timings;2024\r\n\r\n; CPU_s ;Batch\r\n\
                    0;0,5;1\r\n;;\r\n1;;2\r\n2;1,25;1.024\r\n;the end\r\n";
        let table = timings(text).unwrap();
        assert_eq!(table.header, ["", "CPU_s", "Batch"]);
        assert_eq!(table.places, ["line 4", "line 6", "line 7"]);
        let (batch, seconds) = (vec![Some(1.0), Some(2.0), Some(1024.0)], vec![Some(0.5), None, Some(1.25)]);
        assert_eq!(table.columns, [Some(batch), Some(seconds), None]);
    }

    #[test]
    fn a_cell_that_is_no_number_is_named() {
        for value in ["slow", "inf"] {
            let message = timings(&format!("batch,cpu_s\n1,0.5\n2,{value}\n")).unwrap_err().to_string();
            assert!(
                message.contains(&format!("line 3: \"{value}\" in column cpu_s is not a number")),
                "{message}"
            );
        }
    }

    #[test]
    fn other_columns_leave_the_header_to_explain() {
        let table = timings("size,seconds\n1,0.5\n").unwrap();
        assert_eq!((table.header, table.columns), (vec!["size".into(), "seconds".into()], vec![None; 3]));
    }
}
