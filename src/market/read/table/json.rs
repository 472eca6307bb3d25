//! JSON candles as CSV, so that the rules for text apply to them.

use std::collections::BTreeSet;
use std::io::Read;

use serde_json::{Map, Value};

use super::faults::{damaged, too_large, unreadable};
use super::outline::Places;
use crate::error::{Error, Result};
use crate::limits::MAX_JSON_BYTES;
use crate::text::name_key;

/// More names than this are not those of one kind of candle.
const MOST_FIELDS: usize = 256;
const HEADER_KEYS: [&str; 7] = ["columns", "columnnames", "cols", "fields", "header", "headers", "names"];

pub fn starts(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [b'[' | b'{' | b']', ..]),
        text => text.starts_with(b"{"),
    }
}

pub fn as_csv(text: impl Read) -> Result<(Vec<u8>, Places)> {
    let mut bytes = Vec::new();
    if text.take(MAX_JSON_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MAX_JSON_BYTES {
        return Err(too_large(MAX_JSON_BYTES, "save it as CSV or Parquet"));
    }
    let values = serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<Vec<Value>, _>>();
    let mut values = values.map_err(|error| damaged("JSON", error))?;
    // Several values are a candle on each line.
    let mut lists = Vec::new();
    find_candles(String::new(), if values.len() == 1 { values.remove(0) } else { values.into() }, &mut lists);
    let is_several = lists.len() > 1;
    let candles = || lists.iter().flat_map(|(key, list)| list.iter().map(move |candle| (key, candle)));
    let mut names = BTreeSet::new();
    candles().for_each(|(_, candle)| add_names(candle, "", &mut names));
    if lists.is_empty() || names.len() > MOST_FIELDS {
        return Err(Error::input("is JSON with no array of candles in it; save it as one, or as CSV"));
    }
    let mut csv = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let mut write = |key: &str, cells: Vec<String>| {
        csv.write_record(is_several.then_some(key).into_iter().chain(cells.iter().map(String::as_str)))
    };
    let mut written = if names.is_empty() {
        Ok(())
    } else {
        write("symbol", names.iter().map(|it| it[1..].into()).collect())
    };
    for (key, candle) in candles() {
        let cells = match candle {
            Value::Array(cells) => cells.iter().map(cell_text).collect(),
            _ => names.iter().map(|name| candle.pointer(name).map_or(String::new(), cell_text)).collect(),
        };
        written = written.and_then(|()| write(key, cells));
    }
    let csv = written.map_err(Into::into).and_then(|()| csv.into_inner().map_err(|error| error.into_error()));
    Ok((csv.map_err(unreadable)?, Places::Candles { header_lines: u64::from(!names.is_empty()) }))
}

/// Every array of candles, at any depth, with the key that it stands under.
fn find_candles(key: String, value: Value, lists: &mut Vec<(String, Vec<Value>)>) {
    let is_candle = |value: &Value| value.is_array() || value.is_object();
    match value {
        Value::Array(list) if list.first().is_some_and(is_candle) => lists.push((key, list)),
        Value::Object(mut fields) => {
            if let Some(candles) = take_named_rows(&mut fields) {
                return lists.push((key, candles));
            }
            let is_column =
                |(_, value): &(String, Value)| value.get(0).is_some_and(|first| !is_candle(first));
            let (columns, others): (Vec<_>, Vec<_>) = fields.into_iter().partition(is_column);
            let length = |(_, column): &(String, Value)| column.as_array().map_or(0, Vec::len);
            if columns.len() > 1 && columns.iter().all(|column| length(column) == length(&columns[0])) {
                let candle = |row: usize| -> Map<_, _> {
                    columns.iter().map(|(name, column)| (name.clone(), column[row].clone())).collect()
                };
                lists.push((key, (0..length(&columns[0])).map(|row| candle(row).into()).collect()));
            }
            others.into_iter().for_each(|(key, value)| find_candles(key, value, lists));
        }
        _ => {}
    }
}

/// Rows whose names stand beside them, as pandas' `split` has them, with any `index` as a further column.
fn take_named_rows(fields: &mut Map<String, Value>) -> Option<Vec<Value>> {
    let is_header = |key: &str| HEADER_KEYS.contains(&name_key(key).as_str());
    let name = |value: &Value| match value {
        Value::Array(levels) => levels.iter().map(cell_text).collect::<Vec<_>>().join(" "),
        _ => cell_text(value.get("name").unwrap_or(value)),
    };
    let mut names: Vec<String> =
        fields.iter().find(|it| is_header(it.0))?.1.as_array()?.iter().map(name).collect();
    let are_rows = |(key, rows): &(&String, &Value)| {
        !is_header(key)
            && *key != "index"
            && rows.get(0).and_then(Value::as_array).is_some_and(|row| row.len() == names.len())
    };
    let key = fields.iter().find(are_rows).filter(|_| names.len() <= MOST_FIELDS)?.0.clone();
    let Value::Array(rows) = fields.remove(&key)? else { return None };
    let index = fields.get("index").and_then(Value::as_array).filter(|index| index.len() == rows.len());
    names.insert(0, "index".into());
    // Padding keeps apart two columns of one name, for the reader to refuse if it needs one.
    for place in 1..names.len() {
        while names[..place].contains(&names[place]) {
            names[place].push(' ');
        }
    }
    let candle = |(place, row): (usize, Value)| {
        let cells = row.as_array().into_iter().flatten().cloned();
        let label = index.map(|index| (names[0].clone(), index[place].clone()));
        Value::Object(label.into_iter().chain(names[1..].iter().cloned().zip(cells)).collect())
    };
    Some(rows.into_iter().enumerate().map(candle).collect())
}

/// As JSON pointers, such as `/mid/c`.
fn add_names(value: &Value, path: &str, names: &mut BTreeSet<String>) {
    for (name, field) in value.as_object().into_iter().flatten() {
        let path = format!("{path}/{}", name.replace('~', "~0").replace('/', "~1"));
        if field.is_object() {
            add_names(field, &path, names);
        } else {
            names.insert(path);
        }
    }
}

fn cell_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.replace(['\n', '\r'], " "))
}
