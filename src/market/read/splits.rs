//! Finds the splits that an adjusted close shows, which a plain close would trade as crashes.

use super::table::Table;
use crate::market::time::time_text;
use crate::setting::setting;
use crate::text::printable;

/// Below a split of five for four, and above any ordinary dividend.
const LEAST_FACTOR: f64 = 1.2;

#[derive(Default)]
pub struct Splits {
    /// The last bar that had both closes, and those.
    last: Option<(usize, [f64; 2])>,
    count: usize,
    /// The bars on either side of the first, each with its plain close.
    first: Option<[(usize, f64); 2]>,
}

impl Splits {
    /// Takes the bars in the file's order.
    pub fn add(&mut self, bar: usize, close: f64, adjusted: f64) {
        let Some((before, closes)) = self.last.replace((bar, [close, adjusted])) else { return };
        let [plain, adjusted] = [close / closes[0], adjusted / closes[1]].map(f64::ln);
        if plain.abs() > adjusted.abs() && (plain - adjusted).abs() > LEAST_FACTOR.ln() {
            self.count += 1;
            self.first.get_or_insert([(before, closes[0]), (bar, close)]);
        }
    }

    pub fn warning(&self, times: &[i64], table: &Table, adjusted: usize) -> Option<String> {
        let mut bars = self.first?;
        bars.sort_by_key(|bar| times[bar.0]);
        let ([(_, before), (bar, after)], name) = (bars, printable(table.name(adjusted)));
        let others = if self.count > 1 { format!(", one of {}", self.count) } else { String::new() };
        Some(format!(
            "the close goes from {before} to {after} at {}, and {} does not. That is a split{others}, and it will be \
             traded as a move; {} '{name}' avoids that",
            time_text(times[bar]),
            table.label(adjusted),
            setting("price_column"),
        ))
    }
}
