//! The one note that says what was read.

use super::bars::Columns;
use super::table::{Skipped, Table};
use crate::market::Series;
use crate::market::time::{duration_text, time_text};

/// What reading decided, changed and left out.
#[derive(Default)]
pub struct Findings {
    pub time_form: Option<String>,
    pub price_form: Option<&'static str>,
    pub was_sorted: bool,
    pub skipped: Skipped,
    pub without_price: u64,
    pub repeats: u64,
    pub footer_rows: u64,
}

pub fn describe(series: &Series, table: &Table, columns: &Columns, findings: &Findings) -> String {
    let aside = |form: Option<&str>| form.map(|form| format!(" ({form})")).unwrap_or_default();
    let times = match &columns.time {
        Some(time) => {
            let clock =
                time.clock.map(|clock| format!(" and {}", table.label(clock.index))).unwrap_or_default();
            format!("times from {}{clock}{}", table.label(time.index), aside(findings.time_form.as_deref()))
        }
        None => "no times, so taken as one-minute bars".into(),
    };
    format!(
        "{}: {} at {}, {} to {}; closes from {}{}, {times}{}; {}",
        series.name(),
        counted(series.bars() as u64, "bar", ""),
        duration_text(series.interval()),
        time_text(series.times()[0]),
        time_text(series.times()[series.bars() - 1]),
        table.label(columns.price),
        aside(findings.price_form),
        if findings.was_sorted { "; sorted by time" } else { "" },
        dropped(findings),
    )
}

fn dropped(findings: &Findings) -> String {
    let reasons = [
        (findings.skipped.blank, "blank row", ""),
        (findings.without_price, "row", " with no price"),
        (findings.repeats, "exact repeat", ""),
        (findings.skipped.headers, "repeated header", ""),
        (findings.skipped.comments, "comment", ""),
        (findings.footer_rows, "footer row", ""),
    ];
    let counts: Vec<String> = reasons
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|&(count, noun, rest)| counted(count, noun, rest))
        .collect();
    if counts.is_empty() { "no rows dropped".into() } else { format!("dropped {}", counts.join(", ")) }
}

fn counted(count: u64, noun: &str, rest: &str) -> String {
    format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" })
}
