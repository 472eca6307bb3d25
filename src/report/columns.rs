//! Tables as typed columns, for a program that wants a data frame.

use super::document::{Cell, Table};
use crate::market::LocalTime;

/// A table: each column with its name in CSV.
pub type Columns = Vec<(String, Values)>;

/// A column of a table.
#[derive(Clone, Debug)]
pub enum Values {
    /// Counts, with none missing.
    Whole(Vec<i64>),
    /// NaN is missing.
    Number(Vec<f64>),
    /// Nanoseconds since the Unix epoch, and the zone to show them in if that is not UTC.
    Time(Vec<i64>, Option<String>),
    /// Some texts, and each row's place among them. -1 is missing.
    Label(Vec<String>, Vec<i32>),
}

impl Values {
    /// Those of a series without dates are its bars' numbers.
    pub(crate) fn times(times: Vec<i64>, local: &LocalTime) -> Self {
        if local.is_dated() { Self::Time(times, local.zone_name()) } else { Self::Whole(times) }
    }

    /// Whole where all of them are.
    pub(super) fn counts(values: Vec<f64>) -> Self {
        let are_whole = values.iter().all(|&value| (value as i64) as f64 == value);
        if are_whole {
            Self::Whole(values.into_iter().map(|value| value as i64).collect())
        } else {
            Self::Number(values)
        }
    }

    /// An empty text is missing.
    pub(super) fn labels<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Self {
        let (mut names, mut places) = (Vec::new(), rustc_hash::FxHashMap::<String, i32>::default());
        let mut place = |text: &str| match places.get(text) {
            _ if text.is_empty() => -1,
            Some(&place) => place,
            None => {
                names.push(text.to_owned());
                *places.entry(text.into()).or_insert(names.len() as i32 - 1)
            }
        };
        let codes = texts.into_iter().map(|text| place(text.as_ref())).collect();
        Self::Label(names, codes)
    }
}

impl Table {
    /// With the types that a reader of its CSV would infer.
    pub(crate) fn columns(&self) -> Columns {
        let column = |(place, (name, _)): (usize, &(String, String))| {
            let cells = self.rows.iter().map(|row| &row[place]);
            let number = |cell: &Cell| if let Cell::Number(value, _) = cell { *value } else { f64::NAN };
            let values = match cells.clone().any(|cell| matches!(cell, Cell::Text(text) if !text.is_empty()))
            {
                true => Values::labels(cells.map(Cell::shown)),
                false if name.ends_with("_pct") => Values::Number(cells.map(number).collect()),
                false => Values::counts(cells.map(number).collect()),
            };
            (name.clone(), values)
        };
        self.columns.iter().enumerate().map(column).collect()
    }
}
