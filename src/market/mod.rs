//! Prices: the series, its candles, the synthetic generator and the file readers.

pub mod read;
mod series;
pub mod time;

pub use series::Series;
