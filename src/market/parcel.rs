//! A series on its way to another machine.

use serde::{Deserialize, Serialize};

use super::Series;
use super::column::Column;
use super::local::LocalTime;
use super::signals::Signals;
use crate::error::Result;
use crate::fingerprint;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    name: String,
    times: Vec<i64>,
    closes: Vec<f64>,
    local: LocalTime,
    /// Each with whether a caller gave it, and its lines. One that was not read has none.
    columns: Vec<(String, bool, Vec<Vec<f64>>)>,
    /// With their rows.
    signals: Option<(usize, Vec<Member>)>,
}

/// Its first bar, and its bits.
type Member = (usize, Vec<u8>);

impl Parcel {
    pub fn new(series: &Series, with_signals: bool) -> Self {
        let column = |column: &Column| {
            let lines = column.members(series.closes()).iter().map(|values| values.to_vec());
            (column.name.clone(), column.is_line, lines.collect())
        };
        let signals = |signals: &Signals| {
            let member =
                |member| (signals.start(member), bytemuck::cast_slice(&signals.words(member)).to_vec());
            (signals.rows, (0..signals.count()).map(member).collect())
        };
        Self {
            name: series.name().into(),
            times: series.times().into(),
            closes: series.closes().into(),
            local: series.local.clone(),
            columns: series.columns.iter().map(column).collect(),
            signals: series.signals.as_ref().filter(|_| with_signals).map(signals),
        }
    }

    pub fn open(self) -> Result<Series> {
        let mut series = Series::new(&self.name, self.times, self.closes)?;
        series.local = self.local;
        for (name, is_line, lines) in self.columns {
            let members: Vec<_> = lines.into_iter().map(Into::into).collect();
            let mut column =
                if members.is_empty() { Column::unread(&name) } else { Column::family(&name, members) };
            column.is_line = is_line;
            series.columns.push(column);
        }
        if let Some((rows, members)) = self.signals {
            let signals = series.signals.insert(Signals::new(rows));
            for (start, bytes) in members {
                signals.push_words(
                    start,
                    &Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u64::from_ne_bytes(it))),
                )?;
            }
        }
        Ok(series)
    }
}

impl Series {
    /// Of all that its parcel would hold.
    pub(crate) fn fingerprint(&self) -> u64 {
        let column = |column: &Column| {
            (
                column.name.clone(),
                Vec::from_iter(column.members(self.closes()).iter().map(|it| it.fingerprint())),
            )
        };
        let signals = self.signals.iter().flat_map(|signals| {
            (0..signals.count())
                .map(|member| fingerprint::of(&(signals.start(member), signals.words(member))))
        });
        let (closes, local) =
            (bytemuck::cast_slice::<_, u64>(self.closes()), postcard::to_stdvec(&self.local).ok());
        let others = (Vec::from_iter(self.columns.iter().map(column)), Vec::from_iter(signals));
        fingerprint::of(&(self.name(), self.times(), closes, local, others))
    }
}
