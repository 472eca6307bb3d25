//! The flags that say what to run and where, which every command that runs a grid takes.

use clap::Args;

use super::console::Console;
use super::data::DataFlags;
use super::flags::{Builder, DeviceFlags};
use crate::{AfterStop, Fill, Grid, GridBuilder, Job, Result, Side, StopTest};

#[derive(Args)]
pub struct JobFlags {
    #[command(flatten)]
    data: DataFlags,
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
    /// When to be long, such as 'close > ema(span=20..50) + k=1..3*atr(10) until close < ema(span)'. Comparisons of
    /// expressions are joined by and, or, not and until; `roofline indicators` lists the functions. Lists multiply into
    /// a grid, and n takes --lengths [default: 'hma(n) < hma3(n)']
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
    /// The share of the balance that a position takes. More than 1 is leverage. It may be an expression, such as
    /// 'min(2, 0.01*close/atr(20))'
    #[arg(long, value_name = "LIST", default_value = "1", allow_hyphen_values = true)]
    size: String,
    /// The price at which a change of position fills
    #[arg(long, value_enum, default_value_t)]
    fill: Fill,
    /// Bars between a signal and its fill. Delay 0 fills at the signal's own close, which live trading cannot do
    #[arg(long, value_name = "LIST", default_value = "0")]
    delay: String,
    /// Close a position that has lost this many percent, or none. Any stop may be an expression instead, such as
    /// 'k=1..3*atr(14)', which is a distance in price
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
    /// Close a position this many bars after its entry, or none
    #[arg(long, value_name = "LIST")]
    max_hold: Option<String>,
    /// What follows once a stop has closed a position
    #[arg(long, value_enum, default_value_t)]
    after_stop: AfterStop,
}

impl JobFlags {
    pub fn job<Options: Default>(self, console: &Console) -> Result<Job<Options>> {
        self.job_with(|grid| grid, console)
    }

    /// `defaults` may fill in what the flags leave open.
    pub fn job_with<Options: Default>(
        self,
        defaults: fn(GridBuilder) -> GridBuilder,
        console: &Console,
    ) -> Result<Job<Options>> {
        let Self { data, workload, rules, trading, device } = self;
        let grid = Grid::builder()
            .maybe(workload.timeframes.as_deref(), GridBuilder::timeframes)
            .maybe(workload.lengths.as_deref(), GridBuilder::lengths)
            .maybe(workload.from.as_deref(), GridBuilder::from)
            .maybe(workload.to.as_deref(), GridBuilder::to)
            .maybe(rules.long_when.as_deref(), GridBuilder::long_when)
            .maybe(rules.short_when.as_deref(), GridBuilder::short_when)
            .maybe(rules.constraint.as_deref(), GridBuilder::keep_where)
            .maybe(trading.stop_loss.as_deref(), GridBuilder::stop_loss)
            .maybe(trading.take_profit.as_deref(), GridBuilder::take_profit)
            .maybe(trading.trailing_stop.as_deref(), GridBuilder::trailing_stop)
            .maybe(trading.max_hold.as_deref(), GridBuilder::max_hold)
            .after_stop(trading.after_stop)
            .side(rules.side)
            .fill(trading.fill)
            .stops(trading.stops)
            .fees(&trading.fee)
            .sizes(&trading.size)
            .delays(&trading.delay);
        Ok(console.follow(Job::new(data.data(), &defaults(grid).build()?).lab(&device.lab())))
    }
}
