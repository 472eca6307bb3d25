//! Opens a file or standard input, and tells its format from its first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::columnar::Format;
use super::faults::{MAX_ROWS, too_many_rows, unreadable};
use crate::error::{Error, Result};
use crate::market::read::file_name::is_standard_input;

const START_BYTES: u64 = 1 << 16;
const UNPACK: &str = "unpack it first, or pipe it to standard input";
const EXPORT: &str = "save it as CSV or Parquet";

/// Formats that are not read: their first bytes, their name and the remedy.
const FOREIGN: [(&[u8], &str, &str); 11] = [
    (b"\x1f\x8b", "compressed with gzip", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK),
    (b"\xfd7zXZ", "compressed with xz", UNPACK),
    (b"BZh9", "compressed with bzip2", UNPACK),
    (b"PK\x03\x04", "a zip archive or an Excel workbook", "unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", EXPORT),
    (b"FEA1", "Feather version 1", "write it again as version 2"),
    (b"{", "JSON", EXPORT),
    (b"[{", "JSON", EXPORT),
    (b"[[", "JSON", EXPORT),
    (b"<!", "a web page", "download the data again"),
];

pub type Stream = Box<dyn Read + Send>;

pub enum Source {
    /// Without its byte-order mark. UTF-16 has become UTF-8; other bytes are as they were.
    Text(Stream),
    Columnar(Format, File),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let mut stream: Stream = if is_standard_input(path) {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).map_err(unreadable)?)
        };
        let mut start = Vec::new();
        stream.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(unreadable)?;
        if start.is_empty() {
            return Err(Error::input("is empty; check that the export finished"));
        }
        if let Some((_, name, remedy)) = FOREIGN.iter().find(|(magic, ..)| start.starts_with(magic)) {
            return Err(Error::input(format!("is {name}; {remedy}")));
        }
        let format = Format::from_magic(&start);
        let is_file = !is_standard_input(path) && path.is_file();
        if is_file && format.is_none() && has_too_many_lines(path, &start).map_err(unreadable)? {
            return Err(too_many_rows());
        }
        let stream = Cursor::new(start).chain(stream);
        Ok(match format {
            Some(format) => Self::Columnar(
                format,
                if is_file { File::open(path) } else { spooled(stream) }.map_err(unreadable)?,
            ),
            None => Self::Text(Box::new(
                DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream),
            )),
        })
    }
}

/// Columnar formats are read from their end, and a pipe cannot seek.
fn spooled(mut stream: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut stream, &mut file)?;
    Ok(file)
}

/// Counting lines is far quicker than reading them and needs no memory. Only files whose size
/// suggests too many are counted.
fn has_too_many_lines(path: &Path, start: &[u8]) -> io::Result<bool> {
    let lines = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u64;
    if (path.metadata()?.len() / START_BYTES).saturating_mul(lines(start)) < MAX_ROWS / 2 {
        return Ok(false);
    }
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut count = 0;
    while count <= MAX_ROWS && !file.fill_buf()?.is_empty() {
        count += lines(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(count > MAX_ROWS)
}
