//! Gives a series the columns that were read besides its closes, and the names of those that were not.

use super::columns::Columns;
use super::table::Table;
use super::{price_column, role_column};
use crate::market::Series;
use crate::market::column::{Column, Role};
use crate::text::name_key;

/// `values` are those of [`Columns::extras`].
pub fn attach(series: &mut Series, values: Vec<Vec<f64>>, table: &Table, columns: &Columns) {
    let time = columns.time.as_ref();
    let roles = Role::ALL.map(|role| (role, role_column::candidates(table, role, time, columns.price)));
    for index in price_column::number_columns(table, time) {
        let role = roles.iter().find(|(_, found)| found[..] == [index]).map(|(role, _)| role.name());
        let name = role.unwrap_or(table.name(index));
        let is_read = index == columns.price || columns.extras.iter().any(|extra| extra.index == index);
        if !is_read && !name_key(name).is_empty() {
            series.columns.push(Column::unread(name));
        }
    }
    series
        .columns
        .extend(columns.extras.iter().zip(values).map(|(extra, values)| Column::given(&extra.name, values)));
}

#[cfg(test)]
mod tests;
