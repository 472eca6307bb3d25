//! A column that follows one of two conventions, which only the whole of it can tell apart:
//! `01/02/2024` is day first or month first, and `1,234` has a decimal or a thousands comma.

use crate::error::{Error, Result};
use crate::market::read::cell::{Readings, quoted};
use crate::market::read::table::Table;

/// Among the witnesses, the cell that both conventions fit, with different values.
const OPEN: usize = 2;

#[derive(Clone, Default)]
pub struct TwoWay<T> {
    pub values: Vec<T>,
    /// The second reading of each cell that differed while both conventions were possible.
    pub second_readings: Vec<(usize, T)>,
    /// The row and the text of the first cell that fits only the first convention, only the second, and both.
    witnesses: [Option<(u64, String)>; 3],
}

impl<T: Copy + PartialEq + Default> TwoWay<T> {
    /// Of values that need no choice of convention.
    pub fn of(values: Vec<T>) -> Self {
        Self { values, ..Self::default() }
    }

    /// Adds a cell, or `gap` if it has no reading.
    #[inline(always)]
    pub fn push(&mut self, readings: Readings<T>, gap: T, row: u64, cell: &[u8]) {
        let (value, shows) = match readings {
            [None, None] => (gap, None),
            [Some(first), Some(second)] if first == second || self.witnesses[0].is_some() => (first, None),
            [Some(_), Some(second)] if self.witnesses[1].is_some() => (second, None),
            [Some(first), Some(second)] => {
                self.second_readings.push((self.values.len(), second));
                (first, Some(OPEN))
            }
            [Some(first), None] => (first, Some(0)),
            [None, Some(second)] => (second, Some(1)),
        };
        if let Some(kind) = shows {
            self.witnesses[kind].get_or_insert_with(|| (row, quoted(&String::from_utf8_lossy(cell))));
        }
        self.values.push(value);
    }

    /// Keeps some cells, which are on the rows with these numbers. Returns whether the others had no say.
    pub fn keep(&mut self, cells: &[usize], rows: &[u64]) -> bool {
        self.values = cells.iter().map_while(|&cell| self.values.get(cell).copied()).collect();
        self.second_readings.is_empty() && self.witnesses.iter().flatten().all(|it| rows.contains(&it.0))
    }

    /// Takes in the cells below.
    pub fn append(&mut self, mut below: Self) {
        let (start, is_open) = (self.values.len(), self.witnesses[0].is_none());
        self.second_readings
            .extend(below.second_readings.iter().filter(|_| is_open).map(|&(at, it)| (start + at, it)));
        self.values.append(&mut below.values);
        self.witnesses =
            [0, 1, OPEN].map(|kind| self.witnesses[kind].take().or(below.witnesses[kind].take()));
    }

    /// The convention that it follows, or nothing if they agree on every cell. `claims` say what a cell of each is.
    /// Where both fit throughout, `guess` gets the first cell that differs, and gives one or what to say of that cell.
    pub fn convention(
        &self,
        table: &Table,
        claims: [&str; 2],
        guess: impl FnOnce(&str) -> Result<usize, String>,
    ) -> Result<Option<usize>> {
        match &self.witnesses {
            [Some(first), Some(second), _] => {
                let [one, other] = [(first, claims[0]), (second, claims[1])]
                    .map(|((row, cell), claim)| format!("{} has {cell}, which {claim}", table.place(*row)));
                Err(Error::input(format!("{one}, but {other}; write the whole column one way")))
            }
            [None, None, Some((row, cell))] => {
                guess(cell).map(Some).map_err(|problem| table.error(*row, format!("{cell} {problem}")))
            }
            proofs => Ok(proofs.iter().position(Option::is_some)),
        }
    }

    pub fn into_values(mut self, convention: Option<usize>) -> Vec<T> {
        if convention == Some(1) {
            self.second_readings.iter().for_each(|&(index, value)| self.values[index] = value);
        }
        self.values
    }
}
