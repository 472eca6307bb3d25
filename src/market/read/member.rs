//! One symbol's prices, which are read when they are asked for.

use std::sync::Arc;

use super::columns::{Columns, SYMBOL};
use super::input::Input;
use super::note::encoding_hint;
use super::options::ReadOptions;
use super::reading::{Reading, read_table};
use super::symbols::{Symbols, how_to_choose};
use super::table::{Body, Spool, SpooledRows, Table};
use super::time_column::TimeColumn;
use super::wide;
use crate::error::{Error, Result};

type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);

pub struct Member {
    pub symbol: String,
    input: Arc<Input>,
    rows: Rows,
}

enum Rows {
    /// The whole input's.
    All,
    /// Those that a column gives to this symbol.
    Long(Arc<(Table, Columns)>, SpooledRows),
    /// Some columns of every row.
    Wide(Arc<Table>, Vec<(usize, String)>, SpooledRows),
    Unreadable(Error),
}

impl Member {
    pub fn whole(input: Input) -> Self {
        Self { symbol: input.symbol.clone(), input: input.into(), rows: Rows::All }
    }

    pub fn unreadable(input: Input, error: Error) -> Self {
        Self { rows: Rows::Unreadable(error), ..Self::whole(input) }
    }

    /// Every symbol that an input names, from one scan of it. Only the rows of those that are `wanted` are kept.
    /// `None` if it names none.
    pub fn split(input: &Input, options: &ReadOptions, wanted: Wanted) -> Result<Option<Vec<Self>>> {
        let split = || {
            let (table, body) = input.open(options)?;
            let (columns, input) = (Columns::choose(&table, options), Arc::new(input.clone()));
            let is_long =
                columns.as_ref().is_ok_and(|columns| columns.symbol.is_some()) && table.tags.is_empty();
            let parts = if is_long { Vec::new() } else { wide_parts(&table, options) };
            let found = if !parts.is_empty() {
                split_wide(table, body, parts, wanted)?
            } else if is_long {
                split_long(table, body, columns?, wanted)?
            } else {
                return columns.map(|_| None).map_err(|error| with_hints(error, &table, options));
            };
            let member = |(symbol, rows)| Self { symbol, input: Arc::clone(&input), rows };
            Ok(Some(found.into_iter().map(member).collect::<Vec<_>>()).filter(|found| !found.is_empty()))
        };
        split().map_err(|error: Error| error.within(input.full_name()))
    }

    pub fn read(&self, options: &ReadOptions) -> Result<Reading> {
        let (input, [by_row, by_bar]) = (&self.input, self.input.lines());
        let part = |name: String| {
            if let Rows::All = self.rows { name } else { format!("{} in {name}", self.symbol) }
        };
        let read = |table: &Table, body: Body, columns: &Columns| {
            let mut reading = read_table(&part(input.short_name()), (table, body), columns, options, by_row)?;
            // A caller who gave a table sees no note, and would miss this.
            if let (1.., None, Rows::All) = (reading.without_price, input.path(), &self.rows) {
                let (name, rows) = (&self.symbol, reading.without_price);
                reading.warnings.push(format!("{name}: rows with no price were dropped, {rows} in all"));
            }
            if let (true, [line, ..]) = (reading.was_sorted, by_bar) {
                return Err(Error::input(format!(
                    "its rows are not in time order, so {:?} could follow either them or the bars; read it into a \
                     table first",
                    line.name
                )));
            }
            by_bar.iter().try_for_each(|line| line.add_to(&mut reading.series)).map(|()| reading)
        };
        let choose =
            |table: &Table| Columns::choose(table, options).map_err(|it| with_hints(it, table, options));
        let reading = match &self.rows {
            Rows::Unreadable(error) => return Err(error.clone()),
            Rows::All => input.open(options).and_then(|(table, body)| read(&table, body, &choose(&table)?)),
            Rows::Long(shared, rows) => read(&shared.0, Body::Spooled(rows.clone()), &shared.1),
            Rows::Wide(whole, columns, rows) => {
                let table = whole.narrowed(columns);
                choose(&table).and_then(|columns| read(&table, Body::Spooled(rows.clone()), &columns))
            }
        };
        reading.map_err(|error| error.within(part(input.full_name())))
    }
}

fn wide_parts(table: &Table, options: &ReadOptions) -> Vec<wide::SymbolColumns> {
    let asked = options.time_column.as_deref().and_then(|asked| table.find("time_column", asked).ok());
    let time = options.format().and_then(|format| TimeColumn::choose(table, asked, None, &format));
    time.map_or(Vec::new(), |time| wide::parts(table, time.as_ref()))
}

/// What else may mend a failure to choose the columns.
fn with_hints(error: Error, table: &Table, options: &ReadOptions) -> Error {
    let names: Vec<String> = wide_parts(table, options).into_iter().map(|part| part.0).collect();
    let hint = match encoding_hint(table) {
        hint if hint.is_empty() && names.len() > 1 => {
            format!(". If they are symbols: {}", how_to_choose(&names))
        }
        hint => hint,
    };
    Error::input(error.message().to_owned() + &hint)
}

fn split_long(table: Table, body: Body, columns: Columns, wanted: Wanted) -> Result<Vec<(String, Rows)>> {
    let (mut spool, mut symbols, mut are_kept) = (Spool::new(), Symbols::default(), Vec::new());
    let (scanned, columns) = (columns.wanted(), Columns { symbol: None, ..columns });
    body.scan_with_symbol(&scanned, Some(SYMBOL), |row| {
        let (symbol, place) = (row.cells[SYMBOL], symbols.place_of(row.cells[SYMBOL], row.number)?);
        if place == are_kept.len() && !symbol.is_blank() {
            // The first may be the file's only one, and then be asked for by the file's name.
            are_kept.push(place == 0 || wanted(&symbol.text()));
        }
        let cells = row.cells.iter().zip(&scanned).filter(|cell| cell.1.is_some()).map(|cell| *cell.0);
        if are_kept.get(place) == Some(&false) { Ok(()) } else { spool.push(place, &row, cells) }
    })?;
    let (shared, names) = (Arc::new((table, columns)), symbols.names());
    let rows = spool.finish(names.len(), |_| scanned.iter().flatten().copied().collect())?;
    Ok(names
        .into_iter()
        .zip(rows)
        .map(|(name, rows)| (name, Rows::Long(Arc::clone(&shared), rows)))
        .collect())
}

fn split_wide(
    table: Table,
    body: Body,
    parts: Vec<wide::SymbolColumns>,
    wanted: Wanted,
) -> Result<Vec<(String, Rows)>> {
    let kept: Vec<usize> =
        (0..parts.len()).filter(|&place| parts.len() == 1 || wanted(&parts[place].0)).collect();
    let mut spool = Spool::new();
    body.scan(&(0..table.width).map(Some).collect::<Vec<_>>(), |row| {
        let cells = |place: usize| parts[place].1.iter().map(|column| row.cells[column.0]);
        kept.iter().try_for_each(|&place| spool.push(place, &row, cells(place)))
    })?;
    let (table, rows) =
        (Arc::new(table), spool.finish(parts.len(), |place| (0..parts[place].1.len()).collect())?);
    let member = |((name, columns), rows)| (name, Rows::Wide(Arc::clone(&table), columns, rows));
    Ok(parts.into_iter().zip(rows).map(member).collect())
}
