//! Decides whether a column of numbers has a decimal point or a decimal comma.

use super::cell::Cell;
use super::number::{COMMA, POINT, readings};
use super::table::Table;
use super::two_way::{TwoWayColumn, Verdict};
use crate::error::{Error, Result};

pub struct Settled {
    pub values: Vec<f64>,
    /// Nothing if the marks agree on every value.
    pub mark: Option<usize>,
    /// For the note, where the mark is worth one.
    pub remark: Option<&'static str>,
}

/// `known_mark` is that of a related column, and decides if this one does not.
pub fn settle(column: TwoWayColumn<f64>, known_mark: Option<usize>, table: &Table) -> Result<Settled> {
    let (mark, was_open) = match column.verdict() {
        Verdict::Indifferent => {
            return Ok(Settled { values: column.into_values(POINT), mark: None, remark: None });
        }
        Verdict::Settled(mark) => (mark, false),
        Verdict::Mixed([point, comma]) => {
            return Err(Error::input(format!(
                "{} has {}, which needs a decimal point, but {} has {}, which needs a decimal comma; \
                 write the whole column one way",
                table.place(point.row),
                point.quoted,
                table.place(comma.row),
                comma.quoted
            )));
        }
        Verdict::Open(cell) => {
            // Yen rates have three decimals on every row, so a point gets the benefit of the doubt,
            // except among whole numbers in the dialect that goes with decimal commas.
            let is_point =
                cell.quoted.contains('.') && (column.is_open_throughout() || table.delimiter != Some(b';'));
            let mark = known_mark
                .or_else(|| mark_in_other_columns(table))
                .or(is_point.then_some(POINT))
                .ok_or_else(|| {
                    table.error(
                        cell.row,
                        format!(
                            "{} may hold decimals or thousands, and no other number settles it; \
                         export the column with a decimal point and no thousands separators",
                            cell.quoted
                        ),
                    )
                })?;
            (mark, true)
        }
    };
    let remark = if mark == COMMA { Some("decimal comma") } else { was_open.then_some("decimal point") };
    Ok(Settled { values: column.into_values(mark), mark: Some(mark), remark })
}

fn mark_in_other_columns(table: &Table) -> Option<usize> {
    let mut numbers = TwoWayColumn::default();
    for text in table.sample.iter().flat_map(|row| &row.cells) {
        let cell = Cell::from_text(text.trim_end_matches(['%', 'K', 'M', 'B']).as_bytes());
        numbers.push(readings(cell), 0, cell);
    }
    if let Verdict::Settled(mark) = numbers.verdict() { Some(mark) } else { None }
}
