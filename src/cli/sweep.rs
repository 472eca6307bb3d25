//! `roofline sweep`

use std::num::NonZeroUsize;

use super::caller::Caller;
use super::console::Console;
use super::flags::{self, Format, OutputFlags, ToleranceFlags};
use super::job::{Adapter, JobFlags};
use crate::engine::gpu::Formulation;
use crate::error::Result;
use crate::measure::cards::Card;
use crate::measure::sweep::{SweepOptions, sweep};
use crate::report::Record;
use crate::search::{Campaign, SearchOptions};
use crate::strategy::{Grid, values};

/// Of the budget, what a job of many searches spends on running a few of them.
const WHOLE_JOB_SHARE: f64 = 0.3;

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
    /// Forecast a search of this many combos [default: the grid's]
    #[arg(long, value_name = "N")]
    combos: Option<NonZeroUsize>,
    /// Forecast the search with this many shuffles, as in backtest
    #[arg(long, value_name = "N", value_parser = flags::shuffles())]
    null: Option<usize>,
    /// The mode in which the GPU is timed
    #[arg(long, value_name = "MODE", default_value = "certified", value_parser = flags::fp32_mode())]
    fp32: Formulation,
    /// Take about this long after start-up, by sampling where need be
    #[arg(long, default_value_t = SweepOptions::default().budget_seconds, value_parser = flags::at_least_zero)]
    seconds: f64,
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
    tolerance: ToleranceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn prepare(&self, caller: &Caller) -> Result<(Grid, SweepOptions)> {
        let options = SweepOptions {
            batches: self
                .batch
                .as_deref()
                .map(values::batches)
                .transpose()
                .map_err(|error| error.within("--batch"))?,
            cards: self
                .predict
                .as_deref()
                .map(Card::list)
                .transpose()
                .map_err(|error| error.within("--predict"))?,
            budget_seconds: self.seconds,
            fp32: self.fp32,
            tolerance: self.tolerance.tolerance(),
            include_setup: self.include_setup,
            per_bar_whole: self.full_per_bar,
            combos: self.combos,
        };
        let multi = Grid::builder().timeframes("1x,5x,15x,60x").lengths("6..200/16");
        let grid = self.job.grid(if self.job.has_own_rule() { Grid::builder() } else { multi }, caller)?;
        options.check().map(|()| (grid, options))
    }

    pub fn measure(&self, (grid, options): &(Grid, SweepOptions), caller: &Caller) -> Result<Record> {
        let (shuffles, lab) = (self.null.unwrap_or(0), self.job.lab(caller));
        let progress = &|doing: &str, share| caller.listener.progress(doing, share);
        let record = self.job.measure(grid, (Adapter::Optional, shuffles), caller, |it| {
            if it.source.symbols().len() == 1 && shuffles == 0 {
                return sweep(it.workload, it.gpu, options, it.preparation_seconds, progress);
            }
            let budget = WHOLE_JOB_SHARE * options.budget_seconds;
            let rest = SweepOptions { budget_seconds: options.budget_seconds - budget, ..options.clone() };
            let mut record = sweep(it.workload, it.gpu, &rest, it.preparation_seconds, progress)?;
            let options = &SearchOptions { fp32: self.fp32, shuffles, ..SearchOptions::default() };
            let (source, device, cancel) = (it.source, lab.device(), &caller.cancel);
            let job = Campaign { source, grid, options, device, cancel, crew: None, progress };
            if let Some(rehearsal) = &mut record.rehearsal {
                rehearsal.whole_job = Some(job.time_sample(it.typical, rehearsal, budget)?);
            }
            Ok(record)
        })?;
        Ok(Record::Sweep(record.into()))
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let caller = console.caller();
        let (prepared, folder) = (self.prepare(&caller)?, self.output.folder()?);
        let record = self.measure(&prepared, &caller)?;
        let shown = match self.output.format {
            Format::Table if !self.verbose => {
                console.print(|out| write!(out, "{}", record.document().brief()))
            }
            format => console.show(&record, format),
        };
        shown.and(console.save(&record, &folder))
    }
}
