//! Finds the closes.

use crate::error::{Error, Result};
use crate::market::read::table::Table;
use crate::market::read::time_column::TimeColumn;
use crate::market::read::{names, number};
use crate::setting::setting;
use crate::text::name_key;

/// The column whose name says most surely that it holds the closes.
pub fn by_name(table: &Table, time: Option<&TimeColumn>) -> Result<Option<usize>> {
    // A bare `c` is the close among `o`, `h` and `l`, but not among `a` and `b`.
    let is_named = |index, name| name_key(table.name(index)) == name;
    let has_bare_open = (0..table.width).any(|index| is_named(index, "o"));
    let is_eligible =
        |index| !time.is_some_and(|time| time.covers(index)) && (has_bare_open || !is_named(index, "c"));
    let rank = |index| names::close_rank(table.name(index)).filter(|_| is_eligible(index));
    let Some(best) = (0..table.width).filter_map(rank).min() else { return Ok(None) };
    match (0..table.width).filter(|&index| rank(index) == Some(best)).collect::<Vec<_>>()[..] {
        [only] => {
            refuse_zeros(table, only, time).and(refuse_previous(table, only, time)).map(|()| Some(only))
        }
        ref several => Err(Error::input(format!(
            "several columns may hold the close, perhaps of several symbols: {}; choose one with {}",
            table.listing(several.iter().copied()),
            setting("price_column")
        ))),
    }
}

/// A name such as `Last Close` may be the previous bar's, which another column then shows a bar sooner.
fn refuse_previous(table: &Table, price: usize, time: Option<&TimeColumn>) -> Result<()> {
    const LEAST_MOVES: usize = 4;
    let is_newest_first = || time.is_some_and(|time| time.is_newest_first(table));
    let leads = |&other: &usize| {
        let later = usize::from(!is_newest_first());
        let moves = table.sample.windows(2).filter(|rows| rows[0].cell(other) != rows[1].cell(other));
        let repeats: Vec<bool> =
            moves.map(|rows| rows[later].cell(price) == rows[1 - later].cell(other)).collect();
        repeats.len() >= LEAST_MOVES && 10 * repeats.iter().filter(|&&it| it).count() >= 9 * repeats.len()
    };
    let is_plain = names::close_rank(table.name(price)) == Some(0);
    let mut rivals = (0..table.width)
        .filter(|&other| !is_plain && other != price && names::close_rank(table.name(other)).is_some());
    let Some(other) = rivals.find(leads) else { return Ok(()) };
    Err(Error::input(format!(
        "{} repeats {} a bar later, so it may be the previous close; choose one with {}",
        table.label(price),
        table.label(other),
        setting("price_column")
    )))
}

/// Quotes come with a last price of zero where the market reports no trades.
fn refuse_zeros(table: &Table, price: usize, time: Option<&TimeColumn>) -> Result<()> {
    let is_zero = |index: usize| table.column(index).all(|cell| number::rough_value(cell) == Some(0.0));
    if table.column(price).next().is_none() || !is_zero(price) {
        return Ok(());
    }
    let is_quote =
        |&index: &usize| ["bid", "mid", "ask"].iter().any(|it| name_key(table.name(index)).contains(it));
    let Some(quote) = number_columns(table, time).into_iter().filter(is_quote).find(|&it| !is_zero(it))
    else {
        return Ok(());
    };
    Err(Error::input(format!(
        "{} starts with nothing but zeros; take the prices from another, as with {} {}",
        table.label(price),
        setting("price_column"),
        name_key(table.name(quote)).to_uppercase()
    )))
}

/// The only column of numbers, or the fourth of open, high, low and close where there is no header.
pub fn by_position(table: &Table, time: Option<&TimeColumn>) -> Result<usize> {
    match number_columns(table, time)[..] {
        [only] if !names::is_other_figure(table.name(only)) => Ok(only),
        [open, high, low, close, ..]
            if table.header.is_empty()
                && time.is_some_and(|time| time.index < open)
                && lies_between(table, close, low, high) =>
        {
            Ok(close)
        }
        _ => Err(table.error(
            table.sample[0].number,
            format!(
                "cannot tell which column holds the close: {}; give its name or number with {}, or name them all with {}",
                table.listing(0..table.width),
 setting("price_column"),
 setting("columns")
            ),
        )),
    }
}

/// The columns of numbers that are neither the time nor an index.
pub fn number_columns(table: &Table, time: Option<&TimeColumn>) -> Vec<usize> {
    let is_taken = |index| time.is_some_and(|time| time.covers(index)) || table.is_index(index);
    (0..table.width).filter(|&index| !is_taken(index) && table.holds_numbers(index)).collect()
}

/// Real bars break this now and then, so most rows are enough.
pub fn lies_between(table: &Table, close: usize, low: usize, high: usize) -> bool {
    let verdicts: Vec<bool> = table
        .sample
        .iter()
        .filter_map(|row| {
            let [close, low, high] = [close, low, high].map(|index| number::rough_value(row.cell(index)));
            Some((low?..=high?).contains(&close.filter(|&close| close > 0.0)?))
        })
        .collect();
    !verdicts.is_empty()
        && 4 * verdicts.iter().filter(|&&is_between| is_between).count() >= 3 * verdicts.len()
}
