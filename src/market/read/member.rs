//! One symbol's prices, which are read when they are asked for.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::bars::Bars;
use super::columns::Columns;
use super::input::Input;
use super::note::encoding_hint;
use super::options::ReadOptions;
use super::reading::{Reading, series_of};
use super::symbols::{Symbols, how_to_choose};
use super::table::{Batch, Body, Spool, Spooled, Table};
use super::time_column::TimeColumn;
use super::{scan, wide};
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::market::Given;

type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);

pub struct Member {
    pub symbol: String,
    /// One, unless files are joined.
    pub parts: Vec<(Arc<Input>, Rows)>,
}

pub enum Rows {
    /// The whole input's.
    All,
    /// Those that a column gives to this symbol.
    Long(Arc<Table>, Arc<Columns>, Spooled),
    /// Some columns of every row.
    Wide(Arc<Table>, Vec<(usize, String)>, Spooled),
    Unreadable(Error),
}

impl Member {
    pub fn new(input: Input, rows: Rows) -> Self {
        Self { symbol: input.symbol.clone(), parts: vec![(input.into(), rows)] }
    }

    /// Every symbol that an input names, from one scan of it. Only the rows of those that are `wanted` are kept.
    pub fn split(input: &Input, options: &ReadOptions, wanted: Wanted, cancel: &Cancel) -> Result<Vec<Self>> {
        let (table, body) = input.open(options, cancel)?;
        let (columns, input) = (Columns::choose(&table, options), Arc::new(input.clone()));
        let is_long = columns.as_ref().is_ok_and(|columns| columns.symbol.is_some()) && table.tags.is_empty();
        let found = match if is_long { Vec::new() } else { wide_parts(&table, options) } {
            parts if !parts.is_empty() => split_wide(table, body, parts, wanted)?,
            _ if is_long => split_long(table, body, columns?, wanted)?,
            _ => columns.map(|_| Vec::new()).map_err(|error| with_hints(error, &table, options))?,
        };
        let member = |(symbol, rows)| Self { symbol, parts: vec![(Arc::clone(&input), rows)] };
        Ok(found.into_iter().map(member).collect())
    }

    fn name(&self, part: usize, of: fn(&Input) -> String) -> String {
        let (input, rows) = &self.parts[part];
        let is_whole = matches!(rows, Rows::All | Rows::Unreadable(_));
        if is_whole { of(input) } else { format!("{} in {}", self.symbol, of(input)) }
    }

    fn bars(&self, part: usize, options: &ReadOptions, cancel: &Cancel) -> Result<Bars> {
        let chosen = |(table, body): (Table, Body)| {
            let columns =
                Columns::choose(&table, options).map_err(|error| with_hints(error, &table, options))?;
            scan::bars(table.into(), columns.into(), body)
        };
        let bars = match &self.parts[part] {
            (input, Rows::All) => input.open(options, cancel).and_then(chosen),
            (_, Rows::Long(table, columns, rows)) => {
                scan::bars(table.clone(), columns.clone(), rows.body(cancel))
            }
            (_, Rows::Wide(whole, columns, rows)) => chosen((whole.narrowed(columns), rows.body(cancel))),
            (_, Rows::Unreadable(error)) => Err(error.clone()),
        };
        let file = (self.parts.len() > 1).then(|| (0, self.parts[part].0.short_name()));
        bars.map(|bars| Bars { files: Vec::from_iter(file), ..bars })
    }

    pub fn read(&self, options: &ReadOptions, cancel: &Cancel) -> Result<Reading> {
        let within = |part| move |error: Error| error.within(self.name(part, Input::full_name));
        let ((input, rows), mut bars) = (&self.parts[0], self.bars(0, options, cancel).map_err(within(0))?);
        for part in 1..self.parts.len() {
            self.bars(part, options, cancel).and_then(|more| bars.append(more)).map_err(within(part))?;
        }
        let is_alone = self.parts.len() == 1;
        let joined = format!("{} from {} files", self.symbol, self.parts.len());
        let name = |of| if is_alone { self.name(0, of) } else { joined.clone() };
        let may_reopen = is_alone && input.can_be_read_again() && !matches!(rows, Rows::Wide(..));
        let reopen = || may_reopen.then(|| input.open(options, cancel).ok())?.map(|it| it.1);
        let (none, is_table) = (Given::default(), is_alone && input.path().is_none());
        let (by_row, by_bar) = if is_table { (&input.given, &none) } else { (&none, &input.given) };
        let reading = series_of(&name(Input::short_name), bars, options, by_row, &reopen);
        let finish = |mut reading: Reading| {
            // A caller who gave a table sees no note, and would miss this.
            if let (count @ 1.., true, Rows::All) = (reading.without_price, is_table, rows) {
                reading
                    .warnings
                    .push(format!("{}: rows with no price were dropped, {count} in all", self.symbol));
            }
            if let Some(given) = by_bar.first_name().filter(|_| reading.was_sorted) {
                return Err(Error::input(format!(
                    "its rows are not in time order, so {given:?} could follow either them or the bars; read it into a table first"
                )));
            }
            reading.series.add_given(by_bar).map(|()| reading)
        };
        reading.and_then(finish).map_err(|error| error.within(name(Input::full_name)))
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
            format!(". If they are symbols: {}", how_to_choose(names))
        }
        hint => hint,
    };
    Error::input(error.message().to_owned() + &hint)
}

fn split_long(table: Table, body: Body, mut columns: Columns, wanted: Wanted) -> Result<Vec<(String, Rows)>> {
    let (mut spool, mut symbols, column) = (Spool::default(), Symbols::default(), columns.symbol.take());
    let kept = Vec::from_iter(BTreeSet::from_iter(columns.wanted().map(|column| [column; 2])));
    // The first may be the file's only one, and then be asked for by the file's name.
    spool.add_part(kept.clone());
    let mut are_kept = vec![true];
    let take = |batch: Batch| {
        let places = column.map_or(Ok(Vec::new()), |column| symbols.places(&batch, column))?;
        for (name, _) in symbols.found.iter().skip(are_kept.len()) {
            are_kept.push(wanted(name));
            spool.add_part(kept.clone());
        }
        spool.push(batch, places.into_iter().zip(0..).filter(|it| are_kept[it.0]))
    };
    body.scan(columns.wanted().chain(column), |batch| batch, take)?;
    let (table, columns) = (Arc::new(table), Arc::new(columns));
    let member = |((name, _), rows)| (name, Rows::Long(Arc::clone(&table), Arc::clone(&columns), rows));
    Ok(symbols.found.into_iter().zip(spool.finish()?).map(member).collect())
}

fn split_wide(
    table: Table,
    body: Body,
    parts: Vec<wide::SymbolColumns>,
    wanted: Wanted,
) -> Result<Vec<(String, Rows)>> {
    let kept: Vec<usize> =
        (0..parts.len()).filter(|&place| parts.len() == 1 || wanted(&parts[place].0)).collect();
    let mut spool = Spool::default();
    parts.iter().for_each(|part| {
        spool.add_part(part.1.iter().zip(0..).map(|(column, own)| [column.0, own]).collect())
    });
    let take = |batch: Batch| {
        let rows = batch.rows();
        spool.push(batch, kept.iter().flat_map(|&place| (0..rows).map(move |row| (place, row))))
    };
    body.scan(kept.iter().flat_map(|&place| &parts[place].1).map(|column| column.0), |batch| batch, take)?;
    let table = Arc::new(table);
    let member = |((name, columns), rows)| (name, Rows::Wide(Arc::clone(&table), columns, rows));
    Ok(parts.into_iter().zip(spool.finish()?).map(member).collect())
}
