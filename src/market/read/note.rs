//! The one note that says what was read.

use super::columns::Columns;
use super::table::{Skipped, Table};
use crate::market::{Series, Timing};
use crate::setting::setting;
use crate::text::printable;

/// What reading decided, changed and left out.
#[derive(Default)]
pub struct Findings {
    pub time_form: Option<String>,
    pub price_form: Option<&'static str>,
    pub was_sorted: bool,
    pub skipped: Skipped,
    /// The rows that have no price, no time, and no data at all.
    pub unusable: [u64; 3],
    pub repeats: u64,
    /// How many rows went into the bars, where those were built from them.
    pub resampled_rows: Option<usize>,
    /// The adjusted column that gave the closes in the end, and the split that it shows.
    pub split: Option<(usize, String)>,
    /// The bars whose high or low did not enclose the open and the close.
    pub widened: usize,
    pub warnings: Vec<String>,
}

impl Findings {
    pub fn count(&mut self, skipped: Skipped, unusable: [u64; 3]) {
        let counts = self.skipped.iter_mut().zip(skipped).chain(self.unusable.iter_mut().zip(unusable));
        counts.for_each(|(count, more)| *count += more);
    }
}

pub fn describe(series: &Series, table: &Table, columns: &Columns, findings: &Findings) -> String {
    let aside = |form: Option<&str>| form.map(|form| format!(" ({form})")).unwrap_or_default();
    let times = match &columns.time {
        Some(time) => {
            let labels = Vec::from_iter(time.indices().map(|index| table.label(index)));
            format!("times from {}{}", labels.join(" and "), aside(findings.time_form.as_deref()))
        }
        None if series.local().timing == Timing::Unknown => {
            format!("no times, so no annual figures unless {} gives their spacing", setting("interval"))
        }
        None => "no times".into(),
    };
    let extras: String = (columns.extras.iter())
        .map(|extra| format!("{} from {}, ", printable(&extra.name), table.label(extra.index)))
        .collect();
    // Whatever lies above the data is taken for titles, so say where that ends.
    let first_row = table.sample[0].number;
    let has_titles = first_row > 1 + u64::from(!table.header.is_empty());
    let start =
        if has_titles { format!("; data starts on {}", table.place(first_row)) } else { String::new() };
    let built =
        findings.resampled_rows.map(|rows| format!(", built from {}", counted(rows as u64, "row", "")));
    let (built, hint) = (built.unwrap_or_default(), encoding_hint(table));
    let (closes, split) = match &findings.split {
        Some((adjusted, split)) => (*adjusted, format!("; the prices are adjusted, since there is {split}")),
        None => (columns.price, String::new()),
    };
    let widened = match findings.widened {
        0 => String::new(),
        bars => format!(
            "; widened the high or low of {} to enclose the open and close",
            counted(bars as u64, "bar", "")
        ),
    };
    let period = match series.local().timing {
        Timing::Dated => format!(
            " at {}{built}, {} to {}",
            series.interval_text(),
            series.time_text(0),
            series.time_text(series.bars() - 1)
        ),
        Timing::Spaced => format!(" at {}{built}", series.interval_text()),
        Timing::Unknown => String::new(),
    };
    format!(
        "{}: {}{period}; closes from {}{}, {extras}{times}{start}{}{split}{widened}; {}{hint}",
        series.name(),
        counted(series.bars() as u64, "bar", ""),
        table.label(closes),
        aside(findings.price_form),
        if findings.was_sorted { "; sorted by time" } else { "" },
        dropped(findings),
    )
}

/// Empty unless a column's name is not UTF-8.
pub fn encoding_hint(table: &Table) -> String {
    if !table.header.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
        return String::new();
    }
    let flag = setting("encoding");
    format!(". Some names are unreadable; give the file's {flag}, such as shift_jis, gbk or latin1")
}

fn dropped(findings: &Findings) -> String {
    let ([blank, headers, comments], [priceless, timeless, footer]) = (findings.skipped, findings.unusable);
    let reasons = [
        (blank, "blank row", ""),
        (priceless, "row", " with no price"),
        (timeless, "row", " with no time"),
        (findings.repeats, "exact repeat", ""),
        (headers, "repeated header", ""),
        (comments, "comment", ""),
        (footer, "footer row", ""),
    ];
    let found = reasons.into_iter().filter(|reason| reason.0 > 0);
    let counts = Vec::from_iter(found.map(|(count, noun, rest)| counted(count, noun, rest)));
    if counts.is_empty() { "no rows dropped".into() } else { format!("dropped {}", counts.join(", ")) }
}

fn counted(count: u64, noun: &str, rest: &str) -> String {
    format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::market::read::{Input, ReadOptions, read_file};

    fn note(name: &str) -> String {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/prices/accepted").join(name);
        read_file(Input::file(path), &ReadOptions::default(), &Default::default()).unwrap().note
    }

    #[test]
    fn dropped_rows_are_counted_by_reason() {
        assert_eq!(
            note("untidy_rows.csv"),
            "untidy_rows.csv: 3 bars at 1d, 2024-03-12T14:30:00Z to 2024-03-14T14:30:00Z; closes from column \
             \"close\", times from column \"time\"; sorted by time; dropped 2 blank rows, 1 row with \
             no price, 1 exact repeat, 1 repeated header, 1 comment, 1 footer row"
        );
    }

    #[test]
    fn extra_columns_are_named() {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/prices/accepted/no_header_ohlc.csv");
        let options = ReadOptions { columns: vec!["low".into(), "absent".into()], ..ReadOptions::default() };
        let note = read_file(Input::file(path), &options, &Default::default()).unwrap().note;
        assert!(
            note.contains("closes from column 5, low from column 4, open from column 2, times from column 1"),
            "{note}"
        );
    }

    #[test]
    fn inferred_forms_are_stated() {
        assert!(note("european_spreadsheet.csv").contains(
            "(decimal comma), times from column \"Datum\" and column \"Uhrzeit\" (day first); \
             data starts on line 3; no rows dropped"
        ));
        assert!(note("titles_and_footer.csv").ends_with("data starts on line 5; dropped 2 footer rows"));
        assert!(note("no_header_ohlc.csv").contains("closes from column 5, times from column 1 (epoch ms)"));
    }
}
