//! Failures and panics as Python's exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::{PyErr, PyResult, Python, import_exception};
use roofline::ErrorKind;

import_exception!(roofline._errors, Error);
import_exception!(roofline._errors, InputError);
import_exception!(roofline._errors, UsageError);
import_exception!(roofline._errors, KeywordError);
import_exception!(roofline._errors, DeviceError);
import_exception!(roofline._errors, GateError);
import_exception!(roofline._errors, InternalError);

pub fn raise(error: roofline::Error) -> PyErr {
    if let Some(raised) = error.cause().and_then(|cause| cause.downcast_ref::<PyErr>()) {
        return Python::attach(|py| raised.clone_ref(py));
    }
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Input => InputError::new_err(message),
        ErrorKind::Usage => UsageError::new_err(message),
        ErrorKind::Device => DeviceError::new_err(message),
        ErrorKind::Gate => GateError::new_err(message),
        _ => Error::new_err(message),
    }
}

/// A panic becomes an ordinary exception.
pub fn guarded<T>(work: impl FnOnce() -> roofline::Result<T>) -> PyResult<roofline::Result<T>> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        InternalError::new_err(format!(
            "roofline has a bug, which is worth reporting: {}",
            cause.unwrap_or("it panicked")
        ))
    })
}
