//! What a caller gives beside the prices.

use rayon::prelude::*;

use super::Series;
use super::line_values::LineValues;
use super::signals::Signals;
use crate::error::{Error, Result};

/// A column that a caller gives, or a family of them.
#[derive(Clone, Debug)]
pub struct GivenLine {
    /// What rules call it.
    pub name: String,
    /// The values of each line in the family, or of the only one.
    pub members: Vec<LineValues>,
}

#[derive(Clone, Debug, Default)]
pub struct Given {
    pub lines: Vec<GivenLine>,
    pub signals: Option<Signals>,
}

impl GivenLine {
    /// A line for each member, which is read from its bits.
    pub fn of_signals(name: &str, signals: &Signals) -> Self {
        let members =
            (0..signals.count()).map(|member| LineValues::of_signals(signals, member, signals.rows));
        Self { name: name.into(), members: members.collect() }
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        crate::fingerprint::of(&self.members.par_iter().map(LineValues::fingerprint).collect::<Vec<_>>())
    }
}

impl Given {
    fn lengths(&self) -> impl Iterator<Item = (&str, usize)> {
        let lines =
            self.lines.iter().flat_map(|line| line.members.iter().map(|values| (&*line.name, values.len())));
        lines.chain(self.signals.iter().map(|signals| ("positions", signals.rows)))
    }

    pub fn first_name(&self) -> Option<&str> {
        self.lengths().next().map(|first| first.0)
    }

    pub fn is_empty(&self) -> bool {
        self.first_name().is_none()
    }

    pub fn check_length(&self, count: usize, noun: &str) -> Result<()> {
        let Some((name, length)) = self.lengths().find(|it| it.1 != count) else { return Ok(()) };
        Err(Error::input(format!(
            "{name:?} has {length} values for {count} {noun}s; give one for each {noun}, and a column for each line"
        )))
    }

    /// Nothing is copied unless rows were dropped or moved.
    pub fn at_rows(&self, rows: &[usize]) -> Result<Self> {
        if self.lengths().next().is_none_or(|first| rows.iter().copied().eq(0..first.1)) {
            return Ok(self.clone());
        }
        let pick = |values: &LineValues| {
            let mut picked = Vec::new();
            picked.try_reserve_exact(rows.len()).map_err(|_| {
                Error::input("the lines do not fit in memory a second time; drop the rows with no price, and sort by time")
            })?;
            picked.extend(rows.iter().map(|&row| values.at(row)));
            Ok(picked.into())
        };
        let line = |line: &GivenLine| {
            Ok(GivenLine {
                name: line.name.clone(),
                members: line.members.iter().map(pick).collect::<Result<_>>()?,
            })
        };
        let signals = self.signals.as_ref().map(|signals| signals.at_rows(rows)).transpose()?;
        Ok(Self { lines: self.lines.iter().map(line).collect::<Result<_>>()?, signals })
    }
}

impl Series {
    pub(crate) fn add_given(&mut self, given: &Given) -> Result<()> {
        given.check_length(self.bars(), "bar")?;
        for line in &given.lines {
            let mut column = self.checked_column(&line.name, line.members.clone())?;
            column.is_line = true;
            self.columns.push(column);
        }
        self.signals = given.signals.clone().or(self.signals.take());
        Ok(())
    }
}
