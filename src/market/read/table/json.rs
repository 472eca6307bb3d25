//! Finds the candles in JSON, at any depth, as rows or as columns. No tree is built: values are read as slices of the text.

use serde_json::value::RawValue;

use super::faults::{damaged, too_large, unreadable};
use super::header::is_value;
use super::outline::Places;
use super::transcript::{Transcript, cell_text};
use crate::error::{Error, Result};
use crate::limits::{MAX_JSON_BYTES, MAX_SYMBOLS};
use crate::market::read::symbols::too_many_symbols;
use crate::text::name_key;

/// More names than this are not those of one kind of candle.
const MOST_FIELDS: usize = 256;
const MOST_DEPTH: usize = 8;
const HEADER_KEYS: [&str; 7] = ["columns", "columnnames", "cols", "fields", "header", "headers", "names"];

pub fn starts(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [b'[' | b'{' | b']' | b'0'..=b'9', ..]),
        text => text.starts_with(b"{"),
    }
}

/// An array, or an object whose keys are times or numbers.
#[derive(Clone, Copy)]
struct List<'a> {
    key: &'a str,
    /// The key of the object that holds it.
    parent: &'a str,
    text: &'a str,
    length: usize,
    holds_rows: bool,
}

impl List<'_> {
    /// As pandas writes the times apart from the rows.
    fn is_index(&self) -> bool {
        self.key == "\"index\""
    }
}

/// Each item of a valid array or object, with its key as it is written.
fn items(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let (is_object, mut rest) = (text.starts_with('{'), text.strip_prefix(['[', '{']).unwrap_or_default());
    let mut next = move || {
        rest = rest.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
        let value = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next()?.ok()?.get();
        rest = &rest[value.len()..];
        Some(value)
    };
    std::iter::from_fn(move || Some((if is_object { next()? } else { "" }, next()?)))
}

fn text_of(value: &str) -> String {
    let unquoted = value.starts_with('"').then(|| serde_json::from_str::<String>(value).ok()).flatten();
    cell_text(unquoted.as_deref().unwrap_or(value))
}

fn find_lists<'a>([parent, key]: [&'a str; 2], text: &'a str, depth: usize, lists: &mut Vec<List<'a>>) {
    let has_room = depth < MOST_DEPTH && lists.len() <= 8 * MAX_SYMBOLS;
    let Some((first_key, first)) = items(text).next().filter(|_| has_room) else { return };
    let is_list = |value: &str| value.starts_with('[') && items(value).nth(1).is_some();
    let (is_array, length) = (text.starts_with('['), items(text).count());
    if is_array && length == 1 && first.starts_with('{') && items(first).any(|it| is_list(it.1)) {
        find_lists([parent, key], first, depth + 1, lists);
    } else if is_array
        || is_value(&text_of(first_key)) && !items(first).any(|it| it.1.starts_with(['[', '{']))
    {
        lists.push(List { key, parent, text, length, holds_rows: first.starts_with(['[', '{']) });
    } else {
        items(text).for_each(|(inner, value)| find_lists([key, inner], value, depth + 1, lists));
    }
}

/// Python writes `NaN` and `Infinity`, which are not JSON. They become strings of the same length.
fn quote_non_finite(bytes: &mut [u8]) {
    let (mut at, mut is_quoted) = (0, false);
    while let Some(rest) = bytes.get_mut(at..).filter(|rest| !rest.is_empty()) {
        match rest {
            [b'\\', ..] => at += 1,
            [b'"', ..] => is_quoted = !is_quoted,
            [b'N' | b'I' | b'-', b'a' | b'n' | b'I', ..] if !is_quoted => {
                let words = [("NaN", "\"\" "), ("Infinity", "\"inf\"   "), ("-Infinity", "\"-inf\"   ")];
                if let Some((_, quoted)) = words.into_iter().find(|it| rest.starts_with(it.0.as_bytes())) {
                    rest[..quoted.len()].copy_from_slice(quoted.as_bytes());
                    is_quoted = true;
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// Visits a row's cells with their names. Those of an inner object are called such as `mid/c`.
fn flatten(name: String, value: &str, depth: usize, visit: &mut impl FnMut(String, &str)) {
    if !value.starts_with('{') || depth == MOST_DEPTH {
        return visit(name, value);
    }
    for (key, inner) in items(value) {
        let name = if depth == 0 { text_of(key) } else { format!("{name}/{}", text_of(key)) };
        flatten(name, inner, depth + 1, visit);
    }
}

/// The lists that hold the candles: for each symbol, those that are read side by side. Also any names for rows of arrays.
fn choose<'a>(mut lists: Vec<List<'a>>) -> (Vec<(&'a str, Vec<List<'a>>)>, Vec<String>) {
    let is_header = |list: &List| list.length <= MOST_FIELDS && HEADER_KEYS.contains(&&*name_key(list.key));
    let name = |(_, value): (&str, &str)| match items(value).find(|it| it.0 == "\"name\"") {
        None if value.starts_with('[') => items(value).map(|it| text_of(it.1)).collect::<Vec<_>>().join(" "),
        named => text_of(named.map_or(value, |it| it.1)),
    };
    let header = lists.extract_if(.., |list| is_header(list)).last();
    let (rows, columns): (Vec<List>, _) = lists.iter().partition(|it| it.holds_rows && !it.is_index());
    let length = |lists: &[List]| lists.iter().map(|list| list.length).max().unwrap_or(0);
    // Columns are of one length, or keyed. Of such sets, that with the most cells wins.
    let largest = |all: &[List<'a>]| {
        let (mut all, kind) =
            (
                all.to_vec(),
                |it: &List| if it.text.starts_with('{') || it.key.is_empty() { 0 } else { it.length },
            );
        all.sort_by_key(kind);
        let tables =
            all.chunk_by(|a, b| kind(a) == kind(b)).filter(|own| own.len() > 1 || kind(&own[0]) == 0);
        tables.max_by_key(|own| own.len() * length(own)).unwrap_or_default().to_vec()
    };
    let are_siblings = |a: &List, b: &List| std::ptr::eq(a.parent, b.parent);

    let mut keys = std::collections::HashSet::new();
    let tables = if length(&largest(&columns)) <= length(&rows) {
        let with_index = |own: &List<'a>| {
            let is_own = |it: &&List| it.is_index() && it.length == own.length && are_siblings(it, own);
            let symbol = if rows.len() > 1 && rows[0].key == rows[1].key { own.parent } else { own.key };
            (symbol, columns.iter().filter(is_own).chain([own]).copied().collect())
        };
        rows.iter().map(with_index).collect()
    } else if columns.iter().all(|list| keys.insert(list.key)) {
        vec![("", largest(&columns))]
    } else {
        let tables = columns.chunk_by(are_siblings).map(|own| (own[0].parent, largest(own)));
        tables.filter(|table| !table.1.is_empty()).collect()
    };
    (tables, header.iter().flat_map(|list| items(list.text)).map(name).collect())
}

/// Visits each row's cells, with a name for each unless the row is an array. A name may come twice.
fn each_row(
    symbol: Option<&str>,
    lists: &[List],
    header: &[String],
    visit: &mut impl FnMut(Vec<(String, String)>) -> Result<()>,
) -> Result<()> {
    let mut readers: Vec<_> = lists.iter().map(|list| items(list.text)).collect();
    while let Some(row) = readers.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>() {
        if row.iter().zip(lists).any(|(it, list)| it.0 != row[0].0 || list.length != lists[0].length) {
            return Err(Error::input("is JSON whose columns have different keys; give each the same times"));
        }
        let leading = [("symbol", symbol), ("index", Some(row[0].0).filter(|key| !key.is_empty()))];
        let mut cells: Vec<_> =
            leading.iter().filter_map(|it| Some((it.0.to_owned(), text_of(it.1?)))).collect();
        let mut push = |name: String, value: &str| {
            cells.extend((cells.len() <= MOST_FIELDS).then(|| (name, text_of(value))))
        };
        for (list, (_, value)) in lists.iter().zip(row) {
            if value.starts_with('[') {
                let mut names = header.iter().filter(|_| !list.is_index()).cloned();
                items(value).for_each(|it| push(names.next().unwrap_or_default(), it.1));
            } else {
                let name = if list.key.is_empty() { "close".into() } else { text_of(list.key) };
                flatten(name, value, 0, &mut push);
            }
        }
        visit(cells)?;
    }
    Ok(())
}

pub fn transcribe(text: impl std::io::Read, out: &mut Transcript) -> Result<Places> {
    let mut bytes = vec![b'['];
    if std::io::copy(&mut text.take(MAX_JSON_BYTES + 1), &mut bytes).map_err(unreadable)? > MAX_JSON_BYTES {
        return Err(too_large(MAX_JSON_BYTES, "save it as CSV or Parquet"));
    }
    quote_non_finite(&mut bytes);
    let text = str::from_utf8(&bytes).map_err(|error| damaged("JSON", error))?;
    let mut values = serde_json::Deserializer::from_str(&text[1..]).into_iter::<&RawValue>();
    let count = values.try_fold(0, |count, it| it.map(|_| count + 1)).map_err(|it| damaged("JSON", it))?;
    // Several values are a candle on each line, and the bracket before them makes them a list.
    let mut lists = Vec::new();
    find_lists([""; 2], if count > 1 { text } else { text[1..].trim() }, 0, &mut lists);
    if lists.len() > 8 * MAX_SYMBOLS {
        return Err(too_many_symbols());
    }
    let (tables, header) = choose(lists);
    let rows = |mut visit: &mut dyn FnMut(Vec<(String, String)>) -> Result<()>| {
        tables.iter().try_for_each(|(key, lists)| {
            each_row(Some(*key).filter(|_| tables.len() > 1), lists, &header, &mut visit)
        })
    };
    // Rows may differ in their names and in the order of those. The nth use of a name is its nth column.
    let place_of = |names: &[String], cells: &[(String, String)], at: usize| {
        let earlier = cells[..at].iter().filter(|cell| cell.0 == cells[at].0).count();
        (0..names.len()).filter(|&place| names[place] == cells[at].0).nth(earlier)
    };
    let (mut names, none) =
        (Vec::new(), || Error::input("is JSON with no array of candles in it; save it as one, or as CSV"));
    rows(&mut |cells| {
        (0..cells.len())
            .for_each(|at| names.extend(place_of(&names, &cells, at).is_none().then(|| cells[at].0.clone())));
        if names.len() > MOST_FIELDS { Err(none()) } else { out.cancel.check() }
    })?;
    let has_header = names.iter().any(|name| !["", "symbol", "index"].contains(&name.as_str()));
    if has_header || names.is_empty() {
        out.write(Some(&names).filter(|names| !names.is_empty()).ok_or_else(none)?)?;
    }
    rows(&mut |cells| {
        let mut row = vec![""; if has_header { names.len() } else { cells.len() }];
        (0..cells.len()).for_each(|at| {
            row[place_of(&names, &cells, at).filter(|_| has_header).unwrap_or(at)] = &cells[at].1
        });
        out.write(&row)
    })?;
    Ok(Places::Candles { header_lines: has_header.into() })
}
