//! The rows of JSON or of a workbook as CSV, so that the rules for text apply to them. They go to disk once they are many.

use std::io::Seek;

use tempfile::SpooledTempFile;

use super::faults::{too_large, unreadable};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::limits::MAX_WORKBOOK_BYTES;

const MEMORY_BYTES: usize = 32 << 20;

pub struct Transcript<'a> {
    csv: csv::Writer<SpooledTempFile>,
    bytes: u64,
    pub cancel: &'a Cancel,
}

impl<'a> Transcript<'a> {
    pub fn new(cancel: &'a Cancel) -> Self {
        let csv = csv::WriterBuilder::new().flexible(true).from_writer(SpooledTempFile::new(MEMORY_BYTES));
        Self { csv, bytes: 0, cancel }
    }

    pub fn write<T: AsRef<str>>(&mut self, cells: &[T]) -> Result<()> {
        self.cancel.check()?;
        self.bytes += cells.iter().map(|cell| 1 + cell.as_ref().len() as u64).sum::<u64>();
        if self.bytes > MAX_WORKBOOK_BYTES {
            return Err(too_large(MAX_WORKBOOK_BYTES, "save it as CSV or Parquet"));
        }
        self.csv.write_record(cells.iter().map(AsRef::as_ref)).map_err(|error| unreadable(error.into()))
    }

    pub fn finish(self) -> Result<SpooledTempFile> {
        let mut file = self.csv.into_inner().map_err(|error| unreadable(error.into_error()))?;
        file.rewind().map(|()| file).map_err(unreadable)
    }
}

/// On one line, and no longer than any name or value that is of use.
pub fn cell_text(text: &str) -> String {
    let text = text.trim();
    text[..text.char_indices().nth(256).map_or(text.len(), |it| it.0)].replace(['\n', '\r'], " ")
}
