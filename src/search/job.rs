//! A whole job: a search of each symbol, and of each shuffle of them.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::checkpoint::Checkpoint;
use super::driver::{Driver, Task};
use super::figures::Figures;
use super::found::Found;
use super::luck::{Luck, top_score};
use super::memory;
use super::options::SearchOptions;
use super::pooled::medians;
use super::record::{BacktestRecord, Skipped, SymbolSummary};
use super::results::Results;
use super::rounds::search_each;
use super::source::{Source, SymbolShuffle};
use super::workers::{Farm, Workers};
use crate::cancel::Cancel;
use crate::engine::gpu::DeviceHandle;
use crate::error::{Error, Result};
use crate::fingerprint;
use crate::market::Shuffle;
use crate::plan::Workload;
use crate::progress::Progress;
use crate::strategy::Grid;

/// So many rows are copied to the results at once, since fewer would leave the threads idle.
const JOINED_ROWS: usize = 1 << 17;

pub struct SearchJob<'a> {
    pub source: &'a Source,
    pub grid: &'a Grid,
    pub options: &'a SearchOptions,
    pub device: &'a DeviceHandle,
    pub cancel: &'a Cancel,
    pub progress: Progress<'a>,
}

/// Where a job's searches are run, and where the finished ones are kept.
pub struct Runners<'a> {
    driver: Driver<'a>,
    farm: Option<Farm<'a>>,
    /// With each symbol's key in it.
    kept: Option<(&'a mut Checkpoint, Vec<u64>)>,
}

impl<'a> From<Driver<'a>> for Runners<'a> {
    fn from(driver: Driver<'a>) -> Self {
        Self { driver, farm: None, kept: None }
    }
}

impl SearchJob<'_> {
    fn searches(&self) -> usize {
        self.source.symbols().len() * (1 + self.options.shuffles)
    }

    /// That of this job in a folder, unless it is one search. `reading` says how its files are read.
    pub fn checkpoint(&self, folder: &Path, reading: &str) -> Result<Option<Checkpoint>> {
        if self.searches() == 1 {
            return Ok(None);
        }
        // A function is known by what it makes of the first symbol.
        let first =
            (0..self.source.symbols().len()).filter(|_| self.grid.has_function()).find_map(|symbol| {
                Some(
                    Workload::clip(&self.source.load(symbol, self.cancel).ok()?.0, self.grid)
                        .map(|it| it.fingerprint()),
                )
            });
        let options = SearchOptions { shuffles: 0, ..self.options.for_symbols(2) };
        let settings = (self.grid.settings(), format!("{options:?}"), reading, first.and_then(Result::ok));
        Checkpoint::open(folder, fingerprint::of(&settings))
    }

    pub fn run(
        &self,
        workers: Option<&dyn Workers>,
        checkpoint: Option<&mut Checkpoint>,
    ) -> Result<BacktestRecord> {
        let (names, searches) = (self.source.symbols(), self.searches());
        let driver = Driver::new(
            self.grid,
            &self.options.for_symbols(names.len()),
            self.device,
            self.cancel,
            searches,
        );
        let workers = workers.filter(|_| searches > 1);
        let farm =
            workers.map(|workers| Farm::new(workers, self.source, &driver, self.cancel)).transpose()?;
        let key =
            |symbol: usize| fingerprint::of(&(names[symbol], self.source.fingerprint(symbol, self.cancel)));
        let kept =
            checkpoint.map(|checkpoint| (checkpoint, (0..names.len()).into_par_iter().map(key).collect()));
        let mut runners = Runners { driver, farm, kept };
        let progress = |doing: &str, done: f64| (self.progress)(doing, done / searches as f64);
        let mut periods = Vec::new();
        let mut record = match self.source {
            Source::One(series) => runners
                .driver
                .run(&[Task { series: Arc::clone(series), shuffle: None }], &progress)?
                .remove(0)?,
            Source::Several(_) => {
                self.search_symbols(&Vec::from_iter(0..names.len()), &mut runners, &mut periods, &progress)?
            }
        };
        if self.options.shuffles > 0 {
            let progress = |doing: &str, done| progress(doing, names.len() as f64 + done);
            record.luck = Some(self.test_luck(&record, &periods, &mut runners, &progress)?);
        }
        Ok(record)
    }

    /// Also lists the period of each symbol that ran.
    pub(super) fn search_symbols(
        &self,
        symbols: &[usize],
        Runners { driver, farm, kept }: &mut Runners,
        periods: &mut Vec<Range<i128>>,
        progress: Progress,
    ) -> Result<BacktestRecord> {
        let names = self.source.symbols();
        memory::check(symbols.len(), self.grid.combos())?;
        let mut results = Results::new(self.grid).with_figures(Figures::default());
        let (mut whole, mut skipped): (Option<BacktestRecord>, Vec<Skipped>) = (None, Vec::new());
        let (mut waiting, room) = (Vec::new(), symbols.len() * self.grid.combos());
        let mut take = |symbol: usize, found: Result<Found>| {
            let symbol = names[symbol].to_owned();
            match found {
                Err(error) => skipped.push(Skipped { symbol, reason: error.message().into() }),
                Ok(Found { mut record, series }) => {
                    periods.push(series.period);
                    results.symbols.push(symbol.clone());
                    let figures = std::mem::take(&mut record.combos).figures;
                    let best = results.best_of(&figures, record.ranking(), 1)[0];
                    let summary = SymbolSummary::new(symbol, (&record, best), series.note, series.warnings);
                    waiting.push(figures);
                    if waiting.len() * self.grid.combos() >= JOINED_ROWS {
                        results.figures.append(&std::mem::take(&mut waiting), room);
                    }
                    whole = Some(BacktestRecord::joined(whole.take(), record, summary));
                }
            }
            progress("symbols", (results.symbols.len() + skipped.len()) as f64);
        };
        let is_kept =
            |symbol: usize| kept.as_ref().is_some_and(|(checkpoint, keys)| checkpoint.has(keys[symbol]));
        let (earlier, fresh): (Vec<usize>, Vec<usize>) = symbols.iter().partition(|&&symbol| is_kept(symbol));
        let mut earlier = earlier.into_iter().peekable();
        // The results are in the symbols' order, wherever each comes from.
        let mut visit = |next: Option<(usize, Result<Found>)>| {
            let Some((checkpoint, keys)) = kept else {
                next.into_iter().for_each(|(symbol, found)| take(symbol, found));
                return Ok(());
            };
            while let Some(symbol) =
                earlier.next_if(|&symbol| next.as_ref().is_none_or(|next| symbol < next.0))
            {
                take(symbol, Found::unpacked(checkpoint.recall(keys[symbol])?)?);
            }
            if let Some((symbol, found)) = next {
                // A file that could not be read is tried again.
                let packed = Found::packed(found);
                packed.iter().try_for_each(|_| checkpoint.keep(keys[symbol], &packed))?;
                take(symbol, Found::unpacked(packed)?);
            }
            Ok::<_, Error>(())
        };
        progress("symbols", 0.0);
        let parts = fresh.into_iter().map(|symbol| (symbol, None));
        self.each((driver, farm), parts, &mut |(symbol, _), found| visit(Some((symbol, found))))?;
        visit(None)?;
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
        Runners { driver, farm, kept }: &mut Runners,
        progress: Progress,
    ) -> Result<Luck> {
        let (names, ranking, combos) = (self.source.symbols(), self.options.ranking, self.grid.combos());
        let has_run = |&symbol: &usize| record.skipped.iter().all(|skipped| skipped.symbol != names[symbol]);
        let symbols: Vec<usize> = (0..names.len()).filter(has_run).collect();
        let top = |figures: &Figures| match symbols.len() {
            1 => top_score(&record.combos, figures, ranking),
            _ => top_score(&record.combos, &medians(figures, combos, ranking.metrics(), None), ranking),
        };
        let all_keys = kept.as_ref().map(|(_, keys)| fingerprint::of(&(keys, &symbols)));
        let key = |number: usize| fingerprint::of(&(all_keys, number));
        let (mut scores, mut outside, mut fresh) =
            (vec![None; self.options.shuffles], Vec::new(), Vec::new());
        for (number, score) in scores.iter_mut().enumerate() {
            match kept.as_mut().filter(|kept| kept.0.has(key(number))) {
                Some((checkpoint, _)) => (*score, outside) = checkpoint.recall(key(number))?,
                None => fresh.push(number),
            }
        }
        let (seed, cuts) = (self.options.seed, (symbols.len() > 1).then(|| Shuffle::cuts(periods)));
        let shuffles = fresh.iter().map(|&number| Shuffle { seed, number, cuts: cuts.clone() });
        let parts =
            shuffles.flat_map(|shuffle| symbols.iter().map(move |&symbol| (symbol, Some(shuffle.clone()))));
        let (mut gathered, mut done) = (Figures::default(), (scores.len() - fresh.len()) * symbols.len());
        progress("shuffles", done as f64);
        self.each((driver, farm), parts, &mut |(_, shuffle), found| {
            let (found, number) = (found?, shuffle.map_or(0, |shuffle| shuffle.number));
            (outside, done) = (found.series.outside_columns, done + 1);
            gathered.append(&[found.record.combos.figures], symbols.len() * combos);
            if gathered.rows() == symbols.len() * combos {
                scores[number] = top(&std::mem::take(&mut gathered));
                kept.iter_mut().try_for_each(|kept| kept.0.keep(key(number), &(scores[number], &outside)))?;
            }
            progress("shuffles", done as f64);
            Ok(())
        })?;
        let ranked = record.pooled().map_or(&record.combos, |pooled| &pooled.ranked);
        Ok(Luck::new(ranking, top_score(&record.combos, &ranked.figures, ranking), &scores, seed, outside))
    }

    /// Visits the parts in order.
    pub(super) fn each(
        &self,
        (driver, farm): (&mut Driver, &mut Option<Farm>),
        parts: impl Iterator<Item = SymbolShuffle>,
        visit: &mut dyn FnMut(SymbolShuffle, Result<Found>) -> Result<()>,
    ) -> Result<()> {
        match farm {
            Some(farm) => farm.search_each(driver, parts, visit),
            None => search_each(driver, parts, |symbol| self.source.load(symbol, self.cancel), visit),
        }
    }
}
