//! A search's charts.

use std::collections::BTreeMap;

use super::style;
use crate::report::chart::colour::{self, BLUE, INK, ORANGE, RED, WHITE};
use crate::report::chart::{Anchor, Chart, Colour, Key, Mark, Plot, Scale, Stroke};
use crate::report::context;
use crate::report::units::{count, short};
use crate::search::{BacktestRecord, ComboResult, WalkForward};
use crate::statistics::quantile;
use crate::strategy::Axis;

/// A finer grid is binned, and each bin shows its best combo.
const MOST_CELLS: usize = 100;
const SHADES: usize = 7;

pub fn charts(record: &BacktestRecord) -> Vec<Chart> {
    let folds = record.walk_forward.as_ref().map(|walk| folds(record, walk));
    [Some(grid(record)), equity(record), folds].into_iter().flatten().collect()
}

fn value_on(combo: &ComboResult, wanted: Axis) -> f64 {
    combo.numbers().find(|&(axis, _)| axis == wanted).map_or(0.0, |(_, value)| value)
}

/// A heat map over the two axes with the most values, or a curve where only one varies.
fn grid(record: &BacktestRecord) -> Chart {
    let values_of = |axis: Axis| {
        let mut values: Vec<f64> = record.combos.iter().map(|combo| value_on(combo, axis)).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        (axis, values)
    };
    let mut axes: Vec<_> = Axis::ALL[1..].iter().copied().map(values_of).collect();
    axes.sort_by_key(|(_, values)| std::cmp::Reverse(values.len()));
    let best_first: Vec<_> = record
        .ranked()
        .into_iter()
        .filter_map(|(combo, metrics)| Some((combo, record.sort.of(metrics)?)))
        .collect();
    let plot = if axes[1].1.len() > 1 {
        heat_map(record, &best_first, [&axes[0], &axes[1]])
    } else {
        curves(record, &best_first, axes[0].0)
    };
    plot.draw("grid.svg")
}

fn curves(record: &BacktestRecord, results: &[(&ComboResult, f64)], axis: Axis) -> Plot {
    let name = style(record.sort).0;
    let x = Scale::linear(axis.name(), results.iter().map(|it| value_on(it.0, axis)), short);
    let y = Scale::linear(name, results.iter().map(|it| it.1), short);
    let mut plot = Plot::new(
        context::caption(
            &record.context,
            &format!("{} by {}", capitalised(name), axis.name()),
            "A curve for each timeframe.",
        ),
        x,
        y,
    );
    let mut timeframes: Vec<&str> = record.combos.iter().map(|combo| combo.timeframe.as_str()).collect();
    timeframes.dedup();
    for (index, timeframe) in timeframes.into_iter().enumerate() {
        let mut points: Vec<_> = results
            .iter()
            .filter(|it| it.0.timeframe == timeframe)
            .map(|it| (value_on(it.0, axis), it.1))
            .collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let label = format!("{timeframe}{}", if points.is_empty() { " (no result)" } else { "" });
        plot.curve(&label, points, colour::nth(index));
    }
    plot
}

fn heat_map(
    record: &BacktestRecord,
    best_first: &[(&ComboResult, f64)],
    axes: [&(Axis, Vec<f64>); 2],
) -> Plot {
    let widths = axes.map(|(_, values)| values.len().div_ceil(MOST_CELLS));
    let cell_of = |combo: &ComboResult| {
        [0, 1].map(|side| {
            axes[side].1.partition_point(|&value| value < value_on(combo, axes[side].0)) / widths[side]
        })
    };
    let mut cells = BTreeMap::new();
    for (combo, value) in best_first {
        cells.entry(cell_of(combo)).or_insert(*value);
    }
    let [x, y] = [0, 1].map(|side| {
        Scale::cells(
            axes[side].0.name(),
            axes[side].1.iter().step_by(widths[side]).map(f64::to_string).collect(),
        )
    });
    let name = style(record.sort).0;
    let method = "Each cell shows the best of its combos, and each shade holds a seventh of the cells.";
    let mut plot = Plot::new(
        context::caption(&record.context, &format!("{} over the grid", capitalised(name)), method),
        x,
        y,
    );

    // Shades by rank, since a few combos that trade all the time would flatten an even scale.
    let values: Vec<f64> = cells.values().copied().collect();
    let edges: Vec<f64> = (0..=SHADES).map(|shade| quantile(&values, shade as f64 / SHADES as f64)).collect();
    let shade_of = |value: f64| edges[1..SHADES].partition_point(|&edge| edge < value);
    let used = (0..SHADES).filter(|&shade| values.iter().any(|&value| shade_of(value) == shade));
    plot.keys.extend(
        used.map(|index| {
            Key(shade(index), format!("{} to {}", short(edges[index]), short(edges[index + 1])))
        }),
    );
    // Cells overlap a little, or renderers draw seams between them.
    let (right, down) = (0.5 + 0.001 * plot.x.at(1.0), 0.5 + 0.002 * plot.y.at(1.0));
    for (&[across, up], &value) in &cells {
        let (across, up) = (across as f64, up as f64);
        plot.marks.push(Mark::Block(
            (across - 0.5, up + down),
            (across + right, up - 0.5),
            shade(shade_of(value)),
        ));
    }
    if let Some([across, up]) = best_first.first().map(|best| cell_of(best.0)) {
        plot.marks.push(Mark::Dots(vec![(across as f64, up as f64)], RED));
        plot.keys.push(Key(RED, "best".into()));
    }
    plot
}

/// From nearly white to deep blue.
fn shade(index: usize) -> Colour {
    const DEEPEST: Colour = Colour(8, 62, 120);
    let share = (index as f64 + 0.6) / (SHADES as f64 - 0.4);
    let mix = |light: u8, dark: u8| (f64::from(light) + share * (f64::from(dark) - f64::from(light))) as u8;
    Colour(mix(WHITE.0, DEEPEST.0), mix(WHITE.1, DEEPEST.1), mix(WHITE.2, DEEPEST.2))
}

fn capitalised(text: &str) -> String {
    let (first, rest) = text.split_at(1);
    first.to_uppercase() + rest
}

fn zero_line(plot: &mut Plot) {
    plot.marks.push(Mark::Line(vec![(plot.x.at(0.0), 0.0), (plot.x.at(1.0), 0.0)], Stroke::thin(INK)));
}

fn equity(record: &BacktestRecord) -> Option<Chart> {
    let (best, _) = *record.ranked().first()?;
    let settings = best.numbers().map(|(axis, value)| format!(", {} {value}", axis.name()));
    let title = format!("Equity of the best combo: {}{}", best.timeframe, settings.collect::<String>());
    let x = Scale::linear("bar", [0.0, record.context.workload.bars as f64], count);
    let y = Scale::linear(
        "net PnL %, summed over closed trades",
        record.best_equity.iter().map(|point| point.1).chain([0.0]),
        short,
    );
    let method = format!(
        "From {} to {}. The combo was chosen with hindsight.",
        record.context.workload.first_time, record.context.workload.last_time
    );
    let mut plot = Plot::new(context::caption(&record.context, &title, &method), x, y);
    zero_line(&mut plot);
    let curve = [(0.0, 0.0)].into_iter().chain(record.best_equity.iter().copied());
    plot.marks.push(Mark::Line(curve.collect(), Stroke { width: 1.5, ..Stroke::solid(BLUE) }));
    if record.best_equity.is_empty() {
        plot.marks.push(Mark::Label(
            (plot.x.at(0.5), 0.0),
            "It closed no trade.".into(),
            INK,
            Anchor::Middle,
        ));
    }
    Some(plot.draw("equity.svg"))
}

fn folds(record: &BacktestRecord, walk: &WalkForward) -> Chart {
    let x = Scale::cells("fold", (1..=walk.folds.len()).map(|fold| fold.to_string()).collect());
    let y = Scale::linear("net PnL % per block", walk.pnl_per_block().flatten().chain([0.0]), short);
    let method = "Each fold's combo is the best in sample, and is then scored on the next block.";
    let mut plot = Plot::new(
        context::caption(&record.context, "Walk-forward: in sample and out of sample", method),
        x,
        y,
    );
    plot.keys.extend([Key(ORANGE, "in sample".into()), Key(BLUE, "out of sample".into())]);
    for (fold, pnl) in walk.pnl_per_block().enumerate() {
        for (pnl, start, colour) in [(pnl[0], fold as f64 - 0.36, ORANGE), (pnl[1], fold as f64 + 0.01, BLUE)]
        {
            plot.marks.push(Mark::Block((start, pnl.max(0.0)), (start + 0.35, pnl.min(0.0)), colour));
        }
    }
    zero_line(&mut plot);
    plot.draw("folds.svg")
}
