//! What a command found, and all that may be asked of it later.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use super::failure::Failure;
use super::keywords::as_keywords;
use crate::cancel::Cancel;
use crate::cli::backtest::Prepared;
use crate::error::{Error, Result};
use crate::ledger::Metric;
use crate::plan::Workload;
use crate::report::{self, Columns, Document, OutputFolder, Record, Values};
use crate::search::{BacktestRecord, History, SearchOptions, Source, Trades, elaborate};

static NO_TRADES: LazyLock<Trades> = LazyLock::new(Trades::default);

/// A command's results.
pub struct Outcome {
    record: Record,
    search: Option<(Prepared, Source)>,
    /// A search of one series again, with what only its table and charts need, and its best combo's trades.
    elaborated: OnceLock<(Record, Trades)>,
}

impl Outcome {
    pub(super) fn of(record: Record) -> Self {
        Self { record, search: None, elaborated: OnceLock::new() }
    }

    pub(super) fn of_search(record: BacktestRecord, prepared: Prepared, source: Source) -> Self {
        Self { search: Some((prepared, source)), ..Self::of(Record::Backtest(record.into())) }
    }

    fn as_search(&self) -> Option<(&BacktestRecord, &Prepared, &Source)> {
        let (Record::Backtest(record), Some((prepared, source))) = (&self.record, &self.search) else {
            return None;
        };
        Some((record, prepared, source))
    }

    /// The table that CSV has, or with a name one of the others. `None` if it has no such table.
    pub fn columns(&self, name: Option<&str>) -> Option<Columns> {
        self.record.columns(name)
    }

    /// Its result file. That of a search has only its engine, its best row and its test for luck.
    pub fn json(&self) -> String {
        if let Some((record, ..)) = self.as_search() {
            let best = record.combos.best(record.ranking(), 1);
            return serde_json::json!({ "engine": record.engine, "best": best.first(), "luck": record.luck })
                .to_string();
        }
        let mut bytes = Vec::new();
        self.record.write_json(&mut bytes).expect("a vector takes any bytes");
        as_keywords(&String::from_utf8_lossy(&bytes))
    }

    /// Each symbol that a search skipped, and why.
    pub fn skipped(&self) -> Vec<(String, String)> {
        let skipped = self.as_search().into_iter().flat_map(|(record, ..)| &record.skipped);
        skipped.map(|it| (it.symbol.clone(), as_keywords(&it.reason))).collect()
    }

    /// In plain words, where it has one.
    pub fn verdict(&self) -> Option<String> {
        let document =
            self.as_search().map_or_else(|| self.record.document(), |(record, ..)| report::caveats(record));
        document.last_verdict().map(as_keywords)
    }

    fn shown(&self, cancel: &Cancel) -> Result<(&Record, &Trades)> {
        let Some((record, job, Source::One(series))) = self.as_search() else {
            return Ok((&self.record, &NO_TRADES));
        };
        if self.elaborated.get().is_none() {
            let marked_rows = if record.combos.has(Metric::Exposure) { 0 } else { job.top };
            let (options, mut record) =
                (SearchOptions { marked_rows, traces: true, ..job.options.clone() }, record.clone());
            let trades = job.lab.run(series, &job.grid, cancel, |workload, device| {
                elaborate(workload, &options, device, &mut record)
            })?;
            self.elaborated.set((Record::Backtest(record.into()), trades)).ok();
        }
        let (record, trades) = self.elaborated.get().expect("it was just set");
        Ok((record, trades))
    }

    fn document(&self, record: &Record) -> Document {
        match (record, &self.search) {
            (Record::Backtest(record), Some((job, _))) => report::top_document(record, job.top),
            _ => record.document(),
        }
    }

    /// As a terminal shows it.
    pub fn text(&self, cancel: &Cancel) -> Result<String> {
        Ok(as_keywords(&self.document(self.shown(cancel)?.0).to_string()))
    }

    /// Its words, tables and charts, as part of a page.
    pub fn html(&self, cancel: &Cancel) -> Result<String> {
        let (record, _) = self.shown(cancel)?;
        Ok(as_keywords(&report::section_body(&self.document(record), &record.charts())))
    }

    /// Writes the files that the command line would, and returns their names and any warnings.
    pub fn save(&self, folder: &Path, cancel: &Cancel) -> Result<[Vec<String>; 2]> {
        let (folder, (record, trades)) = (OutputFolder::new(folder)?, self.shown(cancel)?);
        record.save(&folder, trades).map(|saved| [saved.written, saved.warnings])
    }

    /// A row's trades, as `trades.csv` has them.
    pub fn trades(&self, row: i64, cancel: &Cancel) -> Result<Columns, Failure> {
        self.revisit(row, cancel, |workload, history| {
            report::trade_columns(&Trades::list(workload.series, &history.trades, history.fee))
        })
    }

    /// A row's position and equity at each close, from the first bar at which it trades.
    pub fn equity(&self, row: i64, cancel: &Cancel) -> Result<Columns, Failure> {
        self.revisit(row, cancel, |workload, history| {
            let (series, (sides, equity)) = (workload.series, history.marks(workload.series.closes()));
            vec![
                (
                    "time".into(),
                    Values::times(
                        (history.first_bar..series.bars()).map(|bar| series.shown_time(bar)).collect(),
                        series.local(),
                    ),
                ),
                ("close".into(), Values::Number(series.closes()[history.first_bar..].into())),
                ("position".into(), Values::Whole(sides)),
                ("equity_pct".into(), Values::Number(equity)),
            ]
        })
    }

    /// A negative row counts from the end.
    fn revisit(
        &self,
        row: i64,
        cancel: &Cancel,
        table: impl FnOnce(&Workload, History) -> Columns + Send,
    ) -> Result<Columns, Failure> {
        let (record, job, source) =
            self.as_search().ok_or_else(|| Failure::Row("only a search has combos".into()))?;
        let (results, rows) = (&record.combos, record.combos.len() as i64);
        if !(-rows..rows).contains(&row) {
            return Err(Failure::Row(format!("there is no row {row} among the {rows} combos")));
        }
        let (row, combo) = (row.rem_euclid(rows) as usize, row.rem_euclid(results.combos() as i64) as usize);
        let Some(trades) = results.figure(Metric::Trades, row) else {
            return Err(Error::input(format!("row {row} ({}) never warms up", results.describe(row))).into());
        };
        let symbol = source.symbols().iter().position(|&name| Some(name) == results.symbol(row)).unwrap_or(0);
        let series = source.load(symbol)?.0;
        let changed =
            || Error::input(format!("{} has changed since the search; run that again", series.name()));
        Ok(job.lab.run(&series, &job.grid, cancel, |workload, device| {
            workload.warm.binary_search(&combo).map_err(|_| changed())?;
            let history = History::new(workload, &job.options, device, combo)?;
            if history.closed_trades() == trades as usize {
                Ok(table(workload, history))
            } else {
                Err(changed())
            }
        })?)
    }
}
