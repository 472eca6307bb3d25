//! What a caller may say about a price file.

/// Settles what cannot be inferred from a price file. The default infers everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The column of times: its name, or its number counted from 1.
    pub time_column: Option<String>,
    /// The column of closes: its name, or its number counted from 1.
    pub price_column: Option<String>,
    /// A strftime pattern, an epoch unit (`s`, `ms`, `us`, `ns`), `day-first` or `month-first`.
    pub time_format: Option<String>,
    /// Other columns of numbers to read besides the close, by name, without regard to case or punctuation.
    ///
    /// `open`, `high` and `low` are found by their role, whatever the file calls them. A name that the file
    /// lacks is no error: the series is then without that column.
    pub columns: Vec<String>,
}
