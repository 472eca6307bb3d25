//! `roofline sweep`

use std::num::NonZeroUsize;
use std::time::Duration;

use super::console::Console;
use super::flags::{self, Builder, Format, OutputFlags};
use super::job::JobFlags;
use crate::{Formulation, GridBuilder, Result, Sweep};

/// Find whether a GPU pays off for a search, and what fp32 does to the fills
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  roofline sweep --batch 1..64\n  roofline sweep --data prices.csv --long-when 'sma(2..199) > sma(2..199)' --timeframes 1x --predict rtx-4090,h100"
)]
pub struct Args {
    /// Combos per call. A bare range doubles and keeps both ends: 1..61 is 1, 2, 4, 8, 16, 32, 61
    /// [default: 1..64, and on a hardware GPU as many more as show its ceiling]
    #[arg(long, value_name = "LIST")]
    batch: Option<String>,
    /// Estimate the search on cards from `roofline devices`, or on your own as name=TFLOPS/GBPS of fp32 and memory
    /// [default: rtx-4090,m4-max,h100, unless there is a hardware GPU]
    #[arg(long, value_name = "CARDS")]
    predict: Option<String>,
    /// Estimate for a machine with this many cores, with each card and without [default: this machine]
    #[arg(long, value_name = "N")]
    host_cores: Option<NonZeroUsize>,
    /// Give the job's cost at these dollars an hour, as in h100=2.5,cpu=0.4. gpu is the one that is here
    #[arg(long, value_name = "CARD=DOLLARS")]
    price: Vec<String>,
    /// Forecast a search of this many combos [default: the grid's]
    #[arg(long, value_name = "N")]
    combos: Option<NonZeroUsize>,
    /// Forecast the search with this many shuffles, as in backtest
    #[arg(long, value_name = "N")]
    null: Option<usize>,
    /// The mode in which the GPU is timed
    #[arg(long, value_name = "MODE", default_value = "certified", value_parser = flags::fp32_mode())]
    fp32: Formulation,
    /// Take about this long after start-up, by sampling where need be
    #[arg(long, default_value = "20", value_parser = flags::seconds)]
    seconds: Duration,
    /// Time each engine's per-series set-up inside every call
    #[arg(long)]
    include_setup: bool,
    /// Run cpu-per-bar on every bar, instead of scaling from the last ones
    #[arg(long)]
    full_per_bar: bool,
    /// Also print every engine's forecast, the timings and the fit
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    tolerance: crate::Tolerance,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let job: Sweep = self.job.job_with(GridBuilder::or_multi, console)?;
        let job = job
            .maybe(self.batch.as_deref(), Sweep::batches)
            .maybe(self.predict.as_deref(), Sweep::predict)
            .maybe(self.host_cores, Sweep::host_cores)
            .maybe(Some(&*self.price.join(",")).filter(|list| !list.is_empty()), Sweep::prices)
            .maybe(self.combos, Sweep::combos)
            .maybe(self.null, Sweep::null)
            .fp32(self.fp32)
            .budget(self.seconds)
            .include_setup(self.include_setup)
            .full_per_bar(self.full_per_bar)
            .tolerance(self.tolerance);
        let (folder, result) = (self.output.folder()?, job.run()?);
        let shown = match self.output.format {
            Format::Table if !self.verbose => console.print(|out| write!(out, "{}", result.report().brief())),
            format => console.show(result.report(), format),
        };
        shown.and(console.save(result.report(), folder))
    }
}
