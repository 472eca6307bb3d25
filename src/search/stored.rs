//! Results as a file holds them: a row for each combo.

use std::collections::HashMap;
use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::results::{AxisColumn, Results};
use crate::ledger::Metric;

struct StoredRow<'a>(&'a Results, usize);

impl Serialize for StoredRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (&Self(results, row), mut map) = (self, serializer.serialize_map(None)?);
        if let Some(symbol) = results.symbol(row) {
            map.serialize_entry("symbol", symbol)?;
        }
        map.serialize_entry("timeframe", &results.timeframes[results.timeframe(row)])?;
        for axis in &results.axes {
            match axis.value(row) {
                _ if !axis.texts.is_empty() => map.serialize_entry(&axis.name, &axis.text(row))?,
                Some(value) if axis.is_whole => map.serialize_entry(&axis.name, &(value as u64))?,
                value => map.serialize_entry(&axis.name, &value)?,
            }
        }
        let trades = results.figure(Metric::Trades, row);
        map.serialize_entry("warmed_up", &trades.is_some())?;
        if let Some(trades) = trades {
            map.serialize_entry(Metric::Trades.name(), &(trades as u64))?;
            let is_marked = results.figure(Metric::Exposure, row).is_some();
            for metric in Metric::ALL[1..].iter().filter(|metric| is_marked || !metric.is_marked()) {
                map.serialize_entry(metric.name(), &results.figure(*metric, row))?;
            }
        }
        map.end()
    }
}

impl Serialize for Results {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.len()).map(|row| StoredRow(self, row)))
    }
}

impl<'de> Deserialize<'de> for Results {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Reader(Self::default(), HashMap::new()))
    }
}

/// Takes the stored rows one at a time, and each one's fields in their order. It knows the place of each
/// text on each axis.
struct Reader(Results, HashMap<(String, String), usize>);

impl<'de> Visitor<'de> for Reader {
    type Value = Results;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of combos")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Results, A::Error> {
        while rows.next_element_seed(&mut self)?.is_some() {}
        let (count, symbols) = (self.0.timeframe.len(), self.0.symbols.len().max(1));
        if !count.is_multiple_of(symbols) {
            return Err(de::Error::custom("its symbols have different combos"));
        }
        self.0.figures.grow_to(count);
        self.0.timeframe.truncate(count / symbols);
        self.0.axes.iter_mut().for_each(|axis| axis.values.truncate(count / symbols));
        Ok(self.0)
    }
}

impl<'de> de::DeserializeSeed<'de> for &mut Reader {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a combo")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (row, results) = (self.0.timeframe.len(), &mut self.0);
        let unlike =
            || de::Error::custom("a combo has other axes than the first, or a value of the wrong kind");
        while let Some((name, value)) = fields.next_entry::<String, Value>()? {
            let number = value.as_f64().or(value.is_null().then_some(f64::NAN));
            if let (Some(text), "symbol") = (value.as_str(), name.as_str()) {
                if results.symbols.last().is_none_or(|last| last != text) {
                    results.symbols.push(text.into());
                }
            } else if let (Some(text), "timeframe") = (value.as_str(), name.as_str()) {
                let place = results
                    .timeframes
                    .iter()
                    .position(|known| known == text)
                    .unwrap_or(results.timeframes.len());
                results.timeframes.resize(results.timeframes.len().max(place + 1), text.into());
                results.timeframe.push(place.try_into().map_err(|_| unlike())?);
            } else if let Some(metric) = Metric::ALL.into_iter().find(|metric| metric.name() == name) {
                // JSON has no infinity, and these two are never absent.
                let number = match metric {
                    Metric::ReturnPct if value.is_null() => Some(f64::INFINITY),
                    Metric::LogReturn if value.is_null() => Some(f64::NEG_INFINITY),
                    _ => number,
                };
                if let Some(number) = Some(number.ok_or_else(unlike)?).filter(|number| !number.is_nan()) {
                    results.figures.put(metric, row, number);
                }
            } else if name != "warmed_up" {
                if row == 0 {
                    results.axes.push(AxisColumn {
                        name: name.clone(),
                        is_whole: value.is_u64(),
                        values: Vec::new(),
                        texts: Vec::new(),
                    });
                }
                let axis = results.axes.iter_mut().find(|axis| axis.name == name).ok_or_else(unlike)?;
                let place = value.as_str().map(|text| {
                    *self.1.entry((name, text.into())).or_insert_with(|| {
                        axis.texts.push(text.into());
                        axis.texts.len() - 1
                    })
                });
                if place.is_some() == axis.texts.is_empty() {
                    return Err(unlike());
                }
                axis.values.push(place.map(|place| place as f64).or(number).ok_or_else(unlike)?);
            }
        }
        let is_whole_row = results.timeframe.len() == row + 1
            && results.axes.iter().all(|axis| axis.values.len() == row + 1);
        if is_whole_row { Ok(()) } else { Err(unlike()) }
    }
}
