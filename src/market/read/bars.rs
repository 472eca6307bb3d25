//! Turns a table's rows into bars, in the file's order.

use super::calendar::{self, DAY_FIRST};
use super::cell::{Cell, quoted};
use super::note::Findings;
use super::plain_rows::{PlainRows, Run};
use super::table::{Body, Footer, Row, Scanned, Table};
use super::time_column::TimeColumn;
use super::time_format::TimeFormat;
use super::two_way::{TwoWayColumn, Verdict};
use super::{ReadOptions, names, number, price_column};
use crate::error::{Error, Result};
use crate::limits::PRICES;
use crate::market::time::MINUTE;

/// The columns that a series is read from.
pub struct Columns {
    pub time: Option<TimeColumn>,
    pub price: usize,
    pub symbol: Option<usize>,
}

impl Columns {
    pub fn choose(table: &Table, options: &ReadOptions, format: &TimeFormat) -> Result<Self> {
        let find =
            |flag, asked: &Option<String>| asked.as_deref().map(|asked| table.find(flag, asked)).transpose();
        let asked_time = find("--time-column", &options.time_column)?;
        let asked_price = find("--price-column", &options.price_column)?;
        if asked_time.is_some() && asked_time == asked_price {
            return Err(Error::input("--time-column and --price-column name the same column; change one"));
        }
        let time = TimeColumn::choose(table, asked_time, asked_price, format)?;
        let price = match asked_price {
            Some(price) => price,
            None => price_column::by_name(table, time.as_ref())?
                .map_or_else(|| price_column::by_position(table, time.as_ref()), Ok)?,
        };
        let is_free =
            |&index: &usize| index != price && !time.as_ref().is_some_and(|time| time.covers(index));
        let symbol = if table.header.is_empty() {
            (0..time.as_ref().map_or(0, |time| time.index)).filter(is_free).find(|&index| {
                !table.holds_numbers(index)
                    && table.is_mostly(index, |cell| cell.starts_with(char::is_alphabetic))
            })
        } else {
            let ranked = (0..table.width)
                .filter(is_free)
                .filter_map(|index| Some((names::symbol_rank(table.name(index))?, index)));
            ranked.min().map(|(_, index)| index)
        };
        Ok(Self { time, price, symbol })
    }
}

pub struct Bars {
    pub times: Vec<i64>,
    pub closes: Vec<f64>,
    pub origins: Origins,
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

    pub fn row(&self, bar: usize) -> u64 {
        let (first_bar, first_row) = self.0[self.0.partition_point(|&(first_bar, _)| first_bar <= bar) - 1];
        first_row + (bar - first_bar) as u64
    }
}

impl Bars {
    pub fn read(table: &Table, body: Body, columns: &Columns) -> Result<Self> {
        let time = columns.time.as_ref();
        let wanted = [
            time.map(|time| time.index),
            time.and_then(|time| time.clock).map(|clock| clock.index),
            Some(columns.price),
            columns.symbol,
        ];
        let mut read = Progress::default();
        let plain = PlainRows::new(table, columns);
        let shortcut = |chunk: &[u8], first_line| plain.as_ref()?.parse(chunk, first_line);
        let skipped = body.scan_with_shortcut(&wanted, shortcut, |scanned| match scanned {
            Scanned::Row(row) => read.add(row, table, columns),
            Scanned::Chunk(run) => read.add_run(&run),
        })?;
        let Progress { times, closes, origins, without_price, footer, .. } = read;
        if closes.len() == 0 {
            return Err(footer.into_fault().unwrap_or_else(|| {
                let column = table.label(columns.price);
                Error::input(format!("no row has a price in {column}; choose another with --price-column"))
            }));
        }
        let (closes, price_form) = number::settle(closes, table)?;
        let (times, time_form) = match time {
            Some(time) => settle_times(times, &time.format, table)?,
            None => ((0..closes.len() as i64).map(|bar| bar * MINUTE).collect(), None),
        };
        let findings = Findings {
            time_form,
            price_form,
            skipped,
            without_price,
            footer_rows: footer.rows(),
            ..Findings::default()
        };
        Ok(Self { times, closes, origins, findings })
    }
}

#[derive(Default)]
struct Progress {
    times: TwoWayColumn<i64>,
    closes: TwoWayColumn<f64>,
    origins: Origins,
    without_price: u64,
    footer: Footer,
    /// The first symbol, and its row.
    symbol: Option<(String, u64)>,
}

impl Progress {
    #[inline(always)]
    fn add(&mut self, row: Row, table: &Table, columns: &Columns) -> Result<()> {
        let [date, clock, price, symbol] = std::array::from_fn(|index| row.cells[index]);
        let fault = |message: String| table.error(row.number, message);
        if let Some(time) = &columns.time {
            let readings = time.readings(date, clock);
            if readings == [None; 2] && (!price.is_blank() || !date.is_blank()) {
                return self.add_timeless(&row, time, table);
            }
            if !price.is_blank() {
                self.times.push(readings, row.number, date);
            }
        }
        if price.is_blank() {
            self.without_price += 1;
            return Ok(());
        }
        let readings = number::readings(price);
        let Some(close) = readings[0].or(readings[1]) else {
            let (value, column) = (price.quoted(), table.label(columns.price));
            let fault = fault(format!(
                "{value} in {column} is not a price; correct or remove it, or give --price-column"
            ));
            let is_prose =
                columns.time.is_none() && !price.text().contains(|c: char| c.is_numeric() || c == '#');
            return if is_prose { self.footer.add(fault) } else { Err(fault) };
        };
        self.footer.refuse_data_below()?;
        table.check_width(&row)?;
        if !PRICES.contains(&close) {
            let (value, low, high) = (price.quoted(), PRICES.start(), PRICES.end());
            return Err(fault(format!(
                "the price {value} is not positive and finite ({low:e} to {high:e}); correct it or \
                 remove the row"
            )));
        }
        self.check_symbol(symbol, row.number, table)?;
        self.origins.push(self.closes.len(), row.number);
        self.closes.push(readings, row.number, price);
        Ok(())
    }

    fn add_run(&mut self, run: &Run) -> Result<()> {
        self.footer.refuse_data_below()?;
        self.origins.push(self.closes.len(), run.first_line);
        for (times, closes) in &run.pieces {
            self.times.extend(times);
            self.closes.extend(closes);
        }
        Ok(())
    }

    #[cold]
    fn add_timeless(&mut self, row: &Row, time: &TimeColumn, table: &Table) -> Result<()> {
        let text = format!("{} {}", row.cells[0].text(), row.cells[1].text());
        let text = text.trim();
        let message = match text {
            "" => format!("the price {} has no time; add it or remove the row", row.cells[2].quoted()),
            _ => format!("{} in {} {}", quoted(text), table.label(time.index), time.format.complaint()),
        };
        let fault = table.error(row.number, message);
        let is_bar = !row.cells[2].is_blank() && calendar::starts_like_a_date(text.as_bytes());
        if is_bar { Err(fault) } else { self.footer.add(fault) }
    }

    #[inline(always)]
    fn check_symbol(&mut self, symbol: Cell, row: u64, table: &Table) -> Result<()> {
        match (&self.symbol, symbol) {
            (_, Cell::Blank) => {}
            (None, _) => self.symbol = Some((symbol.text(), row)),
            (Some((first, _)), Cell::Text(text)) if first.as_bytes().eq_ignore_ascii_case(text) => {}
            (Some((first, _)), _) if *first == symbol.text() => {}
            (Some((first, first_row)), _) => {
                let (this, first, place) = (symbol.quoted(), quoted(first), table.place(*first_row));
                return Err(table.error(
                    row,
                    format!("the symbol is {this}, but {place} has {first}; keep one symbol per file"),
                ));
            }
        }
        Ok(())
    }
}

/// Picks the order of day and month. Returns the times, and a remark on their form.
fn settle_times(
    times: TwoWayColumn<i64>,
    format: &TimeFormat,
    table: &Table,
) -> Result<(Vec<i64>, Option<String>)> {
    match times.verdict() {
        Verdict::Indifferent => {
            let form =
                if let TimeFormat::Epoch(unit) = format { Some(TimeFormat::epoch_name(*unit)) } else { None };
            Ok((times.into_values(DAY_FIRST), form))
        }
        Verdict::Settled(order) => {
            let form = if order == DAY_FIRST { "day first" } else { "month first" };
            Ok((times.into_values(order), Some(form.into())))
        }
        Verdict::Open(date) => Err(table.error(
            date.row,
            format!(
                "{} is ambiguous, and no date in the column settles it; give --time-format day-first or \
                 --time-format month-first",
                date.quoted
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
