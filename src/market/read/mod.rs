//! Reads the files that people really have.
//!
//! `table` turns any format into a header, a sample of rows and a scan. The sample chooses the
//! columns, and one scan reads them. What only a whole column can tell, the order of day and month
//! and the decimal mark, stays open until the scan ends.
//!
//! What runs once per cell is `#[inline(always)]`: cells and readings are too large for registers,
//! and passing them through memory costs as much as parsing them.

mod bars;
mod calendar;
mod cell;
mod clock;
mod columns;
mod decimal_mark;
mod epoch;
mod extra_columns;
mod file_name;
mod findings;
mod lone_time;
mod names;
mod note;
mod number;
mod number_table;
mod options;
mod order;
mod plain_rows;
mod price_column;
mod role_column;
mod table;
mod time_column;
mod time_format;
mod two_way;

use std::path::Path;

pub use lone_time::parse_time;
pub use number_table::{NumberTable, read_numbers};
pub use options::ReadOptions;

use super::Series;
use crate::error::Result;
use bars::Bars;
use columns::Columns;
use file_name::{full_name, short_name};
use table::Table;
use time_format::TimeFormat;

impl Series {
    /// Reads a series from delimited text, Parquet, Feather or an Arrow stream.
    ///
    /// The format is told by the content, and the path `-` is standard input. The series takes the
    /// file's name. Rows are put in time order; blank rows, rows with no price and exact repeats are
    /// dropped.
    ///
    /// ```no_run
    /// use roofline::{ReadOptions, Series};
    ///
    /// let mut options = ReadOptions::default();
    /// options.price_column = Some("Adj Close".into());
    /// let series = Series::read("prices.csv", &options)?;
    /// # Ok::<(), roofline::Error>(())
    /// ```
    ///
    /// # Errors
    /// The file is missing, damaged or ambiguous, or holds something other than one series of
    /// positive prices. The message gives the line or row, the value and the remedy.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Series> {
        read_series(path.as_ref(), options).map(|(series, _note)| series)
    }
}

/// Reads a series, and writes the note that tells the user what was read.
pub fn read_series(path: &Path, options: &ReadOptions) -> Result<(Series, String)> {
    read_bars(path, options).map_err(|error| error.within(full_name(path)))
}

fn read_bars(path: &Path, options: &ReadOptions) -> Result<(Series, String)> {
    let format = TimeFormat::from_option(options.time_format.as_deref())?;
    let asked: Vec<&str> =
        [&options.time_column, &options.price_column].into_iter().filter_map(Option::as_deref).collect();
    let (table, body) = Table::open(path, &asked)?;
    let columns = Columns::choose(&table, options, &format)?;
    let mut bars = Bars::read(&table, body, &columns)?;
    order::put_in_order(&mut bars, &table, &columns)?;
    let mut series = Series::new(&short_name(path), bars.times, bars.closes)?;
    extra_columns::attach(&mut series, bars.extras, &table, &columns);
    let note = note::describe(&series, &table, &columns, &bars.findings);
    Ok((series, note))
}
