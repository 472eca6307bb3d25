//! The batch model, fitted to a sweep's timings or to anyone's.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use super::notes::Notes;
use super::report::Report;
use crate::error::Result;
use crate::measure::callables::{Functions, time_callables};
use crate::measure::model::{BatchFit, Decomposition, Interval};
use crate::measure::timings::FitRecord;
use crate::report::{Record, Study};
use crate::setting::setting;
use crate::strategy::values;

/// Fits the batch model to another program's timings, as `roofline fit` does.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Fit {
    combos: Option<NonZeroUsize>,
    startup_seconds: Option<f64>,
}

impl Fit {
    setters! {
        /// Also forecasts a search of this many combos.
        combos(combos: NonZeroUsize).combos = Some(combos);
        /// What starting the device took, for that forecast.
        startup(startup: Duration).startup_seconds = Some(startup.as_secs_f64());
    }

    /// From a table of `batch`, `cpu_s` and `gpu_s` with an optional `naive_s`, or of `batch` and `speedup`.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<SweepResult> {
        FitRecord::read(path.as_ref()).map(|record| self.result(record))
    }

    /// Times functions on this thread, at batch sizes such as `1..64`, for about the budget.
    pub fn time(
        &self,
        functions: &mut dyn Functions,
        batches: &str,
        budget: Duration,
        progress: impl Fn(&str, f64) + Sync,
    ) -> Result<SweepResult> {
        let batches = values::batches(batches).map_err(|error| error.within(setting("batches")))?;
        time_callables(functions, &batches, budget.as_secs_f64(), &progress).map(|record| self.result(record))
    }

    fn result(&self, mut record: FitRecord) -> SweepResult {
        let mut notes = Notes::default();
        record.advice_combos = self.combos;
        record.device_startup_seconds = self.startup_seconds.or(record.device_startup_seconds);
        record.disagreement.iter().for_each(|how| notes.warn(how));
        SweepResult(Report::new(Record::Fit(record), notes))
    }
}

/// What a [`Sweep`](crate::Sweep) or a [`Fit`] found. It displays as the report that `--verbose` prints.
#[derive(Clone, Debug)]
pub struct SweepResult(pub(super) Report);

impl SweepResult {
    fn study(&self) -> Study<'_> {
        self.0.record.study().expect("a sweep or a fit made it")
    }

    /// Its tables, text and files.
    pub fn report(&self) -> &Report {
        &self.0
    }

    /// Whether a GPU pays off for this search, in plain words.
    pub fn verdict(&self) -> String {
        self.study().verdict()
    }

    /// The batch model, against the CPU engine with the same algorithm.
    pub fn fit(&self) -> BatchFit {
        self.study().summary()
    }

    /// Where the speedup comes from. `None` unless the obvious loop was timed.
    pub fn decomposition(&self) -> Option<Decomposition> {
        self.study().model.decomposition()
    }

    /// The batch size from which the GPU beats the best CPU engine, infinite if it never does.
    /// `None` without an adapter.
    pub fn break_even(&self) -> Option<Interval> {
        let model = self.study().model;
        model.break_even(model.best_cpu())
    }

    /// The GPU's speedup over the best CPU engine as the batch grows. `None` without an adapter.
    pub fn ceiling(&self) -> Option<Interval> {
        let model = self.study().model;
        model.ceiling(model.best_cpu())
    }

    /// Whether the adapter runs on the CPU, so that its timings say nothing about any GPU.
    pub fn is_software(&self) -> bool {
        matches!(&self.0.record, Record::Sweep(record) if record.context.is_software())
    }

    /// Writes the result file and the charts to a folder, which is made if need be.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.0.save(folder).map(drop)
    }
}

impl fmt::Display for SweepResult {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
