//! `roofline roofs`

use std::time::Duration;

use super::console::Console;
use super::flags::{self, Builder, OutputFlags};
use super::job::JobFlags;
use crate::{Result, Roofs};

/// Measure this machine's ceilings, and how near them each kernel runs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  roofline roofs --out plots/my-machine\n  roofline roofs --long-when 'sma(2..100) > sma(101..199)' --batch 9801"
)]
pub struct Args {
    /// Combos per call, wrapping around the grid if need be [default: the grid or a sample, and enough to fill a GPU]
    #[arg(long, value_name = "B")]
    batch: Option<usize>,
    /// Stop timing the CPU after about this long
    #[arg(long, default_value = "6", value_parser = flags::seconds)]
    seconds: Duration,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let job: Roofs = self.job.job(console)?;
        let job = job.maybe(self.batch, Roofs::batch).budget(self.seconds);
        let folder = self.output.folder()?;
        console.show_and_save(&job.run()?, self.output.format, folder)
    }
}
