//! A search's results, for people.

use super::folds::walk_forward_document;
use super::tables::shown_table;
use super::{luck, symbols};
use crate::engine::gpu::Formulation;
use crate::ledger::{GATE_PNL, Metric};
use crate::report::context;
use crate::report::document::{Document, Part};
use crate::report::units::{count, several, two_places};
use crate::search::{BacktestRecord, Results, median_score};
use crate::setting::setting;

fn introduction(record: &BacktestRecord) -> Document {
    let (mut document, results) = (context::introduction(&record.context), &record.combos);
    if let Some(mode) = record.fp32.filter(|&mode| mode != Formulation::Certified) {
        document.warning(format!(
            "{} {} does not give exactly the fp64 fills; `roofline precision` shows how far off it is.",
            setting("fp32"),
            mode.name()
        ));
    }
    fee_warning(record).into_iter().for_each(|warning| document.warning(warning));
    record.caveats.iter().for_each(|caveat| document.warning(caveat));
    let least = record.min_trades.max(1) as f64;
    let idle = results.figures.column(Metric::Trades).iter().filter(|&&trades| trades < least).count();
    if idle > 0 {
        let lack =
            if least == 1.0 { "no trade".into() } else { format!("fewer than {} trades", count(least)) };
        let fate = match record.min_trades {
            0 => "Each is ranked all the same, with any open position.".into(),
            _ => format!("Each keeps its row and ranks last ({}).", setting("min_trades")),
        };
        let has = match record.symbols.len() {
            0 => format!("the grid has {} with {lack}. {fate}", several(idle, "combo")),
            _ => format!(
                "there are {} with {lack} on their symbol. They count towards the medians.",
                several(idle, "row")
            ),
        };
        document.warning(has);
    }
    let cold = results.figures.column(Metric::Trades).iter().filter(|trades| trades.is_nan()).count();
    if cold > 0 && !record.symbols.is_empty() {
        document.warning(format!(
            "no result for {} whose symbol is too short to warm the combo up. Medians leave those out.",
            several(cold, "row")
        ));
    }
    for skipped in &record.skipped {
        document.warning(format!("{} was skipped: {}", skipped.symbol, skipped.reason.replace('\n', " ")));
    }
    document
}

fn fee_warning(record: &BacktestRecord) -> Option<String> {
    let (medians, best) = match symbols::pooled_best(record) {
        Some(best) => (record.of_medians(Some(&[best])), best),
        None => (None, *record.combos.best(record.ranking(), 1).first()?),
    };
    let metrics = medians.as_ref().unwrap_or(record).combos.metrics(best)?;
    let fees = metrics.gross_pct - metrics.pnl_pct;
    (fees > metrics.gross_pct.max(GATE_PNL)).then(|| {
  format!(
   "fees exceed the gross. Even the best combo pays {}% over {}, and makes {}% before them; check {}.",
   two_places(fees), several(metrics.trades as usize, "trade"), two_places(metrics.gross_pct), setting("fee")
  )
 })
}

/// The best combos, then any that never warm up.
pub fn top_document(record: &BacktestRecord, top: usize) -> Document {
    let (mut document, pooled) = (introduction(record), record.pooled());
    let results = pooled.map_or(&record.combos, |pooled| &pooled.ranked);
    let cold = (0..results.len()).filter(|&row| results.figure(Metric::Trades, row).is_none());
    let shown: Vec<usize> = results.best(record.ranking(), top).into_iter().chain(cold).take(top).collect();
    let by =
        [(record.plateau, "the neighbours' median of "), (pooled.is_some(), "the median over symbols of ")];
    let by: String = by.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    document.heading(format!("Combos by {by}{}, on {}", record.sort.name(), record.engine.name()));
    document.table(
        symbols::pooled_table(record, &shown, false).unwrap_or_else(|| shown_table(record, &shown, 0)),
    );
    if pooled.is_none() && shown.iter().any(|&row| record.ruin(row).is_some()) {
        document.warning("some of these lost everything, and no position is liquidated. A ruined balance stays at zero, though its trades are still counted; an equity that hit zero within a trade can come back with the price.");
    }
    let is_unmarked = |&row: &usize| results.metrics(row).is_some_and(|metrics| metrics.exposure.is_none());
    if pooled.is_none() && results.has(Metric::Exposure) && shown.iter().any(is_unmarked) {
        document.text(format!("Only some rows were marked to market; {} marks all.", setting("marked")));
    }
    if results.len() > top {
        document.text(format!(
            "These are the best {top} of {}; {} shows more, and {} gives all.",
            count(results.len() as f64),
            setting("top"),
            setting("format csv")
        ));
    }
    shown
        .first()
        .and_then(|&best| neighbours(record, results, best))
        .into_iter()
        .for_each(|text| document.text(text));
    if let Some(held) = &record.buy_and_hold {
        let figures = [
            (Metric::ReturnPct, Some(held.gain_pct)),
            (Metric::CagrPct, held.cagr_pct),
            (Metric::EquityDrawdownPct, Some(held.equity_drawdown_pct)),
            (Metric::AnnualSharpe, held.annual_sharpe),
        ];
        let figures =
            figures.into_iter().filter_map(|(metric, figure)| Some(in_words(record, metric, figure?)));
        document.text(format!(
            "Buy and hold over the best combo's bars, from {}: {}.",
            held.first_time,
            figures.collect::<Vec<_>>().join(", ")
        ));
    }
    document.append(symbols::document(record, top));
    if results.len() > 1 && record.luck.is_none() && !has_folds(record) {
        document.text(format!(
            "The best combo is chosen with hindsight. {} 100 tests whether luck alone does as well.",
            setting("null")
        ));
    }
    document.append(conclusions(record));
    document
}

/// Such as `return 12.50%`.
fn in_words(record: &BacktestRecord, metric: Metric, figure: f64) -> String {
    let (title, unit) = record.style(metric);
    title
        .strip_suffix(" %")
        .map_or(format!("{title} {}", unit(figure)), |name| format!("{name} {}%", unit(figure)))
}

fn neighbours(record: &BacktestRecord, results: &Results, best: usize) -> Option<String> {
    let (neighbours, sort) = (results.neighbours_of(best), record.sort);
    let median = median_score(&neighbours, |combo| results.figures.score(record.ranking(), combo))?;
    let (count, advice) = (
        several(neighbours.len(), "neighbour"),
        format!("If they are far apart, the best is a spike; {} ranks by that median.", setting("plateau")),
    );
    let [median, own] =
        [sort.figure_of(median), results.figure(sort, best)?].map(|figure| in_words(record, sort, figure));
    let sentence = format!("The best combo: {own}. The median of its {count} in the grid: {median}.");
    Some(if record.plateau { sentence } else { format!("{sentence} {advice}") })
}

fn has_folds(record: &BacktestRecord) -> bool {
    record.walk_forward.is_some() || record.symbols.iter().any(|symbol| symbol.walk_forward.is_some())
}

fn conclusions(record: &BacktestRecord) -> Document {
    let mut document = walk_forward_document(record);
    document.append(luck::document(record));
    document
}

/// What was run, the warnings, the folds and the test for luck, for which a table of combos has no place.
pub fn summary(record: &BacktestRecord) -> Document {
    let mut document = introduction(record);
    let warnings = document.parts.split_off(1).into_iter().filter(|part| matches!(part, Part::Warning(_)));
    document.parts.extend(warnings);
    document.append(conclusions(record));
    document
}
