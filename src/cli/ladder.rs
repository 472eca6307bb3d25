//! `roofline ladder`

use std::path::PathBuf;

use super::caller::Caller;
use super::console::Console;
use super::flags::{self, OutputFlags, ToleranceFlags};
use super::job::{Adapter, JobFlags};
use crate::engine::gpu::Formulation;
use crate::error::Result;
use crate::measure::ladder::{LadderOptions, ladder};
use crate::report::{Record, read_versioned};
use crate::strategy::Grid;

/// Time one workload on every engine, and beside other programs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  roofline ladder\n  roofline ladder --with peers.json")]
pub struct Args {
    /// Add the peers that benches/peers/run wrote to this file
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
    /// Combos per call, wrapping around the grid if need be [default: as many as backtest takes]
    #[arg(long, value_name = "B", value_parser = flags::batch_size())]
    batch: Option<usize>,
    /// The gpu rung's mode
    #[arg(long, value_name = "MODE", default_value = "certified", value_parser = flags::fp32_mode())]
    fp32: Formulation,
    /// Take about this long after start-up, by sampling where need be
    #[arg(long, default_value_t = 10.0, value_parser = flags::at_least_zero)]
    seconds: f64,
    #[command(flatten)]
    pub job: JobFlags,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    /// Also tells whether every rung passed its gate.
    pub fn measure(&self, grid: &Grid, caller: &Caller) -> Result<(Record, Result<()>)> {
        let options = LadderOptions {
            budget_seconds: self.seconds,
            batch: self.batch,
            fp32: self.fp32,
            tolerance: self.tolerance.tolerance(),
            peers: self.with.as_deref().map(read_versioned).transpose()?,
        };
        let record = self.job.measure(grid, (Adapter::Optional, 0), caller, |it| {
            ladder(it.workload, it.gpu, &options, &|doing, share| caller.listener.progress(doing, share))
        })?;
        let verdict = record.verdict();
        Ok((Record::Ladder(record), verdict))
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let caller = console.caller();
        let (grid, folder) = (self.job.grid(Grid::builder(), &caller)?, self.output.folder()?);
        let (record, verdict) = self.measure(&grid, &caller)?;
        console.show_and_save(&record, self.output.format, &folder).and(verdict)
    }
}
