//! A search's charts.

use crate::report::chart::Chart;
use crate::search::BacktestRecord;

pub fn charts(_record: &BacktestRecord) -> Vec<Chart> {
    Vec::new()
}
