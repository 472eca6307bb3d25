//! Delimited text: finds the delimiter, then scans the rows.

use std::io::{Cursor, Read};
use std::sync::mpsc::sync_channel;

use super::faults::{MAX_ROWS, too_many_rows, unreadable};
use super::header::{Layout, is_value};
use super::outline::{Places, SAMPLE_ROWS, SampleRow, Table};
use super::records::{Dialect, Record, Records};
use super::row::{Row, Scanned, Skipped};
use super::source::Stream;
use crate::error::{Error, Result};
use crate::market::read::cell::Cell;
use crate::market::read::{names, number};
use crate::setting::setting;

const HEAD_BYTES: usize = 1 << 20;
/// A file under this size is not worth a second thread.
const SHORT_BYTES: usize = 1 << 18;
/// Enough to get past the titles.
const TRIAL_ROWS: usize = 200;
const BATCH_ROWS: usize = 8192;
/// A byte that text does not hold, and so keeps each line whole.
const NO_DELIMITER: u8 = 0;

pub struct Body {
    records: Records<Stream>,
    first_line: u64,
    width: usize,
    /// The header's fields run together, to know it again in files that were joined.
    header_text: Vec<u8>,
    is_short: bool,
}

pub fn open(mut text: Stream, places: Places, expected: &[&str]) -> Result<(Table, Body)> {
    let mut head = Vec::with_capacity(SHORT_BYTES);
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
    let Layout { header, tags, first_row, width, fewest_fields } = Layout::find(&rows, expected);
    let sample = rows.split_off(first_row);
    if let Some(fault) = fault.filter(|_| sample.is_empty()) {
        return Err(fault);
    }
    let first_line = sample.first().map_or(0, |row| row.number);
    let last_title = rows.iter().rfind(|row| (0..row.cells.len()).any(|index| !row.cell(index).is_empty()));
    let body = Body {
        is_short: head.len() < SHORT_BYTES,
        records: Records::new(Box::new(Cursor::new(head).chain(text)), dialect),
        first_line,
        width,
        header_text: header.concat().into_bytes(),
    };
    let table = Table {
        header,
        tags,
        zones: Vec::new(),
        sample,
        blank_lines: first_line.saturating_sub(last_title.map_or(0, |row| row.number) + 1) as usize,
        width,
        places,
        delimiter: Some(dialect.delimiter),
        fields: fewest_fields..=width,
    };
    Ok((table, body))
}

/// The delimiter that yields the most numbers and times. Commas lose ties, as they occur within values.
fn find_dialect(head: &[u8]) -> Dialect {
    let has_bare_returns = !head.trim_ascii_end().contains(&b'\n');
    let dialect = |delimiter| Dialect { delimiter, has_bare_returns };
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
    let mut records = Records::new(head, dialect);
    std::iter::from_fn(move || {
        loop {
            match records.next_record().transpose()? {
                Ok(record) if record.text.trim_ascii().is_empty() => {}
                Ok(record) => {
                    let cell = |index| String::from_utf8_lossy(record.field(index)).trim().into();
                    return Some(Ok(SampleRow {
                        number: record.line,
                        cells: (0..record.width()).map(cell).collect(),
                    }));
                }
                Err(fault) => return Some(Err(fault)),
            }
        }
    })
}

/// The wanted fields of some rows.
#[derive(Default)]
struct Batch {
    text: Vec<u8>,
    ends: Vec<usize>,
    /// Each row's line and number of fields.
    rows: Vec<(u64, usize)>,
}

impl Body {
    /// The caller's thread splits the text, and so keeps a shortcut in its own pool. Another parses the cells,
    /// which costs about the same.
    pub fn scan<T: Send>(
        self,
        columns: &[Option<usize>],
        symbol: Option<usize>,
        shortcut: impl Fn(&[u8], u64) -> Option<T>,
        mut visit: impl FnMut(Scanned<T>) -> Result<()> + Send,
    ) -> Result<Skipped> {
        let present: Vec<usize> = (0..columns.len()).filter(|&at| columns[at].is_some()).collect();
        let mut parse = move |(batch, chunk): (Batch, Option<T>)| {
            let mut cells = vec![Cell::Blank; columns.len()];
            let (mut start, mut ends) = (0, batch.ends.iter());
            for &(number, fields) in &batch.rows {
                for (&at, &end) in present.iter().zip(&mut ends) {
                    let text = &batch.text[start..end];
                    cells[at] =
                        if Some(at) == symbol { Cell::from_symbol(text) } else { Cell::from_text(text) };
                    start = end;
                }
                visit(Scanned::Row(Row { number, cells: &cells, fields }))?;
            }
            chunk.map_or(Ok(()), |chunk| visit(Scanned::Chunk(chunk)))
        };
        if self.is_short {
            let mut parsed = Ok(());
            let skipped = self.split(columns, shortcut, |batch, chunk| {
                if parsed.is_ok() {
                    parsed = parse((batch, chunk));
                }
                parsed.is_ok()
            });
            return parsed.and(skipped);
        }
        std::thread::scope(|scope| {
            let (sender, batches) = sync_channel(8);
            let parser = scope.spawn(move || batches.into_iter().try_for_each(&mut parse));
            let skipped =
                self.split(columns, shortcut, move |batch, chunk| sender.send((batch, chunk)).is_ok());
            parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(skipped)
        })
    }

    /// Sends batches, each with any chunk that follows it, until the text ends or `send` declines.
    fn split<T>(
        mut self,
        columns: &[Option<usize>],
        shortcut: impl Fn(&[u8], u64) -> Option<T>,
        mut send: impl FnMut(Batch, Option<T>) -> bool,
    ) -> Result<Skipped> {
        // A copy of its own: the caller's shares a cache line with what the other thread writes.
        let columns: Vec<usize> = columns.iter().flatten().copied().collect();
        let (mut batch, mut skipped, mut rows) = (Batch::new(), Skipped::default(), 0);
        while rows <= MAX_ROWS {
            if let Some((chunk, lines)) = self.records.offer_chunk(&shortcut)? {
                rows += lines;
                if !send(std::mem::take(&mut batch), Some(chunk)) {
                    break;
                }
                continue;
            }
            let Some(record) = self.records.next_record()? else { break };
            if record.line < self.first_line {
                continue;
            }
            skipped.blank += if record.line > self.first_line { record.empty_lines_above } else { 0 };
            match record.text.trim_ascii() {
                [] => skipped.blank += 1,
                [b'#', b' ', ..] => skipped.comments += 1,
                text if text == self.header_text => skipped.headers += 1,
                _ => batch.push(&record, &columns, self.width),
            }
            rows += 1;
            if batch.rows.len() == BATCH_ROWS && !send(std::mem::replace(&mut batch, Batch::new()), None) {
                break;
            }
        }
        send(batch, None);
        if rows > MAX_ROWS { Err(too_many_rows()) } else { Ok(skipped) }
    }
}

impl Batch {
    /// With room for a usual time and price on each row.
    fn new() -> Self {
        Self {
            text: Vec::with_capacity(40 * BATCH_ROWS),
            ends: Vec::with_capacity(2 * BATCH_ROWS),
            rows: Vec::with_capacity(BATCH_ROWS),
        }
    }

    fn push(&mut self, record: &Record, columns: &[usize], width: usize) {
        for &column in columns {
            self.text.extend_from_slice(record.field(column));
            self.ends.push(self.text.len());
        }
        let last_extra = (width..record.width()).rfind(|&index| !record.field(index).trim_ascii().is_empty());
        self.rows.push((record.line, last_extra.map_or(record.width().min(width), |index| index + 1)));
    }
}
