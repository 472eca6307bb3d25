//! Keeps each symbol's rows apart after one scan of a table, on disk once they are many.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::SpooledTempFile;

use super::row::Row;
use crate::error::{Error, Result};
use crate::market::read::cell::Cell;

const MEMORY_BYTES: usize = 32 << 20;
/// A part's rows are gathered up to this size, so that they are not read back one at a time.
const RUN_BYTES: usize = 8 << 10;

pub struct Spool {
    file: SpooledTempFile,
    written: u64,
    /// For each part: the rows that are gathered, and where its earlier ones lie.
    parts: Vec<(Vec<u8>, Vec<Range<u64>>)>,
}

/// One part's rows.
#[derive(Clone)]
pub struct Body {
    file: Arc<Mutex<SpooledTempFile>>,
    runs: Vec<Range<u64>>,
    /// The column of each cell that its rows have.
    columns: Vec<usize>,
}

fn failure(error: io::Error) -> Error {
    Error::input(format!("its symbols could not be kept apart in a temporary file: {error}"))
}

impl Spool {
    pub fn new() -> Self {
        Self { file: SpooledTempFile::new(MEMORY_BYTES), written: 0, parts: Vec::new() }
    }

    /// Gives a part some of a row's cells.
    pub fn push<'a>(&mut self, part: usize, row: &Row, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        self.parts.resize_with(self.parts.len().max(part + 1), Default::default);
        let out = &mut self.parts[part].0;
        out.extend([row.number, row.fields as u64].map(u64::to_le_bytes).as_flattened());
        for cell in cells {
            let (tag, word) = match cell {
                Cell::Blank => (0, 0),
                Cell::Text(text) => (1, text.len() as i64),
                Cell::Integer(value) => (2, value),
                Cell::Float(value) => (3, value.to_bits() as i64),
                Cell::Instant(time) => (4, time),
                Cell::Clock(time) => (5, time),
            };
            out.push(tag);
            out.extend(word.to_le_bytes());
            if let Cell::Text(text) = cell {
                out.extend(text);
            }
        }
        if out.len() < RUN_BYTES { Ok(()) } else { self.flush(part) }
    }

    fn flush(&mut self, part: usize) -> Result<()> {
        let ((gathered, runs), start) = (&mut self.parts[part], self.written);
        self.file.write_all(gathered).map_err(failure)?;
        self.written += std::mem::take(gathered).len() as u64;
        runs.push(start..self.written);
        Ok(())
    }

    /// `columns` tells which columns a part's cells were of.
    pub fn finish(mut self, parts: usize, columns: impl Fn(usize) -> Vec<usize>) -> Result<Vec<Body>> {
        self.parts.resize_with(parts, Default::default);
        (0..self.parts.len()).try_for_each(|part| self.flush(part))?;
        let file = Arc::new(Mutex::new(self.file));
        let body = |(part, (_, runs))| Body { file: Arc::clone(&file), runs, columns: columns(part) };
        Ok(self.parts.into_iter().enumerate().map(body).collect())
    }
}

impl Body {
    pub fn scan(&self, columns: &[Option<usize>], mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let place = |column: &Option<usize>| self.columns.iter().position(|&kept| Some(kept) == *column);
        let (places, mut bytes): (Vec<_>, _) = (columns.iter().map(place).collect(), Vec::new());
        for run in &self.runs {
            bytes.resize((run.end - run.start) as usize, 0);
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(run.start))
                .and_then(|_| file.read_exact(&mut bytes))
                .map_err(failure)?;
            drop(file);
            let (mut rest, mut kept, mut cells) = (&bytes[..], Vec::new(), Vec::new());
            while !rest.is_empty() {
                let (number, fields) = (take_word(&mut rest) as u64, take_word(&mut rest) as usize);
                kept.clear();
                kept.extend(self.columns.iter().map(|_| take_cell(&mut rest)));
                cells.clear();
                cells.extend(places.iter().map(|place| place.map_or(Cell::Blank, |place| kept[place])));
                visit(Row { number, cells: &cells, fields })?;
            }
        }
        Ok(())
    }
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
    bytes.split_off(..count).expect("a run holds whole rows")
}

fn take_word(bytes: &mut &[u8]) -> i64 {
    i64::from_le(bytemuck::pod_read_unaligned(take(bytes, 8)))
}

fn take_cell<'a>(bytes: &mut &'a [u8]) -> Cell<'a> {
    match (take(bytes, 1)[0], take_word(bytes)) {
        (0, _) => Cell::Blank,
        (1, length) => Cell::Text(take(bytes, length as usize)),
        (2, value) => Cell::Integer(value),
        (3, bits) => Cell::Float(f64::from_bits(bits as u64)),
        (4, time) => Cell::Instant(time),
        (_, time) => Cell::Clock(time),
    }
}
