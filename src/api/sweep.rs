//! A search for its timings.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::lab::Lab;
use crate::cancel::Cancel;
use crate::engine::gpu::DeviceHandle;
use crate::error::Result;
use crate::market::Series;
use crate::measure::cards::Card;
use crate::measure::model::Interval;
use crate::measure::sweep::{SweepOptions, SweepRecord, sweep};
use crate::plan::Workload;
use crate::report::{OutputFolder, Record, Study};
use crate::setting::as_flags;
use crate::strategy::{Grid, values};

/// Measures when the GPU pays off for a grid over a series, as `roofline sweep` does.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sweep<'a> {
    series: &'a Series,
    grid: &'a Grid,
    lab: Lab,
    cancel: Cancel,
    batches: Option<String>,
    cards: Option<String>,
    options: SweepOptions,
}

impl<'a> Sweep<'a> {
    /// A sweep over batch sizes `1..64`. It takes a hardware GPU if there is one, and then as many more sizes as
    /// show its ceiling.
    pub fn new(series: &'a Series, grid: &'a Grid) -> Self {
        Self {
            series,
            grid,
            lab: Lab::new(),
            cancel: Cancel::default(),
            batches: None,
            cards: None,
            options: SweepOptions::default(),
        }
    }

    /// Runs on this lab's device, and leaves it open for the next job.
    pub fn lab(self, lab: &Lab) -> Self {
        Self { lab: lab.clone(), ..self }
    }

    /// Lets another thread stop it.
    pub fn cancel_with(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// The batch sizes, as a value list in which a bare range doubles.
    pub fn batches(mut self, list: &str) -> Self {
        self.batches = Some(list.into());
        self
    }

    /// Estimates the search on these cards, as `--predict` does. Without a hardware GPU, three are taken anyway.
    pub fn predict(mut self, cards: &str) -> Self {
        self.cards = Some(cards.into());
        self
    }

    /// Takes about this long after start-up, by sampling where need be. The default is 20 seconds.
    pub fn budget(mut self, budget: Duration) -> Self {
        self.options.budget_seconds = budget.as_secs_f64();
        self
    }

    /// Gates the engines and times them. With no adapter, it measures the CPU alone.
    ///
    /// # Errors
    /// The batch sizes or cards are malformed, no combo warms up, an engine fails its gate, or the GPU fails.
    pub fn run(&self) -> Result<SweepResult> {
        let batches = self.batches.as_deref().map(values::batches).transpose()?;
        let cards = self.cards.as_deref().map(Card::list).transpose()?;
        let (options, start) = (SweepOptions { batches, cards, ..self.options.clone() }, Instant::now());
        let job = |workload: &Workload, device: &DeviceHandle| {
            let preparation = start.elapsed().as_secs_f64();
            sweep(workload, device.open()?.as_deref(), &options, preparation, &|_, _| ())
        };
        self.lab.run(self.series, self.grid, &self.cancel, job).map(SweepResult)
    }
}

/// What a [`Sweep`] measured. It displays as the report that `roofline sweep --verbose` prints.
#[derive(Clone, Debug)]
pub struct SweepResult(SweepRecord);

impl SweepResult {
    /// Whether a GPU pays off for this search, in plain words.
    pub fn verdict(&self) -> String {
        as_flags(&Study::of_sweep(&self.0).verdict())
    }

    /// The batch size from which the GPU beats the best CPU engine, infinite if it never does.
    /// `None` without an adapter.
    pub fn break_even(&self) -> Option<Interval> {
        let model = self.0.model();
        model.break_even(model.best_cpu())
    }

    /// The GPU's speedup over the best CPU engine as the batch grows. `None` without an adapter.
    pub fn ceiling(&self) -> Option<Interval> {
        let model = self.0.model();
        model.ceiling(model.best_cpu())
    }

    /// Whether the adapter runs on the CPU, so that its timings say nothing about any GPU.
    pub fn is_software(&self) -> bool {
        self.0.context.is_software()
    }

    /// Writes `sweep.json` and the charts, making the folder if need be.
    ///
    /// # Errors
    /// The folder cannot be written.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (record, folder) = (self.record(), OutputFolder::new(folder.as_ref())?);
        record.save(&folder, &Default::default()).map(drop)
    }

    fn record(&self) -> Record {
        Record::Sweep(self.0.clone().into())
    }
}

impl fmt::Display for SweepResult {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.record().document().fmt(out)
    }
}
