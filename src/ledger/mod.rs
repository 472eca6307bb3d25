//! Turns direction bits into fills, trades and metrics, and compares two sets of them.
//!
//! Bit `i % 64` of word `i / 64` is set where bar `i` is long.

mod account;
mod directions;
mod divergence;
mod stops;
mod tally;
#[cfg(test)]
mod tests;
mod turns;
mod windows;

pub use account::{Account, Book, Terms};
pub use directions::Directions;
pub use divergence::{ComboDivergence, Divergence, GATE_PNL, moved_fills};
pub use tally::{Metric, Metrics, Stats, Totals, Trade, TradeList};
pub use turns::Follower;
pub use windows::{FoldBooks, Folds};

pub const WORD_BITS: usize = 64;

/// The bits of a word whose bars lie in a range.
pub fn word_mask(word: usize, bars: &std::ops::Range<usize>) -> u64 {
    let from =
        |bar: usize| u64::MAX.unbounded_shl(bar.saturating_sub(word * WORD_BITS).min(WORD_BITS) as u32);
    from(bars.start) & !from(bars.end)
}

/// The positions of a word's set bits, lowest first.
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}
