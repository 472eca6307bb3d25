//! The report on two sets of positions.

use super::document::{Cell, Document, Table};
use super::units::{count, number, several};
use crate::measure::precision::positions::{ListedFill, PositionsRecord};
use crate::setting::setting;

const MOST_SHOWN: usize = 20;

pub fn table(record: &PositionsRecord) -> Table {
    let flag = |value: Option<bool>| value.map_or(Cell::EMPTY, Cell::flag);
    let columns = [
        ("fills", "fills", Cell::count(record.fills)),
        ("moved", "moved", Cell::count(record.moved)),
        ("extra", "extra", Cell::count(record.extra)),
        ("moved_bp", "bp of fills", Cell::Number(record.moved_bp, number)),
        ("mean_bars_moved", "mean bars moved", Cell::Number(record.mean_bars_moved, number)),
        ("most_bars_moved", "most", Cell::count(record.most_bars_moved)),
        ("count_shift", "count shift", Cell::count(record.count_shift)),
        ("count_shift_bp", "bp of trades", Cell::Number(record.count_shift_bp, number)),
        ("worst_pnl_bp", "worst PnL change, bp", Cell::optional(record.worst_pnl_bp, number)),
        ("median_pnl_bp", "median", Cell::optional(record.median_pnl_bp, number)),
        ("best_changed", "best changes", flag(record.best_changed)),
        ("top_ten_changed", "top ten changes", flag(record.top_ten_changed)),
    ];
    let (names, cells): (Vec<_>, _) =
        columns.into_iter().map(|(name, title, cell)| ((name, title), cell)).unzip();
    Table::new(names, [cells])
}

pub fn fills_table(fills: &[ListedFill]) -> Table {
    let row = |fill: &ListedFill| {
        vec![
            Cell::count(fill.combo),
            Cell::count(fill.bar),
            Cell::text(fill.time.clone().unwrap_or_default()),
            Cell::optional(fill.price, super::precision::price),
            Cell::text(&fill.side),
            Cell::optional(fill.moved_by.map(|bars| bars as f64), |bars| format!("{bars:+}")),
        ]
    };
    Table::titled(["combo", "bar", "time", "price", "side", "moved_by"], fills.iter().map(row))
}

fn verdict(record: &PositionsRecord) -> String {
    let [reference, candidate] = &record.sources;
    let fills = format!("of the {} fills of {reference}", count(record.fills as f64));
    if record.moved + record.extra == 0 {
        return format!("{fills}, {candidate} moves none and makes no extra one.");
    }
    let best = if record.best_changed == Some(true) { ", and another combo is the best" } else { "" };
    let pnl = record.worst_pnl_bp.map(|worst| {
        format!(
            " A combo's PnL changes by up to {} bp ({} percentage points){best}.",
            number(worst),
            number(worst / 100.0)
        )
    });
    format!(
        "{fills}, {candidate} moves {} ({} bp of them) and makes {} extra.{}",
        count(record.moved as f64),
        number(record.moved_bp),
        count(record.extra as f64),
        pnl.unwrap_or_default()
    )
}

pub fn document(record: &PositionsRecord) -> Document {
    let mut document = Document::default();
    let scope = match record.rounding_only {
        true => {
            " That tests only the rounding of the input: fp64 arithmetic on the rounded prices gives the same positions. \
  pandas' rolling and ewm, TA-Lib and many compiled loops widen to fp64 inside."
        }
        false => "",
    };
    document.verdict(verdict(record) + scope);
    let size = format!("{} over {}", several(record.combos, "combo"), several(record.bars, "bar"));
    document.text(match &record.series {
        Some(series) => {
            let terms = record.terms.as_ref().map_or("filled at the closes".into(), super::context::trading);
            format!("{size}, booked on {series}; {terms}.")
        }
        None => format!("{size}. No prices were given ({}), so there is no PnL.", setting("data")),
    });
    document.table(table(record));
    document.text(super::precision::COUNT_SHIFT);
    if record.moved > 0 {
        let shown = &record.moved_fills[..record.moved_fills.len().min(MOST_SHOWN)];
        document.heading(if shown.len() as u64 == record.moved {
            "Moved fills"
        } else {
            "The first moved fills"
        });
        document.table(fills_table(shown));
    }
    document
}
