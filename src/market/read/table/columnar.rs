//! Parquet, Feather, Arrow streams, and Arrow tables in memory.

use std::fs::File;
use std::io::Seek;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, FieldRef, Schema, SchemaRef};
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
/// Reads some columns from the first row. Where it can choose, a batch has so many rows.
type Read = Box<dyn Fn(Vec<usize>, usize) -> Decoded<Reader> + Send>;

/// A format's first bytes, its name, and how to open it.
type Format = (&'static [u8], &'static str, fn(File) -> Decoded<Columnar>);
const FORMATS: [Format; 3] = [
    (b"PAR1", "Parquet file", parquet),
    (b"ARROW1", "Feather file", feather),
    (&[0xff; 4], "Arrow stream", stream),
];

pub struct Columnar {
    schema: SchemaRef,
    read: Read,
    /// The columns that are too large to hold a time, a number or a symbol. They are not decoded for a sample.
    bulky: Vec<usize>,
    /// 0 where only a scan can tell.
    rows: u64,
}

pub fn format(start: &[u8]) -> Option<Format> {
    FORMATS.into_iter().find(|format| start.starts_with(format.0))
}

pub fn open((_, name, open): Format, file: File) -> Result<(Table, Opener)> {
    decode(name, || open(file))?.open(name, SAMPLE_ROWS)
}

/// There must be a batch.
pub fn in_memory(batches: Vec<RecordBatch>) -> Result<(Table, Opener)> {
    let schema = batches[0].schema();
    let read: Read = Box::new(move |columns, _| {
        Ok(Box::new(Vec::from_iter(batches.iter().map(|batch| batch.project(&columns))).into_iter()))
    });
    Columnar { schema, read, bulky: Vec::new(), rows: 0 }.open("table", MEMORY_SAMPLE_ROWS)
}

fn decode<T>(name: &str, step: impl FnOnce() -> Decoded<T>) -> Result<T> {
    let decoded = panics::contain(step).unwrap_or_else(|_| Err("its parts do not fit together".into()));
    decoded.map_err(|cause| damaged(name, cause))
}

impl Columnar {
    fn open(self, name: &'static str, sample_rows: usize) -> Result<(Table, Opener)> {
        if self.rows > MAX_ROWS {
            return Err(too_many_rows());
        }
        let (fields, width) = (self.schema.fields(), self.schema.fields().len());
        let is_plain = |index: &usize| !fields[*index].data_type().is_nested() && !self.bulky.contains(index);
        let mut pieces = self.pieces(name, (0..width).filter(is_plain).collect(), sample_rows)?;
        let mut sample = Vec::new();
        while sample.len() < sample_rows
            && let Some(piece) = pieces.next()
        {
            let batch = piece?()?;
            let cells = |row| (0..width).map(|column| batch.text(column, row).into()).collect();
            sample.extend(
                (0..batch.rows()).map(|row| SampleRow { number: batch.numbers[row], cells: cells(row) }),
            );
        }
        let typed_time = |index: usize| match fields[index].data_type() {
            DataType::Timestamp(_, zone) => Some((index, zone.as_deref().map(String::from))),
            kind => matches!(kind, DataType::Date32 | DataType::Date64).then_some((index, None)),
        };
        let names: Vec<String> = fields.iter().map(|field| field.name().trim().into()).collect();
        let header = if names.iter().all(String::is_empty) { Vec::new() } else { names };
        let typed_times = (0..width).filter_map(typed_time).collect();
        let table = Table { header, typed_times, sample, width, places: Places::Rows, ..Table::default() };
        Ok((table, Box::new(move |columns| self.pieces(name, columns, BATCH_ROWS))))
    }

    /// From the first row, with no more rows in each than this.
    fn pieces(&self, name: &'static str, columns: Vec<usize>, rows: usize) -> Result<Pieces> {
        let (mut reader, mut first) = (decode(name, || (self.read)(columns.clone(), rows))?, 1);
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
                let arrays = columns.into_iter().zip(batch.columns()).map(|it| Ok((it.0, simplified(it.1)?)));
                let arrays = decode(name, || arrays.collect())?;
                Ok(Batch { numbers: numbers.collect(), fields: vec![0; count], arrays, skipped: [0; 3] })
            }) as Piece))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

fn rewound(file: &File) -> Decoded<File> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    Ok(file)
}

fn feather(file: File) -> Decoded<Columnar> {
    let schema = FileReader::try_new_buffered(&file, None)?.schema();
    let read: Read = Box::new(move |columns, _| {
        Ok(Box::new(FileReader::try_new_buffered(rewound(&file)?, Some(columns))?))
    });
    Ok(Columnar { schema, read, bulky: Vec::new(), rows: 0 })
}

fn stream(file: File) -> Decoded<Columnar> {
    // It may end without its marker, but every message is a multiple of 8 bytes long.
    file.metadata()?.len().is_multiple_of(8).then_some(()).ok_or("its end is missing")?;
    let schema = StreamReader::try_new_buffered(&file, None)?.schema();
    let read: Read = Box::new(move |columns, _| {
        Ok(Box::new(StreamReader::try_new_buffered(rewound(&file)?, Some(columns))?))
    });
    Ok(Columnar { schema, read, bulky: Vec::new(), rows: 0 })
}

fn parquet(file: File) -> Decoded<Columnar> {
    let plain = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
    let chunks = plain.metadata().row_groups().iter().take(1).flat_map(|group| group.columns()).enumerate();
    let bulky =
        chunks.filter(|(_, it)| it.uncompressed_size() / LONGEST_CELL as i64 > it.num_values().max(1 << 10));
    let bulky = bulky.map(|(leaf, _)| plain.parquet_schema().get_column_root_idx(leaf)).collect();
    // Text is read as views of its pages, so that a long value in a dictionary is not copied for every row.
    let as_view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => (**field).clone().with_data_type(DataType::Utf8View),
        DataType::Binary | DataType::LargeBinary => (**field).clone().with_data_type(DataType::BinaryView),
        _ => (**field).clone(),
    };
    let schema = Arc::new(Schema::new(plain.schema().fields().iter().map(as_view).collect::<Vec<_>>()));
    let options = ArrowReaderOptions::new().with_schema(Arc::clone(&schema));
    let metadata = ArrowReaderMetadata::try_new(Arc::clone(plain.metadata()), options)?;
    let read: Read = Box::new(move |columns, rows| {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, metadata.clone());
        let mask = ProjectionMask::roots(builder.parquet_schema(), columns);
        Ok(Box::new(builder.with_projection(mask).with_batch_size(rows).build()?))
    });
    Ok(Columnar { schema, read, bulky, rows: plain.metadata().file_metadata().num_rows().try_into()? })
}
