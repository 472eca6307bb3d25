//! Delimited text: finds the delimiter, then scans the rows.

use std::io::{BufReader, Cursor, Read};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::BinaryBuilder;

use super::batch::{Batch, Opener, Piece};
use super::faults::unreadable;
use super::header::{is_value, outline};
use super::outline::{Places, SAMPLE_ROWS, SampleRow, Table};
use super::records::{CHUNK_BYTES, Dialect, Records, chunks};
use crate::error::{Error, Result};
use crate::market::read::{names, number};
use crate::setting::setting;

const HEAD_BYTES: usize = 1 << 20;
/// Enough to get past the titles.
const TRIAL_ROWS: usize = 200;
/// A byte that text does not hold, and so keeps each line whole.
const NO_DELIMITER: u8 = 0;

pub type Stream = Box<dyn Read + Send>;

/// What tells the rows of data from the others.
struct Body {
    first_line: u64,
    width: usize,
    /// The header's fields run together, to know it again in files that were joined.
    header_text: Vec<u8>,
    columns: Vec<usize>,
}

pub fn open(mut text: Stream, places: Places, expected: &[&str]) -> Result<(Table, Opener)> {
    let mut head = Vec::with_capacity(HEAD_BYTES / 4);
    text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head).map_err(unreadable)?;
    if head.contains(&0) {
        return Err(Error::input(format!(
            "is neither text, JSON, xlsx, Parquet nor Feather; save it as one of these, or if it is text, name its {}",
            setting("encoding")
        )));
    }
    let whole_lines = match memchr::memrchr2(b'\n', b'\r', &head) {
        Some(end) if head.len() == HEAD_BYTES => &head[..=end],
        _ => &head[..],
    };
    let dialect = find_dialect(whole_lines);
    let mut rows = Vec::new();
    let fault = sample_rows(whole_lines, dialect)
        .take(SAMPLE_ROWS)
        .try_for_each(|row| row.map(|row| rows.push(row)))
        .err();
    let table = Table { places, delimiter: Some(dialect.delimiter), ..outline(rows, expected) };
    if let Some(fault) = fault.filter(|_| table.sample.is_empty()) {
        return Err(fault);
    }
    let (first_line, width) = (table.sample.first().map_or(0, |row| row.number), table.width);
    let header_text = table.header.concat().into_bytes();
    let opener: Opener = Box::new(move |columns| {
        let body = Arc::new(Body { first_line, width, header_text, columns });
        let piece = move |chunk| {
            let body = Arc::clone(&body);
            Box::new(move || body.batch(Records::new(chunk, dialect))) as Piece
        };
        let text = BufReader::new(Cursor::new(head).chain(text));
        Ok(Box::new(chunks(text, dialect).map(move |chunk| chunk.map(&piece))))
    });
    Ok((table, opener))
}

/// The delimiter that yields the most numbers and times. Commas lose ties, as they occur within values.
fn find_dialect(head: &[u8]) -> Dialect {
    let line_end =
        if head.trim_ascii_end().contains(&b'\n') || !head.contains(&b'\r') || head.ends_with(b"\n") {
            b'\n'
        } else {
            b'\r'
        };
    let dialect = |delimiter| Dialect { delimiter, line_end };
    let rows = |delimiter| sample_rows(head, dialect(delimiter)).take(TRIAL_ROWS).map_while(Result::ok);
    let values = |delimiter, enough| {
        let split_rows = rows(delimiter).filter(|row| row.cells.len() > 1);
        split_rows.flat_map(|row| row.cells).filter(|cell| is_value(cell)).take(enough).count()
    };
    let lines: Vec<SampleRow> = rows(NO_DELIMITER).collect();
    let lines: Vec<&str> = lines.iter().map(|line| line.cell(0)).collect();
    // `12,5` is one number under a lone `close`, and may be two anywhere else.
    let has_lone_close =
        lines.iter().any(|line| !line.contains([',', ';', '\t']) && names::is_just_close(line));
    let is_number = |line: &str| number::rough_value(line).is_some();
    let may_be_two = |line: &str| !has_lone_close && line.contains([',', ' ']);
    let is_one_column = 2 * lines.iter().filter(|line| !may_be_two(line) && is_number(line)).count()
        >= lines.len()
        && !lines.iter().any(|line| may_be_two(line) && is_number(line));
    if is_one_column {
        return dialect(NO_DELIMITER);
    }
    let rivals: Vec<u8> = b",|;\t".iter().copied().filter(|&it| memchr::memchr(it, head).is_some()).collect();
    let enough = if rivals.len() == 1 { 1 } else { usize::MAX };
    match rivals
        .into_iter()
        .map(|delimiter| (values(delimiter, enough), delimiter))
        .max_by_key(|trial| trial.0)
    {
        Some((1.., delimiter)) => dialect(delimiter),
        _ => dialect(if values(b' ', 1) > 0 { b' ' } else { b',' }),
    }
}

/// The rows that are not blank. None is of any use after a fault.
fn sample_rows(head: &[u8], dialect: Dialect) -> impl Iterator<Item = Result<SampleRow>> {
    let mut records = Records::new((head.to_vec(), 0), dialect);
    std::iter::from_fn(move || {
        loop {
            let cell = |field| String::from_utf8_lossy(field).trim().into();
            match records.advance().transpose()? {
                Ok(_) if records.record.as_slice().trim_ascii().is_empty() => {}
                found => {
                    return Some(found.map(|(number, _)| SampleRow {
                        number,
                        cells: records.record.iter().map(cell).collect(),
                    }));
                }
            }
        }
    })
}

impl Body {
    fn batch(&self, mut records: Records) -> Result<Batch> {
        let rows = CHUNK_BYTES as usize / (8 * self.width.max(1));
        let mut texts: Vec<_> =
            self.columns.iter().map(|_| BinaryBuilder::with_capacity(rows, 10 * rows)).collect();
        let mut batch =
            Batch { numbers: Vec::with_capacity(rows), fields: Vec::with_capacity(rows), ..Batch::default() };
        let [blank, headers, comments] = &mut batch.skipped;
        while let Some((line, empty_lines_above)) = records.advance()? {
            let record = &records.record;
            *blank += if line > self.first_line { empty_lines_above } else { 0 };
            match record.as_slice().trim_ascii() {
                _ if line < self.first_line => {}
                [] => *blank += 1,
                [b'#', b' ', ..] => *comments += 1,
                text if text == self.header_text => *headers += 1,
                _ => {
                    for (texts, &column) in texts.iter_mut().zip(&self.columns) {
                        texts.append_value(record.get(column).unwrap_or_default());
                    }
                    let last_extra =
                        (self.width..record.len()).rfind(|&at| !record[at].trim_ascii().is_empty());
                    batch.fields.push(last_extra.map_or(record.len().min(self.width), |at| at + 1) as u64);
                    batch.numbers.push(line);
                }
            }
        }
        let arrays = texts.iter_mut().map(|texts| Arc::new(texts.finish()) as ArrayRef);
        Ok(Batch { arrays: self.columns.iter().copied().zip(arrays).collect(), ..batch })
    }
}
