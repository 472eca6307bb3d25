//! The test for luck, in words.

use crate::report::document::Document;
use crate::report::units::{count, several};
use crate::search::BacktestRecord;
use crate::setting::setting;
use crate::statistics::median;

/// The usual line between a result that luck explains and one that it does not.
const SIGNIFICANT: f64 = 0.05;

/// Two digits that matter.
pub fn p_text(p_value: f64) -> String {
    format!("{p_value:.*}", (1.0 - p_value.log10().floor()).clamp(2.0, 9.0) as usize)
}

/// What the best is the best of.
pub fn figure_name(record: &BacktestRecord) -> String {
    format!("{}{}", if record.symbols.is_empty() { "" } else { "median " }, record.ranked_by())
}

fn verdict(record: &BacktestRecord) -> Option<String> {
    let (luck, unit) = (record.luck.as_ref()?, record.style(record.sort).1);
    let shuffles = luck.null_best.len();
    let meaning = match luck.p_value {
        ..=SIGNIFICANT => "luck alone seldom does this well".to_owned(),
        _ if luck.as_good() == 0 => format!("that is too few shuffles to tell; try {} 100", setting("null")),
        _ => "luck alone can explain it".to_owned(),
    };
    let best = luck.best.map_or("The search ranks no combo".into(), |best| {
        format!("The best {} is {}", figure_name(record), unit(best))
    });
    Some(format!(
        "p = {}: {meaning}. {best}, and the same search did at least as well on {} of {}.",
        p_text(luck.p_value),
        count(luck.as_good() as f64),
        several(shuffles, "shuffle"),
    ))
}

pub fn document(record: &BacktestRecord) -> Document {
    let mut document = Document::default();
    let Some((luck, verdict)) = record.luck.as_ref().zip(verdict(record)) else { return document };
    let bests: Vec<f64> = luck.null_best.iter().flatten().copied().collect();
    document.heading("Luck: the same search on shuffled bars");
    if !bests.is_empty() {
        let (name, usual) = (figure_name(record), record.style(record.sort).1(median(&bests)));
        document.text(format!(
            "A shuffle leaves no pattern to find, and yet its best {name} is typically {usual}."
        ));
    }
    if !luck.outside_columns.is_empty() {
        document.text(format!(
  "Each combo kept the positions that it had, since {} cannot be worked out again for shuffled prices.",
  luck.outside_columns.join(", ")
 ));
    }
    document.verdict(verdict);
    document
}
