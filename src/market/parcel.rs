//! A series on its way to another machine.

use serde::{Deserialize, Serialize};

use super::Series;
use super::column::Column;
use super::local::LocalTime;
use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    name: String,
    times: Vec<i64>,
    closes: Vec<f64>,
    local: LocalTime,
    /// Each with whether a caller gave it, and its lines. One that was not read has none.
    columns: Vec<(String, bool, Vec<Vec<f64>>)>,
}

impl Parcel {
    pub fn new(series: &Series) -> Self {
        let column = |column: &Column| {
            let lines = (0..).map_while(|member| column.values(member, series.closes()));
            (column.name.clone(), column.is_line, lines.map(Vec::from).collect())
        };
        Self {
            name: series.name().into(),
            times: series.times().into(),
            closes: series.closes().into(),
            local: series.local.clone(),
            columns: series.columns.iter().map(column).collect(),
        }
    }

    pub fn open(self) -> Result<Series> {
        let mut series = Series::new(&self.name, self.times, self.closes)?;
        series.local = self.local;
        for (name, is_line, lines) in self.columns {
            let members: Vec<_> = lines.into_iter().map(Into::into).collect();
            let mut column =
                if members.is_empty() { Column::unread(&name) } else { Column::family(&name, members) };
            column.is_line = is_line;
            series.columns.push(column);
        }
        Ok(series)
    }
}
