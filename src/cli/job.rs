//! The flags that say what to run and where, which every command that runs a grid takes.

use std::time::Instant;

use clap::Args;

use super::caller::Caller;
use super::data::DataFlags;
use super::flags::DeviceFlags;
use crate::api::Lab;
use crate::engine::gpu::{Gpu, no_adapter};
use crate::error::Result;
use crate::plan::Workload;
use crate::search::{Source, Typical, typical};
use crate::strategy::{Fill, Grid, GridBuilder, Side, StopTest};

#[derive(Args)]
pub struct JobFlags {
    #[command(flatten)]
    pub data: DataFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    trading: TradingFlags,
    #[command(flatten)]
    device: DeviceFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Workload")]
struct WorkloadFlags {
    /// Multiples of the bar interval (15x) or durations (5m, 4h, 1d, 1w, 1mo) [default: 1x; for sweep with the default
    /// rule, 1x,5x,15x,60x]
    #[arg(long, value_name = "LIST")]
    timeframes: Option<String>,
    /// Values of n: 6,9,14 or 6..200 or 6..200:2 (a step) or 6..200/80 (a count) [default: 6..200/80; for sweep with the
    /// default rule, 6..200/16]
    #[arg(long, value_name = "LIST")]
    lengths: Option<String>,
    /// Start trading at the first bar at or after this local date or time, or with warm where every combo is defined.
    /// Earlier bars only warm the rules up
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Drop the bars after this local time; a date alone keeps that whole day
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
struct RuleFlags {
    /// When to be long, such as 'sma(fast=5..50) > sma(20..200:5) and close > ema(50)@1h'. Lines are close, sma, wma,
    /// ema, alma, hma, hma3, rsi, zscore, highest, lowest and the file's columns, joined by and, or, not and until.
    /// Lists multiply into a grid, and n takes --lengths [default: 'hma(n) < hma3(n)']
    #[arg(long, value_name = "RULE", allow_hyphen_values = true)]
    long_when: Option<String>,
    /// When to be short [default: whenever not long]. With both rules, it is flat unless just one holds
    #[arg(long, value_name = "RULE", allow_hyphen_values = true)]
    short_when: Option<String>,
    /// Keep only the combos for which this holds, such as 'fast < slow and fast > 4'
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    constraint: Option<String>,
    /// The positions that may be held
    #[arg(long, value_enum, default_value_t)]
    side: Side,
}

#[derive(Args)]
#[command(next_help_heading = "Trading (each list is a further axis)")]
struct TradingFlags {
    /// The cost of a trade, slippage included, in percentage points
    #[arg(long, value_name = "LIST", default_value = "0.09", allow_hyphen_values = true)]
    fee: String,
    /// The price at which a change of position fills
    #[arg(long, value_enum, default_value_t)]
    fill: Fill,
    /// Bars between a signal and its fill. Delay 0 fills at the signal's own close, which live trading cannot do
    #[arg(long, value_name = "LIST", default_value = "0")]
    delay: String,
    /// Close a position that has lost this many percent, or none
    #[arg(long, value_name = "LIST")]
    stop_loss: Option<String>,
    /// Close a position that has gained this many percent, or none
    #[arg(long, value_name = "LIST")]
    take_profit: Option<String>,
    /// Close a position this many percent from its best price, or none
    #[arg(long, value_name = "LIST")]
    trailing_stop: Option<String>,
    /// The prices on which stops are tested
    #[arg(long, value_enum, default_value_t)]
    stops: StopTest,
}

/// Whether a measuring command goes on without an adapter.
#[derive(Clone, Copy, PartialEq)]
pub enum Adapter {
    Required,
    Optional,
}

impl JobFlags {
    pub fn grid(&self, defaults: GridBuilder, caller: &Caller) -> Result<Grid> {
        let Self { workload, rules, trading, .. } = self;
        type Setter = fn(GridBuilder, &str) -> GridBuilder;
        let texts: [(_, Setter); 10] = [
            (&workload.timeframes, GridBuilder::timeframes),
            (&workload.lengths, GridBuilder::lengths),
            (&workload.from, GridBuilder::from),
            (&workload.to, GridBuilder::to),
            (&rules.long_when, GridBuilder::long_when),
            (&rules.short_when, GridBuilder::short_when),
            (&rules.constraint, GridBuilder::keep_where),
            (&trading.stop_loss, GridBuilder::stop_loss),
            (&trading.take_profit, GridBuilder::take_profit),
            (&trading.trailing_stop, GridBuilder::trailing_stop),
        ];
        let builder = defaults
            .families(&caller.given.families)
            .side(rules.side)
            .fill(trading.fill)
            .stops(trading.stops)
            .fees(&trading.fee)
            .delays(&trading.delay);
        texts
            .into_iter()
            .fold(builder, |builder, (text, set)| {
                text.iter().fold(builder, |builder, text| set(builder, text))
            })
            .build()
    }

    pub fn has_own_rule(&self) -> bool {
        self.rules.long_when.is_some() || self.rules.short_when.is_some()
    }

    /// Whether any flag is given that says which positions are wanted, and not how they are traded.
    pub fn describes_signals(&self) -> bool {
        let WorkloadFlags { timeframes, lengths, from, to } = &self.workload;
        let has_text =
            [timeframes, lengths, from, to, &self.rules.constraint].iter().any(|text| text.is_some());
        has_text || self.has_own_rule() || self.rules.side != Side::default()
    }

    pub fn lab(&self, caller: &Caller) -> Lab {
        caller.labs.on(self.device.choice())
    }

    /// Also points out what the grid leaves unused.
    pub fn source(&self, grid: &Grid, shuffles: usize, caller: &Caller) -> Result<Source> {
        if self.workload.lengths.is_some() && !grid.text().uses_n() {
            caller.listener.note("--lengths is not used, since the rule has no n");
        }
        if self.trading.stops == StopTest::Intrabar && !grid.tests_intrabar() {
            caller.listener.note("--stops intrabar is not used, since no stop is set");
        }
        grid.notes().iter().for_each(|note| caller.listener.note(note));
        self.data.source(grid.columns(), shuffles, caller)
    }

    /// Runs a measurement on the series, or on a typical one of several, with the device opened before any long work.
    pub fn measure<T: Send>(
        &self,
        grid: &Grid,
        (adapter, shuffles): (Adapter, usize),
        caller: &Caller,
        job: impl FnOnce(Measuring) -> Result<T> + Send,
    ) -> Result<T> {
        let (lab, listener) = (self.lab(caller), caller.listener);
        let gpu = lab.device().open()?;
        match (&gpu, adapter) {
            (None, Adapter::Required) => return Err(no_adapter()),
            (None, Adapter::Optional) => listener.note(no_adapter().message()),
            (Some(_), _) => {}
        }
        let mut start = Instant::now();
        let source = self.source(grid, shuffles, caller)?;
        let typical = typical(&source, grid)?;
        if let Source::Several(_) = source {
            typical.faults.iter().for_each(|fault| listener.warn(fault));
            listener.note(&format!("measuring on {}, which is of a typical length", typical.series.name()));
            start = Instant::now();
        }
        lab.run(&typical.series, grid, &caller.cancel, |workload, _| {
            let preparation_seconds = typical.load_seconds + start.elapsed().as_secs_f64();
            job(Measuring {
                workload,
                gpu: gpu.as_deref(),
                source: &source,
                typical: &typical,
                preparation_seconds,
            })
        })
    }
}

pub struct Measuring<'a> {
    pub workload: &'a Workload<'a>,
    pub gpu: Option<&'a Gpu>,
    pub source: &'a Source,
    pub typical: &'a Typical,
    /// What it took to load the series and lay the grid over it.
    pub preparation_seconds: f64,
}
