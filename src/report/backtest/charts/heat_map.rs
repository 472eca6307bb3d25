//! The grid's figure as colours over two of its dimensions.

use super::dimension::Dimension;
use super::figure;
use super::standing::{Standing, best, best_in_words, why_unranked};
use crate::report::chart::colour::{INK, SILVER};
use crate::report::chart::{Colour, Key, Mark, Plot, Shades};
use crate::report::context;
use crate::report::units::count;
use crate::search::BacktestRecord;

/// A cell is then at least six pixels each way.
const MOST_ACROSS: usize = 100;
const MOST_UP: usize = 64;

/// `others` are the rest of the dimensions that vary.
pub fn plot(record: &BacktestRecord, across: Dimension, up: Dimension, others: &[Dimension]) -> Plot {
    let (across, up, sort) = (across.binned(MOST_ACROSS), up.binned(MOST_UP), record.sort);
    let columns = across.cells();
    let cells = Standing::best_by_place(record, columns * up.cells(), |row| {
        up.cell(row) * columns + across.cell(row)
    });
    let figures: Vec<f64> = cells.iter().filter_map(|cell| Some(cell.ranked()?.1)).collect();
    let shades = match figure::turn(sort) {
        Some(turn) => Shades::diverging(&figures, turn, figure::tick_unit(sort)),
        None => Shades::one_hue(&figures, figure::is_higher_better(sort), figure::tick_unit(sort)),
    };

    let title = figure::title(record, &format!("{} and {}", across.name(), up.name()));
    let method = [best_in_words(record), reduction([&across, &up], others), colouring(record, &cells)];
    let mut plot =
        Plot::new(context::caption(&record.context, &title, &method.join("\n")), across.scale(), up.scale());
    let colour = |cell: &Standing| match *cell {
        Standing::Absent => None,
        Standing::Unranked => Some(SILVER),
        Standing::Ranked { figure, .. } => shades.as_ref().map(|shades| shades.colour(figure)),
    };
    plot.marks = blocks(&cells.iter().map(colour).collect::<Vec<_>>(), columns);
    if let Some((row, _)) = best(record) {
        plot.marks.push(Mark::Dots(vec![(across.cell(row) as f64, up.cell(row) as f64)], INK));
        plot.keys.push(Key(INK, "the best combo (dot)".into()));
    }
    if cells.iter().any(|cell| matches!(cell, Standing::Unranked)) {
        plot.keys.push(Key(SILVER, why_unranked(record)));
    }
    Plot { shades, ..plot }
}

/// One for each run of a colour along a row.
fn blocks(colours: &[Option<Colour>], columns: usize) -> Vec<Mark> {
    // They overlap a little, or renderers draw seams between them.
    let (right, above) = (0.0008 * columns as f64, 0.0016 * (colours.len() / columns) as f64);
    let mut blocks = Vec::new();
    for (row, colours) in colours.chunks(columns).enumerate() {
        let (bottom, mut left) = (row as f64 - 0.5, -0.5);
        for run in colours.chunk_by(|a, b| a == b) {
            let end = left + run.len() as f64;
            blocks.extend(
                run[0].map(|colour| Mark::Block((left, bottom + 1.0 + above), (end + right, bottom), colour)),
            );
            left = end;
        }
    }
    blocks
}

fn reduction(shown: [&Dimension; 2], others: &[Dimension]) -> String {
    let binned: Vec<_> = shown.into_iter().filter(|it| it.values_per_cell > 1).collect();
    let bins = binned
        .iter()
        .map(|it| format!("up to {} neighbouring values of {}", count(it.values_per_cell as f64), it.name()));
    let whole = others.iter().map(|it| format!("the {}", it.counted()));
    let mut parts: Vec<String> = whole.chain(bins).collect();
    let Some(last) = parts.pop() else { return "Each cell is one combo.".into() };
    let listed = if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) };
    let labels = if binned.is_empty() { "" } else { " A label gives its cell's first value." };
    format!("Each cell shows the best of its combos, over {listed}.{labels}")
}

fn colouring(record: &BacktestRecord, cells: &[Standing]) -> String {
    let hues = match figure::turn(record.sort) {
        Some(turn) => {
            format!("Colours turn at {turn}: blue above and orange below, each in steps of its own.")
        }
        None => "A deeper blue ranks higher.".into(),
    };
    let has_blanks = cells.iter().any(|cell| matches!(cell, Standing::Absent));
    let blanks = if has_blanks { " A blank cell has no combo, or none that warms up." } else { "" };
    format!("{hues} The end shades also take the extremes.{blanks}")
}
