//! Timings from another program, read from a table.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::model::{GPU, Model, Point, Roles};
use crate::error::{Error, Result};
use crate::market::read::{NumberTable, read_numbers};

const COLUMNS: [&str; 5] = ["batch", "cpu_s", "gpu_s", "naive_s", "speedup"];
pub const LEAST_SIZES: usize = 3;
pub const MOST_SIZES: usize = 4096;
/// Far beyond any real timing, and within what can be squared.
pub const PLAUSIBLE: std::ops::RangeInclusive<f64> = 1e-15..=1e15;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FitRecord {
    pub source: String,
    /// The table gave only speedups. Each is stored as a CPU time of B and a GPU time of B / S, in no real unit.
    pub speedup_only: bool,
    pub points: Vec<Point>,
    /// The GPU's one-off cost, as the user gave it.
    pub device_startup_seconds: Option<f64>,
    pub advice_combos: Option<NonZeroUsize>,
    /// Where functions were timed: how what they return differs, if it does.
    pub disagreement: Option<String>,
}

impl FitRecord {
    pub fn read(path: &Path) -> Result<Self> {
        let table = read_numbers(path, &COLUMNS)?;
        let (speedup_only, points) = points(&table).map_err(|error| error.within(&table.name))?;
        Ok(Self { source: table.name, speedup_only, points, ..Self::default() })
    }

    pub fn model(&self) -> Model {
        Model::new(self.points.clone(), Roles::TABLE)
    }

    pub fn startup_seconds(&self) -> BTreeMap<String, f64> {
        self.device_startup_seconds.map(|seconds| (GPU.to_owned(), seconds)).into_iter().collect()
    }
}

fn points(table: &NumberTable) -> Result<(bool, Vec<Point>)> {
    let has = |column: usize| table.columns[column].is_some();
    let speedup_only = !(has(1) && has(2));
    if !has(0) || speedup_only && !has(4) {
        return Err(Error::input(format!(
            "it needs the columns batch, cpu_s and gpu_s, or batch and speedup, but has: {}",
            table.header.join(", ")
        )));
    }
    let mut samples: BTreeMap<usize, BTreeMap<String, Vec<f64>>> = BTreeMap::new();
    for (row, place) in table.places.iter().enumerate() {
        let cell = |column: usize| match table.columns[column].as_ref().and_then(|cells| cells[row]) {
            Some(value) if !PLAUSIBLE.contains(&value) => Err(Error::input(format!(
                "{place}: {} is {value:?}, and must lie between 1e-15 and 1e15",
                COLUMNS[column]
            ))),
            value => Ok(value),
        };
        let batch = cell(0)?.filter(|batch| batch.fract() == 0.0);
        let batch =
            batch.ok_or_else(|| Error::input(format!("{place}: batch must be a whole number of combos")))?;
        let Roles { naive, baseline, .. } = Roles::TABLE;
        let times = if speedup_only {
            let speedup = cell(4)?;
            [(baseline, speedup.map(|_| batch)), (GPU, speedup.map(|speedup| batch / speedup)), (naive, None)]
        } else {
            [(baseline, cell(1)?), (GPU, cell(2)?), (naive, cell(3)?)]
        };
        for (name, seconds) in times.into_iter().filter_map(|(name, seconds)| Some((name, seconds?))) {
            samples.entry(batch as usize).or_default().entry(name.into()).or_default().push(seconds);
        }
    }
    if samples.len() > MOST_SIZES {
        return Err(Error::input(format!(
            "it has {} batch sizes, past the limit of {MOST_SIZES}",
            samples.len()
        )));
    }
    for (name, column) in [(GPU, 2), (Roles::TABLE.baseline, 1)] {
        let column = COLUMNS[if speedup_only { 4 } else { column }];
        let sizes = samples.values().filter(|times| times.contains_key(name)).count();
        if sizes < LEAST_SIZES {
            return Err(Error::input(format!(
                "too few batch sizes: a line and its error need {LEAST_SIZES} or more, and {column} has {sizes}; try 1, 2, 4, … 64"
            )));
        }
    }
    Ok((speedup_only, samples.into_iter().map(|(batch, samples)| Point::new(batch, samples)).collect()))
}
