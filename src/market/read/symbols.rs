//! The symbols that a column holds.

use rustc_hash::FxHashMap;

use super::cell::{cell, quoted};
use super::table::{Batch, Table};
use crate::error::{Error, Result};
use crate::limits::MAX_SYMBOLS;
use crate::setting::setting;
use crate::text::{listed, printable};

/// Names that differ only in their case are one symbol.
#[derive(Default)]
pub struct Symbols {
    /// In the order in which they come, each with its first row.
    pub found: Vec<(String, u64)>,
    places: FxHashMap<Vec<u8>, usize>,
    last: usize,
}

impl Symbols {
    /// Each row's place among those found. A blank cell has the symbol of the row above, as under a merged one.
    pub fn places(&mut self, batch: &Batch, column: usize) -> Result<Vec<usize>> {
        let (texts, mut key) = (batch.texts(column), Vec::new());
        let place = |row: usize| {
            let name = texts.value(row).trim_ascii();
            let is_new = row == 0 || texts.value(row) != texts.value(row - 1);
            // `NA` and `NAN` are tickers too.
            if is_new && (!cell(name).is_empty() || matches!(name, b"NA" | b"NAN")) {
                key.splice(.., name.iter().map(u8::to_ascii_uppercase));
                self.last = self.places.get(&key).copied().unwrap_or(self.found.len());
                if self.last == self.found.len() {
                    self.places.insert(key.clone(), self.last);
                    self.found.push((printable(&String::from_utf8_lossy(name)), batch.numbers[row]));
                }
            }
            self.last
        };
        let places = (0..batch.rows()).map(place).collect();
        if self.found.len() > MAX_SYMBOLS { Err(too_many_symbols()) } else { Ok(places) }
    }

    pub fn refuse_several(&self, table: &Table) -> Result<()> {
        let [(first, first_row), (second, row), ..] = &self.found[..] else { return Ok(()) };
        Err(table.error(
            *row,
            format!(
                "the symbol is {}, but {} has {}; {}. If they are one series, as a rolling future is, give {} none",
                quoted(second),
                table.place(*first_row),
                quoted(first),
                how_to_choose(self.found.iter().map(|symbol| symbol.0.clone()).collect()),
                setting("symbol_column")
            ),
        ))
    }
}

pub fn how_to_choose(names: Vec<String>) -> String {
    let flag = setting("symbol");
    format!("of {}, choose one symbol or several with {flag} {}, or {flag} all", listed(&names), names[0])
}

pub fn too_many_symbols() -> Error {
    Error::input(format!(
        "there are more than the limit of {MAX_SYMBOLS} symbols; split them, or check {}",
        setting("symbol_column")
    ))
}
