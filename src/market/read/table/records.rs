//! Cuts text into chunks of whole records, and those into fields. It knows the line of each record.

use std::io::{BufRead, Cursor, Read};

use super::faults::{MAX_ROWS, too_many_rows, unreadable};
use crate::error::{Error, Result};

pub const CHUNK_BYTES: u64 = 1 << 18;
const LONGEST_RECORD: u64 = 1 << 24;
/// A quoted field with more line breaks than this has swallowed the rows below it.
const MOST_BREAKS: u64 = 10;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// A line feed, unless lines end in a carriage return alone.
    pub line_end: u8,
}

pub fn count(byte: u8, text: &[u8]) -> u64 {
    memchr::memchr_iter(byte, text).count() as u64
}

/// Each with the number of lines above it.
pub fn chunks(
    mut source: impl BufRead,
    Dialect { line_end, .. }: Dialect,
) -> impl Iterator<Item = Result<(Vec<u8>, u64)>> {
    let mut lines = 0;
    let mut next = move || {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize + 1024);
        source.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk).map_err(unreadable)?;
        let mut quotes = count(b'"', &chunk);
        // It ends neither within quotes, nor in an empty line, which only the record below it counts.
        for _ in 0..=MOST_BREAKS {
            let added =
                source.by_ref().take(LONGEST_RECORD).read_until(line_end, &mut chunk).map_err(unreadable)?;
            quotes += count(b'"', &chunk[chunk.len() - added..]);
            if added as u64 == LONGEST_RECORD {
                return Err(unending(lines + count(line_end, &chunk) + 1));
            } else if added == 0 || quotes.is_multiple_of(2) && added > 2 {
                break;
            }
        }
        let above = lines;
        lines += count(line_end, &chunk);
        // Empty lines make no record, and a small compressed file may hold any number of them.
        if lines > MAX_ROWS {
            Err(too_many_rows())
        } else {
            Ok((!chunk.is_empty()).then_some((chunk, above)))
        }
    };
    std::iter::from_fn(move || next().transpose())
}

pub struct Records {
    reader: csv::Reader<Cursor<Vec<u8>>>,
    /// The latest, without its quotes.
    pub record: csv::ByteRecord,
    lines_above: u64,
    last_line: u64,
}

impl Records {
    pub fn new((mut chunk, lines_above): (Vec<u8>, u64), Dialect { delimiter, line_end }: Dialect) -> Self {
        if line_end != b'\n' {
            chunk.iter_mut().filter(|byte| **byte == line_end).for_each(|byte| *byte = b'\n');
        }
        // The parser honours a quote only at a field's very start, so a space before one moves inside it.
        for start in memchr::memmem::find_iter(&chunk, &[delimiter, b' ', b'"']).collect::<Vec<_>>() {
            chunk.swap(start + 1, start + 2);
        }
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(Cursor::new(chunk));
        Self { reader, record: csv::ByteRecord::new(), lines_above, last_line: lines_above }
    }

    /// Reads a record, and returns its line and the empty lines just above it.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<Option<(u64, u64)>> {
        if !self.reader.read_byte_record(&mut self.record).map_err(|error| unreadable(error.into()))? {
            return Ok(None);
        }
        let (position, chunk) = (self.reader.position(), self.reader.get_ref().get_ref());
        let last_byte = chunk[position.byte() as usize - 1];
        let last_line = self.lines_above + position.line() - u64::from(last_byte == b'\n');
        let lines_between = last_line.saturating_sub(self.last_line + 1);
        let breaks =
            if lines_between > 0 || self.reader.is_done() { count(b'\n', self.record.as_slice()) } else { 0 };
        let is_cut = position.byte() == chunk.len() as u64 && breaks > 0 && count(b'"', chunk) % 2 == 1;
        let line = (self.last_line + 1).max(last_line.saturating_sub(breaks));
        if breaks > MOST_BREAKS || is_cut {
            return Err(unending(line));
        }
        self.last_line = last_line;
        Ok(Some((line, lines_between.saturating_sub(breaks))))
    }
}

fn unending(line: u64) -> Error {
    Error::input(format!("line {line}: the row does not end; close or remove any stray quote in it"))
}
