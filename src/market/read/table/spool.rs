//! Keeps each symbol's rows apart after one scan of a table, on disk once they are many.

use std::io::{Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use tempfile::SpooledTempFile;

use super::batch::{Batch, Piece};
use super::body::Body;
use crate::cancel::Cancel;
use crate::error::{Error, Result};

const MEMORY_BYTES: usize = 32 << 20;
/// Batches are gathered up to this many cells, so that no part is read back a few rows at a time.
const WAITING_CELLS: usize = 1 << 21;

#[derive(Default)]
pub struct Spool {
    waiting: Vec<Batch>,
    cells: usize,
    /// Each with its rows among the waiting batches.
    parts: Vec<(Spooled, Vec<(usize, usize)>)>,
}

/// One part's rows.
#[derive(Clone)]
pub struct Spooled {
    file: Arc<Mutex<SpooledTempFile>>,
    /// Its columns: each one's place in the table, and in the part.
    columns: Vec<[usize; 2]>,
    /// Where each run of its rows starts.
    runs: Vec<u64>,
}

fn failure(error: ArrowError) -> Error {
    Error::input(format!("its symbols could not be kept apart in a temporary file: {error}"))
}

impl Spool {
    /// The columns must be in the part's rising order.
    pub fn add_part(&mut self, columns: Vec<[usize; 2]>) {
        let fresh = || Mutex::new(SpooledTempFile::new(MEMORY_BYTES)).into();
        let file = self.parts.first().map_or_else(fresh, |first| Arc::clone(&first.0.file));
        self.parts.push((Spooled { file, columns, runs: Vec::new() }, Vec::new()));
    }

    /// Gives some rows to parts, each as its part and its row.
    pub fn push(&mut self, batch: Batch, rows: impl Iterator<Item = (usize, usize)>) -> Result<()> {
        rows.for_each(|(part, row)| self.parts[part].1.push((self.waiting.len(), row)));
        self.cells += (batch.rows() + 16) * (batch.arrays.len() + 2);
        self.waiting.push(batch);
        if self.cells < WAITING_CELLS { Ok(()) } else { self.flush().map_err(failure) }
    }

    fn flush(&mut self) -> Result<(), ArrowError> {
        let (waiting, _) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.cells));
        for (part, rows) in self.parts.iter_mut().filter(|part| !part.1.is_empty()) {
            let run = Batch::gather(&waiting, &part.columns, &std::mem::take(rows))?;
            let counts =
                [run.numbers, run.fields].map(|counts| Arc::new(UInt64Array::from(counts)) as ArrayRef);
            let arrays = counts.into_iter().chain(run.arrays.into_values());
            let run = RecordBatch::try_from_iter(arrays.map(|array| ("", array)))?;
            let mut file = part.file.lock().unwrap_or_else(PoisonError::into_inner);
            part.runs.push(file.stream_position()?);
            let mut writer = StreamWriter::try_new_buffered(&mut *file, &run.schema())?;
            writer.write(&run).and_then(|()| writer.flush())?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Spooled>> {
        self.flush().map(|()| self.parts.into_iter().map(|part| part.0).collect()).map_err(failure)
    }
}

impl Spooled {
    fn run(&self, start: u64) -> Result<Batch, ArrowError> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))?;
        let run = StreamReader::try_new(&mut *file, None)?.next().expect("a run was written here")?;
        let [numbers, fields] =
            [0, 1].map(|at| run.column(at).as_primitive::<UInt64Type>().values().to_vec());
        let arrays =
            self.columns.iter().map(|column| column[1]).zip(run.columns()[2..].iter().cloned()).collect();
        Ok(Batch { numbers, fields, arrays, ..Batch::default() })
    }

    pub fn body(&self, cancel: &Cancel) -> Body {
        let (part, starts) = (self.clone(), self.runs.clone());
        let piece =
            move |start| part.run(start).map(|batch| Box::new(|| Ok(batch)) as Piece).map_err(failure);
        Body(Box::new(|_| Ok(Box::new(starts.into_iter().map(piece)))), cancel.clone())
    }
}
