//! What messages and reports call a file.

use std::path::Path;

const DATA_EXTENSIONS: &str =
    "csv tsv txt dat prn json jsonl ndjson xlsx parquet pq feather arrow arrows ipc gz zst zstd zip";

fn without_data_extension(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    DATA_EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension)).then_some(stem)
}

pub fn has_data_extension(name: &str) -> bool {
    without_data_extension(name).is_some()
}

/// A file's name without its extensions. The `.B` of `BRK.B.csv` is none.
pub fn symbol_name(path: &Path) -> String {
    let name = short_name(path);
    let stem =
        without_data_extension(&name).or(path.file_stem().and_then(|stem| stem.to_str())).unwrap_or(&name);
    std::iter::successors(Some(stem), |stem| without_data_extension(stem)).last().unwrap_or(stem).into()
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn short_name(path: &Path) -> String {
    full_name(path.file_name().map_or(path, Path::new))
}

pub fn full_name(path: &Path) -> String {
    if is_standard_input(path) { "standard input".into() } else { path.display().to_string() }
}
