//! Turns a table's rows into bars, in the file's order. Each batch is read a column at a time.

mod numbers;
mod sieve;
mod times;
mod two_way;

use std::sync::Arc;

pub use numbers::Numbers;
use sieve::Sieve;
use times::Times;

use super::bars::Bars;
use super::cell::quoted;
use super::columns::Columns;
use super::number::{readings, signed_readings};
use super::symbols::Symbols;
use super::table::{Batch, Body, Footer, Table};
use crate::error::{Error, Result};
use crate::limits::{COLUMN_VALUES, PRICES};
use crate::market::time::MINUTE;
use crate::setting::setting;

#[derive(Default)]
struct Values {
    times: Times,
    closes: Numbers,
    twin: Numbers,
    extras: Vec<Numbers>,
}

pub fn bars(table: Arc<Table>, columns: Arc<Columns>, body: Body) -> Result<Bars> {
    let mut bars = Bars { table: Arc::clone(&table), columns: Arc::clone(&columns), ..Bars::default() };
    let mut all = Values { extras: vec![Numbers::default(); columns.extras.len()], ..Values::default() };
    let (mut footer, mut symbols) = (Footer::default(), Symbols::default());
    let parse = |batch: Batch| {
        let mut sieve =
            Sieve { table: &table, columns: &columns, unusable: [0; 3], footer: Footer::default() };
        let (mut batch, values) = Values::read(batch, &mut sieve);
        // Freed at once, their memory is still in the cache for the next batch.
        batch.arrays.retain(|&column, _| columns.symbol == Some(column));
        (batch, values, sieve)
    };
    body.scan(columns.wanted(), parse, |(batch, values, sieve)| {
        columns.symbol.map(|column| symbols.places(&batch, column)).transpose()?;
        // The other symbols are still sought, to name them in the refusal.
        if symbols.found.len() > 1 {
            return Ok(());
        } else if batch.rows() > 0 {
            footer.refuse_data_below()?;
        }
        let values = footer.append(sieve.footer).and(values)?;
        let first_bar = all.closes.values.len();
        batch.numbers.iter().zip(first_bar..).for_each(|(&row, bar)| bars.origins.push(bar, row));
        bars.findings.count(batch.skipped, sieve.unusable);
        all.times.append(values.times);
        all.closes.append(values.closes);
        all.twin.append(values.twin);
        all.extras.iter_mut().zip(values.extras).for_each(|(all, more)| all.append(more));
        Ok(())
    })?;
    symbols.refuse_several(&table)?;
    if all.closes.values.is_empty() {
        let (column, flag) = (table.label(columns.price), setting("price_column"));
        footer.refuse_data_below()?;
        return Err(Error::input(format!("no row has a price in {column}; choose another with {flag}")));
    }
    let (mark, remark) = all.closes.mark(None, &table)?;
    (bars.closes, bars.findings.price_form) = (all.closes.into_values(mark), remark);
    bars.extras = all.extras.into_iter().map(|extra| extra.settled(mark, &table)).collect::<Result<_>>()?;
    let numbered = || Ok(((0..bars.closes.len() as i64).map(|bar| bar * MINUTE).collect(), Vec::new(), None));
    (bars.times, bars.offsets, bars.findings.time_form) =
        columns.time.as_ref().map_or_else(numbered, |time| all.times.settled(time, &table))?;
    bars.twin = all.twin.settled(mark, &table)?;
    bars.twin.iter_mut().filter(|close| !PRICES.contains(close)).for_each(|close| *close = f64::NAN);
    bars.findings.unusable[2] = footer.rows;
    Ok(bars)
}

impl Values {
    /// The rows that are bars, as far as any fault, and their values.
    fn read(mut batch: Batch, sieve: &mut Sieve) -> (Batch, Result<Self>) {
        let (table, columns) = (sieve.table, sieve.columns);
        let read = |batch: &Batch| Self {
            times: columns.time.as_ref().map(|time| Times::read(batch, time)).unwrap_or_default(),
            closes: Numbers::read(batch, columns.price, readings),
            ..Self::default()
        };
        let mut values = read(&batch);
        let (kept, outcome) = sieve.sift(&batch, &values.times.instants.values, &values.closes.values);
        if kept.len() < batch.rows() {
            batch = batch.with_rows(&kept);
            let (Times { instants, offsets }, rows) = (&mut values.times, &batch.numbers);
            // No footer may have a say in the order of dates or the decimal mark.
            if !(instants.keep(&kept, rows) && offsets.keep(&kept, rows) && values.closes.keep(&kept, rows)) {
                values = read(&batch);
            }
        }
        let extra = |column: usize| {
            let values = Numbers::read(&batch, column, signed_readings);
            let Some(row) = values.first_fault(&batch, column, COLUMN_VALUES) else { return Ok(values) };
            let problem = match values.values[row].is_nan() {
                true => "is not a number".into(),
                false => format!("is outside {:e} to {:e}", COLUMN_VALUES.start(), COLUMN_VALUES.end()),
            };
            let (value, column) = (quoted(&batch.text(column, row)), table.label(column));
            let message = format!("{value} in {column} {problem}; correct it, or leave the cell blank");
            Err(table.error(batch.numbers[row], message))
        };
        let extras: Result<_> = columns.extras.iter().map(|it| extra(it.index)).collect();
        let twin = columns.twin.map(|twin| Numbers::read(&batch, twin, readings)).unwrap_or_default();
        (batch, extras.and_then(|extras| outcome.map(|()| Self { twin, extras, ..values })))
    }
}
