//! Python's arrays and tables as the library's inputs.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::{Int64Type, TimestampNanosecondType};
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int64Array, PrimitiveArray, RecordBatch, RecordBatchReader,
    StringArray,
};
use arrow_buffer::{Buffer, ScalarBuffer};
use arrow_schema::ArrowError;
use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use roofline::{GivenLine, Input, Level, LineValues, SignalKind};

use crate::errors::{InputError, raise};

/// A line, or a family of them.
#[pyclass(frozen, module = "roofline._native")]
pub struct Line(pub GivenLine);

#[pymethods]
impl Line {
    /// The matrix has a row for each bar. It is read in place, so it must be aligned, and have no negative stride.
    #[new]
    fn new(name: String, matrix: Bound<PyArray2<f64>>) -> PyResult<Self> {
        let step =
            |axis: usize| usize::try_from(matrix.strides()[axis]).ok().map(|bytes| bytes / size_of::<f64>());
        let (&[rows, columns], Some(down), Some(across), Some(first), true) =
            (matrix.shape(), step(0), step(1), NonNull::new(matrix.data()), matrix.is_aligned())
        else {
            return Err(InputError::new_err(format!("{name} cannot be read in place")));
        };
        if matrix.is_empty() {
            return Ok(Self(GivenLine { name, members: vec![LineValues::default(); columns] }));
        }
        let (span, owner) = ((rows - 1) * down + 1, Arc::new(AssertUnwindSafe(matrix.clone().unbind())));
        let bytes = (span + (columns - 1) * across) * size_of::<f64>();
        // SAFETY: these bytes run from the array's first value to its last, and numpy keeps them where they are for as
        // long as the owner refers to it.
        let all =
            ScalarBuffer::<f64>::from(unsafe { Buffer::from_custom_allocation(first.cast(), bytes, owner) });
        let member = |column: usize| LineValues::strided(all.slice(column * across, span), down, rows);
        Ok(Self(GivenLine { name, members: (0..columns).map(member).collect() }))
    }
}

#[pyclass(eq, module = "roofline._native")]
#[derive(PartialEq)]
pub struct Signals(pub roofline::Signals);

/// A row for each member.
#[derive(FromPyObject)]
enum Members<'py> {
    Bytes(PyReadonlyArray2<'py, i8>),
    Numbers(PyReadonlyArray2<'py, f64>),
}

#[pymethods]
impl Signals {
    #[new]
    fn new(rows: usize) -> Self {
        Self(roofline::Signals::new(rows))
    }

    fn push(&mut self, name: &str, members: Members) -> PyResult<()> {
        let pushed = match members {
            Members::Bytes(all) => {
                all.as_array().outer_iter().try_for_each(|it| self.0.push(name, &it.to_vec()))
            }
            Members::Numbers(all) => {
                all.as_array().outer_iter().try_for_each(|it| self.0.push(name, &it.to_vec()))
            }
        };
        pushed.map_err(raise)
    }
}

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    /// Some texts, and each row's place among them, or -1.
    Labels(Vec<String>, PyReadonlyArray1<'py, i64>),
    /// Nanoseconds with numpy's `NaT`, and any zone.
    Times(PyReadonlyArray1<'py, i64>, Option<String>),
}

impl Column<'_> {
    fn array(self) -> Result<ArrayRef, ArrowError> {
        let without = |values: PyReadonlyArray1<i64>, absent: i64| -> Int64Array {
            let values = values.as_array().to_vec();
            if values.contains(&absent) {
                values.into_iter().map(|it| (it != absent).then_some(it)).collect()
            } else {
                values.into()
            }
        };
        Ok(match self {
            Self::Numbers(values) => Arc::new(Float64Array::from(values.as_array().to_vec())),
            Self::Integers(values) => Arc::new(Int64Array::from(values.as_array().to_vec())),
            Self::Labels(texts, places) => Arc::new(DictionaryArray::<Int64Type>::try_new(
                without(places, -1),
                Arc::new(StringArray::from(texts)),
            )?),
            Self::Times(times, zone) => {
                let times: PrimitiveArray<TimestampNanosecondType> =
                    without(times, i64::MIN).reinterpret_cast();
                Arc::new(times.with_timezone_opt(zone))
            }
        })
    }
}

/// All that a call is given besides its keywords.
#[pyclass(module = "roofline._native")]
#[derive(Default)]
pub struct Data {
    pub inputs: Vec<Input>,
    /// For the synthetic series.
    pub lines: Vec<GivenLine>,
    pub signals: Option<roofline::Signals>,
    pub families: Vec<(String, Vec<f64>)>,
    pub levels: Vec<Level>,
    pub kind: Option<SignalKind>,
    /// The `Strategy` of `_strategy.py`.
    pub strategy: Option<Arc<Py<PyAny>>>,
}

fn unreadable(name: &str, error: ArrowError) -> PyErr {
    InputError::new_err(format!("{name} cannot be read as a table: {error}"))
}

#[pymethods]
impl Data {
    #[new]
    fn new(
        families: Vec<(String, Vec<f64>)>,
        levels: Vec<(String, String, Vec<f64>, Vec<String>)>,
        are_entries: Option<bool>,
        strategy: Option<Py<PyAny>>,
    ) -> Self {
        let levels =
            levels.into_iter().map(|(family, name, values, texts)| Level { family, name, values, texts });
        let kind = are_entries
            .map(|are_entries| if are_entries { SignalKind::Entries } else { SignalKind::Positions });
        Self { families, levels: levels.collect(), kind, strategy: strategy.map(Arc::new), ..Self::default() }
    }

    /// Gives these to the latest input, or else to the synthetic series.
    fn attach(&mut self, lines: Vec<PyRef<Line>>, signals: Option<PyRef<Signals>>) {
        let (lines, signals) =
            (lines.iter().map(|line| line.0.clone()).collect(), signals.map(|it| it.0.clone()));
        match self.inputs.pop() {
            Some(input) => {
                self.inputs.push(signals.into_iter().fold(input.with_lines(lines), Input::with_signals))
            }
            None => (self.lines, self.signals) = (lines, signals),
        }
    }

    fn add_file(&mut self, name: Option<&str>, path: PathBuf) {
        self.inputs.push(name.into_iter().fold(Input::file(&path), Input::named));
    }

    fn add_columns(&mut self, name: &str, columns: Vec<(String, Column)>) -> PyResult<()> {
        let arrays = columns.into_iter().map(|(name, column)| Ok((name, column.array()?, true)));
        let batch = arrays.collect::<Result<Vec<_>, _>>().and_then(RecordBatch::try_from_iter_with_nullable);
        self.inputs.push(Input::table(name, vec![batch.map_err(|error| unreadable(name, error))?]));
        Ok(())
    }

    /// Takes the capsule of Arrow's C stream interface.
    fn add_stream(&mut self, name: &str, capsule: &Bound<PyCapsule>) -> PyResult<()> {
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<FFI_ArrowArrayStream>();
        // SAFETY: by Arrow's protocol, a capsule of this name holds such a stream. This moves it out, and leaves it
        // marked as released.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) };
        let batches = reader.and_then(|reader| {
            let empty = RecordBatch::new_empty(reader.schema());
            reader.chain([Ok(empty)]).collect()
        });
        self.inputs.push(Input::table(name, batches.map_err(|error| unreadable(name, error))?));
        Ok(())
    }
}
