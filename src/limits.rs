//! The largest jobs that are accepted. `docs/input.md` lists them for users.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::setting::setting;

pub const MAX_BARS: usize = 100_000_000;
pub const MAX_LENGTH: u32 = 20_000;
pub const MAX_COMBOS: usize = 4_000_000;
/// Before a constraint leaves some out.
pub const MAX_PRODUCT: usize = 40_000_000;
/// In both rules together.
pub const MAX_CLAUSES: usize = 32;
pub const MAX_NESTING: usize = 16;
/// The numbers, columns and functions in all of a grid's rules, stops and size.
pub const MAX_OPERANDS: usize = 256;
/// Of the values of all the stops and sizes that are expressions.
pub const MAX_EXIT_ROW_BYTES: usize = 2 << 30;
pub const MAX_BATCH: u32 = 1 << 20;
/// A search is run in calls of at most this many combos.
pub const SEARCH_BATCH: usize = 1 << 16;
/// The combos in a search's table, unless another number is asked for. Their mark-to-market figures take another pass.
pub const TABLE_ROWS: usize = 100;
/// The share of the balance that a position may take.
pub const SIZES: std::ops::RangeInclusive<f64> = 0.0001..=100.0;
pub const MAX_CARDS: usize = 16;
pub const MAX_TIMEFRAMES: usize = 64;
pub const MAX_FOLDS: usize = 200;
pub const MAX_SYMBOLS: usize = 100_000;
pub const MAX_SHUFFLES: usize = 100_000;
/// The lines in one family, and the columns of a table of positions.
pub const MAX_FAMILY: usize = 100_000;
/// Of a file that is held whole, once unpacked: on disk, as a workbook, or as JSON.
pub const MAX_UNPACKED_BYTES: u64 = 8 << 30;
pub const MAX_WORKBOOK_BYTES: u64 = 1 << 30;
/// Of a workbook's shared strings and styles, which are held in memory.
pub const MAX_WORKBOOK_TEXT_BYTES: u64 = 128 << 20;
pub const MAX_JSON_BYTES: u64 = 256 << 20;
/// Wide enough for any market, and narrow enough that no sum or ratio of prices overflows.
pub const PRICES: RangeInclusive<f64> = 1e-50..=1e50;
/// What a column other than the close may hold, besides gaps.
pub const COLUMN_VALUES: RangeInclusive<f64> = -1e50..=1e50;

/// Refuses a setting that is zero or past its limit.
pub fn check_count(name: &str, count: Option<usize>, most: usize) -> Result<()> {
    match count.filter(|count| !(1..=most).contains(count)) {
        Some(count) => {
            Err(Error::usage(format!("{} {count} is outside the limit of 1 to {most}", setting(name))))
        }
        None => Ok(()),
    }
}
