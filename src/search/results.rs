//! Every combo's values and figures, held as columns and stored as rows.

use std::fmt;

use rayon::prelude::*;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::ledger::{Metric, Metrics, Ranking};
use crate::strategy::{Grid, Role, Stop};

/// One combo of a grid, and how it traded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComboResult {
    /// As it was typed.
    pub timeframe: String,
    /// The first length in the rules, whatever it is called, or 0 if they have none.
    pub length: u32,
    /// The second, unless both sides take `n`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length2: Option<u32>,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_loss: Option<f64>,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub take_profit: Option<f64>,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trailing_stop: Option<f64>,
    /// Its value on every axis, by name, where the grid has an axis that the fields above do not name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<(String, f64)>,
    /// Whether the series is long enough for all its lines to be defined.
    pub warmed_up: bool,
    /// `None` if it never warmed up.
    #[serde(flatten)]
    pub metrics: Option<Metrics>,
}

#[derive(Clone, Debug)]
pub struct AxisColumn {
    pub name: String,
    /// A length or a delay.
    is_whole: bool,
    /// One for each combo, or one for all. A stop of `none` is infinite.
    values: Vec<f64>,
}

impl AxisColumn {
    /// `None` for a stop that is not set.
    pub fn value(&self, row: usize) -> Option<f64> {
        Some(self.values[row.min(self.values.len() - 1)]).filter(|value| value.is_finite())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Results {
    /// As they were typed, and each combo's place among them.
    pub timeframes: Vec<String>,
    timeframe: Vec<u8>,
    pub axes: Vec<AxisColumn>,
    /// In the order of [`Metric::ALL`]. An absent figure is NaN, and a column is empty until it has one that is not.
    figures: [Vec<f64>; Metric::ALL.len()],
}

impl Results {
    /// With no figures yet.
    pub fn new(grid: &Grid) -> Self {
        let combos = |count| (0..count).into_par_iter().with_min_len(4096).map(|combo| grid.combo(combo));
        let axes = grid.shown_axes().map(|(place, axis)| AxisColumn {
            name: axis.name.clone(),
            is_whole: matches!(axis.role, Role::Length | Role::Delay),
            values: combos(if axis.varies() { grid.combos() } else { 1 })
                .map(|combo| combo.value(place))
                .collect(),
        });
        Self {
            timeframes: grid.timeframes()[..grid.axes()[0].values.len()]
                .iter()
                .map(|it| it.text().into())
                .collect(),
            timeframe: combos(grid.combos()).map(|combo| combo.timeframe() as u8).collect(),
            axes: axes.collect(),
            figures: Default::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.timeframe.len()
    }

    /// A place among [`Self::timeframes`].
    pub fn timeframe(&self, row: usize) -> usize {
        self.timeframe[row].into()
    }

    pub fn set<'a>(&mut self, rows: &[usize], metrics: impl Iterator<Item = &'a Metrics> + Clone + Sync) {
        let count = self.len();
        self.figures.par_iter_mut().zip(Metric::ALL).with_min_len(4096 / rows.len().max(1)).for_each(
            |(column, metric)| {
                for (&row, value) in rows.iter().zip(metrics.clone().map(|metrics| metric.of(metrics))) {
                    if let Some(value) = value {
                        column.resize(count, f64::NAN);
                        column[row] = value;
                    }
                }
            },
        );
    }

    fn column(&self, metric: Metric) -> &[f64] {
        &self.figures[Metric::ALL.iter().position(|&known| known == metric).unwrap_or(0)]
    }

    pub fn figure(&self, metric: Metric, row: usize) -> Option<f64> {
        self.column(metric).get(row).copied().filter(|value| !value.is_nan())
    }

    /// Whether the figure was worked out for any combo.
    pub fn has(&self, metric: Metric) -> bool {
        !self.column(if metric.is_marked() { Metric::Exposure } else { metric }).is_empty()
    }

    /// `None` for a combo that never warmed up.
    pub fn metrics(&self, row: usize) -> Option<Metrics> {
        Metrics::from_figures(|metric| self.figure(metric, row))
    }

    /// The best of those that warmed up, best first. Of equals, the first in the grid is.
    pub fn best(&self, ranking: Ranking, count: usize) -> Vec<usize> {
        let ranks = (0..self.len())
            .into_par_iter()
            .with_min_len(4096)
            .filter_map(|row| Some((ranking.rank(&self.metrics(row)?), row)));
        let mut ranks: Vec<((bool, f64), usize)> = ranks.collect();
        let order = |a: &((bool, f64), usize), b: &((bool, f64), usize)| {
            b.0.0.cmp(&a.0.0).then(b.0.1.total_cmp(&a.0.1)).then(a.1.cmp(&b.1))
        };
        if count < ranks.len() {
            ranks.select_nth_unstable_by(count, order);
            ranks.truncate(count);
        }
        ranks.par_sort_unstable_by(order);
        ranks.into_iter().map(|rank| rank.1).collect()
    }

    /// In words, such as `5m, length 20, stop_loss 1`.
    pub fn describe(&self, row: usize) -> String {
        let part = |axis: &AxisColumn| {
            format!(", {} {}", axis.name, axis.value(row).map_or("none".into(), |it| it.to_string()))
        };
        self.timeframes[self.timeframe(row)].clone() + &self.axes.iter().map(part).collect::<String>()
    }

    pub fn row(&self, row: usize) -> ComboResult {
        let mut lengths = self
            .axes
            .iter()
            .filter(|axis| axis.is_whole && axis.name != "delay")
            .filter_map(|axis| axis.value(row));
        let [stop_loss, take_profit, trailing_stop] = Stop::ALL.map(|stop| {
            self.axes.iter().find(|axis| axis.name == stop.name()).and_then(|axis| axis.value(row))
        });
        let has_field = |name: &str| {
            ["length", "length2"].into_iter().chain(Stop::ALL.map(Stop::name)).any(|field| field == name)
        };
        let is_plain = self.axes.iter().all(|axis| has_field(&axis.name));
        let others = self
            .axes
            .iter()
            .filter(|_| !is_plain)
            .filter_map(|axis| Some((axis.name.clone(), axis.value(row)?)));
        let metrics = self.metrics(row);
        ComboResult {
            timeframe: self.timeframes[self.timeframe(row)].clone(),
            length: lengths.next().unwrap_or(0.0) as u32,
            length2: lengths.next().map(|length| length as u32),
            stop_loss,
            take_profit,
            trailing_stop,
            parameters: others.collect(),
            warmed_up: metrics.is_some(),
            metrics,
        }
    }
}

struct StoredRow<'a>(&'a Results, usize);

impl Serialize for StoredRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (&Self(results, row), mut map) = (self, serializer.serialize_map(None)?);
        map.serialize_entry("timeframe", &results.timeframes[results.timeframe(row)])?;
        for axis in &results.axes {
            match axis.value(row) {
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
        deserializer.deserialize_seq(Reader(Self::default()))
    }
}

/// Takes the stored rows one at a time, and each one's fields in their order.
struct Reader(Results);

impl<'de> Visitor<'de> for Reader {
    type Value = Results;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of combos")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Results, A::Error> {
        while rows.next_element_seed(&mut self)?.is_some() {}
        let count = self.0.len();
        self.0
            .figures
            .iter_mut()
            .filter(|column| !column.is_empty())
            .for_each(|column| column.resize(count, f64::NAN));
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
        let (row, results) = (self.0.len(), &mut self.0);
        let unlike =
            || de::Error::custom("a combo has other axes than the first, or a value of the wrong kind");
        while let Some((name, value)) = fields.next_entry::<String, Value>()? {
            let number = value.as_f64().or(value.is_null().then_some(f64::NAN));
            if let (Some(text), "timeframe") = (value.as_str(), name.as_str()) {
                let place = results
                    .timeframes
                    .iter()
                    .position(|known| known == text)
                    .unwrap_or(results.timeframes.len());
                results.timeframes.resize(results.timeframes.len().max(place + 1), text.into());
                results.timeframe.push(place.try_into().map_err(|_| unlike())?);
            } else if let Some(place) = Metric::ALL.iter().position(|metric| metric.name() == name) {
                if let Some(number) = Some(number.ok_or_else(unlike)?).filter(|number| !number.is_nan()) {
                    results.figures[place].resize(row, f64::NAN);
                    results.figures[place].push(number);
                }
            } else if name != "warmed_up" {
                if row == 0 {
                    results.axes.push(AxisColumn {
                        name: name.clone(),
                        is_whole: value.is_u64(),
                        values: Vec::new(),
                    });
                }
                results
                    .axes
                    .iter_mut()
                    .find(|axis| axis.name == name)
                    .ok_or_else(unlike)?
                    .values
                    .push(number.ok_or_else(unlike)?);
            }
        }
        let is_whole_row =
            results.len() == row + 1 && results.axes.iter().all(|axis| axis.values.len() == row + 1);
        if is_whole_row { Ok(()) } else { Err(unlike()) }
    }
}
