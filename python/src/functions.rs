//! Python's objects that the library calls back.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCFunction};
use roofline::{Error, Series};

use crate::data::Signals;
use crate::report::to_python;
use crate::waiting::Runner;

/// The `Trials` of `_fit.py`.
pub struct Functions<'a, 'py> {
    trials: Bound<'py, PyAny>,
    functions: Vec<Bound<'py, PyAny>>,
    runner: &'a Runner,
    /// What a function raised, which the caller gets as it was.
    pub error: Option<PyErr>,
}

impl<'a, 'py> Functions<'a, 'py> {
    pub fn new(trials: Bound<'py, PyAny>, runner: &'a Runner) -> PyResult<Self> {
        Ok(Self { functions: trials.getattr("functions")?.extract()?, trials, runner, error: None })
    }

    fn kept<T>(&mut self, found: PyResult<T>) -> Option<T> {
        found.map_err(|error| self.error = Some(error)).ok()
    }
}

impl roofline::Functions for Functions<'_, '_> {
    fn count(&self) -> usize {
        self.functions.len()
    }

    fn turn(&mut self) -> bool {
        self.kept(self.runner.show_progress(self.trials.py())).is_some()
    }

    fn call(&mut self, function: usize, batch: usize, is_first: bool) -> bool {
        let returned = self.functions[function].call1((batch,));
        let noted = |returned| self.trials.call_method1("note", (function, batch, returned));
        let found = if is_first { returned.and_then(noted) } else { returned };
        self.kept(found).is_some()
    }

    fn disagreement(&mut self) -> Option<String> {
        self.kept(self.trials.call_method0("disagreement").and_then(|how| how.extract())).flatten()
    }
}

/// From one of the job's threads. What Python raises reaches the caller as it was.
fn call_back<T>(call: impl FnOnce(Python) -> PyResult<T>) -> roofline::Result<T> {
    let gone = || Error::caller(std::io::Error::other("the interpreter has ended"));
    Python::try_attach(call).ok_or_else(gone)?.map_err(Error::caller)
}

/// The `Strategy` of `_strategy.py`.
pub struct Strategy {
    pub strategy: Arc<Py<PyAny>>,
    pub go_on: Arc<dyn Fn(f64) -> bool + Send + Sync>,
}

pub const OTHER_COLUMNS: [&str; 4] = ["open", "high", "low", "volume"];

impl roofline::SignalFunction for Strategy {
    fn columns(&self) -> Vec<String> {
        OTHER_COLUMNS.map(Into::into).into()
    }

    fn signals(&self, series: &Series, members: &[usize]) -> roofline::Result<roofline::Signals> {
        let (table, go_on) = (series.table(), Arc::clone(&self.go_on));
        call_back(|py| {
            let go_on = PyCFunction::new_closure(py, None, None, move |given, _| {
                PyResult::Ok(go_on(given.get_item(0)?.extract()?))
            })?;
            let found = self.strategy.bind(py).call1((to_python(py, table), members, go_on))?;
            Ok(found.cast::<Signals>()?.borrow().0.clone())
        })
    }
}

/// The `Workers` of `_ray.py`.
pub struct Workers(pub Py<PyAny>);

impl roofline::Workers for Workers {
    fn count(&self) -> usize {
        call_back(|py| self.0.call_method0(py, "count")?.extract(py)).unwrap_or(0)
    }

    fn share(&self, common: Vec<u8>) -> roofline::Result<()> {
        call_back(|py| self.0.call_method1(py, "share", (PyBytes::new(py, &common),)).map(drop))
    }

    fn send(&self, bundle: Vec<u8>) -> roofline::Result<u64> {
        call_back(|py| self.0.call_method1(py, "send", (PyBytes::new(py, &bundle),))?.extract(py))
    }

    fn receive(&self, ticket: u64) -> roofline::Result<Vec<u8>> {
        call_back(|py| {
            Ok(self.0.bind(py).call_method1("receive", (ticket,))?.cast::<PyBytes>()?.as_bytes().into())
        })
    }

    fn forget(&self, ticket: u64) {
        call_back(|py| self.0.call_method1(py, "forget", (ticket,)).map(drop)).ok();
    }
}
