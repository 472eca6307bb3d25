//! A search for its results.

use super::lab::Lab;
use crate::cancel::Cancel;
use crate::engine::EngineKind;
use crate::error::Result;
use crate::ledger::Metric;
use crate::market::Series;
use crate::search::{BacktestRecord, ComboResult, Fold, FoldOptions, SearchOptions, backtest};
use crate::strategy::Grid;

/// Runs a grid over a series, as `roofline backtest` does.
#[derive(Clone, Debug)]
#[must_use]
pub struct Backtest<'a> {
    series: &'a Series,
    grid: &'a Grid,
    lab: Lab,
    cancel: Cancel,
    options: SearchOptions,
    anchored: bool,
}

impl<'a> Backtest<'a> {
    /// A backtest on the engine that should finish first.
    pub fn new(series: &'a Series, grid: &'a Grid) -> Self {
        Self {
            series,
            grid,
            lab: Lab::new(),
            cancel: Cancel::default(),
            options: SearchOptions::default(),
            anchored: false,
        }
    }

    /// Uses this engine instead.
    pub fn engine(mut self, engine: EngineKind) -> Self {
        self.options.engine = Some(engine);
        self
    }

    /// Runs on this lab's device, and leaves it open for the next job.
    pub fn lab(self, lab: &Lab) -> Self {
        Self { lab: lab.clone(), ..self }
    }

    /// Lets another thread stop it.
    pub fn cancel_with(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Also works out every combo's marked figures, which take a pass over the bars.
    pub fn marked(mut self, marked: bool) -> Self {
        self.options.marked_rows = if marked { usize::MAX } else { 0 };
        self
    }

    /// The figure by which [`Self::walk_forward`] chooses. The default is net PnL.
    pub fn sort(mut self, metric: Metric) -> Self {
        self.options.ranking.sort = metric;
        self
    }

    /// The trades that a combo needs in a window for [`Self::walk_forward`] to choose it. The default is 1.
    pub fn min_trades(mut self, trades: u64) -> Self {
        self.options.ranking.min_trades = trades;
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
        self.lab.run(self.series, self.grid, &self.cancel, |workload, device| {
            Ok(backtest(workload, options, device, &|_, _| ())?.0)
        })
    }

    /// Returns every combo's result, in the grid's order.
    ///
    /// # Errors
    /// The series lacks a column that the grid needs, no combo warms up, the engine cannot run the rule, the GPU is
    /// missing, fails or fails its audit, or the job was cancelled.
    pub fn run(&self) -> Result<Vec<ComboResult>> {
        let results = self.record(&self.options)?.combos;
        Ok((0..results.len()).map(|row| results.row(row)).collect())
    }
}
