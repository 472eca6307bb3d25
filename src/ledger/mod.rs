//! Turns direction bits into fills, trades and metrics, and compares two sets of them.
//!
//! A bar's bit is set where it is long.

mod account;
mod directions;
mod divergence;
mod stops;
mod tally;
#[cfg(test)]
mod tests;
mod turns;
mod windows;

pub use crate::bits::{WORD_BITS, nonzero_words, set_bits, word_mask};
pub use account::{Account, Book, Terms};
pub use directions::Directions;
pub use divergence::{ComboDivergence, Divergence, GATE_PNL, moved_fills};
pub use tally::{Metric, Metrics, Stats, Totals, Trade, TradeList};
pub use turns::Follower;
pub use windows::{FoldBooks, Folds};
