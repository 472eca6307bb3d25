//! `roofline roofs`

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
    job: JobFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let options = RoofsOptions { budget_seconds: self.seconds, batch: self.batch };
        let (grid, folder) = (self.job.grid(Grid::builder())?, self.output.folder()?);
        let record = self.job.measure(&grid, Adapter::Optional, console, |workload, gpu| {
            roofs(workload, gpu, &options, &|doing, share| console.progress(doing, share))
        })?;
        console.show_and_save(&Record::Roofs(record.into()), self.output.format, &folder)
    }
}
