//! Finds the opens, highs and lows that go with the closes.

use super::table::Table;
use super::time_column::TimeColumn;
use super::{names, number, price_column};
use crate::market::column::{Adjustment, Role};

/// Two closes that differ by less than this share may be one price, once rounded to fp32.
const ROUNDING: f64 = 1e-6;

/// The columns that fit a role best: one, unless the table lacks it or is ambiguous.
pub fn candidates(table: &Table, role: Role, time: Option<&TimeColumn>, price: usize) -> Vec<usize> {
    if table.header.is_empty() {
        return by_position(table, role, time, price).into_iter().collect();
    }
    let rank = |index| names::role_rank(table.name(index), role, table.name(price));
    let Some(best) = (0..table.width).filter_map(rank).min() else { return Vec::new() };
    let found: Vec<usize> = (0..table.width).filter(|&index| rank(index) == Some(best)).collect();
    // Above a row of tickers each name comes once per symbol, and the symbols keep their order.
    let closes: Vec<usize> =
        (0..table.width).filter(|&index| table.name(index) == table.name(price)).collect();
    if closes.len() == found.len() {
        return closes.into_iter().zip(found).filter(|pair| pair.0 == price).map(|pair| pair.1).collect();
    }
    found
}

/// Without a header, the first four columns of numbers are open, high, low and close.
fn by_position(table: &Table, role: Role, time: Option<&TimeColumn>, price: usize) -> Option<usize> {
    let [open, high, low, close, ..] = price_column::number_columns(table, time)[..] else { return None };
    // Coinbase puts the low first and the open third, and its closes may well lie above its opens.
    let is_bar = [open, close].into_iter().all(|within| price_column::lies_between(table, within, low, high));
    (close == price && is_bar).then_some(match role {
        Role::Open => open,
        Role::High => high,
        Role::Low => low,
    })
}

/// How the prices in column `index` stand to the closes in column `price`.
pub fn adjustment(table: &Table, index: usize, price: usize) -> Adjustment {
    if !names::is_adjusted(table.name(price)) || names::is_adjusted(table.name(index)) {
        return Adjustment::AsCloses;
    }
    let differs = |other: usize| {
        table.sample.iter().any(|row| {
            let [adjusted, plain] = [price, other].map(|index| number::rough_value(row.cell(index)));
            adjusted.zip(plain).is_some_and(|(adjusted, plain)| (adjusted - plain).abs() > ROUNDING * plain)
        })
    };
    let is_plain_close = |name: &str| names::close_rank(name).is_some_and(|rank| rank <= 1);
    let mut plain_closes = (0..table.width).filter(|&other| is_plain_close(table.name(other))).peekable();
    if plain_closes.peek().is_some() && plain_closes.all(differs) {
        Adjustment::Differs
    } else {
        Adjustment::MayDiffer
    }
}
