//! What a search of one symbol or shuffle comes to, here, on its way from a worker, or in a checkpoint.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::figures::Figures;
use super::record::BacktestRecord;
use crate::error::{Error, Result};

pub struct Found {
    pub record: BacktestRecord,
    pub series: AboutSeries,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AboutSeries {
    /// As symbols are matched by.
    pub period: Range<i128>,
    pub outside_columns: Vec<String>,
    /// What was read.
    pub note: String,
    pub warnings: Vec<String>,
}

/// The record as JSON and without its combos, and their figures; or what is wrong with the series.
pub type Packed = Result<(String, Figures, AboutSeries), String>;

impl Found {
    pub fn packed(found: Result<Self>) -> Packed {
        let Self { mut record, series } = found.map_err(|error| error.message().to_owned())?;
        let figures = std::mem::take(&mut record.combos).figures;
        Ok((serde_json::to_string(&record).expect("a record has only named fields"), figures, series))
    }

    /// Its record has figures, and no axes.
    pub fn unpacked(packed: Packed) -> Result<Result<Self>> {
        let (json, figures, series) = match packed {
            Ok(found) => found,
            Err(reason) => return Ok(Err(Error::input(reason))),
        };
        let mut record: BacktestRecord = serde_json::from_str(&json).map_err(mismatch)?;
        record.combos.figures = figures;
        Ok(Ok(Self { record, series }))
    }
}

pub fn pack(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("it holds only lists of known length")
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(mismatch)
}

pub fn mismatch(cause: impl std::fmt::Display) -> Error {
    let version = env!("CARGO_PKG_VERSION");
    Error::input(format!(
        "the machines do not understand each other ({cause}); install roofline {version} on all"
    ))
}
