//! A search's combos and trades, as tables.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::ledger::{Metric, Trade};
use crate::report::columns::{Columns, Values};
use crate::report::csv;
use crate::report::document::{Cell, Table};
use crate::report::units::number;
use crate::search::{BacktestRecord, Results, Trades};

const COLD: &str = "never warms up";
/// In characters.
const SCREEN_WIDTH: usize = 120;

#[derive(Clone, Copy)]
enum Column {
    Symbol,
    Timeframe,
    Axis(usize),
    Figure(Metric),
    Neighbours,
    Note,
}

fn columns(results: &Results) -> Vec<Column> {
    let symbol = (!results.symbols.is_empty()).then_some(Column::Symbol);
    let axes = (0..results.axes.len()).map(Column::Axis);
    let figures = Metric::ALL.into_iter().filter(|&metric| {
        metric as usize <= Metric::Sharpe as usize
            || results.has(if metric == Metric::CagrPct { Metric::ReturnPct } else { metric })
    });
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
    fn names(self, record: &BacktestRecord) -> (&str, &str) {
        let results = &record.combos;
        match self {
            Self::Neighbours => ("neighbours", "neighbours"),
            Self::Symbol => ("symbol", "symbol"),
            Self::Timeframe => ("timeframe", "timeframe"),
            Self::Axis(axis) => (&results.axes[axis].name, &results.axes[axis].name),
            Self::Figure(metric) => (metric.name(), record.style(metric).0),
            Self::Note => ("note", "note"),
        }
    }

    fn cell(self, record: &BacktestRecord, row: usize, is_csv: bool) -> Cell {
        let results = &record.combos;
        match self {
            Self::Symbol => Cell::text(results.symbol(row).unwrap_or_default()),
            Self::Timeframe => Cell::text(&results.timeframes[results.timeframe(row)]),
            Self::Axis(axis) => match results.axes[axis].value(row) {
                _ if !results.axes[axis].texts.is_empty() => {
                    Cell::text(results.axes[axis].text(row).unwrap_or_default())
                }
                None if !is_csv => Cell::text("none"),
                value => Cell::optional(value, |value| value.to_string()),
            },
            Self::Figure(metric) => Cell::optional(results.figure(metric, row), record.style(metric).1),
            Self::Neighbours => {
                let score = results
                    .rank(record.ranking(), row)
                    .map(|rank| rank.1)
                    .filter(|&it| it > f64::NEG_INFINITY);
                Cell::optional(score.map(|score| record.sort.figure_of(score)), record.style(record.sort).1)
            }
            Self::Note => Cell::text(match results.figure(Metric::Trades, row) {
                None => COLD,
                Some(trades) if !is_csv && trades < record.min_trades as f64 => "too few trades",
                Some(_) if is_csv => "",
                Some(_) => record.ruin(row).unwrap_or_default(),
            }),
        }
    }
}

pub fn combos_csv(record: &BacktestRecord, out: &mut dyn Write) -> io::Result<()> {
    /// Formatting a large grid takes a tenth as long as running it, so the threads share it in runs of rows.
    const RUN_ROWS: usize = 2048;
    let (results, columns) = (&record.combos, columns(&record.combos));
    csv::write(out, [columns.iter().map(|column| Cell::text(column.names(record).0)).collect::<Vec<_>>()])?;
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
        Column::Axis(axis) if !results.axes[axis].texts.is_empty() => {
            Values::labels(rows.clone().map(|row| results.axes[axis].text(row).unwrap_or_default()))
        }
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
        Column::Neighbours => unreachable!("only people are shown it"),
        Column::Note => {
            let is_warm = |row| results.figure(Metric::Trades, row).is_some();
            Values::Label(vec![COLD.into()], rows.clone().map(|row| -i32::from(is_warm(row))).collect())
        }
    };
    columns(results).into_iter().map(|column| (column.names(record).0.into(), values(column))).collect()
}

pub fn trade_columns(Trades { series, closed, stake }: &Trades) -> Columns {
    let numbers = |field: &dyn Fn(&Trade) -> f64| Values::Number(closed.iter().map(field).collect());
    let times = |bar: fn(&Trade) -> usize| {
        Values::times(closed.iter().map(|trade| series.shown_time(bar(trade))).collect(), series.local())
    };
    let equity = closed.iter().scan(1.0, |balance, trade| {
        *balance *= stake.of_trade(trade);
        Some(100.0 * (*balance - 1.0))
    });
    let columns = [
        ("side", Values::labels(closed.iter().map(|trade| if trade.side > 0.0 { "long" } else { "short" }))),
        ("entry_time", times(|trade| trade.entry_bar)),
        ("entry_price", numbers(&|trade| trade.entry_price)),
        ("exit_time", times(|trade| trade.exit_bar)),
        ("exit_price", numbers(&|trade| trade.exit_price)),
        ("exit_bar", Values::Whole(closed.iter().map(|trade| trade.exit_bar as i64).collect())),
        ("gross_pct", numbers(&Trade::gain_pct)),
        ("pnl_pct", numbers(&|trade| trade.gain_pct() - stake.fee)),
        ("equity_pct", Values::Number(equity.collect())),
        ("exit_reason", Values::labels(closed.iter().map(|trade| trade.reason.name()))),
    ];
    columns.map(|(name, values)| (name.into(), values)).into()
}

/// Some of the rows, for a file.
pub(super) fn rows_table(record: &BacktestRecord, rows: &[usize]) -> Table {
    table_of(record, &columns(&record.combos), rows, true)
}

fn table_of(record: &BacktestRecord, columns: &[Column], rows: &[usize], is_csv: bool) -> Table {
    let rows =
        rows.iter().map(|&row| columns.iter().map(|column| column.cell(record, row, is_csv)).collect());
    Table::new(columns.iter().map(|column| column.names(record)), rows)
}

/// The same for people: the figures that matter most, and as many more as fit beside the characters that are `taken`.
pub(super) fn shown_table(record: &BacktestRecord, rows: &[usize], taken: usize) -> Table {
    use Metric::*;
    let results = &record.combos;
    let [drawdown, sharpe] =
        if results.has(Exposure) { [EquityDrawdownPct, AnnualSharpe] } else { [MaxDrawdownPct, Sharpe] };
    let mut figures = vec![results.gain(), CagrPct, drawdown, sharpe, Trades];
    figures.extend(Some(record.sort).filter(|sort| !figures.contains(sort)));
    let mut columns: Vec<Column> =
        [Column::Timeframe].into_iter().chain((0..results.axes.len()).map(Column::Axis)).collect();
    columns.extend(
        figures.iter().copied().map(Column::Figure).chain(record.plateau.then_some(Column::Neighbours)),
    );
    let width = |columns: &[Column]| table_of(record, columns, rows, false).width();
    let mut room = SCREEN_WIDTH.saturating_sub(taken + width(&columns) + width(&[Column::Note]));
    for metric in [WinRate, ProfitFactor, Exposure, Sortino, Calmar, PnlPct]
        .into_iter()
        .filter(|it| !figures.contains(it))
    {
        let Some(left) = room.checked_sub(width(&[Column::Figure(metric)])) else { break };
        columns.push(Column::Figure(metric));
        room = left;
    }
    columns.push(Column::Note);
    table_of(record, &columns, rows, false)
}
