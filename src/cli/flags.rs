//! The flags that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::console::Console;
use crate::engine::gpu::{AdapterChoice, Backend, Formulation};
use crate::error::Result;
use crate::market::Series;
use crate::market::read::{ReadOptions, read_series};
use crate::measure::Tolerance;
use crate::report::OutputFolder;
use crate::strategy::{Grid, GridBuilder};

#[derive(Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadFlags {
    /// Prices as delimited text, Parquet or Feather; - reads standard input [default: a synthetic series]
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// The column of times, by name or by number from 1
    #[arg(long, value_name = "COLUMN", requires = "data", conflicts_with_all = ["bars", "seed"])]
    time_column: Option<String>,
    /// The column of closes, by name or by number from 1
    #[arg(long, value_name = "COLUMN", requires = "data", conflicts_with_all = ["bars", "seed"])]
    price_column: Option<String>,
    /// A strftime pattern, an epoch unit (s, ms, us, ns), day-first or month-first
    #[arg(long, value_name = "FORMAT", requires = "data", conflicts_with_all = ["bars", "seed"])]
    time_format: Option<String>,
    /// Bars in the synthetic series
    #[arg(long, value_name = "N", default_value_t = 150_000, conflicts_with = "data")]
    bars: usize,
    /// Seed of the synthetic series
    #[arg(long, value_name = "N", default_value_t = 42, conflicts_with = "data")]
    seed: u64,
    /// Multiples of the bar interval (15x) or durations (5m, 4h, 7d) [default: 1x; for sweep, 1x,5x,15x,60x]
    #[arg(long, value_name = "LIST")]
    timeframes: Option<String>,
    /// Values of n: 6,9,14 or 6..200 or 6..200:2 (a step) or 6..200/80 (a count) [default: 6..200/80; for sweep, 6..200/16]
    #[arg(long, value_name = "LIST")]
    lengths: Option<String>,
    /// The cost of a trade, in percentage points
    #[arg(long, value_name = "PERCENT", default_value_t = 0.09, allow_negative_numbers = true)]
    fee: f64,
}

/// Applies a setting if it was given.
fn with(
    builder: GridBuilder,
    text: &Option<String>,
    set: fn(GridBuilder, &str) -> GridBuilder,
) -> GridBuilder {
    text.iter().fold(builder, |builder, text| set(builder, text))
}

impl WorkloadFlags {
    pub fn grid(&self, defaults: GridBuilder) -> GridBuilder {
        let builder = with(defaults.fee(self.fee), &self.timeframes, GridBuilder::timeframes);
        with(builder, &self.lengths, GridBuilder::lengths)
    }

    /// Also points out a flag that the grid leaves unused.
    pub fn series(&self, grid: &Grid, console: &Console) -> Result<Series> {
        if self.lengths.is_some() && !grid.text().uses_n() {
            console.note("--lengths is not used, since the rule has no n");
        }
        let Some(path) = &self.data else { return Series::synthetic(self.bars, self.seed) };
        let [time_column, price_column, time_format] =
            [&self.time_column, &self.price_column, &self.time_format].map(Clone::clone);
        let (series, note) =
            read_series(path, &ReadOptions { time_column, price_column, time_format, columns: Vec::new() })?;
        console.note(&note);
        Ok(series)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rule")]
pub struct RuleFlags {
    /// When to be long, such as 'sma(5..50) > sma(20..200:5)', over sma, wma, ema, alma, hma and hma3.
    /// Lists multiply into a grid, and n takes --lengths [default: 'hma(n) < hma3(n)']
    #[arg(long, value_name = "RULE")]
    long_when: Option<String>,
    /// Bars between a signal and its fill. Delay 0 fills at the signal's own close, which live trading cannot do
    #[arg(long, value_name = "BARS", default_value_t = 0)]
    delay: usize,
    /// Close a position that has lost this many percent; a list is a further axis
    #[arg(long, value_name = "LIST")]
    stop_loss: Option<String>,
    /// Close a position that has gained this many percent; a list is a further axis
    #[arg(long, value_name = "LIST")]
    take_profit: Option<String>,
    /// Close a position this many percent from its best close; a list is a further axis
    #[arg(long, value_name = "LIST")]
    trailing_stop: Option<String>,
}

impl RuleFlags {
    pub fn grid(&self, builder: GridBuilder) -> Result<Grid> {
        let builder = with(builder.delay(self.delay), &self.long_when, GridBuilder::long_when);
        let builder = with(builder, &self.stop_loss, GridBuilder::stop_loss);
        let builder = with(builder, &self.take_profit, GridBuilder::take_profit);
        with(builder, &self.trailing_stop, GridBuilder::trailing_stop).build()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceFlags {
    /// A number from `roofline devices`, or part of a name [default: a hardware GPU if there is one]
    #[arg(long, value_name = "ADAPTER")]
    adapter: Option<String>,
    /// The graphics API to look in [default: all]
    #[arg(long, ignore_case = true)]
    backend: Option<Backend>,
}

impl DeviceFlags {
    pub fn choice(&self) -> AdapterChoice {
        AdapterChoice { adapter: self.adapter.clone(), backend: self.backend }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Tolerance of an uncertified mode (exit status 3 past any)")]
pub struct ToleranceFlags {
    /// Moved fills, in basis points of all fills
    #[arg(long, value_name = "BP", value_parser = at_least_zero)]
    max_moved_bp: Option<f64>,
    /// The sum over combos of the difference in trades
    #[arg(long, value_name = "TRADES")]
    max_count_shift: Option<u64>,
    /// The worst combo's difference in PnL, in basis points
    #[arg(long, value_name = "BP", value_parser = at_least_zero)]
    max_pnl_bp: Option<f64>,
}

impl ToleranceFlags {
    pub fn tolerance(&self) -> Tolerance {
        Tolerance { moved_bp: self.max_moved_bp, count_shift: self.max_count_shift, pnl_bp: self.max_pnl_bp }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
    /// The folder for the JSON and the charts
    #[arg(long, value_name = "DIR", default_value = "plots/latest")]
    out: PathBuf,
}

impl OutputFlags {
    pub fn folder(&self) -> Result<OutputFolder> {
        OutputFolder::new(&self.out)
    }
}

pub fn at_least_zero(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| *value >= 0.0 && value.is_finite())
        .ok_or("expected a number, zero or more")
}

pub fn fp32_mode() -> impl TypedValueParser<Value = Formulation> {
    PossibleValuesParser::new(Formulation::FP32_MODES.iter().filter_map(ValueEnum::to_possible_value))
        .try_map(|name| Formulation::from_str(&name, false))
}
