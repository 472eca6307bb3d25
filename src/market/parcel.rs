//! A series on its way to another machine.

use serde::{Deserialize, Serialize};

use super::Series;
use super::column::{Adjustment, Column};
use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    name: String,
    times: Vec<i64>,
    closes: Vec<f64>,
    /// Each with its lines. One that was not read has none.
    columns: Vec<(String, Adjustment, Vec<Vec<f64>>)>,
}

impl Parcel {
    pub fn new(series: &Series) -> Self {
        let column = |column: &Column| {
            let lines = (0..).map_while(|member| column.values(member, series.closes()));
            (column.name.clone(), column.adjustment, lines.map(Vec::from).collect())
        };
        Self {
            name: series.name().into(),
            times: series.times().into(),
            closes: series.closes().into(),
            columns: series.columns.iter().map(column).collect(),
        }
    }

    pub fn open(self) -> Result<Series> {
        let mut series = Series::new(&self.name, self.times, self.closes)?;
        for (name, adjustment, lines) in self.columns {
            let mut column = Column::family(&name, lines.into_iter().map(Into::into).collect());
            column.adjustment = adjustment;
            series.put_column(column);
        }
        Ok(series)
    }
}
