//! The file readers, through `Series::read`.

mod accepted;
mod columns;
mod damaged;
mod forms;
mod json;
mod large;
mod packed;
mod refused;
mod symbols;
mod workbooks;

use std::fs;
use std::path::{Path, PathBuf};

use roofline::{ReadOptions, Result, Series};

const SECOND: i64 = 1_000_000_000;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/prices").join(name)
}

fn fixtures(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(fixture(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn read_bytes(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Series> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Series::read(&file, options)
}

/// Options from the three flags' values, of which an empty one is not given.
fn options(time_column: &str, price_column: &str, time_format: &str) -> ReadOptions {
    let given = |value: &str| (!value.is_empty()).then(|| value.to_owned());
    let mut options = ReadOptions::default();
    options.time_column = given(time_column);
    options.price_column = given(price_column);
    options.time_format = given(time_format);
    options
}

fn column(series: &Series, name: &str) -> Vec<f64> {
    match series.table().into_iter().find(|column| column.0 == name) {
        Some((_, roofline::Values::Number(values))) => values,
        _ => Vec::new(),
    }
}
