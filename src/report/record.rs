//! Result files: what each command stores, and all that can be made from it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::chart::Chart;
use super::columns::Columns;
use super::document::{Document, Table};
use super::{backtest, ladder, migration, positions, precision, roofs, sweep};
use crate::error::{Error, Result};
use crate::measure::Context;
use crate::measure::ladder::LadderRecord;
use crate::measure::model::{GPU, Point};
use crate::measure::precision::PrecisionRecord;
use crate::measure::precision::positions::PositionsRecord;
use crate::measure::roofs::RoofsRecord;
use crate::measure::sweep::SweepRecord;
use crate::measure::timings::{FitRecord, PLAUSIBLE};
use crate::search::BacktestRecord;

/// Raise this when a stored field changes its meaning, and convert the older form in `migration.rs`.
pub(super) const FORMAT: u64 = 2;

/// A table that some reports have besides their main one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SideTable {
    /// A backtest's walk-forward test, as in `folds.csv`.
    Folds,
    /// Its ranking over several symbols, as in `pooled.csv`.
    Pooled,
    /// Each symbol's summary, as in `symbols.csv`.
    Symbols,
    /// The reference's fills that a candidate's positions lack.
    MovedFills,
    /// The candidate's fills that the reference lacks.
    ExtraFills,
}

#[derive(Clone, Debug)]
pub enum Record {
    Sweep(Box<SweepRecord>),
    Fit(FitRecord),
    Ladder(LadderRecord),
    Roofs(Box<RoofsRecord>),
    Precision(PrecisionRecord),
    Positions(PositionsRecord),
    Backtest(Box<BacktestRecord>),
}

/// Derived figures are written for other programs. They are worked out afresh when a file is read.
#[derive(Serialize)]
struct Stored<'a, Measured, Derived> {
    format: u64,
    kind: &'a str,
    #[serde(flatten)]
    derived: Derived,
    #[serde(flatten)]
    measured: &'a Measured,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
    kind: Option<String>,
}

impl Record {
    pub const KINDS: [&str; 7] = ["sweep", "fit", "ladder", "roofs", "precision", "positions", "backtest"];

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Sweep(_) => "sweep",
            Self::Fit(_) => "fit",
            Self::Ladder(_) => "ladder",
            Self::Roofs(_) => "roofs",
            Self::Precision(_) => "precision",
            Self::Positions(_) => "positions",
            Self::Backtest(_) => "backtest",
        }
    }

    pub(super) fn context(&self) -> Option<&Context> {
        match self {
            Self::Sweep(record) => Some(&record.context),
            Self::Fit(_) | Self::Positions(_) => None,
            Self::Ladder(record) => Some(&record.context),
            Self::Roofs(record) => Some(&record.context),
            Self::Precision(record) => Some(&record.context),
            Self::Backtest(record) => Some(&record.context),
        }
    }

    pub fn study(&self) -> Option<sweep::Study<'_>> {
        match self {
            Self::Sweep(record) => Some(sweep::Study::of_sweep(record)),
            Self::Fit(record) => Some(sweep::Study::of_fit(record)),
            _ => None,
        }
    }

    pub fn document(&self) -> Document {
        match self {
            Self::Sweep(record) => sweep::Study::of_sweep(record).document(),
            Self::Fit(record) => sweep::Study::of_fit(record).document(),
            Self::Ladder(record) => ladder::document(record),
            Self::Roofs(record) => roofs::document(record),
            Self::Precision(record) => precision::document(record),
            Self::Positions(record) => positions::document(record),
            Self::Backtest(record) => backtest::top_document(record, crate::limits::TABLE_ROWS),
        }
    }

    pub fn charts(&self) -> Vec<Chart> {
        match self {
            Self::Sweep(record) => sweep::Study::of_sweep(record).charts(),
            Self::Fit(record) => sweep::Study::of_fit(record).charts(),
            Self::Ladder(record) => vec![ladder::chart(record)],
            Self::Roofs(record) => vec![roofs::chart(record)],
            Self::Precision(record) => precision::charts(record),
            Self::Positions(_) => Vec::new(),
            Self::Backtest(record) => backtest::charts(record),
        }
    }

    /// Its main table, or the search whose combos are that: they may be too many for cells.
    fn table(&self) -> Result<Table, &BacktestRecord> {
        Ok(match self {
            Self::Sweep(record) => sweep::Study::of_sweep(record).timings(),
            Self::Fit(record) => sweep::Study::of_fit(record).timings(),
            Self::Ladder(record) => ladder::table(record),
            Self::Roofs(record) => roofs::kernels(record),
            Self::Precision(record) => precision::table(record),
            Self::Positions(record) => positions::table(record),
            Self::Backtest(record) => return Err(record),
        })
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.table() {
            Ok(table) => table.write_csv(out),
            Err(search) => backtest::combos_csv(search, out),
        }
    }

    pub fn columns(&self) -> Columns {
        self.table().map_or_else(backtest::combo_columns, |table| table.columns())
    }

    pub fn side_table(&self, table: SideTable) -> Option<Table> {
        match (self, table) {
            (Self::Backtest(record), SideTable::Folds) => backtest::folds_table(record),
            (Self::Backtest(record), SideTable::Pooled) => backtest::ranked_table(record),
            (Self::Backtest(record), SideTable::Symbols) => backtest::symbols_table(record, usize::MAX),
            (Self::Positions(record), SideTable::MovedFills) => {
                Some(positions::fills_table(&record.moved_fills))
            }
            (Self::Positions(record), SideTable::ExtraFills) => {
                Some(positions::fills_table(&record.extra_fills))
            }
            _ => None,
        }
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        fn write(
            out: &mut dyn Write,
            kind: &str,
            measured: &impl Serialize,
            derived: impl Serialize,
        ) -> io::Result<()> {
            serde_json::to_writer_pretty(&mut *out, &Stored { format: FORMAT, kind, derived, measured })?;
            writeln!(out)
        }
        let (kind, derived) = (self.kind(), self.study().map(|study| study.conclusions()));
        match self {
            Self::Sweep(record) => write(out, kind, record, derived),
            Self::Fit(record) => write(out, kind, record, derived),
            Self::Ladder(record) => {
                write(out, kind, record, BTreeMap::from([("split", ladder::Split::of(record))]))
            }
            Self::Roofs(record) => write(out, kind, record, derived),
            Self::Precision(record) => write(out, kind, record, derived),
            Self::Positions(record) => write(out, kind, record, derived),
            Self::Backtest(record) => write(
                out,
                kind,
                record,
                backtest::ranked_table(record).map(|pooled| BTreeMap::from([("pooled", pooled)])),
            ),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        read_with(path, Self::parse)
    }

    fn parse(header: &Header, text: &str) -> Result<Self> {
        let kind = header.kind.as_deref();
        let text = &migration::migrate(header.format, kind, text).map_err(damaged)?;
        let record = match kind {
            Some("sweep") => Self::Sweep(parse_json(text)?),
            Some("fit") => Self::Fit(parse_json(text)?),
            Some("ladder") => Self::Ladder(parse_json(text)?),
            Some("roofs") => Self::Roofs(parse_json(text)?),
            Some("precision") => Self::Precision(parse_json(text)?),
            Some("positions") => Self::Positions(parse_json(text)?),
            Some("backtest") => Self::Backtest(parse_json(text)?),
            _ => return Err(damaged(format!("its kind is not one of {}", Self::KINDS.join(", ")))),
        };
        match &record {
            Self::Sweep(sweep) => check_points(&sweep.points).and_then(|()| check_sample_run(sweep))?,
            Self::Fit(fit) => check_points(&fit.points)?,
            Self::Backtest(search) => check_symbols(search)?,
            _ => {}
        }
        Ok(record)
    }
}

/// Reads a JSON file that carries a format version.
pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    read_with(path, |_, text| parse_json(text))
}

fn read_with<T>(path: &Path, parse: impl FnOnce(&Header, &str) -> Result<T>) -> Result<T> {
    let read = || {
        let bytes = std::fs::read(path).map_err(|error| Error::input(error.to_string()))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let header @ Header { format, .. } = parse_json(&text)?;
        if format > FORMAT {
            return Err(Error::input(format!(
                "it has format {format}, and this roofline reads up to {FORMAT}; install a newer one"
            )));
        }
        parse(&header, &text)
    };
    read().map_err(|error| error.within(path.display()))
}

fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("it is damaged, or not the JSON that is wanted here: {cause}"))
}

fn check_symbols(record: &BacktestRecord) -> Result<()> {
    let (results, summaries) = (&record.combos, &record.symbols);
    let agree = summaries.iter().map(|summary| &summary.symbol).eq(&results.symbols)
        && summaries.iter().all(|summary| summary.best_combo < results.combos());
    if agree { Ok(()) } else { Err(damaged("its symbols are not those of its combos")) }
}

fn check_sample_run(record: &SweepRecord) -> Result<()> {
    let Some(sample_run) = &record.sample_run else { return Ok(()) };
    let samples = sample_run.engines.values().flat_map(|found| [&found.samples, &found.table_samples]);
    let of_job = sample_run.whole_job.iter().flat_map(|job| job.samples.values());
    let are_times =
        samples.chain(of_job).all(|all| !all.is_empty() && all.iter().all(|time| PLAUSIBLE.contains(time)));
    if sample_run.combos == 0 || !are_times || sample_run.engines.keys().all(|name| name == GPU) {
        return Err(damaged("its sample run has no CPU engine, or times that are not above zero"));
    }
    Ok(())
}

fn check_points(points: &[Point]) -> Result<()> {
    let usable = |point: &Point| {
        let samples_are_times = point
            .samples
            .values()
            .all(|all| !all.is_empty() && all.iter().all(|time| PLAUSIBLE.contains(time)));
        PLAUSIBLE.contains(&(point.batch as f64))
            && samples_are_times
            && point.seconds.keys().eq(point.samples.keys())
    };
    if points.len() < 2 || !points.is_sorted_by(|a, b| a.batch < b.batch) || !points.iter().all(usable) {
        return Err(damaged("its points are not rising batch sizes with times above zero"));
    }
    Ok(())
}
