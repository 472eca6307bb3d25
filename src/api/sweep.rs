//! A search for its timings.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::fit::SweepResult;
use super::job::Job;
use super::report::Report;
use crate::engine::gpu::Formulation;
use crate::error::Result;
use crate::measure::Tolerance;
use crate::measure::cards::Card;
use crate::measure::sweep::{SweepOptions, SweepRecord, sweep};
use crate::report::Record;
use crate::search::{SearchJob, SearchOptions};
use crate::setting::setting;
use crate::strategy::values;

/// Of the budget, what a job of many searches spends on running a few of them.
const WHOLE_JOB_SHARE: f64 = 0.3;

/// Measures when a GPU pays off for a search, as `roofline sweep` does.
pub type Sweep = Job<Options>;

#[derive(Clone, Default)]
pub struct Options {
    sweep: SweepOptions,
    batches: Option<String>,
    cards: Option<String>,
    shuffles: usize,
    host_cores: Option<NonZeroUsize>,
    prices: Option<String>,
}

impl Sweep {
    setters! {
        /// The batch sizes, as a list in which a bare range doubles. The default is `1..64`, and on a hardware GPU
        /// as many more as show its ceiling.
        batches(list: &str).options.batches = Some(list.into());
        /// Estimates the search on these cards, as `--predict` does. Without a hardware GPU, three are taken anyway.
        predict(cards: &str).options.cards = Some(cards.into());
        /// Estimates for a machine with this many cores, with each card and without, in place of this machine.
        host_cores(cores: NonZeroUsize).options.host_cores = Some(cores);
        /// Gives the job's cost at these dollars an hour, such as `h100=2.5,cpu=0.4`. `gpu` is the one that is here.
        prices(list: &str).options.prices = Some(list.into());
        /// Takes about this long after start-up, by sampling where need be. The default is 20 seconds.
        budget(budget: Duration).options.sweep.budget_seconds = budget.as_secs_f64();
        /// Forecasts a search of this many combos, in place of the grid's.
        combos(combos: NonZeroUsize).options.sweep.combos = Some(combos);
        /// Forecasts the search with this many shuffles.
        null(shuffles: usize).options.shuffles = shuffles;
        /// Times the GPU in this mode: level, delta or, by default, certified.
        fp32(mode: Formulation).options.sweep.fp32 = mode;
        /// What an uncertified mode is held to.
        tolerance(tolerance: Tolerance).options.sweep.tolerance = tolerance;
        /// Times each engine's per-series set-up inside every call.
        include_setup(included: bool).options.sweep.include_setup = included;
        /// Runs `cpu-per-bar` on every bar, instead of scaling from the last ones.
        full_per_bar(whole: bool).options.sweep.per_bar_whole = whole;
    }

    /// Gates the engines and times them. With no adapter, it measures the CPU alone.
    ///
    /// # Errors
    /// A setting is malformed, the prices cannot be read, no combo warms up, or an engine or its gate fails.
    pub fn run(&self) -> Result<SweepResult> {
        let Options { sweep: ref given, ref batches, ref cards, shuffles, host_cores, ref prices } =
            self.options;
        let batches = batches
            .as_deref()
            .map(values::batches)
            .transpose()
            .map_err(|error| error.within(setting("batch")))?;
        let mut cards =
            cards.as_deref().map(Card::list).transpose().map_err(|error| error.within(setting("predict")))?;
        let mut priced = cards.take().unwrap_or_default();
        let prices = prices
            .as_deref()
            .map(|list| Card::prices(list, &mut priced))
            .transpose()
            .map_err(|error| error.within(setting("price")))?
            .unwrap_or_default();
        let cards =
            if priced.is_empty() { host_cores.and(Card::list(Card::TYPICAL).ok()) } else { Some(priced) };
        let mut options = SweepOptions { batches, cards, ..given.clone() };
        let search = &SearchOptions { fp32: options.fp32, shuffles, ..SearchOptions::default() };
        options.check().and(search.check(&self.grid, None))?;
        let (grid, device, cancel, progress) =
            (&*self.grid, self.lab.device(), &self.cancel, &*self.progress);
        let (record, notes) = self.measure(shuffles, |it| {
            let is_many = it.source.symbols().len() > 1 || shuffles > 0;
            let budget = if is_many { WHOLE_JOB_SHARE * options.budget_seconds } else { 0.0 };
            options.budget_seconds -= budget;
            let mut record = sweep(it.workload, it.gpu, &options, it.preparation_seconds, progress)?;
            if let Some(sample_run) = record.sample_run.as_mut().filter(|_| is_many) {
                let job = SearchJob { source: it.source, grid, options: search, device, cancel, progress };
                sample_run.whole_job = Some(job.time_sample(it.typical, sample_run, budget)?);
            }
            Ok(record)
        })?;
        Ok(SweepResult(Report::new(
            Record::Sweep(SweepRecord { host_cores, prices, ..record }.into()),
            notes,
        )))
    }
}
