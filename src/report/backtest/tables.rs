//! A search's combos and trades, as tables.

use std::io::{self, Write};

use rayon::prelude::*;

use super::figures::style;
use super::folds::walk_forward_document;
use crate::engine::gpu::Formulation;
use crate::ledger::Metric;
use crate::report::document::{Cell, Document, Part, Table};
use crate::report::units::{count, number, several, two_places};
use crate::report::{context, csv};
use crate::search::{BacktestRecord, Results, TradeRow};
use crate::setting::setting;

pub const DEFAULT_TOP: usize = crate::limits::TABLE_ROWS;

#[derive(Clone, Copy)]
enum Column {
    Timeframe,
    Axis(usize),
    Figure(Metric),
    Note,
}

/// In CSV, the note comes before the open position and the marked figures, so that no column ever moves.
fn columns(results: &Results, is_csv: bool) -> Vec<Column> {
    let (always, later) = Metric::ALL.split_at(7);
    let axes = (0..results.axes.len()).map(Column::Axis);
    let mut columns: Vec<_> = [Column::Timeframe]
        .into_iter()
        .chain(axes)
        .chain(always.iter().copied().map(Column::Figure))
        .collect();
    columns.extend(is_csv.then_some(Column::Note));
    columns.extend(later.iter().copied().filter(|&metric| results.has(metric)).map(Column::Figure));
    columns.extend((!is_csv).then_some(Column::Note));
    columns
}

impl Column {
    /// In CSV, and for people.
    fn names(self, results: &Results) -> (&str, &str) {
        match self {
            Self::Timeframe => ("timeframe", "timeframe"),
            Self::Axis(axis) => (&results.axes[axis].name, &results.axes[axis].name),
            Self::Figure(metric) => (metric.name(), style(metric).0),
            Self::Note => ("note", "note"),
        }
    }

    fn cell(self, record: &BacktestRecord, row: usize, is_csv: bool) -> Cell {
        let results = &record.combos;
        match self {
            Self::Timeframe => Cell::text(&results.timeframes[results.timeframe(row)]),
            Self::Axis(axis) => match results.axes[axis].value(row) {
                None if !is_csv => Cell::text("none"),
                value => Cell::optional(value, |value| value.to_string()),
            },
            Self::Figure(metric) => Cell::optional(results.figure(metric, row), style(metric).1),
            Self::Note => Cell::text(match results.figure(Metric::Trades, row) {
                None => "never warms up",
                Some(trades) if !is_csv && trades < record.min_trades as f64 => "too few trades",
                Some(_) => "",
            }),
        }
    }
}

pub fn combos_csv(record: &BacktestRecord, out: &mut dyn Write) -> io::Result<()> {
    /// Formatting a large grid takes a tenth as long as running it, so the threads share it in runs of rows.
    const RUN_ROWS: usize = 2048;
    let (results, columns) = (&record.combos, columns(&record.combos, true));
    csv::write(out, [columns.iter().map(|column| Cell::text(column.names(results).0)).collect::<Vec<_>>()])?;
    let starts: Vec<usize> = (0..results.len()).step_by(RUN_ROWS).collect();
    for starts in starts.chunks(32) {
        let texts = starts.par_iter().map(|&start| {
            let cells = |row| columns.iter().map(|column| column.cell(record, row, true)).collect::<Vec<_>>();
            let mut text = Vec::new();
            csv::write(&mut text, (start..results.len().min(start + RUN_ROWS)).map(cells)).map(|()| text)
        });
        texts.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|text| out.write_all(text))?;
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
    let (mut document, results) = (context::introduction(&record.context), &record.combos);
    if let Some(mode) = record.fp32.filter(|&mode| mode != Formulation::Certified) {
        document.warning(format!(
            "{} {} does not give exactly the fp64 fills; `roofline precision` shows how far off it is.",
            setting("fp32"),
            mode.name()
        ));
    }
    let least = record.min_trades.max(1) as f64;
    let idle = (0..results.len())
        .filter(|&row| results.figure(Metric::Trades, row).is_some_and(|trades| trades < least))
        .count();
    if idle > 0 {
        let lack =
            if least == 1.0 { "no trade".into() } else { format!("fewer than {} trades", count(least)) };
        let fate = match record.min_trades {
            0 => "Each ranks with a PnL of zero.".into(),
            _ => format!("Each keeps its row and ranks last ({}).", setting("min_trades")),
        };
        document.warning(format!("the grid has {} with {lack}. {fate}", several(idle, "combo")));
    }
    document
}

/// The best combos, then any that never warm up.
pub fn top_document(record: &BacktestRecord, top: usize) -> Document {
    let (mut document, results, columns) =
        (introduction(record), &record.combos, columns(&record.combos, false));
    let cold = (0..results.len()).filter(|&row| results.metrics(row).is_none());
    let shown = results.best(record.ranking(), top).into_iter().chain(cold).take(top);
    document.heading(format!("Combos by {}, on {}", record.sort.name(), record.engine.name()));
    let rows = shown.map(|row| columns.iter().map(|column| column.cell(record, row, false)).collect());
    document.table(Table::new(columns.iter().map(|column| column.names(results)), rows));
    if results.len() > top {
        document.text(format!(
            "These are the best {top} of {}; {} shows more, and {} csv gives all.",
            count(results.len() as f64),
            setting("top"),
            setting("format")
        ));
    }
    if let Some(held) = &record.buy_and_hold {
        document.text(format!(
            "Buy and hold over the best combo's bars, from {}: {}%, with an equity drawdown of {}%{}.",
            held.first_time,
            two_places(held.gain_pct),
            two_places(held.equity_drawdown_pct),
            held.annual_sharpe
                .map(|sharpe| format!(" and an annual Sharpe of {}", number(sharpe)))
                .unwrap_or_default(),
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
