//! A report's words and tables, apart from how they are shown.

use crate::setting::setting;
use crate::text::printable;

#[derive(Default)]
pub struct Document {
    pub(super) parts: Vec<Part>,
}

pub(super) enum Part {
    Heading(String),
    Text(String),
    Warning(String),
    /// The terminal shows what follows only when asked.
    Fold,
    /// The answer. The terminal shows it where it stands, and the page shows it first.
    Verdict(String),
    Table(Table),
}

impl Document {
    /// Without what follows its fold.
    pub fn brief(mut self) -> Self {
        if let Some(fold) = self.parts.iter().position(|part| matches!(part, Part::Fold)) {
            self.parts.truncate(fold);
            self.text(format!(
                "{} adds every engine's forecast, the timings and the fit.",
                setting("verbose")
            ));
        }
        self
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        self.parts
            .into_iter()
            .filter_map(|part| if let Part::Warning(text) = part { Some(text) } else { None })
    }

    pub fn last_verdict(&self) -> Option<&str> {
        self.parts
            .iter()
            .rev()
            .find_map(|part| if let Part::Verdict(text) = part { Some(&**text) } else { None })
    }

    pub(super) fn fold(&mut self) {
        self.parts.push(Part::Fold);
    }

    pub(super) fn append(&mut self, more: Self) {
        self.parts.extend(more.parts);
    }

    pub(super) fn heading(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Heading(text.into()));
    }

    pub(super) fn text(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Text(text.into()));
    }

    pub(super) fn warning(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Warning(text.into()));
    }

    pub(super) fn verdict(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Verdict(text.into()));
    }

    pub(super) fn table(&mut self, table: Table) {
        self.parts.push(Part::Table(table));
    }
}

pub struct Table {
    /// Each column's name in CSV, and its title for people.
    pub(super) columns: Vec<(String, String)>,
    pub(super) rows: Vec<Vec<Cell>>,
}

impl Table {
    pub(super) fn new<N: Into<String>, T: Into<String>>(
        columns: impl IntoIterator<Item = (N, T)>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        Self {
            columns: columns.into_iter().map(|(name, title)| (name.into(), title.into())).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    /// For a table that is never written as CSV.
    pub(super) fn titled<'a>(
        titles: impl IntoIterator<Item = &'a str>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        Self::new(titles.into_iter().map(|title| (title, title)), rows)
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Number(..)))
    }

    /// In characters, on a terminal.
    pub(super) fn width(&self) -> usize {
        let width = |column: usize| {
            let texts =
                self.rows.iter().map(|row| row[column].shown()).chain([self.columns[column].1.clone()]);
            2 + texts.map(|text| text.chars().count()).max().unwrap_or(0)
        };
        self.filled_columns().into_iter().map(width).sum()
    }

    /// The columns in which something is written.
    pub(super) fn filled_columns(&self) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&column| self.rows.iter().any(|row| !row[column].shown().is_empty()))
            .collect()
    }
}

#[derive(Clone)]
pub enum Cell {
    Text(String),
    /// CSV gets the value in full.
    Number(f64, fn(f64) -> String),
}

impl Cell {
    pub const EMPTY: Self = Self::Text(String::new());

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn optional(value: Option<f64>, unit: fn(f64) -> String) -> Self {
        value.map_or(Self::EMPTY, |value| Self::Number(value, unit))
    }

    pub fn count(value: impl TryInto<u64>) -> Self {
        Self::optional(value.try_into().ok().map(|value| value as f64), super::units::count)
    }

    pub fn flag(value: bool) -> Self {
        Self::text(if value { "yes" } else { "no" })
    }

    pub fn shown(&self) -> String {
        match self {
            Self::Text(text) => printable(text),
            Self::Number(value, unit) => unit(*value),
        }
    }
}
