//! The symbols that a column holds.

use rustc_hash::FxHashMap;

use super::cell::{Cell, quoted};
use super::table::Table;
use crate::error::{Error, Result};
use crate::limits::MAX_SYMBOLS;
use crate::setting::setting;
use crate::text::{listed, printable};

/// Names that differ only in their case are one symbol.
#[derive(Default)]
pub struct Symbols {
    /// In the order in which they come, each with its first row.
    found: Vec<(String, u64)>,
    places: FxHashMap<Vec<u8>, usize>,
    key: Vec<u8>,
    last: usize,
}

impl Symbols {
    pub fn are_several(&self) -> bool {
        self.found.len() > 1
    }

    pub fn names(&self) -> Vec<String> {
        self.found.iter().map(|symbol| symbol.0.clone()).collect()
    }

    /// A blank cell has the symbol of the row above, as under a merged one.
    pub fn place_of(&mut self, cell: Cell, row: u64) -> Result<usize> {
        self.key.clear();
        match cell {
            Cell::Blank => return Ok(self.last),
            Cell::Text(text) => self.key.extend(text.iter().map(u8::to_ascii_uppercase)),
            _ => self.key.extend(cell.text().bytes()),
        }
        self.last = self.places.get(&self.key).copied().unwrap_or(self.found.len());
        if self.last == MAX_SYMBOLS {
            return Err(too_many_symbols());
        }
        if self.last == self.found.len() {
            self.places.insert(self.key.clone(), self.last);
            self.found.push((printable(&cell.text()), row));
        }
        Ok(self.last)
    }

    /// Takes in those of the rows below.
    pub fn append(&mut self, below: &Self) -> Result<()> {
        below
            .found
            .iter()
            .try_for_each(|(name, row)| self.place_of(Cell::Text(name.as_bytes()), *row).map(drop))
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
                how_to_choose(&self.names()),
                setting("symbol_column")
            ),
        ))
    }
}

pub fn how_to_choose(names: &[String]) -> String {
    let flag = setting("symbol");
    format!("of {}, choose one symbol or several with {flag} {}, or {flag} all", listed(names), names[0])
}

pub fn too_many_symbols() -> Error {
    Error::input(format!(
        "there are more than the limit of {MAX_SYMBOLS} symbols; split them, or check {}",
        setting("symbol_column")
    ))
}
