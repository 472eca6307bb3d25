//! A shortcut for the bulk of a large text file: rows with no quote or doubt, split and parsed in one pass.
//! It declines any chunk with another kind of row, which the general reader then takes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use rayon::prelude::*;

use super::cell::Cell;
use super::columns::Columns;
use super::number;
use super::row_zones::RowZones;
use super::table::Table;
use super::time_column::TimeColumn;
use crate::bits::set_bits;
use crate::limits::{COLUMN_VALUES, PRICES};

/// What one thread parses at a time.
const PIECE_BYTES: usize = 1 << 15;

/// One bar for each of some consecutive lines.
pub struct Run {
    pub first_line: u64,
    pub pieces: Vec<Piece>,
}

pub struct Piece {
    pub times: Vec<i64>,
    pub zones: RowZones,
    pub closes: Vec<f64>,
    pub extras: Vec<Vec<f64>>,
}

struct PlainExtra {
    index: usize,
    /// Whether the general reader learns from the sample that the decimal mark is a point.
    has_point: bool,
}

pub struct PlainRows<'a> {
    time: &'a TimeColumn,
    price: usize,
    extras: Vec<PlainExtra>,
    width: usize,
    delimiter: u8,
    /// A line by which the general reader has learnt that the decimal marks are points.
    proof_line: u64,
}

impl<'a> PlainRows<'a> {
    pub fn new(table: &Table, columns: &'a Columns) -> Option<Self> {
        let is_proof =
            |text: &str| matches!(number::signed_readings(Cell::from_text(text.as_bytes())), [Some(_), None]);
        let proof_line = |index: usize| {
            let mut bars = table.sample.iter().filter(|row| !row.cell(columns.price).is_empty());
            bars.find(|row| is_proof(row.cell(index))).map(|row| row.number)
        };
        let extras = columns.extras.iter().map(|extra| extra.index);
        Some(Self {
            time: columns.time.as_ref().filter(|_| columns.are_plain())?,
            price: columns.price,
            extras: extras
                .clone()
                .map(|index| PlainExtra { index, has_point: proof_line(index).is_some() })
                .collect(),
            width: table.width,
            delimiter: table.delimiter?,
            proof_line: extras.filter_map(proof_line).fold(proof_line(columns.price)?, u64::max),
        })
    }

    /// `chunk` is whole lines.
    pub fn parse(&self, chunk: &[u8], first_line: u64) -> Option<Run> {
        let line_end = |at: usize| memchr::memchr(b'\n', chunk.get(at..)?).map(|offset| at + offset + 1);
        let edge =
            |piece: usize| if piece == 0 { 0 } else { line_end(piece * PIECE_BYTES).unwrap_or(chunk.len()) };
        let parse = if self.extras.is_empty() { Self::piece::<false> } else { Self::piece::<true> };
        let pieces = (0..chunk.len().div_ceil(PIECE_BYTES)).into_par_iter();
        let pieces = (first_line > self.proof_line)
            .then_some(pieces)?
            .map(|piece| parse(self, &chunk[edge(piece)..edge(piece + 1)]));
        Some(Run { first_line, pieces: pieces.collect::<Option<_>>()? })
    }

    /// Compiled twice, so that times and closes alone pay nothing for other columns.
    fn piece<const HAS_EXTRAS: bool>(&self, chunk: &[u8]) -> Option<Piece> {
        if memchr::memchr2(b'"', b'#', chunk).is_some() || has_bare_return(chunk) {
            return None;
        }
        let lines = memchr::memchr_iter(b'\n', chunk).count();
        let (mut times, mut closes) = (Vec::with_capacity(lines), Vec::with_capacity(lines));
        let mut extras: Vec<_> = self.extras.iter().map(|_| Vec::with_capacity(lines)).collect();
        let (clock, mut zones) = (self.time.clock.map(|clock| clock.index), RowZones::default());
        let (mut fields, mut column, mut start) = (vec![&chunk[..0]; self.width], 0, 0);
        for (offset, bytes) in (0..).step_by(64).zip(chunk.chunks(64)) {
            for bit in set_bits(field_ends(bytes, self.delimiter)) {
                let end = offset + bit;
                *fields.get_mut(column)? = &chunk[start..end];
                (column, start) = (column + 1, end + 1);
                if chunk[end] != b'\n' {
                    continue;
                }
                (std::mem::take(&mut column) == self.width).then_some(())?;
                let clock = clock.map_or(Cell::Blank, |index| Cell::from_text(fields[index]));
                let date = Cell::from_text(fields[self.time.index]);
                let [time, other_reading] = self.time.readings(date, clock);
                zones.push(times.len(), self.time.zone(date, clock));
                times.push(time.filter(|_| time == other_reading)?);
                closes.push(
                    number::with_point(fields[self.price].trim_ascii())
                        .filter(|close| PRICES.contains(close))?,
                );
                if HAS_EXTRAS {
                    for (values, extra) in extras.iter_mut().zip(&self.extras) {
                        values.push(extra.value(fields[extra.index])?);
                    }
                }
            }
        }
        Some(Piece { times, zones, closes, extras })
    }
}

impl PlainExtra {
    #[inline(always)]
    fn value(&self, field: &[u8]) -> Option<f64> {
        match Cell::from_text(field) {
            Cell::Text(text) if self.has_point || !text.contains(&b'.') => {
                number::with_point(text).filter(|value| COLUMN_VALUES.contains(value))
            }
            cell => cell.is_blank().then_some(f64::NAN),
        }
    }
}

fn has_bare_return(chunk: &[u8]) -> bool {
    memchr::memchr_iter(b'\r', chunk).any(|at| chunk.get(at + 1) != Some(&b'\n'))
}

/// Fields are too short to pay for a search each, so this marks all the ends in 64 bytes at once.
#[inline(always)]
fn field_ends(bytes: &[u8], delimiter: u8) -> u64 {
    let mut padded = [!delimiter; 64];
    padded[..bytes.len()].copy_from_slice(bytes);
    dispatch!(Level::baseline(), simd => {
        let bytes = u8x64::load_array(simd, padded);
        (bytes.simd_eq(delimiter) | bytes.simd_eq(b'\n')).to_bitmask()
    })
}
