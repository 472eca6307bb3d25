//! A search of several symbols: the pooled ranking, and a row for each symbol.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::tables::{rows_table, shown_table};
use crate::ledger::Metric;
use crate::report::document::{Cell, Document, Table};
use crate::report::units::{count, percent, two_places};
use crate::search::{BacktestRecord, SymbolSummary};
use crate::setting::setting;

pub fn folds_table(record: &BacktestRecord) -> Option<Table> {
    record.walk_forward.as_ref().map(|walk| walk.table(record)).or_else(|| folds_by_symbol(record))
}

/// The combos by their medians, best first, without those that warm up on no symbol.
pub fn ranked_table(record: &BacktestRecord) -> Option<Table> {
    pooled_table(record, &record.pooled()?.ranked.best(record.ranking(), usize::MAX), true)
}

/// The first of those.
pub fn pooled_best(record: &BacktestRecord) -> Option<usize> {
    record.pooled()?.ranked.best(record.ranking(), 1).first().copied()
}

/// Each figure is a median.
pub fn pooled_table(record: &BacktestRecord, combos: &[usize], is_csv: bool) -> Option<Table> {
    let (pooled, medians) = (record.pooled()?, record.of_medians(Some(combos))?);
    let mut table = if is_csv {
        rows_table(&medians, combos)
    } else {
        shown_table(&medians, combos, "  symbols  in profit".len())
    };
    let after_axes = 1 + record.combos.axes.len();
    let names = [("symbols", "symbols"), ("in_profit", "in profit")];
    table.columns.splice(after_axes..after_axes, names.map(|(name, title)| (name.into(), title.into())));
    for (cells, &combo) in table.rows.iter_mut().zip(combos) {
        let more =
            [Cell::count(pooled.symbols(combo)), Cell::optional(pooled.share_in_profit(combo), percent)];
        cells.splice(after_axes..after_axes, more);
    }
    Some(table)
}

/// For a file, it has the sums beside the returns.
pub fn symbols_table(record: &BacktestRecord, most: usize) -> Option<Table> {
    let (results, pooled_best) = (&record.combos, pooled_best(record)?);
    let has_sums = most == usize::MAX && !record.is_summed();
    let gains = Vec::from_iter([results.gain()].into_iter().chain(has_sums.then_some(Metric::PnlPct)));
    let row = |(place, symbol): (usize, &SymbolSummary)| {
        let figure = |metric, combo| {
            Cell::optional(results.figure(metric, place * results.combos() + combo), record.style(metric).1)
        };
        let mut cells =
            vec![Cell::text(&symbol.symbol), Cell::count(symbol.bars), Cell::text(&symbol.first_time)];
        cells.extend([Metric::Trades].iter().chain(&gains).map(|&metric| figure(metric, pooled_best)));
        cells.push(Cell::text(results.describe(symbol.best_combo)));
        cells.extend(gains.iter().map(|&metric| figure(metric, symbol.best_combo)));
        cells.push(Cell::optional(symbol.buy_and_hold.as_ref().map(|held| held.gain_pct), two_places));
        cells
    };
    let named = |(name, title): (&str, &str)| (name.to_owned(), title.to_owned());
    let of_gains = |[name, title]: [&'static str; 2]| {
        gains
            .iter()
            .map(move |&gain| (format!("{name}{}", gain.name()), format!("{title}{}", record.style(gain).0)))
    };
    let mut columns = [("symbol", "symbol"), ("bars", "bars"), ("first_time", "from"), ("trades", "trades")]
        .map(named)
        .to_vec();
    columns.extend(of_gains([""; 2]).chain([named(("own_best_combo", "its own best combo"))]));
    columns.extend(of_gains(["own_best_", "with "]).chain([named(("buy_and_hold_pct", "buy and hold %"))]));
    Some(Table::new(columns, record.symbols.iter().enumerate().take(most).map(row)))
}

fn folds_by_symbol(record: &BacktestRecord) -> Option<Table> {
    let tables = record.symbols.iter().filter_map(|symbol| {
        let mut table = symbol.walk_forward.as_ref()?.table(record);
        table.columns.insert(0, ("symbol".into(), "symbol".into()));
        table.rows.iter_mut().for_each(|cells| cells.insert(0, Cell::text(&symbol.symbol)));
        Some(table)
    });
    tables.reduce(|mut all, table| (all.rows.extend(table.rows), all).1)
}

pub fn document(record: &BacktestRecord, top: usize) -> Document {
    let mut document = Document::default();
    let Some((best, table)) = pooled_best(record).zip(symbols_table(record, top)) else { return document };
    document.heading(format!("Each symbol with the first of those ({})", record.combos.describe(best)));
    document.table(table);
    if record.symbols.len() > top {
        let all = count(record.symbols.len() as f64);
        document.text(format!("These are the first {top} of {all}; {} shows more.", setting("top")));
    }
    document
}

/// As a result file has the pooled ranking.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows.iter().map(|cells| PooledRow(&self.columns, cells)))
    }
}

struct PooledRow<'a>(&'a [(String, String)], &'a [Cell]);

impl Serialize for PooledRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for ((name, _), cell) in self.0.iter().zip(self.1).filter(|(column, _)| column.0 != "note") {
            match cell {
                Cell::Number(value, _) if (*value as i64) as f64 == *value => {
                    map.serialize_entry(name, &(*value as i64))?
                }
                Cell::Number(value, _) => map.serialize_entry(name, value)?,
                Cell::Text(text) => map.serialize_entry(name, &Some(text).filter(|text| !text.is_empty()))?,
            }
        }
        map.end()
    }
}
