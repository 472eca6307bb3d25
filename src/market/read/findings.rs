//! What reading decided, changed and left out.

use super::table::Skipped;

#[derive(Default)]
pub struct Findings {
    pub time_form: Option<String>,
    pub price_form: Option<&'static str>,
    pub was_sorted: bool,
    pub skipped: Skipped,
    pub without_price: u64,
    pub repeats: u64,
    pub footer_rows: u64,
    /// How many rows went into the bars, where those were built from them.
    pub resampled_rows: Option<usize>,
    /// The adjusted column that gave the closes in the end, and the split that it shows.
    pub split: Option<(usize, String)>,
    /// The bars whose high or low did not enclose the open and the close.
    pub widened: usize,
    pub warnings: Vec<String>,
}
