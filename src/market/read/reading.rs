//! From an open table to its series.

use super::bars::Bars;
use super::columns::Columns;
use super::input::GivenLine;
use super::options::ReadOptions;
use super::table::{Body, Table};
use super::{extra_columns, note, order, resample};
use crate::error::Result;
use crate::market::Series;
use crate::market::column::{Column, Role};

pub struct Reading {
    pub series: Series,
    /// What was read, in a sentence.
    pub note: String,
    pub warnings: Vec<String>,
    /// The rows that were dropped for that.
    pub(super) without_price: u64,
    pub(super) was_sorted: bool,
}

/// `lines` have a value for each of the table's rows.
pub fn read_table(
    name: &str,
    (table, body): (&Table, Body),
    columns: &Columns,
    options: &ReadOptions,
    lines: &[GivenLine],
) -> Result<Reading> {
    let (mut bars, duration) = (Bars::read(table, body, columns)?, options.bar_duration()?);
    // As a column, each bar's row follows it wherever it is moved.
    let rows =
        (!lines.is_empty()).then(|| (0..bars.closes.len()).map(|bar| bars.origins.row(bar) as f64).collect());
    bars.extras.extend(rows);
    order::put_in_order(&mut bars, duration.is_some(), table, columns)?;
    let ranges = duration.map(|duration| resample::resample(&mut bars, duration, columns));
    let rows =
        bars.extras.drain(columns.extras.len()..).flatten().map(|row| row as usize - 1).collect::<Vec<_>>();
    let mut series = Series::new(name, bars.times, bars.closes)?;
    extra_columns::attach(&mut series, bars.extras, table, columns);
    for (role, prices) in Role::ALL.into_iter().zip(ranges.into_iter().flatten()) {
        if series.find_column(role.name()).is_none() {
            series.put_column(Column::given(role.name(), prices));
        }
    }
    lines.iter().try_for_each(|line| line.at_rows(&rows).add_to(&mut series))?;
    let note = note::describe(&series, table, columns, &bars.findings);
    let warnings = bars.findings.warnings.iter().map(|warning| format!("{name}: {warning}")).collect();
    Ok(Reading {
        series,
        note,
        warnings,
        without_price: bars.findings.without_price,
        was_sorted: bars.findings.was_sorted,
    })
}
