//! A walk-forward test, as a table and a verdict.

use super::figures::style;
use crate::ledger::{Metric, Metrics};
use crate::report::document::{Cell, Document, Table};
use crate::report::units::{several, two_places};
use crate::search::{BacktestRecord, Fold, WalkForward};
use crate::setting::setting;

impl WalkForward {
    /// For a file: the table that people see, and then each fold's parameters as columns.
    pub(super) fn table(&self, record: &BacktestRecord) -> Table {
        let (mut table, results) = (self.shown_table(record.sort), &record.combos);
        let names = ["timeframe"].into_iter().chain(results.axes.iter().map(|axis| axis.name.as_str()));
        table.columns.extend(names.map(|name| (name.to_owned(), name.to_owned())));
        for (cells, fold) in table.rows.iter_mut().zip(&self.folds) {
            let row = Some(fold.combo_index).filter(|&row| !fold.stayed_flat && row < results.len());
            cells
                .push(row.map_or(Cell::EMPTY, |row| Cell::text(&results.timeframes[results.timeframe(row)])));
            cells.extend(
                results
                    .axes
                    .iter()
                    .map(|axis| Cell::optional(row.and_then(|row| axis.value(row)), |it| it.to_string())),
            );
        }
        table
    }

    fn shown_table(&self, sort: Metric) -> Table {
        let mut shown = vec![Metric::Trades, Metric::PnlPct];
        shown.extend(Some(sort).filter(|sort| !shown.contains(sort)));
        let figures = ["in", "out"].into_iter().flat_map(|side| {
            shown.iter().map(move |&metric| {
                (format!("{side}_sample_{}", metric.name()), format!("{side}: {}", style(metric).0))
            })
        });
        let start = [("fold", "fold"), ("combo", "chosen combo"), ("scored_from", "scored from")];
        let rows = self.folds.iter().zip(1..).map(|(fold, number): (&Fold, usize)| {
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
    pub(super) fn pnl_per_block(&self) -> impl Iterator<Item = [f64; 2]> {
        self.folds.iter().zip(1..).map(|(fold, blocks): (_, u32)| {
            let blocks = if self.anchored { blocks } else { 1 };
            [fold.in_sample.metrics.pnl_pct / f64::from(blocks), fold.out_of_sample.metrics.pnl_pct]
        })
    }
}

pub fn walk_forward_document(record: &BacktestRecord) -> Document {
    let mut document = Document::default();
    let of_symbols = record.symbols.iter().filter_map(|symbol| symbol.walk_forward.as_ref());
    let walks: Vec<&WalkForward> = record.walk_forward.iter().chain(of_symbols).collect();
    let Some(walk) = walks.first() else { return document };
    let (folds, blocks) =
        (|| walks.iter().flat_map(|it| &it.folds), || walks.iter().flat_map(|it| it.pnl_per_block()));
    let window = if walk.anchored { "all blocks so far" } else { "each block" };
    document.heading(format!(
        "Walk-forward: chosen by {} on {window} (in), scored on the next (out)",
        record.sort.name()
    ));
    match record.walk_forward {
        Some(_) => document.table(walk.shown_table(record.sort)),
        None => document.text("Each symbol chooses on its own bars, and these are the folds of all."),
    }
    let flat = folds().filter(|fold| fold.stayed_flat).count();
    if flat > 0 {
        document.warning(format!(
            "{} stayed flat, since no combo had enough trades in sample ({}).",
            several(flat, "fold"),
            setting("min_trades")
        ));
    }
    let mean = |side: usize| two_places(crate::statistics::mean(blocks().map(|pnl| pnl[side])));
    let winning = blocks().filter(|pnl| pnl[1] > 0.0).count();
    document.verdict(format!(
        "the chosen combos made {}% a block in sample and {}% out of sample, where {winning} of {} folds made money.",
        mean(0),
        mean(1),
        folds().count()
    ));
    document
}
