//! Prices: the series, its candles, the synthetic generator and the file readers.

mod calendar;
mod candle_part;
mod candles;
mod column;
mod given;
mod line_values;
mod local;
mod ohlc;
mod parcel;
pub mod random;
pub mod read;
mod series;
mod shuffle;
mod signals;
mod synthetic;
pub mod time;
mod timeframe;
mod zone;

pub use calendar::Calendar;
pub use candle_part::CandlePart;
pub use candles::Candles;
pub use given::{Given, GivenLine};
pub use line_values::LineValues;
pub use local::{LocalTime, Timing, When};
pub use parcel::Parcel;
pub use series::Series;
pub use shuffle::Shuffle;
pub use signals::{FLAT, POSITION, SIGNAL_MEMORY_BYTES, Signals, check_positions};
pub use timeframe::{Span, Timeframe};
