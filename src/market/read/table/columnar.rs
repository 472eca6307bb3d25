//! Parquet, Feather and Arrow streams.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::arrow_cell::cell;
use super::faults::{MAX_ROWS, too_many_rows};
use super::outline::{SAMPLE_ROWS, SampleRow, Table};
use super::row::Row;
use crate::error::{Error, Result};
use crate::market::read::cell::Cell;
use crate::panics;

const BATCH_ROWS: usize = 8192;

type Decoded<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy)]
pub enum Format {
    Parquet,
    Feather,
    ArrowStream,
}

impl Format {
    pub fn from_magic(start: &[u8]) -> Option<Self> {
        let formats = [
            (&b"PAR1"[..], Self::Parquet),
            (b"ARROW1", Self::Feather),
            (b"\xff\xff\xff\xff", Self::ArrowStream),
        ];
        formats.into_iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, format)| format)
    }

    /// The format's name, and the bytes that end a complete file.
    fn name_and_ending(self) -> (&'static str, &'static [u8]) {
        match self {
            Self::Parquet => ("Parquet file", b"PAR1"),
            Self::Feather => ("Feather file", b"ARROW1"),
            Self::ArrowStream => ("Arrow stream", b"\xff\xff\xff\xff\0\0\0\0"),
        }
    }
}

pub struct Body {
    format: Format,
    file: File,
}

pub fn open(format: Format, file: File) -> Result<(Table, Body)> {
    let body = Body { format, file };
    body.decode(|| body.check_ending())?;
    let (mut reader, stated_rows) = body.decode(|| body.reader(None))?;
    if stated_rows > MAX_ROWS {
        return Err(too_many_rows());
    }
    let header: Vec<String> =
        reader.schema().fields().iter().map(|field| field.name().trim().to_owned()).collect();
    let mut sample = Vec::new();
    while sample.len() < SAMPLE_ROWS
        && let Some(batch) = body.next_batch(&mut reader)?
    {
        for row in 0..batch.num_rows().min(SAMPLE_ROWS - sample.len()) {
            let cells = batch.columns().iter().map(|column| cell(column, row).text()).collect();
            sample.push(SampleRow { number: sample.len() as u64 + 1, cells });
        }
    }
    let table = Table { width: header.len(), header, sample, delimiter: None, fields: 0..=usize::MAX };
    Ok((table, body))
}

impl Body {
    pub fn scan(self, columns: &[Option<usize>], mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let mut projection: Vec<usize> = columns.iter().flatten().copied().collect();
        projection.sort_unstable();
        projection.dedup();
        if projection.is_empty() {
            return Ok(());
        }
        let (mut reader, _) = self.decode(|| self.reader(Some(projection.clone())))?;
        let mut number = 0;
        while let Some(batch) = self.next_batch(&mut reader)? {
            if batch.num_rows() as u64 > MAX_ROWS - number {
                return Err(too_many_rows());
            }
            let array = |column: &Option<usize>| {
                batch.columns().get(projection.binary_search(column.as_ref()?).ok()?)
            };
            let arrays: Vec<_> = columns.iter().map(array).collect();
            let mut cells = Vec::new();
            for row in 0..batch.num_rows() {
                cells.clear();
                cells.extend(arrays.iter().map(|array| array.map_or(Cell::Blank, |array| cell(array, row))));
                number += 1;
                visit(Row { number, cells: &cells, fields: cells.len() })?;
            }
        }
        Ok(())
    }

    /// A stream cut between two batches would otherwise pass for a shorter series.
    fn check_ending(&self) -> Decoded<()> {
        let (_, ending) = self.format.name_and_ending();
        let (mut file, mut found) = (&self.file, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(ending.len() as u64)))?;
        file.read_to_end(&mut found)?;
        if found == ending { Ok(()) } else { Err("its end is missing".into()) }
    }

    /// A reader of some or all columns from the first row, and the number of rows if it is stated.
    fn reader(&self, projection: Option<Vec<usize>>) -> Decoded<(Box<dyn RecordBatchReader>, u64)> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        Ok(match self.format {
            Format::Parquet => {
                let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
                let rows = builder.metadata().file_metadata().num_rows().try_into()?;
                let mask = projection.map_or(ProjectionMask::all(), |roots| {
                    ProjectionMask::roots(builder.parquet_schema(), roots)
                });
                (Box::new(builder.with_projection(mask).with_batch_size(BATCH_ROWS).build()?), rows)
            }
            Format::Feather => (Box::new(FileReader::try_new_buffered(file, projection)?), 0),
            Format::ArrowStream => (Box::new(StreamReader::try_new_buffered(file, projection)?), 0),
        })
    }

    fn next_batch(&self, reader: &mut Box<dyn RecordBatchReader>) -> Result<Option<RecordBatch>> {
        self.decode(|| Ok(reader.next().transpose()?))
    }

    fn decode<T>(&self, step: impl FnOnce() -> Decoded<T>) -> Result<T> {
        panics::contain(step).unwrap_or_else(|_| Err("its parts do not fit together".into())).map_err(
            |cause| {
                let (name, _) = self.format.name_and_ending();
                let cause: String =
                    cause.to_string().chars().take_while(|c| !c.is_control()).take(120).collect();
                Error::input(format!(
                    "the {name} is truncated or damaged ({cause}); download or write it again"
                ))
            },
        )
    }
}
