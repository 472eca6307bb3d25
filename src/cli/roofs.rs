//! `roofline roofs`

use super::console::Console;
use super::flags::{self, DeviceFlags, OutputFlags, WorkloadFlags};
use crate::engine::Workload;
use crate::error::Result;
use crate::measure::roofs::roofs;
use crate::report::Record;
use crate::strategy::Grid;

/// Measure this machine's ceilings, and how near them each kernel runs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  roofline roofs --out plots/my-machine")]
pub struct Args {
    /// Stop timing the CPU after about this long, though not before three rounds
    #[arg(long, default_value_t = 6.0, value_parser = flags::at_least_zero)]
    seconds: f64,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let grid = self.workload.grid(Grid::builder()).build()?;
        let (gpu, folder) = (self.device.choice().open()?, self.output.folder()?);
        let series = self.workload.series(&grid, console)?;
        let workload = Workload::new(&series, &grid)?;
        let record =
            roofs(&workload, gpu.as_ref(), self.seconds, &|doing, share| console.progress(doing, share))?;
        console.show_and_save(&Record::Roofs(record.into()), self.output.format, &folder)
    }
}
