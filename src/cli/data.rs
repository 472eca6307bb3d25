//! The flags that say where the prices come from.

use std::path::PathBuf;

use clap::Args;

use super::flags::Builder;
use crate::{Data, Input, ReadOptions};

#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct DataFlags {
    /// Prices as delimited text, JSON, xlsx, Parquet or Feather, packed or not; - reads standard input. Repeat it, or
    /// name a folder, for several symbols [default: a synthetic series]
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// From a file that holds several: A,B or all
    #[arg(long, value_name = "LIST", requires = "data", conflicts_with = "bars")]
    symbol: Option<String>,
    /// The column of symbols, by name or by number from 1, or none where all rows are one series
    #[arg(long, value_name = "COLUMN", requires = "data", conflicts_with = "bars")]
    symbol_column: Option<String>,
    /// The column of times, by name or by number from 1
    #[arg(long, value_name = "COLUMN", requires = "data", conflicts_with = "bars")]
    time_column: Option<String>,
    /// The column of closes, by name or by number from 1
    #[arg(long, value_name = "COLUMN", requires = "data", conflicts_with = "bars")]
    price_column: Option<String>,
    /// A strftime pattern, an epoch unit (s, ms, us, ns), day-first or month-first
    #[arg(long, value_name = "FORMAT", requires = "data", conflicts_with = "bars")]
    time_format: Option<String>,
    /// Build bars of this duration, such as 1m, from ticks or finer bars
    #[arg(long, value_name = "DURATION", requires = "data", conflicts_with = "bars")]
    resample: Option<String>,
    /// The text's encoding, such as shift_jis, gbk or windows-1251 [default: UTF-8]
    #[arg(long, value_name = "NAME", requires = "data", conflicts_with = "bars")]
    encoding: Option<String>,
    /// The zone by whose clock candles and days are cut and times are shown, as a name or an offset [default: the data's own]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    zone: Option<String>,
    /// The local time from which days and candles count, such as 09:15. A start after noon opens the next date
    #[arg(long, value_name = "TIME")]
    day_start: Option<String>,
    /// The spacing of closes that have no times, such as 1d
    #[arg(long, value_name = "DURATION", requires = "data", conflicts_with = "bars")]
    interval: Option<String>,
    /// Bars in the synthetic series [default: 150000]
    #[arg(long, value_name = "N", conflicts_with = "data")]
    bars: Option<usize>,
    /// Seed of the synthetic series, and of the shuffles of --null [default: 42]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl DataFlags {
    pub fn data(self) -> Data {
        let Self { time_column, price_column, time_format, symbol, symbol_column, resample, .. } = self;
        let Self { encoding, zone, day_start, interval, .. } = self;
        let options = ReadOptions {
            time_column,
            price_column,
            time_format,
            columns: Vec::new(),
            symbol,
            symbol_column,
            resample,
            encoding,
            zone,
            day_start,
            interval,
        };
        Data::new(self.data.iter().map(Input::file).collect(), options)
            .maybe(self.bars, Data::bars)
            .maybe(self.seed, Data::seed)
    }
}
