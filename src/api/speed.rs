//! How fast each engine is, and how near the hardware's limit.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::job::Job;
use super::report::Report;
use crate::engine::gpu::Formulation;
use crate::error::Result;
use crate::limits::{MAX_BATCH, check_count};
use crate::measure::Tolerance;
use crate::measure::ladder::{LadderOptions, ladder};
use crate::measure::roofs::{RoofsOptions, roofs};
use crate::report::{Record, read_versioned};

/// Times one workload on every engine, as `roofline ladder` does.
pub type Ladder = Job<Options>;

/// Measures this machine's ceilings and how near them each kernel runs, as `roofline roofs` does.
pub type Roofs = Job<RoofsOptions>;

#[derive(Clone, Default)]
pub struct Options {
    ladder: LadderOptions,
    peers: Option<PathBuf>,
}

impl Ladder {
    setters! {
        /// The combos in a call, in place of as many as a backtest takes.
        batch(combos: usize).options.ladder.batch = Some(combos);
        /// Takes about this long after start-up, by sampling where need be. The default is 10 seconds.
        budget(budget: Duration).options.ladder.budget_seconds = budget.as_secs_f64();
        /// Times the GPU in this mode: level, delta or, by default, certified.
        fp32(mode: Formulation).options.ladder.fp32 = mode;
        /// What an uncertified mode is held to.
        tolerance(tolerance: Tolerance).options.ladder.tolerance = tolerance;
        /// Adds other programs' results, as `benches/peers/run` writes them.
        peers(file: impl AsRef<Path>).options.peers = Some(file.as_ref().into());
    }

    /// An engine that fails its gate gets no speed, and fails [`Report::gate`].
    pub fn run(&self) -> Result<Report> {
        let peers = self.options.peers.as_deref().map(read_versioned).transpose()?;
        let options = &LadderOptions { peers, ..self.options.ladder.clone() };
        check_count("batch", options.batch, MAX_BATCH as usize).and(options.fp32.check_mode())?;
        let (record, notes) = self.measure(0, |it| ladder(it.workload, it.gpu, options, &*self.progress))?;
        let gate = record.verdict();
        Ok(Report { gate, ..Report::new(Record::Ladder(record), notes) })
    }
}

impl Roofs {
    setters! {
        /// The combos in a call, in place of the grid or enough to fill a GPU.
        batch(combos: usize).options.batch = Some(combos);
        /// Stops timing the CPU after about this long. The default is 6 seconds.
        budget(budget: Duration).options.budget_seconds = budget.as_secs_f64();
    }

    /// With no adapter, it measures the CPU alone.
    pub fn run(&self) -> Result<Report> {
        check_count("batch", self.options.batch, MAX_BATCH as usize)?;
        let (record, notes) =
            self.measure(0, |it| roofs(it.workload, it.gpu, &self.options, &*self.progress))?;
        Ok(Report::new(Record::Roofs(record.into()), notes))
    }
}
