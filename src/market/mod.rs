//! Prices: the series, its candles, the synthetic generator and the file readers.

mod candles;
mod column;
mod ohlc;
mod parcel;
pub mod random;
pub mod read;
mod series;
mod shuffle;
mod synthetic;
pub mod time;
mod timeframe;

pub use candles::Candles;
pub use parcel::Parcel;
pub use series::Series;
pub use timeframe::Timeframe;
