//! A command's results as Python's values.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use roofline::{BacktestResult, Columns, SweepResult, Values};

use crate::errors::{Error, raise};
use crate::keywords::parse;
use crate::waiting::{Runner, wait};

/// Each column's name, its values, whether those are times, and any texts that they stand for.
pub type PyColumns<'py> = Vec<(String, Bound<'py, PyAny>, bool, Option<Vec<String>>)>;

pub fn to_python(py: Python<'_>, columns: Columns) -> PyColumns<'_> {
    let column = |(name, values)| match values {
        Values::Whole(values) => (name, values.into_pyarray(py).into_any(), false, None),
        Values::Number(values) => (name, values.into_pyarray(py).into_any(), false, None),
        Values::Time(times, zone) => {
            (name, times.into_pyarray(py).into_any(), true, zone.map(|zone| vec![zone]))
        }
        Values::Label(texts, places) => (name, places.into_pyarray(py).into_any(), false, Some(texts)),
    };
    columns.into_iter().map(column).collect()
}

pub enum Found {
    Backtest(Box<BacktestResult>),
    Fit(SweepResult),
    Other(roofline::Report),
}

impl Found {
    fn report(&self) -> &roofline::Report {
        match self {
            Self::Backtest(result) => result.report(),
            Self::Fit(result) => result.report(),
            Self::Other(report) => report,
        }
    }
}

/// Figures by their names.
type Named<T> = HashMap<&'static str, Option<T>>;

#[pyclass(frozen, module = "roofline._native")]
pub struct Report(Arc<Found>);

impl Report {
    pub fn new(found: Found) -> PyResult<Self> {
        found.report().gate().map(|()| Self(found.into())).map_err(raise)
    }

    fn ask<T: Send + 'static>(
        &self,
        runner: &Bound<Runner>,
        question: impl FnOnce(&roofline::Report) -> T + Send + 'static,
    ) -> PyResult<T> {
        let found = Arc::clone(&self.0);
        wait(runner, move || Ok(question(found.report())))
    }

    fn ask_backtest<T: Send + 'static>(
        &self,
        runner: &Bound<Runner>,
        question: impl FnOnce(&BacktestResult) -> roofline::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let found = Arc::clone(&self.0);
        let answer =
            move || if let Found::Backtest(result) = &*found { question(result).map(Some) } else { Ok(None) };
        wait(runner, answer)?.ok_or_else(|| Error::new_err("only a backtest has combos"))
    }

    fn backtest(&self) -> Option<&BacktestResult> {
        if let Found::Backtest(result) = &*self.0 { Some(result) } else { None }
    }

    fn sweep(&self) -> Option<&SweepResult> {
        if let Found::Fit(result) = &*self.0 { Some(result) } else { None }
    }
}

#[pymethods]
impl Report {
    fn notes(&self) -> Vec<(&str, bool)> {
        self.0.report().notes().iter().map(|note| (note.text.as_str(), note.is_warning)).collect()
    }

    fn caveats(&self, runner: &Bound<Runner>) -> PyResult<Vec<String>> {
        self.ask(runner, roofline::Report::caveats)
    }

    fn verdict(&self, runner: &Bound<Runner>) -> PyResult<Option<String>> {
        self.ask(runner, roofline::Report::verdict)
    }

    fn text(&self, runner: &Bound<Runner>) -> PyResult<String> {
        self.ask(runner, ToString::to_string)
    }

    fn html(&self, runner: &Bound<Runner>) -> PyResult<String> {
        self.ask(runner, roofline::Report::html)
    }

    fn json(&self, runner: &Bound<Runner>) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        Ok(self.ask(runner, move |report| report.write_json(&mut bytes).map(|()| bytes))??)
    }

    fn save(&self, runner: &Bound<Runner>, folder: PathBuf) -> PyResult<[Vec<String>; 2]> {
        self.ask(runner, |report| report.save(folder))?
            .map(|saved| [saved.written, saved.warnings])
            .map_err(raise)
    }

    fn table<'py>(&self, runner: &Bound<'py, Runner>, name: Option<&str>) -> PyResult<PyColumns<'py>> {
        let side = name.map(|name| parse("table", name)).transpose()?;
        let table = self.ask(runner, move |report| {
            side.map_or_else(|| Some(report.table()), |side| report.side_table(side))
        })?;
        Ok(to_python(runner.py(), table.unwrap_or_default()))
    }

    fn detailed(&self, runner: &Bound<Runner>) -> PyResult<Self> {
        Self::new(Found::Other(self.ask_backtest(runner, BacktestResult::detailed)?))
    }

    fn best(&self, runner: &Bound<Runner>) -> PyResult<Option<usize>> {
        self.ask_backtest(runner, |result| Ok(result.best()))
    }

    fn trades<'py>(&self, runner: &Bound<'py, Runner>, row: usize) -> PyResult<PyColumns<'py>> {
        Ok(to_python(runner.py(), self.ask_backtest(runner, move |result| result.trades(row))?))
    }

    fn equity<'py>(&self, runner: &Bound<'py, Runner>, row: usize) -> PyResult<PyColumns<'py>> {
        Ok(to_python(runner.py(), self.ask_backtest(runner, move |result| result.equity(row))?))
    }

    fn remove_checkpoint(&self) {
        self.backtest().into_iter().for_each(BacktestResult::remove_checkpoint);
    }

    fn row_count(&self) -> usize {
        self.backtest().map_or(0, BacktestResult::row_count)
    }

    fn engine(&self) -> Option<&str> {
        self.backtest().map(|result| result.engine().name())
    }

    fn luck(&self) -> Option<(f64, Option<f64>, Vec<Option<f64>>)> {
        self.backtest()?.luck().map(|luck| (luck.p_value, luck.best, luck.null_best.clone()))
    }

    fn skipped(&self) -> Vec<(&str, &str)> {
        self.backtest()
            .into_iter()
            .flat_map(BacktestResult::skipped)
            .map(|it| (&*it.symbol, &*it.reason))
            .collect()
    }

    fn fit(&self) -> Option<Named<[f64; 3]>> {
        let fit = self.sweep()?.fit();
        let names = ["O", "a", "b", "ceiling", "ridge", "break_even"];
        let figures = [fit.overhead, fit.a, fit.b, fit.ceiling, fit.ridge, fit.break_even];
        Some(names.into_iter().zip(figures.map(|it| it.map(|it| [it.value, it.low, it.high]))).collect())
    }

    fn decomposition(&self) -> Option<(usize, Named<f64>)> {
        let split = self.sweep()?.decomposition()?;
        let names = ["algorithm", "hardware", "total", "precision", "device"];
        let factors = [Some(split.algorithm), split.hardware, split.total, split.precision, split.device];
        Some((split.batch, names.into_iter().zip(factors).collect()))
    }
}
