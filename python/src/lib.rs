//! The native part of `import roofline`. It converts values, and leaves all the work to the `roofline` crate.

mod data;
mod errors;
mod functions;
mod outcome;
mod waiting;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use roofline::embed::{self, Value};

use self::data::{Data, Line};
use self::errors::{guarded, raise};
use self::functions::{Functions, RemoteCrew};
use self::outcome::{Outcome, PyColumns, to_python};
use self::waiting::{Heard, Runner};

#[derive(FromPyObject)]
enum Keyword {
    Switch(bool),
    Text(String),
}

type Keywords = Vec<(String, Keyword)>;

fn values(keywords: Keywords) -> Vec<(String, Value)> {
    let value = |keyword| match keyword {
        Keyword::Switch(is_set) => Value::Switch(is_set),
        Keyword::Text(text) => Value::Text(text),
    };
    keywords.into_iter().map(|(name, keyword)| (name, value(keyword))).collect()
}

#[pyfunction]
#[pyo3(signature = (runner, command, keywords, data, crew=None))]
fn run(
    runner: &Bound<Runner>,
    command: String,
    keywords: Keywords,
    data: &Data,
    crew: Option<Py<PyAny>>,
) -> PyResult<Outcome> {
    let (keywords, crew) =
        (values(keywords), crew.map(|crew| RemoteCrew::new(runner.py(), crew)).transpose()?.map(Arc::new));
    let found = Runner::wait(runner, data.0.clone(), crew.clone(), move |caller| {
        embed::run(&command, &keywords, caller)
    });
    match crew.and_then(|crew| crew.take_error()) {
        Some(error) if found.as_ref().is_err_and(|it| it.is_instance_of::<errors::Error>(runner.py())) => {
            Err(error)
        }
        _ => found.map(Outcome::new),
    }
}

#[pyfunction]
fn work<'py>(
    runner: &Bound<'py, Runner>,
    keywords: Keywords,
    data: &Data,
    bundle: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let (keywords, bundle) = (values(keywords), bundle.to_vec());
    let (reply, _) =
        Runner::wait(runner, data.0.clone(), None, move |caller| embed::work(&keywords, &bundle, caller))?;
    Ok(PyBytes::new(runner.py(), &reply))
}

/// The series of a comparison of positions.
#[pyclass(frozen, module = "roofline._native")]
struct Prices(Arc<roofline::Series>);

#[pymethods]
impl Prices {
    fn closes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, self.0.closes())
    }
}

#[pyfunction]
fn prices(runner: &Bound<Runner>, keywords: Keywords, data: &Data) -> PyResult<Option<Prices>> {
    let keywords = values(keywords);
    Ok(Runner::wait(runner, data.0.clone(), None, move |caller| embed::series(&keywords, caller))?
        .0
        .map(Prices))
}

#[pyfunction]
fn compare(
    runner: &Bound<Runner>,
    keywords: Keywords,
    reference: &Line,
    candidate: &Line,
    prices: Option<&Prices>,
    rounding_only: bool,
) -> PyResult<Outcome> {
    let (keywords, sets) = (values(keywords), [reference.0.clone(), candidate.0.clone()]);
    let series = prices.map(|prices| Arc::clone(&prices.0));
    Runner::wait(runner, Default::default(), None, move |caller| {
        embed::compare(&keywords, (&sets, rounding_only), series.as_deref(), caller)
    })
    .map(Outcome::new)
}

#[pyfunction]
fn positions_as_lines(positions: &Line) -> PyResult<([Line; 2], [String; 2])> {
    let (lines, rules) = embed::positions_as_lines(positions.0.clone()).map_err(raise)?;
    Ok((lines.map(Line), rules))
}

/// The functions need the interpreter, so this runs on the caller's own thread, where Ctrl-C reaches them.
#[pyfunction]
fn fit(
    runner: &Bound<Runner>,
    trials: Bound<PyAny>,
    batches: &str,
    seconds: f64,
    combos: Option<NonZeroUsize>,
) -> PyResult<Outcome> {
    let heard = Heard::default();
    let mut functions = Functions::new(trials, runner.get(), &heard)?;
    let found = guarded(|| embed::fit(&mut functions, batches, (seconds, combos), &heard));
    functions.error.map_or(found, Err).map(|outcome| Outcome::new((outcome, heard.words())))
}

#[pyfunction]
fn devices<'py>(runner: &Bound<'py, Runner>, keywords: Keywords) -> PyResult<PyColumns<'py>> {
    let keywords = values(keywords);
    Ok(to_python(
        runner.py(),
        Runner::wait(runner, Default::default(), None, move |_| embed::devices(&keywords))?.0,
    ))
}

#[pyfunction]
fn program(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| embed::program(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Data, Line, Outcome, Prices, Runner};
    #[pymodule_export]
    use super::{compare, devices, fit, positions_as_lines, prices, program, run, work};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
