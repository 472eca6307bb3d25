//! A whole job: a search of each symbol, and of each shuffle of them.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::driver::{Driver, Task};
use super::figures::Figures;
use super::luck::{Luck, top_score};
use super::memory;
use super::options::SearchOptions;
use super::pooled::medians;
use super::record::{BacktestRecord, Skipped, SymbolSummary};
use super::results::Results;
use super::source::Source;
use super::workers::{Workers, farm_out};
use crate::cancel::Cancel;
use crate::engine::gpu::DeviceHandle;
use crate::error::{Error, ErrorKind, Result};
use crate::market::{Series, Shuffle};
use crate::plan::Workload;
use crate::progress::Progress;
use crate::strategy::Grid;

/// Each worker gets this many bundles at a time, so that a quick one need not wait for a slow one.
const BUNDLES_PER_WORKER: usize = 2;
/// At most so many series are read at once, since the next may be far longer than those so far.
const READS_PER_THREAD: usize = 4;
/// So many rows are copied to the results at once, since fewer would leave the threads idle.
const JOINED_ROWS: usize = 1 << 17;

pub struct SearchJob<'a> {
    pub source: &'a Source,
    pub grid: &'a Grid,
    pub options: &'a SearchOptions,
    pub device: &'a DeviceHandle,
    pub cancel: &'a Cancel,
    pub workers: Option<&'a dyn Workers>,
    pub progress: Progress<'a>,
}

/// A symbol, and any shuffle of it.
pub(super) type SymbolShuffle = (usize, Option<Shuffle>);
pub(super) struct Found {
    record: BacktestRecord,
    series: Arc<Series>,
    /// What was read.
    note: String,
    warnings: Vec<String>,
}

impl SearchJob<'_> {
    pub fn run(&self) -> Result<BacktestRecord> {
        let (symbols, shuffles) = (self.source.symbols().len(), self.options.shuffles);
        let searches = symbols * (1 + shuffles);
        let mut options = self.options.clone();
        if symbols > 1 {
            // A table and charts show the pooled ranking, and no one symbol's best.
            options.traces = false;
            options.marked_rows = if options.marked_rows == usize::MAX { usize::MAX } else { 0 };
        }
        let mut driver = Driver::new(self.grid, &options, self.device, self.cancel, searches);
        let progress = |doing: &str, done: f64| (self.progress)(doing, done / searches as f64);
        let mut periods = Vec::new();
        let mut record = match self.source {
            Source::One(series) => {
                driver.run(&[Task { series: Arc::clone(series), shuffle: None }], &progress)?.remove(0)?
            }
            Source::Several(_) => {
                self.search_symbols(&(0..symbols).collect::<Vec<_>>(), &mut driver, &mut periods, &progress)?
            }
        };
        if shuffles > 0 {
            record.luck = Some(self.test_luck(&record, &periods, &mut driver, &|doing, done| {
                progress(doing, symbols as f64 + done)
            })?);
        }
        Ok(record)
    }

    /// Also lists the period of each symbol that ran.
    pub(super) fn search_symbols(
        &self,
        symbols: &[usize],
        driver: &mut Driver,
        periods: &mut Vec<Range<i128>>,
        progress: Progress,
    ) -> Result<BacktestRecord> {
        let names = self.source.symbols();
        memory::check(symbols.len(), self.grid.combos())?;
        let mut results = Results::new(self.grid).with_figures(Figures::default());
        let (mut whole, mut skipped): (Option<BacktestRecord>, Vec<Skipped>) = (None, Vec::new());
        let (mut waiting, room) = (Vec::new(), symbols.len() * self.grid.combos());
        self.each(driver, symbols.iter().map(|&symbol| (symbol, None)), progress, |(symbol, _), found| {
            let symbol = names[symbol].to_owned();
            match found {
                Err(error) => skipped.push(Skipped { symbol, reason: error.message().into() }),
                Ok(Found { mut record, series, note, warnings }) => {
                    periods.push(
                        series.shared_time(0)..series.shared_time(record.context.workload.bars - 1) + 1,
                    );
                    results.symbols.push(symbol.clone());
                    let summary = SymbolSummary::new(symbol, &record, note, warnings);
                    waiting.push(std::mem::take(&mut record.combos.figures));
                    if waiting.len() * self.grid.combos() >= JOINED_ROWS {
                        results.figures.append(&std::mem::take(&mut waiting), room);
                    }
                    whole = Some(BacktestRecord::joined(whole.take(), record, summary));
                }
            }
            Ok(())
        })?;
        results.figures.append(&waiting, room);
        let Some(whole) = whole else {
            let Skipped { symbol, reason } = &skipped[0];
            return Err(Error::input(format!(
                "none of the {} symbols could be run. For {symbol}: {reason}",
                names.len()
            )));
        };
        Ok(BacktestRecord { combos: results, skipped, ..whole })
    }

    /// With several symbols, the best is that of the pooled ranking.
    fn test_luck(
        &self,
        record: &BacktestRecord,
        periods: &[Range<i128>],
        driver: &mut Driver,
        progress: Progress,
    ) -> Result<Luck> {
        let (names, ranking, combos) = (self.source.symbols(), self.options.ranking, self.grid.combos());
        let is_kept = |&symbol: &usize| record.skipped.iter().all(|skipped| skipped.symbol != names[symbol]);
        let kept: Vec<usize> = (0..names.len()).filter(is_kept).collect();
        let top = |figures: &Figures| match kept.len() {
            1 => top_score(&record.combos, figures, ranking),
            _ => top_score(&record.combos, &medians(figures, combos, ranking.metrics(), None), ranking),
        };
        let (seed, cuts) = (self.options.seed, (kept.len() > 1).then(|| Shuffle::cuts(periods)));
        let shuffles = (0..self.options.shuffles).map(|number| Shuffle { seed, number, cuts: cuts.clone() });
        let parts =
            shuffles.flat_map(|shuffle| kept.iter().map(move |&symbol| (symbol, Some(shuffle.clone()))));
        let (mut scores, mut gathered, mut outside) = (Vec::new(), Figures::default(), Vec::new());
        self.each(driver, parts, progress, |_, found| {
            let found = found?;
            outside = Workload::outside_columns(&found.series, self.grid);
            gathered.append(&[found.record.combos.figures], kept.len() * combos);
            if gathered.rows() == kept.len() * combos {
                scores.push(top(&std::mem::take(&mut gathered)));
            }
            Ok(())
        })?;
        let real = top_score(
            &record.combos,
            &record.pooled().map_or(&record.combos, |pooled| &pooled.ranked).figures,
            ranking,
        );
        Ok(Luck::new(ranking, real, &scores, seed, outside))
    }

    /// Visits the parts in order. No more series are in memory than are run together.
    pub(super) fn each(
        &self,
        driver: &mut Driver,
        parts: impl Iterator<Item = SymbolShuffle>,
        progress: Progress,
        mut visit: impl FnMut(SymbolShuffle, Result<Found>) -> Result<()>,
    ) -> Result<()> {
        let bundles = self.workers.map_or(1, |workers| BUNDLES_PER_WORKER * workers.count());
        let (mut parts, mut done) = (parts.peekable(), 0);
        while let Some((_, shuffle)) = parts.peek() {
            progress(if shuffle.is_some() { "shuffles" } else { "symbols" }, done as f64);
            let (mut loaded, mut longest) = (Vec::new(), 0);
            // A series' length is known only once it is read, so they are read a few at a time.
            while parts.peek().is_some() && (longest == 0 || loaded.len() < bundles * driver.size(longest)) {
                self.cancel.check()?;
                let room = if longest == 0 { 1 } else { bundles * driver.size(longest) - loaded.len() };
                let next: Vec<SymbolShuffle> =
                    parts.by_ref().take(room.min(READS_PER_THREAD * rayon::current_num_threads())).collect();
                loaded.par_extend(
                    next.into_par_iter()
                        .map(|(symbol, shuffle)| ((symbol, shuffle), self.source.load(symbol))),
                );
                longest =
                    loaded.iter().filter_map(|(_, it)| Some(it.as_ref().ok()?.0.bars())).max().unwrap_or(0);
            }
            let task = |((_, shuffle), it): &(SymbolShuffle, Result<super::source::Loaded>)| {
                Some(Task { series: Arc::clone(&it.as_ref().ok()?.0), shuffle: shuffle.clone() })
            };
            let tasks: Vec<Task> = loaded.iter().filter_map(task).collect();
            let mut records = match self.workers {
                Some(workers) => farm_out(workers, &tasks, driver.size(longest.max(1)), driver.tasks)?,
                None => driver.run(&tasks, &|_, _| ())?,
            }
            .into_iter();
            done += loaded.len();
            for (part, loaded) in loaded {
                let found = loaded.and_then(|(series, note, warnings)| {
                    let record =
                        records.next().ok_or_else(|| Error::device("a worker's reply was cut short"))??;
                    Ok(Found { record, series, note, warnings })
                });
                match found {
                    Err(error) if error.kind() != ErrorKind::Input => return Err(error),
                    found => visit(part, found)?,
                }
            }
        }
        Ok(())
    }
}
