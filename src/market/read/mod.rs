//! Reads the files that people really have.
//!
//! `table` turns any format into a header, a sample of rows and a scan of Arrow batches. The sample chooses the
//! columns, and `scan` reads each batch a column at a time. What only a whole column can tell, the order of day and
//! month and the decimal mark, stays open until the scan ends.
//!
//! What runs once per cell is `#[inline(always)]`: readings are too large for registers, and passing them through
//! memory costs as much as parsing them.

mod bars;
mod calendar;
mod cell;
mod clock;
mod columns;
mod epoch;
mod file_name;
mod input;
mod lone_time;
mod member;
mod names;
mod note;
mod number;
mod number_table;
mod options;
mod order;
mod positions;
mod reading;
mod resample;
mod scan;
mod splits;
mod symbols;
mod table;
mod time_column;
mod time_format;
mod universe;
mod wide;

use std::path::Path;

pub use file_name::short_name;
pub use input::Input;
pub use lone_time::parse_time;
pub use number_table::{NumberTable, read_numbers};
pub use options::ReadOptions;
pub use positions::read_positions;
pub use reading::Reading;
pub use universe::Universe;

use super::Series;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::text::listed;

impl Series {
    /// Reads a series from delimited text, JSON, xlsx, Parquet, Feather or an Arrow stream, packed or not.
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
        read_file(Input::file(path), options, &Cancel::default()).map(|reading| reading.series)
    }
}

pub fn read_file(input: Input, options: &ReadOptions, cancel: &Cancel) -> Result<Reading> {
    let (name, universe) = (input.full_name(), Universe::open(vec![input], options.clone(), cancel)?);
    if universe.symbols().len() > 1 {
        let names: Vec<String> = universe.symbols().map(Into::into).collect();
        return Err(
            Error::input(format!("a series is of one symbol, not of {}", listed(&names))).within(name)
        );
    }
    universe.read(0, cancel)
}
