//! Tells titles, the header and the data apart in the first rows of a text file.

use std::cmp::Reverse;

use super::outline::{SampleRow, Table};
use crate::market::read::{calendar, names, number};
use crate::text::name_key;

/// Whether a cell is a number, a date or a truth value.
pub fn is_value(cell: &str) -> bool {
    number::rough_value(cell).is_some()
        || calendar::readings(cell.as_bytes()) != [None; 2]
        || calendar::month_alone(cell.as_bytes()).is_some()
        || number::truth_value(cell.as_bytes()).is_some()
}

/// Takes the first rows that are not blank.
pub fn outline(mut rows: Vec<SampleRow>, expected: &[&str]) -> Table {
    let with_values: Vec<&SampleRow> =
        rows.iter().filter(|row| row.cells.iter().any(|cell| is_value(cell))).collect();
    let fields = most_common(with_values.iter().map(|row| row.cells.len()));
    let filled = most_common(with_values.iter().map(|row| filled(row)));
    let is_title = |at: usize| {
        rows[at].cells.len() == 1 && filled > 1 && !has_row_names(&rows[at].names(), &rows[at + 1..])
    };
    let first_value = |row: &&SampleRow| row.cells.iter().position(|cell| is_value(cell));
    let named = named_header(&rows, expected).filter(|&at| !is_title(at));
    let (mut header, first_row) = match named {
        Some(at) => below_named_header(&rows, at),
        None => without_known_names(&rows, filled, most_common(with_values.iter().filter_map(first_value))),
    };
    if !header.is_empty() && header.len() + 1 == filled && has_row_names(&header, &rows[first_row..]) {
        header.insert(0, String::new());
    }
    let width = if header.is_empty() { fields } else { header.len() };
    let tags = named.map_or(Vec::new(), |at| tags(&rows[..first_row], at));
    let sample = rows.split_off(first_row);
    let last_title = rows.iter().rfind(|row| (0..row.cells.len()).any(|index| !row.cell(index).is_empty()));
    let [title, data] = [last_title, sample.first()].map(|row| row.map_or(0, |row| row.number as usize));
    let (blank_lines, fields) = (data.saturating_sub(title + 1), [filled.min(width), width]);
    Table { header, tags, sample, blank_lines, width, fields, ..Table::default() }
}

fn values(row: &SampleRow) -> usize {
    row.cells.iter().filter(|cell| is_value(cell)).count()
}

/// The number of fields up to the last that is not empty.
fn filled(row: &SampleRow) -> usize {
    row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// Of counts that are equally common, the earliest wins.
fn most_common(counts: impl Iterator<Item = usize>) -> usize {
    let mut tallies: Vec<(usize, usize)> = Vec::new();
    for count in counts {
        match tallies.iter_mut().find(|tally| tally.0 == count) {
            Some(tally) => tally.1 += 1,
            None => tallies.push((count, 1)),
        }
    }
    tallies.into_iter().min_by_key(|tally| Reverse(tally.1)).map_or(0, |tally| tally.0)
}

/// The row above the data with the most names that mean something.
fn named_header(rows: &[SampleRow], expected: &[&str]) -> Option<usize> {
    let starts_with_value = |row: &SampleRow| is_value(row.cell(0));
    let data = rows.windows(3).position(|run| run.iter().all(starts_with_value)).unwrap_or(rows.len());
    let last_value = rows.iter().rposition(|row| values(row) > 0)?;
    let score = |row: &SampleRow| {
        let count = |test: &dyn Fn(&str) -> bool| {
            row.cells.iter().filter(|cell| !is_value(cell) && test(cell)).count()
        };
        let asked =
            count(&|cell| !cell.is_empty() && expected.iter().any(|name| name_key(name) == name_key(cell)));
        let closes = count(&|cell| names::close_rank(cell).is_some());
        let times = count(&|cell| names::time_rank(cell).is_some());
        let known = asked + closes + times + count(&names::is_other_figure);
        // A title may mention a price or a date too, but is narrower than the rows below it.
        let spans_table = row.cells.len().max(1) + 1 >= filled(&rows[data.min(last_value)]);
        let is_sentence = filled(row) == 1 && row.cell(0).split(' ').count() > 2;
        (known > values(row) && spans_table && !is_sentence).then_some((
            asked,
            closes.min(1) + times.min(1),
            known,
            filled(row),
        ))
    };
    let best = (0..data.min(last_value)).filter_map(|at| Some((Reverse(score(&rows[at])?), at))).min()?.1;
    let is_title = filled(&rows[best]) == 1
        && rows[best + 1..].iter().take_while(|row| values(row) == 0).any(|row| filled(row) > 1);
    (!is_title).then_some(best)
}

/// Rows of tickers or units may follow the names, and one of them may name the time column.
fn below_named_header(rows: &[SampleRow], at: usize) -> (Vec<String>, usize) {
    let mut header = rows[at].names();
    // With no time beside it, a faulty first value would pass for a row of units.
    let is_faulty_value = |cell: &str| cell.is_empty() || cell.contains(|c: char| c.is_numeric() || c == '#');
    let is_data = |row: &SampleRow| match header.len() {
        1 => is_faulty_value(row.cell(0)) || values(row) > 0,
        _ => {
            !row.cell(0).eq_ignore_ascii_case("ticker")
                && (values(row) > 0 || row.cell(0).starts_with(char::is_numeric))
        }
    };
    let first_row = (at + 1..rows.len()).find(|&index| is_data(&rows[index])).unwrap_or(rows.len());
    for row in rows[at + 1..first_row].iter().filter(|row| filled(row) == 1) {
        if names::time_rank(row.cell(0)).is_some() && names::time_rank(&header[0]).is_none() {
            header[0] = row.cell(0).to_owned();
        }
    }
    (header, first_row)
}

/// The row above or below the names that tells apart the columns of one name. A merged cell spans those after it.
fn tags(rows: &[SampleRow], at: usize) -> Vec<String> {
    let names = &rows[at].cells;
    let closes: Vec<usize> =
        (0..names.len()).filter(|&index| names::close_rank(&names[index]) == Some(0)).collect();
    let mut neighbours =
        [at + 1, at.wrapping_sub(1)].into_iter().filter_map(|row| rows.get(row)).map(|row| {
            let spanned = (0..names.len()).scan("", |last, index| {
                *last = row.cells.get(index).filter(|cell| !cell.is_empty()).map_or(*last, |cell| cell);
                Some(last.to_owned())
            });
            spanned.collect::<Vec<_>>()
        });
    let are_symbols = |tags: &Vec<String>| match closes[..] {
        [first, second, ..] => tags[first] != tags[second],
        _ => names::symbol_rank(&tags[0]).is_some() && tags.last() != tags.first(),
    };
    neighbours.find(are_symbols).unwrap_or_default()
}

/// Data starts at the first row shaped like the rest. A row of the same width above it is a header.
fn without_known_names(rows: &[SampleRow], width: usize, first_value: usize) -> (Vec<String>, usize) {
    let is_data = |row: &SampleRow| {
        let first = row.cell(first_value);
        let is_faulty = 2 * values(row) >= width.max(if first.starts_with(char::is_numeric) { 2 } else { 3 });
        let has_only_gaps =
            || (0..row.cells.len()).all(|at| row.cell(at).is_empty() || is_value(row.cell(at)));
        is_value(first)
            || (filled(row) == width && is_faulty)
            || (row.cells.len() >= width && values(row) > 0 && has_only_gaps())
    };
    // pandas numbers the columns that have no names.
    let is_numbering = |row: &SampleRow| {
        row.cells
            .iter()
            .skip_while(|cell| cell.is_empty())
            .zip(0..)
            .all(|(cell, number)| *cell == number.to_string())
    };
    let first_row = (0..rows.len())
        .find(|&at| is_data(&rows[at]) && !(at == 0 && is_numbering(&rows[at])))
        .unwrap_or(rows.len());
    let is_header = |row: &&SampleRow| filled(row) == width && values(row) == 0;
    (rows[..first_row].last().filter(is_header).map(SampleRow::names).unwrap_or_default(), first_row)
}

/// R writes no name above its row names, which count from 1 or are the dates.
fn has_row_names(header: &[String], data: &[SampleRow]) -> bool {
    let is_dated = |row: &SampleRow| calendar::readings(row.cell(0).as_bytes()) != [None; 2];
    let is_counted = data.iter().zip(1..).all(|(row, number)| row.cell(0) == number.to_string());
    let has_unnamed_dates =
        data.iter().all(is_dated) && header.iter().all(|name| names::time_rank(name).is_none());
    is_counted || has_unnamed_dates
}
