//! A search's charts. None grows with the number of combos or of bars.

mod dimension;
mod equity;
mod figure;
mod folds;
mod grid;
mod heat_map;
mod history;
mod luck;
mod profile;
mod standing;
mod symbols;
mod timeframe_bars;

use crate::report::chart::Chart;
use crate::search::BacktestRecord;

pub fn charts(record: &BacktestRecord) -> Vec<Chart> {
    if let Some(medians) = record.of_medians(None) {
        return [grid::chart(&medians), symbols::chart(record), luck::chart(record)]
            .into_iter()
            .flatten()
            .collect();
    }
    let walk = record.walk_forward.as_ref();
    let charts = [
        grid::chart(record),
        equity::chart(record),
        walk.map(|walk| folds::scores(record, walk)),
        walk.and_then(|walk| folds::out_of_sample(record, walk)),
        luck::chart(record),
    ];
    charts.into_iter().flatten().collect()
}
