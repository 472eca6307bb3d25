//! Parquet, Feather, Arrow streams, and Arrow tables in memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, FieldRef, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::batch::{Batch, LONGEST_CELL, Opener, Piece, Pieces, simplified};
use super::faults::{MAX_ROWS, damaged, too_many_rows};
use super::outline::{Places, SAMPLE_ROWS, SampleRow, Table};
use crate::error::Result;
use crate::panics;

const BATCH_ROWS: usize = 1 << 14;
/// A table in memory has types that say most of what a sample would, and a small search should not wait for one.
const MEMORY_SAMPLE_ROWS: usize = 32;

type Decoded<T> = Result<T, Box<dyn std::error::Error>>;
type Reader = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

/// Its name, and the bytes that start and end a complete file. A stream may end without its marker.
#[derive(Clone, Copy, PartialEq)]
pub struct Format(&'static str, &'static [u8], &'static [u8]);

const PARQUET: Format = Format("Parquet file", b"PAR1", b"PAR1");
const FEATHER: Format = Format("Feather file", b"ARROW1", b"ARROW1");
const STREAM: Format = Format("Arrow stream", b"\xff\xff\xff\xff", b"");

impl Format {
    pub fn from_magic(start: &[u8]) -> Option<Self> {
        [PARQUET, FEATHER, STREAM].into_iter().find(|format| start.starts_with(format.1))
    }
}

pub enum Columnar {
    File(Format, File),
    /// At least one.
    Memory(Vec<RecordBatch>),
}

fn decode<T>(name: &str, step: impl FnOnce() -> Decoded<T>) -> Result<T> {
    let decoded = panics::contain(step).unwrap_or_else(|_| Err("its parts do not fit together".into()));
    decoded.map_err(|cause| damaged(name, cause))
}

impl Columnar {
    fn name(&self) -> &'static str {
        if let Self::File(format, _) = self { format.0 } else { "table" }
    }

    pub fn open(self) -> Result<(Table, Opener)> {
        let (schema, sampled) = decode(self.name(), || self.schema())?;
        let header: Vec<String> =
            schema.fields().iter().map(|field| field.name().trim().to_owned()).collect();
        let most = if matches!(self, Self::Memory(_)) { MEMORY_SAMPLE_ROWS } else { SAMPLE_ROWS };
        let (width, mut sample, mut pieces) = (header.len(), Vec::new(), self.pieces(sampled, most)?);
        while sample.len() < most
            && let Some(piece) = pieces.next()
        {
            piece?()?.each_row((&Vec::from_iter((0..width).map(Some)), None), |row| {
                sample.push(SampleRow {
                    number: row.number,
                    cells: row.cells.iter().map(|it| it.text().into()).collect(),
                });
                Ok::<_, crate::error::Error>(())
            })?;
        }
        let zone = |field: &FieldRef| match field.data_type() {
            DataType::Timestamp(_, Some(zone)) => Some(zone.to_string()),
            _ => None,
        };
        let table = Table {
            header: if header.iter().all(String::is_empty) { Vec::new() } else { header },
            zones: schema.fields().iter().map(zone).collect(),
            sample,
            width,
            places: Places::Rows,
            ..Table::default()
        };
        Ok((table, Box::new(move |columns| self.pieces(columns, BATCH_ROWS))))
    }

    /// From the first row, with no more rows in each than this.
    fn pieces(&self, columns: Vec<usize>, rows: usize) -> Result<Pieces> {
        let (name, mut stated_rows, mut first) = (self.name(), 0, 1);
        let mut reader = decode(name, || self.reader(&columns, rows, &mut stated_rows))?;
        if stated_rows > MAX_ROWS {
            return Err(too_many_rows());
        }
        let mut rest = RecordBatch::new_empty(Schema::empty().into());
        let mut next = move || {
            while rest.num_rows() == 0 {
                let Some(batch) = decode(name, || Ok(reader.next().transpose()?))? else { return Ok(None) };
                rest = batch;
            }
            let count = rest.num_rows().min(rows);
            let (batch, columns, numbers) =
                (rest.slice(0, count), columns.clone(), first..first + count as u64);
            (rest, first) = (rest.slice(count, rest.num_rows() - count), numbers.end);
            Ok(Some(Box::new(move || {
                let arrays = batch
                    .columns()
                    .iter()
                    .zip(columns)
                    .map(|(array, column)| Ok((column, simplified(array)?)));
                Ok(Batch {
                    numbers: numbers.collect(),
                    arrays: decode(name, || arrays.collect())?,
                    ..Batch::default()
                })
            }) as Piece))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }

    /// Also returns the columns that may hold a time, a number or a symbol. The others are not decoded for a sample.
    fn schema(&self) -> Decoded<(Arc<Schema>, Vec<usize>)> {
        let mut bulky = Vec::new();
        let schema = match self {
            Self::Memory(batches) => batches[0].schema(),
            Self::File(format, file) => {
                check_ending(file, format.2)?;
                match *format {
                    FEATHER => FileReader::try_new_buffered(rewound(file)?, None)?.schema(),
                    STREAM => StreamReader::try_new_buffered(rewound(file)?, None)?.schema(),
                    _ => {
                        let metadata = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
                        let chunks =
                            metadata.metadata().row_groups().iter().take(1).flat_map(|it| it.columns());
                        for (leaf, chunk) in chunks.enumerate() {
                            if chunk.uncompressed_size() / LONGEST_CELL as i64
                                > chunk.num_values().max(1 << 10)
                            {
                                bulky.push(metadata.parquet_schema().get_column_root_idx(leaf));
                            }
                        }
                        Arc::clone(metadata.schema())
                    }
                }
            }
        };
        let is_plain =
            |index: &usize| !schema.field(*index).data_type().is_nested() && !bulky.contains(index);
        Ok((Arc::clone(&schema), (0..schema.fields().len()).filter(is_plain).collect()))
    }

    fn reader(&self, columns: &[usize], rows: usize, stated_rows: &mut u64) -> Decoded<Reader> {
        let projection = Some(columns.to_vec());
        Ok(match self {
            Self::Memory(batches) => {
                Box::new(Vec::from_iter(batches.iter().map(|it| it.project(columns))).into_iter())
            }
            Self::File(FEATHER, file) => Box::new(FileReader::try_new_buffered(rewound(file)?, projection)?),
            Self::File(STREAM, file) => Box::new(StreamReader::try_new_buffered(rewound(file)?, projection)?),
            Self::File(_, file) => {
                let builder = parquet_with_views(rewound(file)?)?;
                *stated_rows = builder.metadata().file_metadata().num_rows().try_into()?;
                let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
                Box::new(builder.with_projection(mask).with_batch_size(rows).build()?)
            }
        })
    }
}

fn rewound(file: &File) -> Decoded<File> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    Ok(file)
}

fn check_ending(mut file: &File, ending: &[u8]) -> Decoded<()> {
    /// Every message of a stream is a multiple of this long.
    const ALIGNMENT: u64 = 8;
    let (length, mut found) = (file.metadata()?.len(), Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(ending.len() as u64)))?;
    file.read_to_end(&mut found)?;
    let is_whole = if ending.is_empty() { length.is_multiple_of(ALIGNMENT) } else { found == ending };
    if is_whole { Ok(()) } else { Err("its end is missing".into()) }
}

/// Text is read as views of its pages, so that a long value in a dictionary is not copied for every row.
fn parquet_with_views(file: File) -> Decoded<ParquetRecordBatchReaderBuilder<File>> {
    let plain = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
    let as_view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => (**field).clone().with_data_type(DataType::Utf8View),
        DataType::Binary | DataType::LargeBinary => (**field).clone().with_data_type(DataType::BinaryView),
        _ => (**field).clone(),
    };
    let schema = Schema::new(plain.schema().fields().iter().map(as_view).collect::<Vec<_>>());
    let options = ArrowReaderOptions::new().with_schema(schema.into());
    let metadata = ArrowReaderMetadata::try_new(Arc::clone(plain.metadata()), options)?;
    Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata))
}
