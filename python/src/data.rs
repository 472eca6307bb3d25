//! Python's arrays and tables as the library's inputs.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::{Int64Type, TimestampNanosecondType};
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int64Array, PrimitiveArray, RecordBatch, RecordBatchReader,
    StringArray,
};
use arrow_schema::ArrowError;
use numpy::ndarray::Axis;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use roofline::{GivenLine, Input};

use crate::errors::{InputError, raise};

/// A line, or a family of them.
#[pyclass(frozen, module = "roofline._native")]
pub struct Line(pub GivenLine);

#[pymethods]
impl Line {
    /// The matrix has a row for each bar.
    #[new]
    fn new(name: String, matrix: PyReadonlyArray2<f64>) -> Self {
        /// Few enough that a matrix stored by rows stays in the cache while its columns are taken.
        const BLOCK_ROWS: usize = 256;
        let matrix = matrix.as_array();
        let mut members: Vec<_> = (0..matrix.ncols()).map(|_| Vec::with_capacity(matrix.nrows())).collect();
        for block in matrix.axis_chunks_iter(Axis(0), BLOCK_ROWS) {
            members.iter_mut().zip(block.columns()).for_each(|(member, column)| member.extend(column));
        }
        Self(GivenLine { name, members: members.into_iter().map(Arc::new).collect() })
    }

    fn check_positions(&self) -> PyResult<()> {
        GivenLine { name: "positions".into(), ..self.0.clone() }.check_positions().map_err(raise)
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
    pub families: Vec<(String, Vec<f64>)>,
}

impl Data {
    fn add(&mut self, input: Input, lines: Vec<PyRef<Line>>) {
        self.inputs.push(input.with_lines(lines.iter().map(|line| line.0.clone()).collect()));
    }
}

fn unreadable(name: &str, error: ArrowError) -> PyErr {
    InputError::new_err(format!("{name} cannot be read as a table: {error}"))
}

#[pymethods]
impl Data {
    #[new]
    fn new(families: Vec<(String, Vec<f64>)>) -> Self {
        Self { families, ..Self::default() }
    }

    fn add_lines(&mut self, lines: Vec<PyRef<Line>>) {
        self.lines.extend(lines.iter().map(|line| line.0.clone()));
    }

    fn add_file(&mut self, name: Option<&str>, path: PathBuf, lines: Vec<PyRef<Line>>) {
        self.add(name.into_iter().fold(Input::file(&path), Input::named), lines);
    }

    fn add_columns(
        &mut self,
        name: &str,
        columns: Vec<(String, Column)>,
        lines: Vec<PyRef<Line>>,
    ) -> PyResult<()> {
        let arrays = columns.into_iter().map(|(name, column)| Ok((name, column.array()?, true)));
        let batch = arrays.collect::<Result<Vec<_>, _>>().and_then(RecordBatch::try_from_iter_with_nullable);
        self.add(Input::table(name, vec![batch.map_err(|error| unreadable(name, error))?]), lines);
        Ok(())
    }

    /// Takes the capsule of Arrow's C stream interface.
    fn add_stream(
        &mut self,
        name: &str,
        capsule: &Bound<PyCapsule>,
        lines: Vec<PyRef<Line>>,
    ) -> PyResult<()> {
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<FFI_ArrowArrayStream>();
        // SAFETY: by Arrow's protocol, a capsule of this name holds such a stream. This moves it out, and leaves it
        // marked as released.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) };
        let batches = reader.and_then(|reader| {
            let empty = RecordBatch::new_empty(reader.schema());
            reader.chain([Ok(empty)]).collect()
        });
        self.add(Input::table(name, batches.map_err(|error| unreadable(name, error))?), lines);
        Ok(())
    }
}
