//! The grid's figure along its one varying axis, as a curve for each timeframe.

use super::dimension::{Dimension, six_digits};
use super::figure;
use super::standing::{Standing, best, best_in_words, why_unranked};
use crate::report::chart::colour::{self, INK};
use crate::report::chart::{Anchor, Key, Mark, Plot, Scale, Stroke};
use crate::report::context;
use crate::report::units::count;
use crate::search::BacktestRecord;
use crate::statistics::extent;

const MOST_POINTS: usize = 400;
const MOST_DOTS: usize = 24;

pub fn plot(record: &BacktestRecord, axis: Dimension) -> Plot {
    let (axis, results, sort) = (axis.binned(MOST_POINTS), &record.combos, record.sort);
    let cells = axis.cells();
    let standings = Standing::best_by_place(record, cells * results.timeframes.len(), |row| {
        results.timeframe(row) * cells + axis.cell(row)
    });
    let (x, none_at) = scale(&axis);
    let figures = standings.iter().filter_map(|it| Some(it.ranked()?.1));
    let y = Scale::linear(record.style(sort).0, figures.chain(figure::turn(sort)), figure::tick_unit(sort))
        .with_headroom();
    let ceiling = y.at(1.0);
    let point = |(row, figure): (usize, f64)| (axis.value(row).min(none_at), figure.min(ceiling));

    let method = format!("{}\n{}", best_in_words(record), method(record, &axis, &standings));
    let mut plot =
        Plot::new(context::caption(&record.context, &figure::title(record, axis.name()), &method), x, y);
    if let Some(turn) = figure::turn(sort) {
        plot.baseline(turn);
    }
    for (place, standings) in standings.chunks(cells).enumerate() {
        let (colour, is_empty) = (colour::nth(place), standings.iter().all(|it| it.ranked().is_none()));
        let note = if is_empty { " (no result)" } else { "" };
        plot.keys.push(Key(colour, format!("{}{note}", results.timeframes[place])));
        let (numbers, none) = standings.split_at(cells - usize::from(axis.has_none()));
        for run in numbers.split(|it| it.ranked().is_none()).chain([none]) {
            let points: Vec<_> = run.iter().filter_map(|it| it.ranked()).map(point).collect();
            if points.len() > 1 {
                plot.marks.push(Mark::Line(points.clone(), Stroke::solid(colour)));
            }
            if points.len() == 1 || cells <= MOST_DOTS {
                plot.marks.push(Mark::Dots(points, colour));
            }
        }
    }
    match best(record).map(point) {
        Some(at) => plot
            .marks
            .extend([Mark::Dots(vec![at], INK), Mark::Label(at, "best".into(), INK, Anchor::Middle)]),
        None => plot.notice("No combo is ranked."),
    }
    plot
}

/// And where `none` stands on it: apart, beyond the largest number.
fn scale(axis: &Dimension) -> (Scale, f64) {
    let (low, high) = extent(axis.numbers().iter().copied());
    let gap = if high > low { (high - low) / 6.0 } else { high.abs() };
    let none_at = if axis.has_none() { high + gap } else { high };
    let mut scale = Scale::linear(axis.name(), [low, none_at], six_digits);
    if axis.numbers().iter().all(|value| value.fract() == 0.0) {
        scale.ticks.retain(|tick| (tick.0 - tick.0.round()).abs() < 1e-9);
    }
    if axis.has_none() {
        scale.ticks.retain(|tick| tick.0 < high + gap / 3.0);
        scale.ticks.push((none_at, "none".into()));
    }
    (scale, none_at)
}

fn method(record: &BacktestRecord, axis: &Dimension, standings: &[Standing]) -> String {
    let mut method = "A curve for each timeframe.".to_owned();
    if axis.values_per_cell > 1 {
        let values = count(axis.values_per_cell as f64);
        method +=
            &format!(" Each point is the best of up to {values} neighbouring values of {}.", axis.name());
    }
    if standings.iter().any(|it| it.ranked().is_none()) {
        method += &format!(" A combo is left out if it has {}, or never warms up.", why_unranked(record));
    }
    if standings.iter().any(|it| it.ranked().is_some_and(|(_, figure)| figure.is_infinite())) {
        method += " A combo without a loser is drawn at the top edge.";
    }
    method
}
