//! Chooses the chart of the grid by how many of its axes vary.

use std::cmp::Reverse;

use super::dimension::Dimension;
use super::{heat_map, profile, timeframe_bars};
use crate::report::chart::Chart;
use crate::search::BacktestRecord;

const FILE: &str = "grid.svg";
/// The palette tells no more apart.
const MOST_CURVES: usize = 6;

pub fn chart(record: &BacktestRecord) -> Option<Chart> {
    let results = &record.combos;
    if results.len() == 0 {
        return None;
    }
    let timeframes = Dimension::timeframes(results);
    let mut axes: Vec<_> =
        results.axes.iter().map(|axis| Dimension::of_axis(results, axis)).filter(Dimension::varies).collect();
    axes.sort_by_key(|axis| Reverse(axis.values.len()));
    let mut axes = axes.into_iter();
    let plot = match (axes.next(), axes.next()) {
        (None, _) => return Some(timeframe_bars::chart(record, FILE)),
        (Some(across), None) if results.timeframes.len() <= MOST_CURVES && !across.is_text() => {
            profile::plot(record, across)
        }
        (Some(across), None) => heat_map::plot(record, across, timeframes, &[]),
        (Some(across), Some(up)) => {
            let others: Vec<_> = axes.chain(Some(timeframes).filter(Dimension::varies)).collect();
            heat_map::plot(record, across, up, &others)
        }
    };
    Some(plot.draw(FILE))
}
