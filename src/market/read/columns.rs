//! Chooses the columns that a series is read from.

use super::cell::quoted;
use super::options::ReadOptions;
use super::table::Table;
use super::time_column::TimeColumn;
use super::{names, price_column, role_column};
use crate::error::{Error, Result};
use crate::market::column::Role;
use crate::setting::setting;
use crate::text::name_key;

/// Places among [`Columns::wanted`].
pub const SYMBOL: usize = 3;
pub const FIRST_EXTRA: usize = 5;

pub struct Columns {
    pub time: Option<TimeColumn>,
    pub price: usize,
    pub symbol: Option<usize>,
    /// An adjusted close beside a plain one, which shows its splits.
    pub adjusted: Option<usize>,
    pub extras: Vec<Extra>,
}

/// A column that is read besides the close.
pub struct Extra {
    /// As it was asked for, which may not be what the file calls it.
    pub name: String,
    pub index: usize,
}

impl Columns {
    pub fn choose(table: &Table, options: &ReadOptions) -> Result<Self> {
        let find =
            |name, asked: &Option<String>| asked.as_deref().map(|asked| table.find(name, asked)).transpose();
        let asked_time = find("time_column", &options.time_column)?;
        let asked_price = find("price_column", &options.price_column)?;
        if asked_time.is_some() && asked_time == asked_price {
            return Err(Error::input(format!(
                "{} and {} name the same column; change one",
                setting("time_column"),
                setting("price_column")
            )));
        }
        let time = TimeColumn::choose(table, asked_time, asked_price, &options.format()?)?;
        let price = match asked_price {
            Some(price) => price,
            None => price_column::by_name(table, time.as_ref())?
                .map_or_else(|| price_column::by_position(table, time.as_ref()), Ok)?,
        };
        let extras = find_extras(table, &options.columns, time.as_ref(), price)?;
        let is_free = |&index: &usize| {
            index != price
                && !time.as_ref().is_some_and(|time| time.covers(index))
                && extras.iter().all(|extra| extra.index != index)
        };
        let symbol = if let Some(asked) = &options.symbol_column {
            (!asked.trim().eq_ignore_ascii_case("none"))
                .then(|| table.find("symbol_column", asked))
                .transpose()?
        } else if table.header.is_empty() {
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
        let is_adjusted_close = |name| names::is_adjusted(name) && names::close_rank(name).is_some();
        let adjusted = (0..table.width)
            .find(|&index| is_adjusted_close(table.name(index)) && !names::is_adjusted(table.name(price)))
            .filter(|_| table.header.iter().filter(|name| *name == table.name(price)).count() == 1);
        Ok(Self { time, price, symbol, adjusted, extras })
    }

    /// What a scan asks for: the date, clock, price, symbol and adjusted close, the extras, and the time's parts.
    pub fn wanted(&self) -> Vec<Option<usize>> {
        let time = self.time.as_ref();
        let fixed: [_; FIRST_EXTRA] = [
            time.map(|time| time.index),
            time.and_then(|time| time.clock).map(|clock| clock.index),
            Some(self.price),
            self.symbol,
            self.adjusted,
        ];
        let parts = time.into_iter().flat_map(|time| time.parts.iter().copied());
        fixed.into_iter().chain(self.extras.iter().map(|extra| extra.index).chain(parts).map(Some)).collect()
    }

    /// Whether a row is a bar by its time, price and extras alone.
    pub fn are_plain(&self) -> bool {
        self.symbol.or(self.adjusted).is_none()
            && self.time.as_ref().is_some_and(|time| time.parts.is_empty())
    }
}

/// Those of the asked columns that the table has, each once.
fn find_extras(
    table: &Table,
    asked: &[String],
    time: Option<&TimeColumn>,
    price: usize,
) -> Result<Vec<Extra>> {
    let mut extras: Vec<Extra> = Vec::new();
    for name in asked {
        let key = name_key(name);
        if key.is_empty() || extras.iter().any(|extra| name_key(&extra.name) == key) {
            continue;
        }
        let mut found = match Role::named(name) {
            Some(role) => role_column::candidates(table, role, time, price),
            None => (0..table.width).filter(|&index| name_key(table.name(index)) == key).collect(),
        };
        found.retain(|&index| !time.is_some_and(|time| time.covers(index)));
        // `Change` and `Change %` have one key.
        let is_as_typed = |index: &usize| table.name(*index).eq_ignore_ascii_case(name.trim());
        if found.iter().any(is_as_typed) {
            found.retain(is_as_typed);
        }
        match found[..] {
            [] => {}
            [index] => extras.push(Extra { name: name.trim().to_owned(), index }),
            _ => {
                return Err(Error::input(format!(
                    "several columns may be {}: {}; keep one, or rename the others",
                    quoted(name),
                    table.listing(found)
                )));
            }
        }
    }
    Ok(extras)
}
