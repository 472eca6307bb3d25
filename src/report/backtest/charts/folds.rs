//! A walk-forward test: each fold's return, and the blocks out of sample as one curve.

use super::history;
use crate::report::chart::colour::{BLUE, GREY, ORANGE, SILVER};
use crate::report::chart::{Anchor, Chart, Colour, Key, Mark, Plot, Scale, Stroke};
use crate::report::context;
use crate::report::units::short;
use crate::search::{BacktestRecord, Fold, TimeAxis, WalkForward};

/// [`GREY`] as a band shows it.
const FLAT: Colour = Colour(231, 232, 233);
/// As a share of the time axis.
const ROOM_FOR_A_NUMBER: f64 = 0.04;

pub fn scores(record: &BacktestRecord, walk: &WalkForward) -> Chart {
    let x = Scale::cells("fold", (1..=walk.folds.len()).map(|fold| fold.to_string()).collect());
    let title = format!("{} per block", record.style(record.combos.gain()).0);
    let y = Scale::linear(&title, walk.gains_per_block(record).flatten().chain([0.0]), short);
    let scaling = if walk.trains_longer() {
        " The figure in sample is scaled to the length of that block."
    } else {
        ""
    };
    let method = format!("{}{scaling}", method(record, walk));
    let mut plot = Plot::new(
        context::caption(&record.context, "Walk-forward: in sample and out of sample", &method),
        x,
        y,
    );
    plot.keys.extend([Key(ORANGE, "in sample".into()), Key(BLUE, "out of sample".into())]);
    plot.keys.extend(flat_key(walk));
    for (place, (fold, pnl)) in walk.folds.iter().zip(walk.gains_per_block(record)).enumerate() {
        let middle = place as f64;
        plot.marks.extend(flat_band(fold, middle - 0.5, middle + 0.5, &plot.y));
        for (pnl, start, colour) in [(pnl[0], middle - 0.36, ORANGE), (pnl[1], middle + 0.01, BLUE)] {
            plot.marks.push(Mark::Block((start, pnl.max(0.0)), (start + 0.35, pnl.min(0.0)), colour));
        }
    }
    plot.baseline(0.0);
    plot.draw("folds.svg")
}

/// `None` where the curves were not recorded.
pub fn out_of_sample(record: &BacktestRecord, walk: &WalkForward) -> Option<Chart> {
    let curves = walk.stitched.as_ref()?;
    let start = |fold: &Fold| {
        if curves.axis == TimeAxis::Bars {
            return Some(fold.out_of_sample.first_bar as f64);
        }
        let time: jiff::civil::DateTime = fold.out_of_sample.first_time.trim_end_matches('Z').parse().ok()?;
        Some(time.duration_since(jiff::civil::date(1970, 1, 1).into()).as_secs_f64())
    };
    let edges = walk.folds.iter().map(start).chain([curves.equity.last().map(|point| point.0)]);
    let edges: Vec<f64> = edges.collect::<Option<_>>()?;
    let backdrop = |y: &Scale| {
        let bands =
            walk.folds.iter().zip(edges.windows(2)).filter_map(|(fold, it)| flat_band(fold, it[0], it[1], y));
        let post = |&time: &f64| Mark::Line(vec![(time, y.at(0.0)), (time, y.at(1.0))], Stroke::thin(SILVER));
        bands.chain(edges.iter().map(post)).collect()
    };
    let method = format!(
        "{} Upright lines part the numbered folds, and each books its open position at its end.\n{}",
        method(record, walk),
        history::method(record, curves)
    );
    let caption = context::caption(&record.context, "Walk-forward: the equity out of sample", &method);
    let mut plot = history::plot(caption, (record, curves), backdrop);
    plot.keys.extend(flat_key(walk));
    let mut free_from = 0.0;
    for (block, number) in edges.windows(2).zip(1..) {
        let middle = block[0].midpoint(block[1]);
        if plot.x.share(middle) >= free_from {
            free_from = plot.x.share(middle) + ROOM_FOR_A_NUMBER;
            plot.marks.push(Mark::Label((middle, plot.y.at(1.0)), format!("{number}"), GREY, Anchor::Middle));
        }
    }
    Some(plot.draw("out-of-sample.svg"))
}

fn method(record: &BacktestRecord, walk: &WalkForward) -> String {
    format!(
        "Each fold chooses the best combo by {} on {}, and trades it on the next block.",
        record.ranked_by(),
        walk.window()
    )
}

fn flat_band(fold: &Fold, from: f64, to: f64, y: &Scale) -> Option<Mark> {
    fold.stayed_flat.then(|| Mark::Band([from, to].map(|x| (x, y.at(0.0), y.at(1.0))).to_vec(), GREY))
}

fn flat_key(walk: &WalkForward) -> Option<Key> {
    let has_flat = walk.folds.iter().any(|fold| fold.stayed_flat);
    has_flat.then(|| Key(FLAT, "stayed flat: no combo had enough trades in sample".into()))
}
