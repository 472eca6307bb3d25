//! `roofline ladder`

use std::path::PathBuf;
use std::time::Duration;

use super::console::Console;
use super::flags::{self, Builder, OutputFlags};
use super::job::JobFlags;
use crate::{Formulation, Ladder, Result};

/// Time one workload on every engine, and beside other programs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  roofline ladder\n  roofline ladder --with peers.json")]
pub struct Args {
    /// Add the peers that benches/peers/run wrote to this file
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
    /// Combos per call, wrapping around the grid if need be [default: as many as backtest takes]
    #[arg(long, value_name = "B")]
    batch: Option<usize>,
    /// The gpu rung's mode
    #[arg(long, value_name = "MODE", default_value = "certified", value_parser = flags::fp32_mode())]
    fp32: Formulation,
    /// Take about this long after start-up, by sampling where need be
    #[arg(long, default_value = "10", value_parser = flags::seconds)]
    seconds: Duration,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    tolerance: crate::Tolerance,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let job: Ladder = self.job.job(console)?;
        let job = job
            .maybe(self.with, Ladder::peers)
            .maybe(self.batch, Ladder::batch)
            .fp32(self.fp32)
            .budget(self.seconds)
            .tolerance(self.tolerance);
        let folder = self.output.folder()?;
        console.show_and_save(&job.run()?, self.output.format, folder)
    }
}
