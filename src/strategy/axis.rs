//! One dimension of a grid.

use super::trading::Stop;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its values are places among the grid's timeframes.
    Timeframe,
    /// The length of a line, whatever else it is used for.
    Length,
    Number,
    /// Its values label the lines of a family of columns.
    Member,
    Delay,
    Fee,
    Size,
    /// `none` is infinite.
    Stop(Stop),
    /// In bars, likewise.
    MaxHold,
}

#[derive(Clone, Debug)]
pub struct Axis {
    /// Its column in results.
    pub name: String,
    pub role: Role,
    pub values: Vec<f64>,
    /// Unless it is empty, each value is a place among these.
    pub texts: Vec<String>,
}

impl Axis {
    pub fn new(name: &str, role: Role, values: Vec<f64>) -> Self {
        Self { name: name.into(), role, values, texts: Vec::new() }
    }

    pub fn varies(&self) -> bool {
        self.values.len() > 1
    }
}
