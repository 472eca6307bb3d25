//! Finds the opens, highs, lows and volumes that go with the closes.

use super::close::{lies_between, number_columns};
use crate::market::column::Role;
use crate::market::read::table::Table;
use crate::market::read::time_column::TimeColumn;
use crate::market::read::{names, number};

/// The columns that fit a role best: one, unless the table lacks it or is ambiguous.
pub fn candidates(table: &Table, role: Role, time: Option<&TimeColumn>, price: usize) -> Vec<usize> {
    if table.header.is_empty() {
        return by_position(table, role, time, price).into_iter().collect();
    }
    let rank = |index| names::role_rank(table.name(index), role, table.name(price));
    surest(table, rank, price)
}

/// The adjusted close beside a plain one, or the plain one beside an adjusted one.
pub fn twin(table: &Table, price: usize) -> Option<usize> {
    let name = table.name(price);
    let rank = |index: usize| {
        let other = table.name(index);
        let is_twin = names::is_adjusted(other) != names::is_adjusted(name)
            && names::symbol_of(other) == names::symbol_of(name);
        names::close_rank(other).filter(|&rank| is_twin && rank <= names::ADJUSTED_RANK).map(usize::from)
    };
    let is_alone = (0..table.width).filter(|&index| table.name(index) == name).count() == 1;
    match surest(table, rank, price)[..] {
        [only]
            if names::close_rank(name).is_some()
                && (is_alone || (0..table.width).filter_map(rank).count() > 1) =>
        {
            Some(only)
        }
        _ => None,
    }
}

/// The columns of the lowest rank that go with the closes in `price`.
fn surest(table: &Table, rank: impl Fn(usize) -> Option<usize>, price: usize) -> Vec<usize> {
    let Some(best) = (0..table.width).filter_map(&rank).min() else { return Vec::new() };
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
    let [open, high, low, close, ..] = number_columns(table, time)[..] else { return None };
    // Coinbase puts the low first and the open third, and its closes may well lie above its opens.
    let is_bar = [open, close].into_iter().all(|within| lies_between(table, within, low, high));
    (close == price && is_bar).then_some(match role {
        Role::Open => open,
        Role::High => high,
        Role::Low => low,
    })
}

/// Without a header, the first column after a whole bar's prices that is no price itself, as a mean or an adjusted one is.
pub fn volume(table: &Table, time: Option<&TimeColumn>, price: usize) -> Option<usize> {
    let rises = |index: usize| {
        table.sample.windows(2).map(move |rows| {
            number::rough_value(rows[0].cell(index)) < number::rough_value(rows[1].cell(index))
        })
    };
    let follows = |index| {
        10 * rises(index).zip(rises(price)).filter(|it| it.0 != it.1).count() + 8 < table.sample.len()
    };
    let [first, second, third, close, ref later @ ..] = number_columns(table, time)[..] else { return None };
    let is_price = |index| {
        follows(index) || [first, third].into_iter().any(|low| lies_between(table, index, low, second))
    };
    later
        .iter()
        .copied()
        .find(|&index| !is_price(index))
        .filter(|_| close == price && table.header.is_empty())
}
