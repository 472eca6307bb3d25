//! A command's results as Python's values.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use roofline::Cancel;
use roofline::embed::{self, Columns, Failure, Values};

use crate::waiting::{Runner, Words};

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

#[pyclass(frozen, module = "roofline._native")]
pub struct Outcome {
    found: Arc<embed::Outcome>,
    #[pyo3(get)]
    notes: Vec<String>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

impl Outcome {
    pub fn new((found, [notes, warnings]): (embed::Outcome, Words)) -> Self {
        Self { found: found.into(), notes, warnings }
    }

    fn ask<T: Send + 'static, E: Into<Failure>>(
        &self,
        runner: &Bound<Runner>,
        question: impl FnOnce(&embed::Outcome, &Cancel) -> Result<T, E> + Send + 'static,
    ) -> PyResult<T> {
        let found = Arc::clone(&self.found);
        Ok(Runner::wait(runner, Default::default(), None, move |caller| question(&found, &caller.cancel))?.0)
    }
}

#[pymethods]
impl Outcome {
    fn table<'py>(
        &self,
        runner: &Bound<'py, Runner>,
        name: Option<String>,
    ) -> PyResult<Option<PyColumns<'py>>> {
        let columns = self.ask(runner, move |found, _| Ok::<_, Failure>(found.columns(name.as_deref())))?;
        Ok(columns.map(|columns| to_python(runner.py(), columns)))
    }

    fn trades<'py>(&self, runner: &Bound<'py, Runner>, row: i64) -> PyResult<PyColumns<'py>> {
        Ok(to_python(runner.py(), self.ask(runner, move |found, cancel| found.trades(row, cancel))?))
    }

    fn equity<'py>(&self, runner: &Bound<'py, Runner>, row: i64) -> PyResult<PyColumns<'py>> {
        Ok(to_python(runner.py(), self.ask(runner, move |found, cancel| found.equity(row, cancel))?))
    }

    fn json(&self, runner: &Bound<Runner>) -> PyResult<String> {
        self.ask(runner, |found, _| Ok::<_, Failure>(found.json()))
    }

    fn verdict(&self, runner: &Bound<Runner>) -> PyResult<Option<String>> {
        self.ask(runner, |found, _| Ok::<_, Failure>(found.verdict()))
    }

    fn text(&self, runner: &Bound<Runner>) -> PyResult<String> {
        self.ask(runner, embed::Outcome::text)
    }

    fn html(&self, runner: &Bound<Runner>) -> PyResult<String> {
        self.ask(runner, embed::Outcome::html)
    }

    fn save(&self, runner: &Bound<Runner>, folder: PathBuf) -> PyResult<[Vec<String>; 2]> {
        self.ask(runner, move |found, cancel| found.save(&folder, cancel))
    }

    fn skipped(&self) -> Vec<(String, String)> {
        self.found.skipped()
    }
}
