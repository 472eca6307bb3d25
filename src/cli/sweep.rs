//! `roofline sweep`

use std::num::NonZeroUsize;

use super::console::Console;
use super::flags::{self, OutputFlags, ToleranceFlags};
use super::job::{Adapter, JobFlags};
use crate::engine::gpu::Formulation;
use crate::error::Result;
use crate::measure::sweep::{SweepOptions, sweep};
use crate::report::Record;
use crate::strategy::{Grid, values};

/// Find the batch size from which the GPU pays off, and what fp32 does to the fills
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  roofline sweep --batch 1..64\n  roofline sweep --data prices.csv --batch 1..4096 --combos 100000"
)]
pub struct Args {
    /// Combos per call. A bare range doubles and keeps both ends: 1..61 is 1, 2, 4, 8, 16, 32, 61
    #[arg(long, value_name = "LIST", default_value = "1..64")]
    batch: String,
    /// Also predict the time of a whole search of this many combos
    #[arg(long, value_name = "N")]
    combos: Option<NonZeroUsize>,
    /// The mode in which the GPU is timed
    #[arg(long, value_name = "MODE", default_value = "certified", value_parser = flags::fp32_mode())]
    fp32: Formulation,
    /// Stop timing after about this long, though not before three rounds
    #[arg(long, default_value_t = SweepOptions::default().budget_seconds, value_parser = flags::at_least_zero)]
    seconds: f64,
    /// Time each engine's per-series set-up inside every call
    #[arg(long)]
    include_setup: bool,
    /// Run cpu-per-bar on every bar, instead of scaling from the last ones
    #[arg(long)]
    full_per_bar: bool,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let options = SweepOptions {
            batches: values::batches(&self.batch).map_err(|error| error.within("--batch"))?,
            budget_seconds: self.seconds,
            fp32: self.fp32,
            tolerance: self.tolerance.tolerance(),
            include_setup: self.include_setup,
            per_bar_whole: self.full_per_bar,
            combos: self.combos,
        };
        let grid = self.job.grid(Grid::builder().timeframes("1x,5x,15x,60x").lengths("6..200/16"))?;
        options.check()?;
        let folder = self.output.folder()?;
        let record = self.job.measure(&grid, Adapter::Optional, console, |workload, gpu| {
            sweep(workload, gpu, &options, &|doing, share| console.progress(doing, share))
        })?;
        console.show_and_save(&Record::Sweep(record.into()), self.output.format, &folder)
    }
}
