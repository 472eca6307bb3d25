//! A walk-forward test, as a table and a verdict.

use crate::ledger::{Metric, Metrics, return_pct};
use crate::report::document::{Cell, Document, Table};
use crate::report::units::{several, two_places};
use crate::search::{BacktestRecord, Fold, WalkForward};
use crate::setting::setting;

impl WalkForward {
    /// For a file: the table that people see, and then each fold's parameters as columns.
    pub(super) fn table(&self, record: &BacktestRecord) -> Table {
        let (mut table, results) = (self.table_with(record, &[Metric::PnlPct]), &record.combos);
        let names = ["timeframe"].into_iter().chain(results.axes.iter().map(|axis| axis.name.as_str()));
        table.columns.extend(names.map(|name| (name.to_owned(), name.to_owned())));
        for (cells, fold) in table.rows.iter_mut().zip(&self.folds) {
            let row = Some(fold.combo_index).filter(|&row| !fold.stayed_flat && row < results.len());
            cells
                .push(row.map_or(Cell::EMPTY, |row| Cell::text(&results.timeframes[results.timeframe(row)])));
            cells.extend(results.axes.iter().map(|axis| match row.and_then(|row| axis.text(row)) {
                Some(text) => Cell::text(text),
                None => Cell::optional(row.and_then(|row| axis.value(row)), |it| it.to_string()),
            }));
        }
        table
    }

    fn table_with(&self, record: &BacktestRecord, more: &[Metric]) -> Table {
        let mut shown = Vec::new();
        for &metric in [Metric::Trades].iter().chain(more).chain(&[record.combos.gain(), record.sort]) {
            shown.extend(Some(metric).filter(|metric| !shown.contains(metric)));
        }
        let figures = ["in", "out"].into_iter().flat_map(|side| {
            shown.iter().map(move |&metric| {
                (format!("{side}_sample_{}", metric.name()), format!("{side}: {}", record.style(metric).0))
            })
        });
        let start = [("fold", "fold"), ("combo", "chosen combo"), ("scored_from", "scored from")];
        let rows = self.folds.iter().zip(1..).map(|(fold, number): (&Fold, usize)| {
            let cells = |metrics: Metrics| {
                shown.iter().map(move |&metric| Cell::optional(metric.of(&metrics), record.style(metric).1))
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

    pub(super) fn window(&self) -> &'static str {
        if self.anchored { "all the bars so far" } else { "one window" }
    }

    fn whole_blocks(&self) -> f64 {
        let bars: Vec<f64> = self.folds.iter().map(|fold| fold.out_of_sample.bars as f64).collect();
        bars.iter().sum::<f64>() / crate::statistics::quantile(&bars, 0.75)
    }

    pub(super) fn trains_longer(&self) -> bool {
        self.folds.iter().any(|fold| fold.in_sample.bars.abs_diff(fold.out_of_sample.bars) > 1)
    }

    /// What each fold made in sample, scaled to the length of its block out of sample, and what it made there. Sums
    /// are percentages, and returns are logarithms.
    fn growth_per_block(&self, is_summed: bool) -> impl Iterator<Item = [f64; 2]> {
        self.folds.iter().map(move |fold| {
            [&fold.in_sample, &fold.out_of_sample].map(|window| {
                // After ruin, a stored logarithm is absent.
                let growth = if is_summed {
                    window.metrics.pnl_pct
                } else {
                    window.metrics.log_return.max(f64::NEG_INFINITY)
                };
                growth * fold.out_of_sample.bars as f64 / window.bars as f64
            })
        })
    }

    /// The same in percent.
    pub(super) fn gains_per_block(&self, record: &BacktestRecord) -> impl Iterator<Item = [f64; 2]> {
        let is_summed = record.is_summed();
        self.growth_per_block(is_summed).map(move |both| if is_summed { both } else { both.map(return_pct) })
    }
}

pub fn walk_forward_document(record: &BacktestRecord) -> Document {
    let mut document = Document::default();
    let of_symbols = record.symbols.iter().filter_map(|symbol| symbol.walk_forward.as_ref());
    let walks: Vec<&WalkForward> = record.walk_forward.iter().chain(of_symbols).collect();
    let Some(walk) = walks.first() else { return document };
    let (folds, blocks) = (
        || walks.iter().flat_map(|it| &it.folds),
        || walks.iter().flat_map(|it| it.growth_per_block(record.is_summed())),
    );
    let (window, by) = (walk.window(), if record.plateau { "the neighbours' median " } else { "" });
    document.heading(format!(
        "Walk-forward: chosen by {by}{} on {window} (in), scored on the next block (out)",
        record.sort.name()
    ));
    match record.walk_forward {
        Some(_) => document.table(walk.table_with(record, &[])),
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
    let in_percent = |growth: f64| two_places(if record.is_summed() { growth } else { return_pct(growth) });
    // A last block that is cut short counts for as much as it has.
    let whole_blocks: f64 = walks.iter().map(|walk| walk.whole_blocks()).sum();
    let mean = |side: usize| in_percent(blocks().map(|growth| growth[side]).sum::<f64>() / whole_blocks);
    let scaled = if walks.iter().any(|walk| walk.trains_longer()) { ", scaled to that length," } else { "" };
    let in_all = match record.walk_forward {
        Some(_) => format!(" ({}% in all)", in_percent(blocks().map(|growth| growth[1]).sum())),
        None => String::new(),
    };
    let winning = blocks().filter(|pnl| pnl[1] > 0.0).count();
    document.verdict(format!(
        "the chosen combos made {}% a block in sample{scaled} and {}% out of sample{in_all}, where {winning} of {} folds made money.",
        mean(0),
        mean(1),
        folds().count()
    ));
    document
}
