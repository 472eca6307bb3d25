//! The native part of `import roofline`. It converts values, and leaves all the work to the `roofline` crate.

mod data;
mod errors;
mod functions;
mod keywords;
mod report;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use roofline::{Backtest, Fit, GivenLine, GridBuilder, Ladder, Precision, Roofs, Sweep};

use self::data::{Data, Line, Signals};
use self::errors::{guarded, raise};
use self::functions::{Functions, OTHER_COLUMNS, Workers};
use self::keywords::{Builder, Keywords};
use self::report::{Found, PyColumns, Report, to_python};
use self::waiting::{Runner, lock, wait};

fn backtest_job(runner: &Bound<Runner>, keywords: &Keywords, data: &Data) -> PyResult<Backtest> {
    let job: Backtest = keywords.job(runner, data, |grid| grid)?;
    Ok(job
        .maybe(keywords.choice("engine")?, Backtest::engine)
        .maybe(keywords.choice("fp32")?, Backtest::fp32)
        .maybe(keywords.choice("sort")?, Backtest::sort)
        .maybe(keywords.get("min_trades")?, Backtest::min_trades)
        .maybe(keywords.get("marked")?, Backtest::marked)
        .maybe(keywords.get("top")?, Backtest::top)
        .maybe(keywords.get("folds")?, Backtest::folds)
        .maybe(keywords.text("train")?.as_deref(), Backtest::train)
        .maybe(keywords.text("test")?.as_deref(), Backtest::test)
        .maybe(keywords.get("plateau")?, Backtest::plateau)
        .maybe(keywords.get("anchored")?, Backtest::anchored)
        .maybe(keywords.get("null")?, Backtest::null))
}

#[pyfunction]
fn backtest(
    runner: &Bound<Runner>,
    keywords: Keywords,
    data: &Data,
    workers: Option<Py<PyAny>>,
    out: Option<PathBuf>,
) -> PyResult<Report> {
    let job = backtest_job(runner, &keywords, data)?
        .maybe(workers, |job, workers| job.workers(Arc::new(Workers(workers))))
        .maybe(out.as_deref(), Backtest::checkpoint);
    Report::new(Found::Backtest(wait(runner, move || job.run())?.into()))
}

#[pyclass(frozen, module = "roofline._native")]
struct Worker(Arc<Mutex<roofline::Worker>>);

#[pymethods]
impl Worker {
    #[new]
    fn new(runner: &Bound<Runner>, keywords: Keywords, data: &Data, common: &[u8]) -> PyResult<Self> {
        let job = backtest_job(runner, &keywords, data)?;
        Ok(Self(Mutex::new(guarded(|| roofline::Worker::new(job, common))?.map_err(raise)?).into()))
    }

    fn run<'py>(&self, runner: &Bound<'py, Runner>, bundle: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        let (worker, bundle) = (Arc::clone(&self.0), bundle.to_vec());
        Ok(PyBytes::new(runner.py(), &wait(runner, move || lock(&worker).run(&bundle))?))
    }
}

#[pyfunction]
fn sweep(runner: &Bound<Runner>, keywords: Keywords, data: &Data) -> PyResult<Report> {
    let job: Sweep = keywords.job(runner, data, GridBuilder::or_multi)?;
    let job = job
        .maybe(keywords.text("batch")?.as_deref(), Sweep::batches)
        .maybe(keywords.text("predict")?.as_deref(), Sweep::predict)
        .maybe(keywords.get("host_cores")?, Sweep::host_cores)
        .maybe(keywords.text("price")?.as_deref(), Sweep::prices)
        .maybe(keywords.get("combos")?, Sweep::combos)
        .maybe(keywords.get("null")?, Sweep::null)
        .maybe(keywords.get("include_setup")?, Sweep::include_setup)
        .maybe(keywords.get("full_per_bar")?, Sweep::full_per_bar)
        .maybe(keywords.choice("fp32")?, Sweep::fp32)
        .maybe(keywords.seconds()?, Sweep::budget)
        .tolerance(keywords.tolerance()?);
    Report::new(Found::Fit(wait(runner, move || job.run())?))
}

#[pyfunction]
fn ladder(runner: &Bound<Runner>, keywords: Keywords, data: &Data) -> PyResult<Report> {
    let job: Ladder = keywords.job(runner, data, |grid| grid)?;
    let job = job
        .maybe(keywords.text("with_")?, Ladder::peers)
        .maybe(keywords.get("batch")?, Ladder::batch)
        .maybe(keywords.choice("fp32")?, Ladder::fp32)
        .maybe(keywords.seconds()?, Ladder::budget)
        .tolerance(keywords.tolerance()?);
    Report::new(Found::Other(wait(runner, move || job.run())?))
}

#[pyfunction]
fn roofs(runner: &Bound<Runner>, keywords: Keywords, data: &Data) -> PyResult<Report> {
    let job: Roofs = keywords.job(runner, data, |grid| grid)?;
    let job = job.maybe(keywords.get("batch")?, Roofs::batch).maybe(keywords.seconds()?, Roofs::budget);
    Report::new(Found::Other(wait(runner, move || job.run())?))
}

#[pyclass(frozen, module = "roofline._native")]
struct Positions(roofline::Positions);

#[pymethods]
impl Positions {
    #[new]
    fn new(runner: &Bound<Runner>, keywords: Keywords, data: &Data, is_whole: bool) -> PyResult<Self> {
        let job: Precision = keywords.job(runner, data, |grid| grid)?;
        let job = job.tolerance(keywords.tolerance()?);
        wait(runner, move || job.positions_with(if is_whole { &OTHER_COLUMNS } else { &[] })).map(Self)
    }

    fn table<'py>(&self, py: Python<'py>) -> Option<PyColumns<'py>> {
        self.0.series().map(|series| to_python(py, series.table()))
    }

    fn compare(
        &self,
        runner: &Bound<Runner>,
        reference: (String, PyRef<Signals>),
        candidate: (String, PyRef<Signals>),
        rounding_only: bool,
    ) -> PyResult<Report> {
        let (positions, sets) =
            (self.0.clone(), [reference, candidate].map(|(name, set)| GivenLine::of_signals(&name, &set.0)));
        Report::new(Found::Other(wait(runner, move || positions.compare(&sets, rounding_only))?))
    }
}

/// The functions need the interpreter, so this runs on the caller's own thread, where Ctrl-C reaches them.
#[pyfunction]
fn fit(runner: &Runner, keywords: Keywords, trials: Bound<PyAny>, batches: &str) -> PyResult<Report> {
    let (job, budget) = (Fit::default().maybe(keywords.get("combos")?, Fit::combos), keywords.seconds()?);
    let mut functions = Functions::new(trials, runner)?;
    let found = guarded(|| job.time(&mut functions, batches, budget.unwrap_or_default(), runner.progress()));
    Report::new(Found::Fit(functions.error.map_or(found?.map_err(raise), Err)?))
}

#[pyfunction]
fn devices<'py>(runner: &Bound<'py, Runner>, keywords: Keywords) -> PyResult<PyColumns<'py>> {
    let lab = keywords.lab()?;
    Ok(to_python(runner.py(), wait(runner, move || lab.devices())?))
}

#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) {
    py.detach(|| roofline::run_command(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Data, Line, Positions, Report, Runner, Signals, Worker};
    #[pymodule_export]
    use super::{backtest, devices, fit, ladder, roofs, run_command, sweep, waiting::finish_opening};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        roofline::Naming::Keywords.set();
        Ok(())
    }
}
