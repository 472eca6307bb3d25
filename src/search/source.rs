//! The series that a job runs on.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::cancel::Cancel;
use crate::error::Result;
use crate::fingerprint;
use crate::market::read::{Reading, Universe};
use crate::market::{Series, Shuffle};

pub enum Source {
    One(Arc<Series>),
    /// Each is read whenever it is needed, and not kept.
    Several(Box<Universe>),
}

/// A series, the note on what was read, and any warnings.
pub type Loaded = (Arc<Series>, String, Vec<String>);

/// A symbol, and any shuffle of it.
pub type SymbolShuffle = (usize, Option<Shuffle>);

/// Knows a file again without reading it.
#[derive(Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct FileStamp {
    pub path: String,
    pub bytes: u64,
    modified: (u64, u32),
}

impl FileStamp {
    pub fn of(path: &Path) -> Option<Self> {
        let (path, file): (PathBuf, _) = (std::path::absolute(path).ok()?, path.metadata().ok()?);
        let modified = file.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        Some(Self {
            path: path.to_str()?.into(),
            bytes: file.len(),
            modified: (modified.as_secs(), modified.subsec_nanos()),
        })
    }
}

pub fn loaded(reading: Reading) -> Loaded {
    (reading.series.into(), reading.note, reading.warnings)
}

impl Source {
    pub fn symbols(&self) -> Vec<&str> {
        match self {
            Self::One(series) => vec![series.name()],
            Self::Several(universe) => universe.symbols().collect(),
        }
    }

    pub fn load(&self, symbol: usize, cancel: &Cancel) -> Result<Loaded> {
        match self {
            Self::One(series) => Ok((Arc::clone(series), String::new(), Vec::new())),
            Self::Several(universe) => universe.read(symbol, cancel).map(loaded),
        }
    }

    /// A symbol's file, where that is all that it takes to read it.
    pub fn file(&self, symbol: usize) -> Option<FileStamp> {
        if let Self::Several(universe) = self { FileStamp::of(universe.file(symbol)?) } else { None }
    }

    /// It changes with the symbol's data.
    pub fn fingerprint(&self, symbol: usize, cancel: &Cancel) -> u64 {
        let of_series = || {
            let found = self.load(symbol, cancel).map(|(series, note, _)| (series.fingerprint(), note));
            fingerprint::of(&found.map_err(|error| error.to_string()))
        };
        self.file(symbol).map_or_else(of_series, |file| fingerprint::of(&file))
    }
}
