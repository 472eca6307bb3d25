//! What a scan yields.

use crate::market::read::cell::Cell;

pub struct Row<'a> {
    /// The line of a text file or the row of a binary one, from 1.
    pub number: u64,
    /// The cells that the scan asked for.
    pub cells: &'a [Cell<'a>],
    /// How many fields the row has, not counting blank ones past the table's width.
    pub(super) fields: usize,
}

/// Many rows at once, as a shortcut is offered them.
#[derive(Clone, Copy)]
pub enum Bulk<'a> {
    /// Whole lines.
    Text(&'a [u8]),
    /// For each column that the scan asked for.
    Arrays(&'a [Option<&'a dyn arrow_array::Array>]),
}

pub enum Scanned<'a, T> {
    Row(Row<'a>),
    Chunk(T),
}

/// Rows that a scan does not visit.
#[derive(Clone, Copy, Default)]
pub struct Skipped {
    pub blank: u64,
    pub headers: u64,
    pub comments: u64,
}
