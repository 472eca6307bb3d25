//! An axis of the grid or its timeframes, cut into few enough cells to draw.

use rayon::prelude::*;

use crate::report::chart::Scale;
use crate::report::units::several;
use crate::search::{AxisColumn, Results};

pub struct Dimension<'a> {
    results: &'a Results,
    /// `None` for the timeframes, whose values are their places.
    axis: Option<&'a AxisColumn>,
    /// Distinct and rising. A stop of `none` is infinite.
    pub values: Vec<f64>,
    /// Neighbouring values that share a cell. `none` always has its own.
    pub values_per_cell: usize,
}

impl<'a> Dimension<'a> {
    pub fn timeframes(results: &'a Results) -> Self {
        let values = (0..results.timeframes.len()).map(|place| place as f64).collect();
        Self { results, axis: None, values, values_per_cell: 1 }
    }

    pub fn of_axis(results: &'a Results, axis: &'a AxisColumn) -> Self {
        let mut dimension = Self { results, axis: Some(axis), values: Vec::new(), values_per_cell: 1 };
        let mut values: Vec<f64> = (0..results.len()).map(|row| dimension.value(row)).collect();
        // Most axes hold a value over many rows, which need not be sorted.
        values.dedup();
        values.par_sort_unstable_by(f64::total_cmp);
        values.dedup();
        dimension.values = values;
        dimension
    }

    pub fn binned(self, most_cells: usize) -> Self {
        Self { values_per_cell: self.numbers().len().div_ceil(most_cells).max(1), ..self }
    }

    pub fn name(&self) -> &str {
        self.axis.map_or("timeframe", |axis| &axis.name)
    }

    /// Such as `3 values of fee`.
    pub fn counted(&self) -> String {
        match self.axis {
            None => several(self.values.len(), "timeframe"),
            Some(axis) => format!("{} of {}", several(self.values.len(), "value"), axis.name),
        }
    }

    pub fn is_text(&self) -> bool {
        self.axis.is_some_and(|axis| !axis.texts.is_empty())
    }

    pub fn varies(&self) -> bool {
        self.values.len() > 1
    }

    pub fn value(&self, row: usize) -> f64 {
        self.axis.map_or(self.results.timeframe(row) as f64, |axis| axis.value(row).unwrap_or(f64::INFINITY))
    }

    pub fn has_none(&self) -> bool {
        self.values.last() == Some(&f64::INFINITY)
    }

    /// Its values but `none`.
    pub fn numbers(&self) -> &[f64] {
        &self.values[..self.values.len() - usize::from(self.has_none())]
    }

    pub fn cells(&self) -> usize {
        self.numbers().len().div_ceil(self.values_per_cell) + usize::from(self.has_none())
    }

    pub fn cell(&self, row: usize) -> usize {
        match self.value(row) {
            f64::INFINITY => self.cells() - 1,
            value => self.values.partition_point(|&known| known < value) / self.values_per_cell,
        }
    }

    /// Each cell is labelled with its first value.
    pub fn scale(&self) -> Scale {
        let label = |&value: &f64| match self.axis {
            None => self.results.timeframes[value as usize].clone(),
            Some(axis) => axis.texts.get(value as usize).cloned().unwrap_or_else(|| six_digits(value)),
        };
        let labels = self.numbers().iter().step_by(self.values_per_cell).map(label);
        Scale::cells(self.name(), labels.chain(self.has_none().then(|| "none".into())).collect())
    }
}

/// Enough to tell multiples such as 1.001 and 1.002 apart.
pub fn six_digits(value: f64) -> String {
    let rounded = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-5..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
