//! Compressed files, archives, and binary files that are far larger than they look.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::WriterProperties;
use roofline::ReadOptions;

use crate::{fixture, read_bytes};

const TEXT: &[u8] = b"time,close\n2024-01-02,10.5\n2024-01-03,11\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    read_bytes(bytes, &ReadOptions::default()).unwrap_err().to_string()
}

#[test]
fn a_packed_file_reads_as_its_contents() {
    for packed in [
        gzip(TEXT),
        [gzip(&TEXT[..20]), gzip(&TEXT[20..])].concat(),
        zstd::encode_all(TEXT, 1).unwrap(),
        zip(&[("notes.txt", b"hello"), ("a/prices.csv", TEXT), ("__MACOSX/a/._prices.csv", b"x")]),
        zip(&[("prices.csv.gz", &gzip(TEXT))]),
    ] {
        assert_eq!(read_bytes(packed, &ReadOptions::default()).unwrap().closes(), [10.5, 11.0]);
    }
    let parquet = gzip(&std::fs::read(fixture("accepted/snappy.parquet")).unwrap());
    assert_eq!(read_bytes(parquet, &ReadOptions::default()).unwrap().closes().len(), 3);
    assert!(refusal(zip(&[("a.csv", TEXT), ("b.csv", TEXT)])).contains("a.csv, b.csv"));
}

#[test]
fn a_packed_file_cut_anywhere_is_refused() {
    for packed in [gzip(TEXT), zstd::encode_all(TEXT, 1).unwrap(), zip(&[("prices.csv", TEXT)])] {
        for length in 4..packed.len() {
            assert!(
                refusal(&packed[..length]).contains("truncated or damaged"),
                "{}",
                refusal(&packed[..length])
            );
        }
    }
}

#[test]
fn the_limits_hold_for_what_a_file_unpacks_to() {
    let repeated = |start: &[u8], byte: u8, mebibytes: usize| {
        [gzip(start), gzip(&[byte; 1 << 20]).repeat(mebibytes)].concat()
    };
    assert!(refusal(repeated(TEXT, b'\n', 200)).contains("limit of 100000000 bars"));
    assert!(refusal(repeated(b"[[1,2],", b' ', 300)).contains("limit of 256 MiB"));
    assert!(refusal(gzip(&gzip(&gzip(&gzip(TEXT))))).contains("packed more than"));
}

/// Copied for every row of one batch, the text would overflow its offsets.
#[test]
fn a_long_unused_text_is_not_copied_for_every_row() {
    let text = Arc::new(StringArray::from(vec!["x".repeat(3 << 20)]));
    let columns: [(_, ArrayRef); 2] = [
        ("close", Arc::new(Float64Array::from(vec![10.5; 1000]))),
        ("remark", Arc::new(DictionaryArray::new(Int32Array::from(vec![0; 1000]), text))),
    ];
    let (batch, mut bytes) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let properties = WriterProperties::builder()
        .set_dictionary_page_size_limit(8 << 20)
        .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);
    let options =
        ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(&mut bytes, batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    assert_eq!(read_bytes(bytes, &ReadOptions::default()).unwrap().closes().len(), 1000);
}
