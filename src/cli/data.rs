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
    #[command(flatten)]
    options: ReadOptions,
    /// Bars in the synthetic series [default: 150000]
    #[arg(long, value_name = "N")]
    bars: Option<usize>,
    /// Seed of the synthetic series, and of the shuffles of --null [default: 42]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl DataFlags {
    pub fn data(self) -> Data {
        Data::new(self.data.iter().map(Input::file).collect(), self.options)
            .maybe(self.bars, Data::bars)
            .maybe(self.seed, Data::seed)
    }
}
