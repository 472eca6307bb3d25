//! Named columns of numbers, such as timings, read as tolerantly as prices.

use std::path::Path;

use super::cell::quoted;
use super::file_name::{full_name, short_name};
use super::number;
use super::scan::Numbers;
use super::table::{self, Batch, Footer, Table};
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
    let (mut columns, mut places, mut footer) =
        (vec![Numbers::default(); wanted.len()], Vec::new(), Footer::default());
    let mut take = |batch: &Batch, row: usize| {
        let cells =
            Vec::from_iter(indices.iter().map(|it| it.map_or(String::new(), |it| batch.text(it, row))));
        let read = |cell: &String| number::readings(cell.as_bytes()).map(|it| it.filter(|it| it.is_finite()));
        let (has_numbers, number) = (cells.iter().any(|cell| read(cell) != [None; 2]), batch.numbers[row]);
        let unreadable = cells.iter().zip(wanted).find(|it| read(it.0) == [None; 2] && !it.0.is_empty());
        if let Some((cell, name)) = unreadable {
            let problem = format!("{} in column {name} is not a number; correct or remove it", quoted(cell));
            let fault = table.error(number, problem);
            return if has_numbers { Err(fault) } else { footer.add(fault) };
        } else if has_numbers {
            footer.refuse_data_below().and(table.check_width(batch, row))?;
            places.push(table.place(number));
            for (column, cell) in columns.iter_mut().zip(&cells) {
                column.push(read(cell), f64::NAN, number, cell.as_bytes());
            }
        }
        Ok(())
    };
    let scanned = indices.iter().flatten().copied();
    body.scan(scanned, |batch| batch, |batch| (0..batch.rows()).try_for_each(|row| take(&batch, row)))?;
    if places.is_empty() {
        footer.refuse_data_below()?;
    }
    let settled = columns.into_iter().zip(indices).map(|(column, index)| {
        let values = column.settled(None, &table)?.into_iter();
        Ok(index.map(|_| values.map(|value| (!value.is_nan()).then_some(value)).collect()))
    });
    let columns = settled.collect::<Result<_>>()?;
    Ok(NumberTable { name: short_name(path), header: table.header, places, columns })
}

fn only_column(table: &Table, name: &str) -> Result<Option<usize>> {
    let found: Vec<_> = (0..table.width).filter(|&it| name_key(table.name(it)) == name_key(name)).collect();
    if found.len() > 1 {
        let found = table.listing(found);
        return Err(Error::input(format!("several columns are named {name}: {found}; keep one")));
    }
    Ok(found.first().copied())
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
