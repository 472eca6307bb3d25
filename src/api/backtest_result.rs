//! A search's results, and what may be asked of them later.

use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::lab::Lab;
use super::report::Report;
use crate::cancel::Cancel;
use crate::engine::EngineKind;
use crate::error::{Error, Result};
use crate::ledger::Metric;
use crate::market::{GivenLine, Series};
use crate::report::{self, Columns, Record, Values};
use crate::search::{
    BacktestRecord, ComboResult, Fold, History, Luck, SearchOptions, Skipped, Source, Trades, elaborate,
};
use crate::strategy::Grid;

/// What a [`Backtest`](crate::Backtest) found. It is also a slice with a row for each symbol and combo.
///
/// Those rows are made when first used. [`Report::table`] has the same figures as columns, in far less memory.
pub struct BacktestResult {
    report: Report,
    origin: Origin,
    rows: OnceLock<Vec<ComboResult>>,
}

/// What it takes to run a combo again.
pub(super) struct Origin {
    pub source: Source,
    pub grid: Arc<Grid>,
    pub options: SearchOptions,
    pub lab: Lab,
    pub lines: Lines,
    pub checkpoint: Option<PathBuf>,
}

/// A caller's lines, each with its fingerprint at the search. They are read in place, so the caller may change them.
pub(super) struct Lines(Vec<(u64, GivenLine)>);

impl Lines {
    pub fn new(lines: Vec<GivenLine>) -> Self {
        Self(lines.into_iter().map(|line| (line.fingerprint(), line)).collect())
    }

    fn check(&self) -> Result<()> {
        match self.0.iter().find(|(mark, line)| line.fingerprint() != *mark) {
            Some((_, line)) => Err(Error::input(format!(
                "the line {} has changed since the search; run that again, or give it a copy",
                line.name
            ))),
            None => Ok(()),
        }
    }
}

impl BacktestResult {
    pub(super) fn new(report: Report, origin: Origin) -> Self {
        Self { report, origin, rows: OnceLock::new() }
    }

    fn record(&self) -> &BacktestRecord {
        let Record::Backtest(record) = &self.report.record else { unreachable!("a backtest made it") };
        record
    }

    /// Its tables, text and files.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The same with all that the table and the charts show, for which the best combos are run again.
    pub fn detailed(&self) -> Result<Report> {
        let (Origin { source, grid, options, lab, lines, .. }, mut report) =
            (&self.origin, self.report.clone());
        if let (Source::One(series), Record::Backtest(record)) = (source, &mut report.record) {
            lines.check()?;
            let marked_rows = if record.combos.has(Metric::Exposure) { 0 } else { report.top };
            let options = &SearchOptions { marked_rows, traces: true, ..options.clone() };
            lab.run(series, grid, &Cancel::default(), |workload, device| {
                elaborate(workload, options, device, record)
            })?;
        }
        Ok(report)
    }

    /// Deletes the file that [`Backtest::checkpoint`](crate::Backtest::checkpoint) kept.
    pub fn remove_checkpoint(&self) {
        self.origin.checkpoint.iter().for_each(|path| drop(std::fs::remove_file(path)));
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.record().combos.len()
    }

    /// The row that ranks first.
    pub fn best(&self) -> Option<usize> {
        self.record().combos.best(self.record().ranking(), 1).first().copied()
    }

    /// The engine that ran.
    pub fn engine(&self) -> EngineKind {
        self.record().engine
    }

    /// The walk-forward test of one series. [`Report::side_table`] has those of several symbols.
    pub fn folds(&self) -> &[Fold] {
        self.record().walk_forward.as_ref().map_or(&[], |walk| &walk.folds)
    }

    /// The test for luck, if one was run.
    pub fn luck(&self) -> Option<&Luck> {
        self.record().luck.as_ref()
    }

    /// Every symbol's name, those that were skipped included.
    pub fn symbols(&self) -> Vec<&str> {
        self.origin.source.symbols()
    }

    /// The symbols that could not be run.
    pub fn skipped(&self) -> &[Skipped] {
        &self.record().skipped
    }

    /// A row's closed trades, with the columns of `trades.csv`. It is run again, so its file must be unchanged.
    pub fn trades(&self, row: usize) -> Result<Columns> {
        self.revisit(row, |series, history| {
            report::trade_columns(&Trades::new(series, &history.trades, history.stake))
        })
    }

    /// The same for its `position` and `equity_pct`, the return so far, at each `time` and `close`, from its first bar.
    pub fn equity(&self, row: usize) -> Result<Columns> {
        self.revisit(row, |series, history| {
            let (sides, equity) = history.marks(series.closes());
            let times = (history.first_bar..series.bars()).map(|bar| series.shown_time(bar)).collect();
            vec![
                ("time".into(), Values::times(times, series.local())),
                ("close".into(), Values::Number(series.closes()[history.first_bar..].into())),
                ("position".into(), Values::Whole(sides)),
                ("equity_pct".into(), Values::Number(equity)),
            ]
        })
    }

    fn revisit(&self, row: usize, table: impl FnOnce(&Series, History) -> Columns + Send) -> Result<Columns> {
        let (Origin { source, grid, options, lab, lines, .. }, results) =
            (&self.origin, &self.record().combos);
        lines.check()?;
        if row >= results.len() {
            return Err(Error::usage(format!("there is no row {row} among the {} combos", results.len())));
        }
        let Some(trades) = results.figure(Metric::Trades, row) else {
            return Err(Error::input(format!("row {row} ({}) never warms up", results.describe(row))));
        };
        let symbol = source.symbols().iter().position(|&name| Some(name) == results.symbol(row)).unwrap_or(0);
        let (series, combo) = (source.load(symbol, &Cancel::default())?.0, row % results.combos());
        let changed =
            || Error::input(format!("{} has changed since the search; run that again", series.name()));
        lab.run(&series, grid, &Cancel::default(), |workload, device| {
            workload.warm.binary_search(&combo).map_err(|_| changed())?;
            let history = History::new(workload, options, device, combo)?;
            (history.closed_trades() == trades as usize)
                .then(|| table(workload.series, history))
                .ok_or_else(changed)
        })
    }
}

impl Deref for BacktestResult {
    type Target = [ComboResult];

    fn deref(&self) -> &[ComboResult] {
        self.rows.get_or_init(|| (0..self.row_count()).map(|row| self.record().combos.row(row)).collect())
    }
}

impl IntoIterator for BacktestResult {
    type Item = ComboResult;
    type IntoIter = std::vec::IntoIter<ComboResult>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from(&self[..]).into_iter()
    }
}

impl<'a> IntoIterator for &'a BacktestResult {
    type Item = &'a ComboResult;
    type IntoIter = std::slice::Iter<'a, ComboResult>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for BacktestResult {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self[..].fmt(out)
    }
}
