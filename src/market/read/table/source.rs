//! Opens a file or standard input, and tells its format from its first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use arrow_array::RecordBatch;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::archive::{self, Archive};
use super::batch::Opener;
use super::body::Body;
use super::delimited::{self, Stream};
use super::faults::{MAX_ROWS, damaged, too_large, too_many_rows, unreadable};
use super::outline::{Places, Table};
use super::records::count;
use super::transcript::Transcript;
use super::{columnar, json, workbook};
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::limits::MAX_UNPACKED_BYTES;
use crate::market::read::file_name::is_standard_input;
use crate::market::read::options::ReadOptions;
use crate::panics;
use crate::setting::setting;

const START_BYTES: u64 = 1 << 16;
/// As in a compressed file within an archive.
const MOST_WRAPPINGS: usize = 2;
const UNPACK: &str = "unpack it first, or pipe it to standard input";

/// Formats that are not read: their first bytes, their name and the remedy.
const FOREIGN: [(&[u8], &str, &str); 6] = [
    (b"\xfd7zXZ", "compressed with xz", UNPACK),
    (b"BZh9", "compressed with bzip2", UNPACK),
    (b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (b"\xd0\xcf\x11\xe0", "an old or a locked Excel workbook", "save it as xlsx or CSV"),
    (b"FEA1", "Feather version 1", "write it again as version 2"),
    (b"<!", "a web page", "download the data again"),
];

/// The column names in `expected` help to tell a header from titles.
pub fn open(path: &Path, options: &ReadOptions, expected: &[&str], cancel: &Cancel) -> Result<(Table, Body)> {
    let (is_piped, text_table) = (is_standard_input(path), |text, places| {
        ready(delimited::open(text, places, expected)?, options, cancel)
    });
    let mut stream: Stream =
        if is_piped { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    let mut on_disk = Some(path).filter(|path| !is_piped && path.is_file());
    for _ in 0..=MOST_WRAPPINGS {
        let (start, whole) = peek(Box::new(Stoppable(stream, cancel.clone())))?;
        if start.is_empty() {
            return Err(Error::input("is empty; check that the export finished"));
        }
        if let Some((_, name, remedy)) = FOREIGN.iter().find(|(magic, ..)| start.starts_with(magic)) {
            return Err(Error::input(format!("is {name}; {remedy}")));
        }
        let file =
            |whole| on_disk.map_or_else(|| spooled(whole), |path| File::open(path).map_err(unreadable));
        let mut transcript = Transcript::new(cancel);
        stream = match (&start[..], columnar::format(&start)) {
            ([0x1f, 0x8b, ..], _) => Box::new(flate2::read::MultiGzDecoder::new(whole)),
            ([0x28, 0xb5, 0x2f, 0xfd, ..], _) => Box::new(zstd::Decoder::new(whole).map_err(unreadable)?),
            ([b'P', b'K', 3, 4, ..], _) => {
                match archive::open(file(whole)?, |it| spooled(Stoppable(it, cancel.clone())))? {
                    Archive::Member(member) => Box::new(member),
                    Archive::Workbook(file) => {
                        let read = || workbook::transcribe(file, options.sheet.as_deref(), &mut transcript);
                        let places = panics::contain(read).map_err(|cause| damaged("workbook", cause))??;
                        return text_table(Box::new(transcript.finish()?), places);
                    }
                }
            }
            _ if options.sheet.is_some() => {
                return Err(Error::input(format!("is not a workbook; leave {} out", setting("sheet"))));
            }
            (_, Some(format)) => return ready(columnar::open(format, file(whole)?)?, options, cancel),
            _ => {
                on_disk.map_or(Ok(()), |path| refuse_too_many_lines(path, &start))?;
                let mut decoder = DecodeReaderBytesBuilder::new();
                decoder
                    .encoding(options.text_encoding()?)
                    .bom_override(true)
                    .utf8_passthru(true)
                    .strip_bom(true);
                let ((start, mut text), mut places) = (peek(Box::new(decoder.build(whole)))?, Places::Lines);
                if json::starts(&start) {
                    places = json::transcribe(text, &mut transcript)?;
                    text = Box::new(transcript.finish()?);
                }
                return text_table(text, places);
            }
        };
        on_disk = None;
    }
    Err(Error::input(format!("is packed more than {MOST_WRAPPINGS} times over; {UNPACK}")))
}

/// There must be a batch.
pub fn in_memory(batches: &[RecordBatch], options: &ReadOptions, cancel: &Cancel) -> Result<(Table, Body)> {
    ready(columnar::in_memory(batches.to_vec())?, options, cancel)
}

fn ready(
    (mut table, opener): (Table, Opener),
    options: &ReadOptions,
    cancel: &Cancel,
) -> Result<(Table, Body)> {
    if table.sample.is_empty() {
        return Err(Error::input("found no rows of numbers; check that the export finished"));
    }
    options.column_names.iter().try_for_each(|names| table.rename(names))?;
    Ok((table, Body(opener, cancel.clone())))
}

struct Stoppable<R>(R, Cancel);

impl<R: Read> Read for Stoppable<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other).and_then(|()| self.0.read(out))
    }
}

/// The first bytes, and the whole stream again.
fn peek(mut stream: Stream) -> Result<(Vec<u8>, Stream)> {
    let mut start = Vec::with_capacity(START_BYTES as usize);
    stream.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(unreadable)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// Archives and columnar formats are read from their end, and a stream cannot seek.
fn spooled(stream: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile().map_err(unreadable)?;
    match io::copy(&mut stream.take(MAX_UNPACKED_BYTES + 1), &mut file).map_err(unreadable)? {
        ..=MAX_UNPACKED_BYTES => file.rewind().map(|()| file).map_err(unreadable),
        _ => Err(too_large(MAX_UNPACKED_BYTES, "unpack it first")),
    }
}

/// Counting lines is far quicker than reading them and needs no memory. Only files whose size
/// suggests too many are counted.
fn refuse_too_many_lines(path: &Path, start: &[u8]) -> Result<()> {
    let size = path.metadata().map_err(unreadable)?.len();
    if (size / START_BYTES).saturating_mul(count(b'\n', start)) < MAX_ROWS / 2 {
        return Ok(());
    }
    let (mut file, mut lines) = (BufReader::with_capacity(1 << 18, File::open(path).map_err(unreadable)?), 0);
    while lines <= MAX_ROWS && !file.fill_buf().map_err(unreadable)?.is_empty() {
        lines += count(b'\n', file.buffer());
        file.consume(file.buffer().len());
    }
    if lines > MAX_ROWS { Err(too_many_rows()) } else { Ok(()) }
}
