//! The best of each shuffle, beside the real best.

use super::figure::{is_higher_better, tick_unit};
use crate::report::backtest::luck::{figure_name, p_text};
use crate::report::chart::colour::{BLUE, ORANGE, SILVER};
use crate::report::chart::{Chart, Key, Mark, Plot, Scale};
use crate::report::context;
use crate::report::units::{several, short};
use crate::search::BacktestRecord;
use crate::statistics::extent;

pub fn chart(record: &BacktestRecord) -> Option<Chart> {
    let luck = record.luck.as_ref()?;
    let bests: Vec<f64> = luck.null_best.iter().flatten().copied().filter(|best| best.is_finite()).collect();
    let real = luck.best.filter(|best| best.is_finite());
    let (low, high) = extent(bests.iter().copied());
    let bins = (1.5 * (bests.len() as f64).sqrt()).clamp(4.0, 40.0).round();
    let width = if high > low { (high - low) / bins } else { 0.01 * low.abs().max(1.0) };
    // One edge lies on the real best, so that no bar holds both better shuffles and worse ones.
    let (origin, sign) = (real.unwrap_or(low), if is_higher_better(record.sort) { 1.0 } else { -1.0 });
    let mut counts = std::collections::BTreeMap::new();
    bests.iter().for_each(|best| {
        *counts.entry((sign * (best - origin) / width).floor() as i64).or_insert(0.0) += 1.0
    });
    let edge = |bin: i64, share: f64| origin + sign * (bin as f64 + share) * width;

    let ends = counts.keys().flat_map(|&bin| [edge(bin, 0.0), edge(bin, 1.0)]).chain(real);
    let x =
        Scale::linear(&format!("the best {} of a search", figure_name(record)), ends, tick_unit(record.sort));
    let mut y = Scale::linear("shuffles", counts.values().copied().chain([0.0, 1.0]), short).with_headroom();
    y.ticks.retain(|tick| tick.0.fract() == 0.0);
    let unshown = match luck.null_best.len() - bests.len() {
        0 => String::new(),
        unshown => format!(" Not drawn: {} with no finite best.", several(unshown, "shuffle")),
    };
    let method = format!(
        "The whole search ran again on {} of the bars (seed {}). p = (1 + shuffles at least as good) / (1 + shuffles).{unshown}",
        several(luck.null_best.len(), "shuffle"),
        luck.seed
    );
    let title = format!("The best combo against luck: p = {}", p_text(luck.p_value));
    let mut plot = Plot::new(context::caption(&record.context, &title, &method), x, y);
    plot.keys.extend([
        Key(SILVER, "shuffles that did worse".into()),
        Key(ORANGE, "shuffles that did at least as well".into()),
    ]);
    for (&bin, &shuffles) in &counts {
        let colour = if bin >= 0 && real.is_some() { ORANGE } else { SILVER };
        let (left, right) = extent([edge(bin, 0.04), edge(bin, 0.96)]);
        plot.marks.push(Mark::Block((left, shuffles), (right, 0.0), colour));
    }
    if let Some(real) = real {
        plot.post_labelled_at(
            1.0,
            real,
            format!("the real series: {}", record.style(record.sort).1(real)),
            BLUE,
        );
    }
    Some(plot.draw("luck.svg"))
}
