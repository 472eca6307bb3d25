//! Splits text into records and fields, and knows the line of each.

use std::io::{BufRead, BufReader, Read};

use csv_core::ReadRecordResult;

use super::faults::{MAX_ROWS, too_many_rows, unreadable};
use crate::error::{Error, Result};

const CHUNK_BYTES: u64 = 1 << 19;
/// The first has the header, and so takes no shortcut. It is small, so that most of a short file can.
const FIRST_CHUNK_BYTES: u64 = 1 << 12;
const LONGEST_RECORD: usize = 1 << 24;
/// A quoted field with more line breaks than this has swallowed the rows below it.
const MOST_BREAKS: u64 = 10;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// Lines end in a carriage return alone.
    pub has_bare_returns: bool,
}

pub struct Records<R> {
    source: BufReader<R>,
    dialect: Dialect,
    parser: csv_core::Reader,
    chunk: Vec<u8>,
    parsed: usize,
    text: Vec<u8>,
    ends: Vec<usize>,
    last_line: u64,
}

pub struct Record<'a> {
    pub line: u64,
    pub empty_lines_above: u64,
    /// The fields run together, without their quotes.
    pub text: &'a [u8],
    ends: &'a [usize],
}

impl<'a> Record<'a> {
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// Empty past the last field.
    #[inline(always)]
    pub fn field(&self, index: usize) -> &'a [u8] {
        let start = |index: usize| index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        self.ends.get(index).map_or(&[], |&end| &self.text[start(index)..end])
    }
}

impl<R: Read> Records<R> {
    pub fn new(source: R, dialect: Dialect) -> Self {
        Self {
            source: BufReader::new(source),
            dialect,
            parser: csv_core::ReaderBuilder::new().delimiter(dialect.delimiter).build(),
            chunk: Vec::new(),
            parsed: 0,
            text: vec![0; 1024],
            ends: vec![0; 64],
            last_line: 0,
        }
    }

    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let (mut length, mut width) = (0, 0);
        let last_byte = loop {
            if self.parsed == self.chunk.len() {
                self.refill()?;
            }
            let input = &self.chunk[self.parsed..];
            let (outcome, read, written, ended) =
                self.parser.read_record(input, &mut self.text[length..], &mut self.ends[width..]);
            (self.parsed, length, width) = (self.parsed + read, length + written, width + ended);
            match outcome {
                ReadRecordResult::Record => break input[..read].last().copied(),
                ReadRecordResult::End => return Ok(None),
                _ if length.max(width) >= LONGEST_RECORD => return Err(unending(self.last_line + 1)),
                ReadRecordResult::OutputFull => self.text.resize(2 * self.text.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::InputEmpty => {}
            }
        };
        let text = &self.text[..length];
        let last_line = self.parser.line() - u64::from(last_byte == Some(b'\n'));
        let lines_between = last_line.saturating_sub(self.last_line + 1);
        let breaks = if lines_between > 0 { memchr::memchr_iter(b'\n', text).count() as u64 } else { 0 };
        let line = last_line.saturating_sub(breaks);
        if breaks > MOST_BREAKS || (breaks > 0 && last_byte.is_none()) {
            return Err(unending(line));
        }
        self.last_line = last_line;
        Ok(Some(Record {
            line,
            empty_lines_above: lines_between.saturating_sub(breaks),
            text,
            ends: &self.ends[..width],
        }))
    }

    /// Between chunks, offers the next to `take` with its first line's number. If that makes something of it,
    /// skips its lines and returns how many there were.
    #[inline(always)]
    pub fn offer_chunk<T>(&mut self, take: impl Fn(&[u8], u64) -> Option<T>) -> Result<Option<(T, u64)>> {
        // A record that ends in CRLF leaves its line feed behind.
        if self.chunk[self.parsed..] == *b"\n" {
            self.parsed += self.parser.read_record(b"\n", &mut self.text, &mut self.ends).1;
        }
        if self.parsed < self.chunk.len() || self.parser.line() != self.last_line + 1 {
            return Ok(None);
        }
        self.refill()?;
        let taken = self.chunk.ends_with(b"\n").then(|| take(&self.chunk, self.last_line + 1)).flatten();
        Ok(taken.map(|taken| {
            let lines = memchr::memchr_iter(b'\n', &self.chunk).count() as u64;
            (self.parsed, self.last_line) = (self.chunk.len(), self.last_line + lines);
            self.parser.set_line(self.last_line + 1);
            (taken, lines)
        }))
    }

    fn refill(&mut self) -> Result<()> {
        // Empty lines make no record, and a small compressed file may hold any number of them.
        if self.parser.line() > MAX_ROWS {
            return Err(too_many_rows());
        }
        let bytes = if self.chunk.is_empty() { FIRST_CHUNK_BYTES } else { CHUNK_BYTES };
        self.chunk.clear();
        self.parsed = 0;
        self.source.by_ref().take(bytes).read_to_end(&mut self.chunk).map_err(unreadable)?;
        // Ending with a line keeps the pattern below within one chunk.
        self.source.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut self.chunk).map_err(unreadable)?;
        if self.dialect.has_bare_returns {
            self.chunk.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        // The parser honours a quote only at a field's very start, so a space before one moves inside it.
        let padded_quote = [self.dialect.delimiter, b' ', b'"'];
        for start in memchr::memmem::find_iter(&self.chunk, &padded_quote).collect::<Vec<_>>() {
            self.chunk.swap(start + 1, start + 2);
        }
        Ok(())
    }
}

fn unending(line: u64) -> Error {
    Error::input(format!("line {line}: the row does not end; close or remove any stray quote in it"))
}
