//! A search's charts. None grows with the number of combos or of bars.

mod dimension;
mod equity;
mod figure;
mod folds;
mod grid;
mod heat_map;
mod history;
mod profile;
mod standing;
mod timeframe_bars;

use crate::report::chart::Chart;
use crate::search::BacktestRecord;

pub fn charts(record: &BacktestRecord) -> Vec<Chart> {
    let walk = record.walk_forward.as_ref();
    let charts = [
        grid::chart(record),
        equity::chart(record),
        walk.map(|walk| folds::scores(record, walk)),
        walk.and_then(|walk| folds::out_of_sample(record, walk)),
    ];
    charts.into_iter().flatten().collect()
}
