//! Python's objects that the library calls back.

use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::waiting::{Runner, lock};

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

/// The `Workers` of `_ray.py`.
pub struct Workers {
    workers: Py<PyAny>,
    count: usize,
    error: Mutex<Option<PyErr>>,
}

impl Workers {
    pub fn new(py: Python, workers: Py<PyAny>) -> PyResult<Self> {
        Ok(Self { count: workers.getattr(py, "count")?.extract(py)?, workers, error: Mutex::default() })
    }

    pub fn take_error(&self) -> Option<PyErr> {
        lock(&self.error).take()
    }
}

impl roofline::Workers for Workers {
    fn count(&self) -> usize {
        self.count
    }

    fn run(&self, bundles: Vec<Vec<u8>>) -> Option<Vec<Vec<u8>>> {
        let replies = Python::try_attach(|py| {
            let bundles: Vec<_> = bundles.into_iter().map(|bundle| PyBytes::new(py, &bundle)).collect();
            let replies: Vec<Bound<PyBytes>> =
                self.workers.bind(py).call_method1("run", (bundles,))?.extract()?;
            Ok(replies.iter().map(|reply| reply.as_bytes().to_vec()).collect())
        });
        replies?.map_err(|error| *lock(&self.error) = Some(error)).ok()
    }
}
