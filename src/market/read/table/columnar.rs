//! Parquet, Feather, Arrow streams, and Arrow tables in memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::arrow_cell::{cell, cell_with};
use super::faults::{MAX_ROWS, damaged, too_many_rows};
use super::outline::{Places, SAMPLE_ROWS, SampleRow, Table};
use super::row::{Bulk, Row, Scanned};
use crate::error::Result;
use crate::market::read::cell::Cell;
use crate::panics;

const BATCH_ROWS: usize = 8192;
/// A table in memory has types that say most of what a sample would, and a small search should not wait for one.
const MEMORY_SAMPLE_ROWS: usize = 32;
/// No time, number or symbol is longer.
const LONGEST_CELL: usize = 128;

type Decoded<T> = Result<T, Box<dyn std::error::Error>>;
type Reader = Box<dyn RecordBatchReader>;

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

    /// The format's name, and the bytes that end a complete file. A stream may end without its marker.
    fn name_and_ending(self) -> (&'static str, &'static [u8]) {
        match self {
            Self::Parquet => ("Parquet file", b"PAR1"),
            Self::Feather => ("Feather file", b"ARROW1"),
            Self::ArrowStream => ("Arrow stream", b""),
        }
    }
}

pub enum Body {
    File(Format, File),
    /// At least one.
    Memory(Vec<RecordBatch>),
}

impl Body {
    pub fn outline(&self) -> Result<Table> {
        let (schema, sampled) = self.decode(|| self.schema())?;
        let header: Vec<String> =
            schema.fields().iter().map(|field| field.name().trim().to_owned()).collect();
        let most = if matches!(self, Self::Memory(_)) { MEMORY_SAMPLE_ROWS } else { SAMPLE_ROWS };
        let (mut reader, mut sample) = (self.open(&sampled, most)?, Vec::new());
        while sample.len() < most
            && let Some(batch) = self.next_batch(&mut reader)?
        {
            for row in 0..batch.num_rows().min(most - sample.len()) {
                let mut cells = vec![Default::default(); header.len()];
                for (&index, column) in sampled.iter().zip(batch.columns()) {
                    cells[index] = match cell(column, row) {
                        Cell::Text(text) => Cell::Text(&text[..text.len().min(LONGEST_CELL)]).text(),
                        cell => cell.text(),
                    }
                    .into();
                }
                sample.push(SampleRow { number: sample.len() as u64 + 1, cells });
            }
        }
        let (width, tags, fields) = (header.len(), Vec::new(), 0..=usize::MAX);
        let header = if header.iter().all(String::is_empty) { Vec::new() } else { header };
        let zone = |field: &FieldRef| match field.data_type() {
            DataType::Timestamp(_, Some(zone)) => Some(zone.to_string()),
            _ => None,
        };
        Ok(Table {
            width,
            header,
            tags,
            zones: schema.fields().iter().map(zone).collect(),
            sample,
            blank_lines: 0,
            delimiter: None,
            places: Places::Rows,
            fields,
        })
    }

    pub fn scan<T>(
        self,
        columns: &[Option<usize>],
        symbol: Option<usize>,
        shortcut: impl Fn(Bulk, u64) -> Option<T>,
        mut visit: impl FnMut(Scanned<T>) -> Result<()>,
    ) -> Result<()> {
        let mut projection: Vec<usize> = columns.iter().flatten().copied().collect();
        projection.sort_unstable();
        projection.dedup();
        if projection.is_empty() {
            return Ok(());
        }
        let (mut reader, mut number) = (self.open(&projection, BATCH_ROWS)?, 0);
        while let Some(batch) = self.next_batch(&mut reader)? {
            if batch.num_rows() as u64 > MAX_ROWS - number {
                return Err(too_many_rows());
            }
            let array = |column: &Option<usize>| {
                batch.columns().get(projection.binary_search(column.as_ref()?).ok()?).map(|array| &**array)
            };
            let arrays: Vec<_> = columns.iter().map(array).collect();
            if let Some(chunk) = shortcut(Bulk::Arrays(&arrays), number + 1) {
                number += batch.num_rows() as u64;
                visit(Scanned::Chunk(chunk))?;
                continue;
            }
            let mut cells = Vec::new();
            for row in 0..batch.num_rows() {
                cells.clear();
                cells.extend(arrays.iter().map(|array| array.map_or(Cell::Blank, |array| cell(array, row))));
                if let Some((at, array)) = symbol.and_then(|at| Some((at, arrays[at]?))) {
                    cells[at] = cell_with(array, row, Cell::from_symbol);
                }
                number += 1;
                visit(Scanned::Row(Row { number, cells: &cells, fields: cells.len() }))?;
            }
        }
        Ok(())
    }

    /// Also returns the columns that may hold a time, a number or a symbol. The others are not decoded for a sample.
    fn schema(&self) -> Decoded<(Arc<Schema>, Vec<usize>)> {
        let mut bulky = Vec::new();
        let schema = match self {
            Self::Memory(batches) => batches[0].schema(),
            Self::File(format, file) => {
                check_ending(file, format.name_and_ending().1)?;
                match format {
                    Format::Feather => FileReader::try_new_buffered(rewound(file)?, None)?.schema(),
                    Format::ArrowStream => StreamReader::try_new_buffered(rewound(file)?, None)?.schema(),
                    Format::Parquet => {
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

    /// A reader of some columns, in rising order, from the first row.
    fn open(&self, columns: &[usize], batch_rows: usize) -> Result<Reader> {
        let mut stated_rows = 0;
        let reader = self.decode(|| -> Decoded<Reader> {
            let projection = Some(columns.to_vec());
            Ok(match self {
                Self::Memory(batches) => {
                    let projected: Vec<_> = batches.iter().map(|batch| batch.project(columns)).collect();
                    Box::new(RecordBatchIterator::new(
                        projected,
                        batches[0].schema().project(columns)?.into(),
                    ))
                }
                Self::File(Format::Feather, file) => {
                    Box::new(FileReader::try_new_buffered(rewound(file)?, projection)?)
                }
                Self::File(Format::ArrowStream, file) => {
                    Box::new(StreamReader::try_new_buffered(rewound(file)?, projection)?)
                }
                Self::File(Format::Parquet, file) => {
                    let builder = parquet_with_views(rewound(file)?)?;
                    stated_rows = builder.metadata().file_metadata().num_rows().try_into()?;
                    let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
                    Box::new(builder.with_projection(mask).with_batch_size(batch_rows).build()?)
                }
            })
        })?;
        if stated_rows > MAX_ROWS { Err(too_many_rows()) } else { Ok(reader) }
    }

    fn next_batch(&self, reader: &mut Reader) -> Result<Option<RecordBatch>> {
        self.decode(|| Ok(reader.next().transpose()?))
    }

    fn decode<T>(&self, step: impl FnOnce() -> Decoded<T>) -> Result<T> {
        let name = if let Self::File(format, _) = self { format.name_and_ending().0 } else { "table" };
        let decoded = panics::contain(step).unwrap_or_else(|_| Err("its parts do not fit together".into()));
        decoded.map_err(|cause| damaged(name, cause))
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
