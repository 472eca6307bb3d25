//! Chooses the columns that a series is read from.

mod close;
mod roles;
#[cfg(test)]
mod tests;

pub use close::number_columns;

use super::cell::quoted;
use super::names;
use super::options::ReadOptions;
use super::table::Table;
use super::time_column::TimeColumn;
use crate::error::{Error, Result};
use crate::market::column::Role;
use crate::setting::setting;
use crate::text::{best_matches, name_key};

#[derive(Default)]
pub struct Columns {
    pub time: Option<TimeColumn>,
    pub price: usize,
    pub symbol: Option<usize>,
    /// The adjusted close beside a plain one, or the plain one beside an adjusted one.
    pub twin: Option<usize>,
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
            None => close::by_name(table, time.as_ref())?
                .map_or_else(|| close::by_position(table, time.as_ref()), Ok)?,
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
        // An adjusted close needs its twin only to scale the other prices.
        let has_prices = extras.iter().any(|extra| Role::named(&extra.name).is_some());
        let twin = roles::twin(table, price).filter(|_| has_prices || !names::is_adjusted(table.name(price)));
        Ok(Self { time, price, symbol, twin, extras })
    }

    /// All that are read.
    pub fn wanted(&self) -> impl Iterator<Item = usize> {
        let others =
            self.time.iter().flat_map(TimeColumn::indices).chain(self.extras.iter().map(|it| it.index));
        [Some(self.price), self.symbol, self.twin].into_iter().flatten().chain(others)
    }

    /// What the columns of numbers that are not read are called.
    pub fn unread<'t>(&self, table: &'t Table) -> Vec<&'t str> {
        let time = self.time.as_ref();
        let roles = Role::ALL.map(|role| (role.name(), roles::candidates(table, role, time, self.price)));
        let is_unread =
            |index: &usize| *index != self.price && self.extras.iter().all(|extra| extra.index != *index);
        let name =
            |index| roles.iter().find(|role| role.1[..] == [index]).map_or(table.name(index), |role| role.0);
        number_columns(table, time)
            .into_iter()
            .filter(is_unread)
            .map(name)
            .filter(|it| !name_key(it).is_empty())
            .collect()
    }

    /// Whether two files' bars can be one series.
    pub fn can_join(&self, next: &Self) -> bool {
        let is_alike = self.extras.iter().map(|it| &it.name).eq(next.extras.iter().map(|it| &it.name));
        is_alike && self.time.is_some() && next.time.is_some() && self.twin.is_some() == next.twin.is_some()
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
    // A high or a low must enclose the open.
    let has_range = asked.iter().any(|name| Role::named(name).is_some_and(|role| role != Role::Open));
    let names = asked.iter().map(|name| name.trim()).chain(has_range.then_some(Role::Open.name()));
    for name in names.filter(|name| !name_key(name).is_empty()) {
        let mut found = match Role::named(name) {
            Some(role) => roles::candidates(table, role, time, price),
            None if table.header.is_empty() && name_key(name) == "volume" => {
                roles::volume(table, time, price).into_iter().collect()
            }
            None => best_matches(name, (0..table.width).map(|index| table.name(index))),
        };
        found.retain(|&index| !time.is_some_and(|time| time.covers(index)));
        // `High` and `High %` have one key.
        let is_as_typed = |index: &usize| table.name(*index).eq_ignore_ascii_case(name);
        if found.iter().any(is_as_typed) {
            found.retain(is_as_typed);
        }
        let is_read = |index| {
            extras.iter().any(|extra| extra.index == index && name_key(&extra.name) == name_key(name))
        };
        match found[..] {
            [] => {}
            [index] if is_read(index) => {}
            [index] => extras.push(Extra { name: name.to_owned(), index }),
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
