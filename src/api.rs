//! The library's two jobs.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use crate::engine::gpu::AdapterChoice;
use crate::engine::{EngineKind, Workload};
use crate::error::Result;
use crate::ledger::Metric;
use crate::market::Series;
use crate::measure::model::Interval;
use crate::measure::sweep::{SweepOptions, SweepRecord, sweep};
use crate::report::{self, OutputFolder, Record};
use crate::search::{BacktestRecord, ComboResult, Fold, FoldOptions, SearchOptions, backtest};
use crate::strategy::{Grid, values};

/// Runs a grid over a series, as `roofline backtest` does.
#[derive(Clone, Debug)]
#[must_use]
pub struct Backtest<'a> {
    series: &'a Series,
    grid: &'a Grid,
    options: SearchOptions,
    anchored: bool,
}

impl<'a> Backtest<'a> {
    /// A backtest on the engine that should finish first.
    pub fn new(series: &'a Series, grid: &'a Grid) -> Self {
        Self { series, grid, options: SearchOptions::default(), anchored: false }
    }

    /// Uses this engine instead.
    pub fn engine(mut self, engine: EngineKind) -> Self {
        self.options.engine = Some(engine);
        self
    }

    /// The figure by which [`Self::walk_forward`] chooses. The default is net PnL.
    pub fn sort(mut self, metric: Metric) -> Self {
        self.options.sort = metric;
        self
    }

    /// Has [`Self::walk_forward`] choose on all blocks so far, instead of the last.
    pub fn anchored(mut self, anchored: bool) -> Self {
        self.anchored = anchored;
        self
    }

    /// Cuts the series into `folds + 1` blocks, chooses the best combo on each, and scores it on the next.
    ///
    /// # Errors
    /// As [`Self::run`], or `folds` is zero or more than the limit or the series allows.
    pub fn walk_forward(&self, folds: usize) -> Result<Vec<Fold>> {
        let folds = Some(FoldOptions { count: folds, anchored: self.anchored });
        let record = self.record(&SearchOptions { folds, ..self.options.clone() })?;
        Ok(record.walk_forward.map_or(Vec::new(), |walk| walk.folds))
    }

    fn record(&self, options: &SearchOptions) -> Result<BacktestRecord> {
        Ok(backtest(&Workload::new(self.series, self.grid)?, options, &|_, _| ())?.0)
    }

    /// Returns every combo's result, in the grid's order.
    ///
    /// # Errors
    /// No combo warms up, the engine cannot run the rule, or the GPU is missing or fails.
    pub fn run(&self) -> Result<Vec<ComboResult>> {
        Ok(self.record(&self.options)?.combos)
    }
}

/// Measures when the GPU pays off for a grid over a series, as `roofline sweep` does.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sweep<'a> {
    series: &'a Series,
    grid: &'a Grid,
    batches: String,
    options: SweepOptions,
}

impl<'a> Sweep<'a> {
    /// A sweep over batch sizes `1..64`, on a hardware GPU if there is one.
    pub fn new(series: &'a Series, grid: &'a Grid) -> Self {
        Self { series, grid, batches: "1..64".into(), options: SweepOptions::default() }
    }

    /// The batch sizes, as a value list in which a bare range doubles.
    pub fn batches(mut self, list: &str) -> Self {
        self.batches = list.into();
        self
    }

    /// Stops timing after about this long, though not before three rounds. The default is 20 seconds.
    pub fn budget(mut self, budget: Duration) -> Self {
        self.options.budget_seconds = budget.as_secs_f64();
        self
    }

    /// Gates the engines and times them. With no adapter, it measures the CPU alone.
    ///
    /// # Errors
    /// The batch sizes are malformed, no combo warms up, an engine fails its gate, or the GPU fails.
    pub fn run(&self) -> Result<SweepResult> {
        let options = SweepOptions { batches: values::batches(&self.batches)?, ..self.options.clone() };
        let (workload, gpu) = (Workload::new(self.series, self.grid)?, AdapterChoice::default().open()?);
        // From inside the pool, a call need not wake a sleeping thread to begin.
        rayon::scope(|_| sweep(&workload, gpu.as_ref(), &options, &|_, _| ())).map(SweepResult)
    }
}

/// What a [`Sweep`] measured. It displays as the report that `roofline sweep` prints.
#[derive(Clone, Debug)]
pub struct SweepResult(SweepRecord);

impl SweepResult {
    /// From what batch size the GPU pays off, in plain words.
    pub fn verdict(&self) -> String {
        report::verdict(&self.0.model(), report::device(&self.0.context))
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
        record.save(&folder, Vec::new()).map(drop)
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
