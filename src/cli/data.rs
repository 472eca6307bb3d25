//! The flags that say where the prices come from.

use std::path::PathBuf;

use clap::Args;

use super::caller::Caller;
use crate::error::{Error, Result};
use crate::market::Series;
use crate::market::read::{Input, ReadOptions, Universe};
use crate::market::time::MINUTE;
use crate::search::Source;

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
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(42)
    }

    /// Whether any of them says which series to take.
    pub fn are_given(&self) -> bool {
        !self.data.is_empty() || self.bars.is_some() || self.seed.is_some()
    }

    /// The bar interval, if it is known before the series is.
    pub fn interval(&self) -> Option<i64> {
        self.data.is_empty().then_some(MINUTE)
    }

    /// One symbol is read now, with these columns. Several are only listed.
    pub fn source(&self, columns: Vec<String>, shuffles: usize, caller: &Caller) -> Result<Source> {
        if self.data.is_empty() {
            let mut series = Series::synthetic(self.bars.unwrap_or(150_000), self.seed())?;
            series = self.zone.iter().try_fold(series, |series, zone| series.with_zone(zone))?;
            series = self.day_start.iter().try_fold(series, |series, start| series.with_day_start(start))?;
            caller.given.lines.iter().try_for_each(|line| line.add_to(&mut series))?;
            return Ok(Source::One(series.into()));
        }
        if self.seed.is_some() && shuffles == 0 {
            return Err(Error::usage("--seed cannot be used with --data, unless --null shuffles it"));
        }
        let options = ReadOptions {
            time_column: self.time_column.clone(),
            price_column: self.price_column.clone(),
            time_format: self.time_format.clone(),
            columns,
            symbol: self.symbol.clone(),
            symbol_column: self.symbol_column.clone(),
            resample: self.resample.clone(),
            encoding: self.encoding.clone(),
            zone: self.zone.clone(),
            day_start: self.day_start.clone(),
            interval: self.interval.clone(),
        };
        let inputs = match &caller.given.inputs[..] {
            [] => self.data.iter().map(|path| Input::file(path)).collect(),
            given => given.to_vec(),
        };
        let universe = Universe::open(inputs, options)?;
        if universe.symbols().len() > 1 {
            return Ok(Source::Several(universe.into()));
        }
        let reading = universe.read(0)?;
        caller.listener.note(&reading.note);
        reading.warnings.iter().for_each(|warning| caller.listener.warn(warning));
        Ok(Source::One(reading.series.into()))
    }
}
