//! `roofline roofs`

use super::caller::Caller;
use super::console::Console;
use super::flags::{self, OutputFlags};
use super::job::{Adapter, JobFlags};
use crate::error::Result;
use crate::measure::roofs::{RoofsOptions, roofs};
use crate::report::Record;
use crate::strategy::Grid;

/// Measure this machine's ceilings, and how near them each kernel runs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  roofline roofs --out plots/my-machine\n  roofline roofs --long-when 'sma(2..100) > sma(101..199)' --batch 9801"
)]
pub struct Args {
    /// Combos per call, wrapping around the grid if need be [default: the grid or a sample, and enough to fill a GPU]
    #[arg(long, value_name = "B", value_parser = flags::batch_size())]
    batch: Option<usize>,
    /// Stop timing the CPU after about this long
    #[arg(long, default_value_t = 6.0, value_parser = flags::at_least_zero)]
    seconds: f64,
    #[command(flatten)]
    pub job: JobFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn measure(&self, grid: &Grid, caller: &Caller) -> Result<Record> {
        let options = RoofsOptions { budget_seconds: self.seconds, batch: self.batch };
        let record = self.job.measure(grid, (Adapter::Optional, 0), caller, |it| {
            roofs(it.workload, it.gpu, &options, &|doing, share| caller.listener.progress(doing, share))
        })?;
        Ok(Record::Roofs(record.into()))
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let caller = console.caller();
        let (grid, folder) = (self.job.grid(Grid::builder(), &caller)?, self.output.folder()?);
        console.show_and_save(&self.measure(&grid, &caller)?, self.output.format, &folder)
    }
}
