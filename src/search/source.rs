//! The series that a job runs on.

use std::sync::Arc;

use crate::error::Result;
use crate::market::Series;
use crate::market::read::Universe;

pub enum Source {
    One(Arc<Series>),
    /// Each is read whenever it is needed, and not kept.
    Several(Box<Universe>),
}

/// A series, the note on what was read, and any warnings.
pub type Loaded = (Arc<Series>, String, Vec<String>);

impl Source {
    pub fn symbols(&self) -> Vec<&str> {
        match self {
            Self::One(series) => vec![series.name()],
            Self::Several(universe) => universe.symbols().collect(),
        }
    }

    pub fn load(&self, symbol: usize) -> Result<Loaded> {
        match self {
            Self::One(series) => Ok((Arc::clone(series), String::new(), Vec::new())),
            Self::Several(universe) => {
                universe.read(symbol).map(|it| (it.series.into(), it.note, it.warnings))
            }
        }
    }
}
