//! Turns a table's rows into bars, in the file's order.

use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampNanosecondType};

use super::calendar::{self, DAY_FIRST};
use super::cell::{Cell, OUT_OF_RANGE, quoted};
use super::columns::{Columns, FIRST_EXTRA, SYMBOL};
use super::note::Findings;
use super::row_zones::RowZones;
use super::symbols::Symbols;
use super::table::{Batch, Body, Footer, Row, Skipped, Table};
use super::time_column::TimeColumn;
use super::time_format::TimeFormat;
use super::two_way::{TwoWayColumn, Verdict};
use super::{clock, decimal_mark, number};
use crate::error::{Error, Result};
use crate::limits::{COLUMN_VALUES, MAX_BARS, PRICES};
use crate::market::time::MINUTE;
use crate::setting::setting;

#[derive(Default)]
pub struct Bars {
    pub times: Vec<i64>,
    pub closes: Vec<f64>,
    /// In the order of [`Columns::extras`].
    pub extras: Vec<Vec<f64>>,
    /// The closes of [`Columns::twin`], with NaN for a gap.
    pub twin: Option<Vec<f64>>,
    /// Each row's own offset in seconds, unless all are UTC.
    pub offsets: Option<Vec<f64>>,
    /// Each bar's row, where a caller's lines must follow it.
    pub rows: Option<Vec<f64>>,
    pub origins: Origins,
    /// Where files are joined, the first bar of each, and its name.
    pub files: Vec<(usize, String)>,
    pub findings: Findings,
}

/// The line or row of each bar, kept as the starts of unbroken runs to spare a number per bar.
#[derive(Default)]
pub struct Origins(Vec<(usize, u64)>);

impl Origins {
    fn push(&mut self, bar: usize, row: u64) {
        if self.0.last().is_none_or(|&(first_bar, first_row)| first_row + (bar - first_bar) as u64 != row) {
            self.0.push((bar, row));
        }
    }

    fn append(&mut self, first_bar: usize, below: &Self) {
        below.0.iter().for_each(|&(bar, row)| self.push(first_bar + bar, row));
    }

    pub fn row(&self, bar: usize) -> u64 {
        let (first_bar, first_row) = self.0[self.0.partition_point(|&(first_bar, _)| first_bar <= bar) - 1];
        first_row + (bar - first_bar) as u64
    }
}

impl Bars {
    pub fn read(table: &Table, body: Body, columns: &Columns) -> Result<Self> {
        let time = columns.time.as_ref();
        let (mut read, wanted) = (Progress::new(columns), columns.wanted());
        let parse = |batch: Batch| {
            Progress::of_plain(&batch, table, columns).map(|part| (part, Ok(()))).unwrap_or_else(|| {
                let mut part = Progress { skipped: batch.skipped, ..Progress::new(columns) };
                let outcome = batch.each_row((&wanted, Some(SYMBOL)), |row| part.add(row, table, columns));
                (part, outcome)
            })
        };
        body.scan_batches(&wanted, parse, |(part, outcome)| read.append(part, outcome))?;
        let Progress { times, closes, extras, origins, unusable, footer, symbols, twin, zones, skipped } =
            read;
        symbols.refuse_several(table)?;
        if closes.len() == 0 {
            return Err(footer.fault.unwrap_or_else(|| {
                let column = table.label(columns.price);
                Error::input(format!(
                    "no row has a price in {column}; choose another with {}",
                    setting("price_column")
                ))
            }));
        }
        let closes = decimal_mark::settle(closes, None, table)?;
        let extras =
            extras.into_iter().map(|extra| Ok(decimal_mark::settle(extra, closes.mark, table)?.values));
        let extras = extras.collect::<Result<_>>()?;
        let (times, time_form) = match time {
            Some(time) => settle_times(times, time, table)?,
            None => ((0..closes.values.len() as i64).map(|bar| bar * MINUTE).collect(), None),
        };
        let twin = columns.twin.map(|_| decimal_mark::settle(twin, closes.mark, table)).transpose()?;
        let (twin, offsets) = (twin.map(|twin| twin.values), zones.offsets(&times));
        let unusable = [unusable[0], unusable[1], footer.rows];
        let findings =
            Findings { time_form, price_form: closes.remark, skipped, unusable, ..Findings::default() };
        Ok(Self { times, closes: closes.values, extras, twin, offsets, origins, findings, ..Self::default() })
    }

    /// Takes in the next file's, which must have the same columns.
    pub fn append(&mut self, mut next: Self) -> Result<()> {
        let (count, more) = (self.times.len(), next.times.len());
        if count + more > MAX_BARS {
            return Err(Error::input(format!("takes the series past the limit of {MAX_BARS} bars")));
        }
        if self.offsets.is_some() || next.offsets.is_some() {
            self.offsets.get_or_insert_with(|| vec![0.0; count]);
            next.offsets.get_or_insert_with(|| vec![0.0; more]);
        }
        self.columns_mut().zip(next.columns_mut()).for_each(|(values, more)| values.append(more));
        self.times.append(&mut next.times);
        self.origins.append(count, &next.origins);
        self.files.extend(next.files.into_iter().map(|(_, name)| (count, name)));
        add(&mut self.findings.skipped, next.findings.skipped);
        add(&mut self.findings.unusable, next.findings.unusable);
        Ok(())
    }

    /// A bar's line or row, before the bars are put in order.
    pub fn place(&self, table: &Table, bar: usize) -> String {
        let file = self.files.iter().rfind(|file| file.0 <= bar).map(|file| format!(" of {}", file.1));
        table.place(self.origins.row(bar)) + &file.unwrap_or_default()
    }

    /// All that has a value for each bar, but the times.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        let optional = [&mut self.twin, &mut self.offsets, &mut self.rows].into_iter().flatten();
        std::iter::once(&mut self.closes).chain(&mut self.extras).chain(optional)
    }
}

fn add<const N: usize>(counts: &mut [u64; N], more: [u64; N]) {
    counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
}

/// The bars of some rows.
#[derive(Default)]
struct Progress {
    times: TwoWayColumn<i64>,
    closes: TwoWayColumn<f64>,
    extras: Vec<TwoWayColumn<f64>>,
    origins: Origins,
    /// The rows with no price, and with no time.
    unusable: [u64; 2],
    skipped: Skipped,
    footer: Footer,
    symbols: Symbols,
    twin: TwoWayColumn<f64>,
    zones: RowZones,
}

impl Progress {
    fn new(columns: &Columns) -> Self {
        Self { extras: vec![TwoWayColumn::default(); columns.extras.len()], ..Self::default() }
    }

    /// Rows with nothing to drop or refuse are read column by column, which is quicker.
    fn of_plain(batch: &Batch, table: &Table, columns: &Columns) -> Option<Self> {
        let time = columns.time.as_ref().filter(|_| columns.are_plain() && table.has_whole_rows(batch))?;
        let whole = |column: usize| batch.array(Some(column)).filter(|array| array.null_count() == 0);
        let numbers = |column: usize, range: RangeInclusive<f64>| {
            if let Some(values) = whole(column)?.as_primitive_opt::<Float64Type>().map(|it| it.values()) {
                return values.iter().all(|it| range.contains(it)).then(|| TwoWayColumn::of(values.to_vec()));
            }
            let mut values = TwoWayColumn::of(Vec::with_capacity(batch.numbers.len()));
            for (text, &row) in whole(column)?.as_binary_opt::<i32>()?.iter().flatten().zip(&batch.numbers) {
                let readings = number::plain(text).filter(|it| it[0].is_some_and(|it| range.contains(&it)));
                values.push(readings.filter(|_| text[0].is_ascii_digit())?, row, Cell::Text(text));
            }
            Some(values)
        };
        let mut part =
            Self { closes: numbers(columns.price, PRICES)?, skipped: batch.skipped, ..Self::default() };
        part.extras =
            columns.extras.iter().map(|it| numbers(it.index, COLUMN_VALUES)).collect::<Option<_>>()?;
        let (dates, mut times) =
            (whole(time.index).filter(|_| time.clock.is_none())?, Vec::with_capacity(part.closes.len()));
        match dates.as_primitive_opt::<TimestampNanosecondType>() {
            Some(instants) => {
                times.extend(instants.values().iter().filter(|it| it.unsigned_abs() < i64::MAX as u64))
            }
            None => {
                for date in dates.as_binary_opt::<i32>()?.iter().flatten().map(Cell::Text) {
                    let [instant, other] = time.format.readings(date);
                    part.zones.push(times.len(), time.format.zone(date));
                    times.push(instant.filter(|_| instant == other)?);
                }
            }
        }
        batch.numbers.iter().enumerate().for_each(|(bar, &row)| part.origins.push(bar, row));
        (times.len() == part.closes.len()).then(|| Self { times: TwoWayColumn::of(times), ..part })
    }

    /// Takes in the rows below, as far as they could be read.
    fn append(&mut self, below: Self, outcome: Result<()>) -> Result<()> {
        self.symbols.append(&below.symbols)?;
        if self.symbols.are_several() {
            return Ok(());
        } else if below.closes.len() > 0 {
            self.footer.refuse_data_below()?;
        }
        self.footer.append(below.footer).and(outcome)?;
        self.origins.append(self.closes.len(), &below.origins);
        self.zones.append(self.times.len(), &below.zones);
        self.times.append(below.times);
        self.closes.append(below.closes);
        self.twin.append(below.twin);
        self.extras.iter_mut().zip(below.extras).for_each(|(values, more)| values.append(more));
        add(&mut self.skipped, below.skipped);
        add(&mut self.unusable, below.unusable);
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, row: Row, table: &Table, columns: &Columns) -> Result<()> {
        let [date, clock, price, symbol, twin] = std::array::from_fn(|index| row.cells[index]);
        if self.symbols.are_several() {
            return self.symbols.place_of(symbol, row.number).map(drop);
        }
        let fault = |message: String| table.error(row.number, message);
        if let Some(time) = &columns.time {
            let joined = (!time.parts.is_empty() && !date.is_blank())
                .then(|| TimeColumn::joined(date, &row.cells[FIRST_EXTRA + columns.extras.len()..]));
            let date = joined.as_ref().map_or(date, |text| Cell::Text(text.as_bytes()));
            let readings = time.readings(date, clock);
            if readings == [None; 2] && (!price.is_blank() || !date.is_blank()) {
                return self.add_timeless(&row, date, time, table);
            }
            if !price.is_blank() {
                self.zones.push(self.times.len(), time.zone(date, clock));
                self.times.push(readings, row.number, date);
            }
        }
        if price.is_blank() {
            self.unusable[0] += 1;
            return Ok(());
        }
        let readings = number::readings(price);
        let Some(close) = readings[0].or(readings[1]) else {
            let (value, column) = (price.quoted(), table.label(columns.price));
            let fault = fault(format!(
                "{value} in {column} is not a price; correct or remove it, or give {}",
                setting("price_column")
            ));
            let is_prose =
                columns.time.is_none() && !price.text().contains(|c: char| c.is_numeric() || c == '#');
            return if is_prose { self.footer.add(fault) } else { Err(fault) };
        };
        self.footer.refuse_data_below()?;
        table.check_width(&row)?;
        if !PRICES.contains(&close) {
            return Err(fault(unusable_price(close, price)));
        }
        if !symbol.is_blank() {
            self.symbols.place_of(symbol, row.number)?;
        }
        if columns.twin.is_some() {
            match number::readings(twin).map(|close| close.filter(|close| PRICES.contains(close))) {
                [None, None] => self.twin.push_gap(),
                readings => self.twin.push(readings, row.number, twin),
            }
        }
        self.origins.push(self.closes.len(), row.number);
        self.closes.push(readings, row.number, price);
        if self.extras.is_empty() { Ok(()) } else { self.add_extras(&row, table, columns) }
    }

    fn add_extras(&mut self, row: &Row, table: &Table, columns: &Columns) -> Result<()> {
        for ((values, extra), &cell) in
            self.extras.iter_mut().zip(&columns.extras).zip(&row.cells[FIRST_EXTRA..])
        {
            let readings = number::signed_readings(cell);
            let problem = match readings[0].or(readings[1]) {
                Some(value) if COLUMN_VALUES.contains(&value) => {
                    values.push(readings, row.number, cell);
                    continue;
                }
                None if cell.is_blank() => {
                    values.push_gap();
                    continue;
                }
                Some(_) => format!("is outside {:e} to {:e}", COLUMN_VALUES.start(), COLUMN_VALUES.end()),
                None => "is not a number".into(),
            };
            let (value, column) = (cell.quoted(), table.label(extra.index));
            return Err(table.error(
                row.number,
                format!("{value} in {column} {problem}; correct it, or leave the cell blank"),
            ));
        }
        Ok(())
    }

    #[cold]
    fn add_timeless(&mut self, row: &Row, date: Cell, time: &TimeColumn, table: &Table) -> Result<()> {
        let text = format!("{} {}", date.text(), row.cells[1].text());
        let text = text.trim();
        // A formula that fills a range may show an error in its own cell, which is the first.
        if text.is_empty() && row.number == table.sample[0].number {
            self.unusable[1] += 1;
            return Ok(());
        }
        let is_far = text.starts_with(OUT_OF_RANGE) || calendar::is_past_limit(date.text().as_bytes());
        let message = match text {
            _ if is_far => format!(
                "{} is outside the limit of the years 1678 to 2261; correct or remove the row",
                quoted(text)
            ),
            "" => format!("the price {} has no time; add it or remove the row", row.cells[2].quoted()),
            _ => format!("{} in {} {}", quoted(text), table.label(time.index), time.format.complaint()),
        };
        let fault = table.error(row.number, message);
        let is_bar = !row.cells[2].is_blank() && (is_far || calendar::starts_like_a_date(text.as_bytes()));
        if is_bar { Err(fault) } else { self.footer.add(fault) }
    }
}

#[cold]
fn unusable_price(close: f64, cell: Cell) -> String {
    let remedy = if close < 0.0 {
        "a back-adjusted series can go below zero, where gains in percent mean nothing, so use a ratio-adjusted or \
         unadjusted one. If a minus sign only marks a quote in place of a trade, remove the sign. If it is a bad tick, \
         remove the row"
    } else if close == 0.0 {
        "if nothing traded then, leave the cell blank or remove the row. If the series is back-adjusted, use a \
         ratio-adjusted one"
    } else {
        "correct it or remove the row"
    };
    let (value, low, high) = (cell.quoted(), PRICES.start(), PRICES.end());
    format!("the price {value} is not positive and finite ({low:e} to {high:e}); {remedy}")
}

/// Picks the order of day and month. Returns the times, and a remark on their form.
fn settle_times(
    times: TwoWayColumn<i64>,
    column: &TimeColumn,
    table: &Table,
) -> Result<(Vec<i64>, Option<String>)> {
    let mut verdict = times.verdict();
    if let Verdict::Open(_) = verdict {
        // Read the other way, monthly bars would be the first twelve days of each year.
        let monthly = [0, 1].map(|order| calendar::are_monthly(&times.clone().into_values(order)));
        verdict = if monthly[0] == monthly[1] { verdict } else { Verdict::Settled(usize::from(monthly[1])) };
    }
    let cells = || table.column(column.clock.map_or(column.index, |clock| clock.index));
    let zone = clock::TWO_MEANINGS.iter().find(|zone| cells().any(|cell| cell.ends_with(zone.0)));
    match verdict {
        Verdict::Indifferent => {
            let form = match column.format {
                TimeFormat::Epoch { unit, .. } => Some(TimeFormat::epoch_name(unit)),
                _ => zone.map(|zone| zone.1.into()),
            };
            Ok((times.into_values(DAY_FIRST), form))
        }
        Verdict::Settled(order) => {
            let form = if order == DAY_FIRST { "day first" } else { "month first" };
            Ok((
                times.into_values(order),
                Some(zone.map_or(form.into(), |zone| format!("{form}, {}", zone.1))),
            ))
        }
        Verdict::Open(date) => Err(table.error(
            date.row,
            format!(
                "{} is ambiguous, and no date in the column settles it; give {format} day-first or \
                 {format} month-first",
                date.quoted,
                format = setting("time_format")
            ),
        )),
        Verdict::Mixed([day, month]) => Err(Error::input(format!(
            "{} has {}, which is day first, but {} has {}, which is month first; write the whole \
             column one way",
            table.place(day.row),
            day.quoted,
            table.place(month.row),
            month.quoted
        ))),
    }
}
