//! Tells the rows that are bars from those that are dropped, and those that are refused.

use crate::error::Result;
use crate::limits::PRICES;
use crate::market::read::calendar;
use crate::market::read::cell::quoted;
use crate::market::read::columns::Columns;
use crate::market::read::table::{Batch, Footer, NO_TIME, OUT_OF_RANGE, Table};
use crate::setting::setting;

pub struct Sieve<'a> {
    pub table: &'a Table,
    pub columns: &'a Columns,
    /// The rows with no price, and with no time. Those with no data at all are the footer's.
    pub unusable: [u64; 3],
    pub footer: Footer,
}

impl Sieve<'_> {
    /// The rows that are bars, as far as any fault. `times` is empty for a table that has none.
    pub fn sift(&mut self, batch: &Batch, times: &[i64], closes: &[f64]) -> (Vec<usize>, Result<()>) {
        let mut kept = Vec::with_capacity(closes.len());
        let outcome = closes.iter().enumerate().try_for_each(|(row, close)| {
            let lacks_time = times.get(row) == Some(&NO_TIME);
            if lacks_time || close.is_nan() {
                return self.skip(batch, row, lacks_time);
            }
            self.footer.refuse_data_below()?;
            self.table.check_width(batch, row)?;
            if !PRICES.contains(close) {
                let message = unusable_price(*close, &batch.text(self.columns.price, row));
                return Err(self.table.error(batch.numbers[row], message));
            }
            kept.push(row);
            Ok(())
        });
        (kept, outcome)
    }

    /// Drops or refuses a row whose time or price could not be read.
    #[cold]
    fn skip(&mut self, batch: &Batch, row: usize, lacks_time: bool) -> Result<()> {
        let (table, columns, number) = (self.table, self.columns, batch.numbers[row]);
        let (price, time) = (batch.text(columns.price, row), columns.time.as_ref().filter(|_| lacks_time));
        let date = time.map(|time| time.date(batch, row)).unwrap_or_default();
        let clock = time.and_then(|time| time.clock).map(|clock| batch.text(clock.index, row));
        let text = clock.map_or(date.clone(), |clock| format!("{date} {clock}").trim().into());
        let is_far = text.starts_with(OUT_OF_RANGE) || calendar::is_past_limit(date.as_bytes());
        // A formula that fills a range may show an error in its own cell, which is the first.
        let is_formula = lacks_time && text.is_empty() && number == table.sample[0].number;
        if price.is_empty() && date.is_empty() || is_formula {
            self.unusable[usize::from(!price.is_empty())] += 1;
            return Ok(());
        }
        let (shown, value) = (quoted(&text), quoted(&price));
        let message = match time {
            None => format!(
                "{value} in {} is not a price; correct or remove it, or give {}",
                table.label(columns.price),
                setting("price_column")
            ),
            _ if is_far => {
                format!("{shown} is outside the limit of the years 1678 to 2261; correct or remove the row")
            }
            _ if text.is_empty() => format!("the price {value} has no time; add it or remove the row"),
            Some(time) => format!("{shown} in {} {}", table.label(time.index), time.format.complaint()),
        };
        let is_bar = match time {
            None => columns.time.is_some() || price.contains(|c: char| c.is_numeric() || c == '#'),
            Some(_) => !price.is_empty() && (is_far || calendar::starts_like_a_date(text.as_bytes())),
        };
        if is_bar { Err(table.error(number, message)) } else { self.footer.add(table.error(number, message)) }
    }
}

#[cold]
fn unusable_price(close: f64, text: &str) -> String {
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
    let (value, low, high) = (quoted(text), PRICES.start(), PRICES.end());
    format!("the price {value} is not positive and finite ({low:e} to {high:e}); {remedy}")
}
