//! A search's combos and trades, as tables.

use std::io::{self, Write};

use rayon::prelude::*;

use super::figures::style;
use crate::ledger::{Metric, Trade};
use crate::report::columns::{Columns, Values};
use crate::report::csv;
use crate::report::document::{Cell, Table};
use crate::report::units::number;
use crate::search::{BacktestRecord, Results, Trades};

const COLD: &str = "never warms up";

#[derive(Clone, Copy)]
enum Column {
    Symbol,
    Timeframe,
    Axis(usize),
    Figure(Metric),
    Note,
}

fn columns(results: &Results) -> Vec<Column> {
    let symbol = (!results.symbols.is_empty()).then_some(Column::Symbol);
    let axes = (0..results.axes.len()).map(Column::Axis);
    let figures = Metric::ALL
        .into_iter()
        .filter(|&metric| metric as usize <= Metric::Sharpe as usize || results.has(metric));
    symbol
        .into_iter()
        .chain([Column::Timeframe])
        .chain(axes)
        .chain(figures.map(Column::Figure))
        .chain([Column::Note])
        .collect()
}

impl Column {
    /// In CSV, and for people.
    fn names(self, results: &Results) -> (&str, &str) {
        match self {
            Self::Symbol => ("symbol", "symbol"),
            Self::Timeframe => ("timeframe", "timeframe"),
            Self::Axis(axis) => (&results.axes[axis].name, &results.axes[axis].name),
            Self::Figure(metric) => (metric.name(), style(metric).0),
            Self::Note => ("note", "note"),
        }
    }

    fn cell(self, record: &BacktestRecord, row: usize, is_csv: bool) -> Cell {
        let results = &record.combos;
        match self {
            Self::Symbol => Cell::text(results.symbol(row).unwrap_or_default()),
            Self::Timeframe => Cell::text(&results.timeframes[results.timeframe(row)]),
            Self::Axis(axis) => match results.axes[axis].value(row) {
                None if !is_csv => Cell::text("none"),
                value => Cell::optional(value, |value| value.to_string()),
            },
            Self::Figure(metric) => Cell::optional(results.figure(metric, row), style(metric).1),
            Self::Note => Cell::text(match results.figure(Metric::Trades, row) {
                None => COLD,
                Some(trades) if !is_csv && trades < record.min_trades as f64 => "too few trades",
                Some(_) => "",
            }),
        }
    }
}

pub fn combos_csv(record: &BacktestRecord, out: &mut dyn Write) -> io::Result<()> {
    /// Formatting a large grid takes a tenth as long as running it, so the threads share it in runs of rows.
    const RUN_ROWS: usize = 2048;
    let (results, columns) = (&record.combos, columns(&record.combos));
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

pub fn trades_csv(trades: &Trades, out: &mut dyn Write) -> io::Result<()> {
    let (names, columns): (Vec<_>, Vec<_>) =
        trade_columns(trades).into_iter().map(|(name, values)| (Cell::Text(name), values)).unzip();
    let cell = |values: &Values, row: usize| match values {
        Values::Whole(values) => Cell::count(values[row]),
        Values::Number(values) => Cell::Number(values[row], number),
        Values::Time(times, _) => Cell::Text(trades.series.local().text(times[row])),
        Values::Label(texts, places) => Cell::text(&texts[places[row] as usize]),
    };
    let rows = (0..trades.closed.len()).map(|row| columns.iter().map(|values| cell(values, row)).collect());
    csv::write(out, [names].into_iter().chain(rows))
}

/// The same table as [`combos_csv`] writes.
pub fn combo_columns(record: &BacktestRecord) -> Columns {
    let (results, rows) = (&record.combos, 0..record.combos.len());
    let places = |place: &dyn Fn(usize) -> usize| rows.clone().map(|row| place(row) as i32).collect();
    let values = |column: Column| match column {
        Column::Symbol => Values::Label(results.symbols.clone(), places(&|row| row / results.combos())),
        Column::Timeframe => Values::Label(results.timeframes.clone(), places(&|row| results.timeframe(row))),
        Column::Axis(axis) => {
            let axis = &results.axes[axis];
            let values = rows.clone().map(|row| axis.value(row).unwrap_or(f64::NAN)).collect();
            if axis.is_whole { Values::counts(values) } else { Values::Number(values) }
        }
        Column::Figure(metric) => {
            let mut values = results.figures.column(metric).to_vec();
            values.resize(rows.len(), f64::NAN);
            if metric == Metric::Trades { Values::counts(values) } else { Values::Number(values) }
        }
        Column::Note => {
            let is_warm = |row| results.figure(Metric::Trades, row).is_some();
            Values::Label(vec![COLD.into()], rows.clone().map(|row| -i32::from(is_warm(row))).collect())
        }
    };
    columns(results).into_iter().map(|column| (column.names(results).0.into(), values(column))).collect()
}

pub fn trade_columns(Trades { series, closed, fee }: &Trades) -> Columns {
    let numbers = |field: &dyn Fn(&Trade) -> f64| Values::Number(closed.iter().map(field).collect());
    let times = |bar: fn(&Trade) -> usize| {
        Values::times(closed.iter().map(|trade| series.shown_time(bar(trade))).collect(), series.local())
    };
    let equity = closed.iter().zip(1..).scan(0.0, |gross, (trade, count): (_, u32)| {
        *gross += trade.gain_pct();
        Some(*gross - fee * f64::from(count))
    });
    let columns = [
        ("side", Values::labels(closed.iter().map(|trade| if trade.side > 0.0 { "long" } else { "short" }))),
        ("entry_time", times(|trade| trade.entry_bar)),
        ("entry_price", numbers(&|trade| trade.entry_price)),
        ("exit_time", times(|trade| trade.exit_bar)),
        ("exit_price", numbers(&|trade| trade.exit_price)),
        ("exit_bar", Values::Whole(closed.iter().map(|trade| trade.exit_bar as i64).collect())),
        ("gross_pct", numbers(&Trade::gain_pct)),
        ("pnl_pct", numbers(&|trade| trade.gain_pct() - fee)),
        ("equity_pct", Values::Number(equity.collect())),
        ("exit_reason", Values::labels(closed.iter().map(|trade| trade.reason.name()))),
    ];
    columns.map(|(name, values)| (name.into(), values)).into()
}

/// Some of the rows, for a file or for people.
pub(super) fn rows_table(record: &BacktestRecord, rows: impl Iterator<Item = usize>, is_csv: bool) -> Table {
    let columns = columns(&record.combos);
    let rows = rows.map(|row| columns.iter().map(|column| column.cell(record, row, is_csv)).collect());
    Table::new(columns.iter().map(|column| column.names(&record.combos)), rows)
}
