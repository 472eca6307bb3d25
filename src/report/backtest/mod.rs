//! The report on a search.

mod charts;

use std::io::{self, Write};

pub use charts::charts;
use rayon::prelude::*;

use super::document::{Cell, Document, Part, Table};
use super::units::{count, number, percent, several, two_places};
use super::{context, csv};
use crate::engine::gpu::Formulation;
use crate::ledger::{Metric, Metrics};
use crate::search::{BacktestRecord, ComboResult, TradeRow, WalkForward};

pub const DEFAULT_TOP: usize = 100;

type Unit = fn(f64) -> String;

const METRICS: [(Metric, &str, Unit); 7] = [
    (Metric::Trades, "trades", count),
    (Metric::PnlPct, "net PnL %", two_places),
    (Metric::GrossPct, "gross %", two_places),
    (Metric::WinRate, "win rate", percent),
    (Metric::ProfitFactor, "profit factor", number),
    (Metric::MaxDrawdownPct, "max drawdown %", two_places),
    (Metric::Sharpe, "Sharpe per trade", number),
];

fn style(metric: Metric) -> (&'static str, Unit) {
    METRICS.iter().find(|it| it.0 == metric).map_or(("", number), |it| (it.1, it.2))
}

fn columns(record: &BacktestRecord) -> Vec<(&'static str, &'static str)> {
    let axes = record
        .combos
        .first()
        .into_iter()
        .flat_map(ComboResult::numbers)
        .map(|(axis, _)| (axis.name(), axis.name()));
    let metrics = METRICS.iter().map(|it| (it.0.name(), it.1));
    [("timeframe", "timeframe")].into_iter().chain(axes).chain(metrics).chain([("note", "note")]).collect()
}

fn row(combo: &ComboResult) -> Vec<Cell> {
    let mut cells = Vec::with_capacity(14);
    cells.push(Cell::text(&combo.timeframe));
    cells.extend(combo.numbers().map(|(_, value)| Cell::Number(value, |value| value.to_string())));
    cells.extend(
        METRICS.iter().map(|it| Cell::optional(combo.metrics.and_then(|metrics| it.0.of(&metrics)), it.2)),
    );
    cells.push(Cell::text(if combo.warmed_up { "" } else { "never warms up" }));
    cells
}

pub fn combos_csv(record: &BacktestRecord, out: &mut dyn Write) -> io::Result<()> {
    /// Formatting a large grid takes a tenth as long as running it, so the threads share it in pieces.
    const PIECE_ROWS: usize = 2048;
    csv::write(out, [columns(record).into_iter().map(|column| Cell::text(column.0)).collect::<Vec<_>>()])?;
    for combos in record.combos.chunks(32 * PIECE_ROWS) {
        let pieces = combos.par_chunks(PIECE_ROWS).map(|combos| {
            let mut text = Vec::new();
            csv::write(&mut text, combos.iter().map(row)).map(|()| text)
        });
        pieces.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

pub fn trades_csv(trades: &[TradeRow], out: &mut dyn Write) -> io::Result<()> {
    let mut writer = ::csv::WriterBuilder::new().has_headers(false).from_writer(out);
    writer.write_record(TradeRow::COLUMNS)?;
    trades.iter().try_for_each(|trade| writer.serialize(trade))?;
    writer.flush()
}

fn introduction(record: &BacktestRecord) -> Document {
    let mut document = context::introduction(&record.context);
    if let Some(mode) = record.fp32.filter(|&mode| mode != Formulation::Certified) {
        document.warning(format!(
            "--fp32 {} does not give exactly the fp64 fills; `roofline precision` shows how far off it is.",
            mode.name()
        ));
    }
    let idle =
        record.combos.iter().filter(|combo| combo.metrics.is_some_and(|metrics| metrics.trades == 0)).count();
    if idle > 0 {
        document.warning(format!(
            "the grid has {} with no trade, as when both sides are the same average. Such a combo holds one side throughout: \
             it ranks with a PnL of zero, and a fold books that one position.",
            several(idle, "combo")
        ));
    }
    document
}

/// The best combos, then any that never warm up.
pub fn top_document(record: &BacktestRecord, top: usize) -> Document {
    let mut document = introduction(record);
    let cold = record.combos.iter().filter(|combo| combo.metrics.is_none());
    let shown = record.ranked().into_iter().map(|(combo, _)| combo).chain(cold).take(top);
    document.heading(format!("Combos by {}, on {}", record.sort.name(), record.engine.name()));
    document.table(Table::new(columns(record), shown.map(row)));
    if record.combos.len() > top {
        document.text(format!(
            "These are the best {top} of {}; --top shows more, and --format csv gives all.",
            count(record.combos.len() as f64)
        ));
    }
    document.parts.extend(walk_forward_document(record).parts);
    document
}

/// The warnings and the folds, for which a table of combos has no place.
pub fn caveats(record: &BacktestRecord) -> Document {
    let mut document = introduction(record);
    document.parts.retain(|part| matches!(part, Part::Warning(_)));
    document.parts.extend(walk_forward_document(record).parts);
    document
}

impl WalkForward {
    pub fn table(&self, sort: Metric) -> Table {
        let mut shown = vec![Metric::Trades, Metric::PnlPct];
        shown.extend(Some(sort).filter(|sort| !shown.contains(sort)));
        let figures = ["in", "out"].into_iter().flat_map(|side| {
            shown.iter().map(move |&metric| {
                (format!("{side}_sample_{}", metric.name()), format!("{side}: {}", style(metric).0))
            })
        });
        let start = [("fold", "fold"), ("combo", "chosen combo"), ("scored_from", "scored from")];
        let rows = self.folds.iter().zip(1..).map(|(fold, number): (_, usize)| {
            let cells = |metrics: Metrics| {
                shown.iter().map(move |&metric| Cell::optional(metric.of(&metrics), style(metric).1))
            };
            let start =
                [Cell::count(number), Cell::text(&fold.combo), Cell::text(&fold.out_of_sample.first_time)];
            start
                .into_iter()
                .chain(cells(fold.in_sample.metrics))
                .chain(cells(fold.out_of_sample.metrics))
                .collect()
        });
        Table::new(
            start.into_iter().map(|(name, title)| (name.to_owned(), title.to_owned())).chain(figures),
            rows,
        )
    }

    /// Each fold's net PnL in sample and out of it. An anchored window's is scaled to the length of one block.
    fn pnl_per_block(&self) -> impl Iterator<Item = [f64; 2]> {
        self.folds.iter().zip(1..).map(|(fold, blocks): (_, u32)| {
            let blocks = if self.anchored { blocks } else { 1 };
            [fold.in_sample.metrics.pnl_pct / f64::from(blocks), fold.out_of_sample.metrics.pnl_pct]
        })
    }
}

fn walk_forward_document(record: &BacktestRecord) -> Document {
    let mut document = Document::default();
    let Some(walk) = &record.walk_forward else { return document };
    let window = if walk.anchored { "all blocks so far" } else { "each block" };
    document.heading(format!(
        "Walk-forward: chosen by {} on {window} (in), scored on the next (out)",
        record.sort.name()
    ));
    document.table(walk.table(record.sort));
    let mean = |side: usize| two_places(crate::statistics::mean(walk.pnl_per_block().map(|pnl| pnl[side])));
    let winning = walk.pnl_per_block().filter(|pnl| pnl[1] > 0.0).count();
    document.verdict(format!(
        "the chosen combos made {}% a block in sample and {}% out of sample, where {winning} of {} folds made money.",
        mean(0),
        mean(1),
        walk.folds.len()
    ));
    document
}
