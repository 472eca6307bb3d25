//! Times a caller's own functions as the engines are timed.

use std::collections::BTreeMap;

use super::model::{GPU, Point, Roles};
use super::rounds::{interleave, wall_clock};
use super::timings::{FitRecord, LEAST_SIZES, MOST_SIZES};
use crate::engine::timed;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::setting::setting;
use crate::statistics::median;

/// What the functions are called, in the order by which they are asked for.
const NAMES: [&str; 3] = [Roles::TABLE.baseline, GPU, Roles::TABLE.naive];

/// A caller's own functions of a batch size: the CPU's, the GPU's and perhaps a naive one, in that order.
pub trait Functions {
    /// Two or three.
    fn count(&self) -> usize;
    /// Comes before each run of calls, and is not timed. Returns whether to go on.
    fn turn(&mut self) -> bool;
    /// Returns whether it ended well. Only its first run at each size is not timed.
    fn call(&mut self, function: usize, batch: usize, is_first: bool) -> bool;
    /// How what those first runs returned differs, if it does.
    fn disagreement(&mut self) -> Option<String>;
}

pub fn time_callables(
    functions: &mut dyn Functions,
    batches: &[usize],
    budget: f64,
    progress: Progress,
) -> Result<FitRecord> {
    if !(LEAST_SIZES..=MOST_SIZES).contains(&batches.len()) {
        return Err(Error::usage(format!(
            "{} has {} sizes, and a line and its error need {LEAST_SIZES} to {MOST_SIZES}; try 1, 2, 4, … 64",
            setting("batches"),
            batches.len()
        )));
    }
    let (count, go_on) =
        (functions.count(), |is_well: bool| is_well.then_some(()).ok_or_else(Error::cancelled));
    let subjects: Vec<_> = batches.iter().flat_map(|&batch| (0..count).map(move |it| (it, batch))).collect();
    let mut first_seconds = vec![0.0; subjects.len()];
    for (&(function, batch), seconds) in subjects.iter().zip(&mut first_seconds) {
        progress("warming up", 0.0);
        go_on(functions.turn() && timed(seconds, || functions.call(function, batch, true)))?;
    }
    let disagreement = functions.disagreement();
    let samples = interleave(subjects.len(), budget, progress, |subject| {
        go_on(functions.turn())?;
        wall_clock(|| go_on(functions.call(subjects[subject].0, subjects[subject].1, false)))
    })?;
    let point = |(&batch, samples): (&usize, &[Vec<f64>])| {
        Point::new(
            batch,
            NAMES.iter().map(|&name| name.into()).zip(samples.iter().cloned()).collect::<BTreeMap<_, _>>(),
        )
    };
    Ok(FitRecord {
        source: "the caller's own functions".into(),

        points: batches.iter().zip(samples.chunks(count)).map(point).collect(),
        // The GPU's first run of all starts the device and compiles.
        device_startup_seconds: Some((first_seconds[1] - median(&samples[1])).max(0.0)),
        disagreement,
        ..FitRecord::default()
    })
}
