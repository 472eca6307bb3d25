//! Searches several series at once: side by side on the CPU, or in shared submissions on the GPU.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::auto::{self, Ending};
use super::backtest::conclude;
use super::memory;
use super::options::SearchOptions;
use super::record::BacktestRecord;
use super::results::Results;
use super::run::Search;
use crate::cancel::Cancel;
use crate::engine::EngineKind;
use crate::engine::gpu::{DeviceHandle, Gpu, GpuEngine, no_adapter};
use crate::error::{ErrorKind, Result};
use crate::market::{Series, Shuffle};
use crate::plan::{Averaging, Precedents, Work, Workload};
use crate::strategy::Grid;

/// A wave holds no more bars, results or series than these, unless one series has more.
const MOST_BARS: usize = 1 << 21;
const MOST_ROWS: usize = 1 << 18;
const MOST_SERIES: usize = 32;

/// A search of a series, or of one of its shuffles.
#[derive(Clone)]
pub struct Task {
    pub series: Arc<Series>,
    pub shuffle: Option<Shuffle>,
}

/// Runs the tasks of one job on this machine.
pub struct Waves<'a> {
    grid: &'a Grid,
    /// For the series themselves, and for their shuffles.
    options: [SearchOptions; 2],
    device: &'a DeviceHandle,
    cancel: &'a Cancel,
    precedents: Arc<Precedents>,
    /// With no figure. A copy is far quicker than new ones.
    blank: OnceLock<Results>,
    /// How many tasks the whole job has.
    pub tasks: usize,
    /// The GPU or `None` for the CPU, and why `auto` chose so. It is settled by the first wave.
    venue: Option<(Option<Arc<Gpu>>, Option<String>)>,
}

impl<'a> Waves<'a> {
    pub fn new(
        grid: &'a Grid,
        options: &SearchOptions,
        device: &'a DeviceHandle,
        cancel: &'a Cancel,
        tasks: usize,
    ) -> Self {
        let marked_rows = if options.marked_rows == usize::MAX { usize::MAX } else { 0 };
        let own = SearchOptions { marked_rows, traces: false, ..options.clone() };
        let shuffled = SearchOptions { marked_rows: 0, folds: None, ..own.clone() };
        Self {
            grid,
            options: [own, shuffled],
            device,
            cancel,
            precedents: Arc::default(),
            blank: OnceLock::new(),
            tasks,
            venue: None,
        }
    }

    /// How many series of this length go into a wave.
    pub fn size(&self, bars: usize) -> usize {
        let threads = rayon::current_num_threads();
        let by_rows = (MOST_ROWS / self.grid.combos()).min(MOST_SERIES).max(threads);
        (MOST_BARS / bars).clamp(1, by_rows)
    }

    /// A task that its own series fails has that error in its place. Any other error ends the job.
    pub fn run(&mut self, tasks: &[Task]) -> Result<Vec<Result<BacktestRecord>>> {
        self.cancel.check()?;
        memory::keep_freed();
        let series: Vec<_> = tasks.par_iter().map(|task| self.series_of(task)).collect();
        let workloads: Vec<Result<Workload>> = (series.par_iter())
            .map(|series| {
                let (real, shuffled) = series.as_ref().map_err(Clone::clone)?;
                let prices = shuffled.as_ref().unwrap_or(real);
                // A column from outside would tell the rules of the real prices, so those keep the positions that they had.
                let is_own = Workload::outside_columns(real, self.grid).is_empty();
                Workload::booked_on(if is_own { prices } else { real }, prices, self.grid)
            })
            .map(|workload| workload.map(|workload| workload.cancelled_by(self.cancel)))
            .collect();
        let mut usable: Vec<&Workload> = workloads.iter().flatten().collect();
        usable.sort_by_key(|workload| workload.bars());
        if let (None, Some(typical)) = (&self.venue, usable.get(usable.len() / 2)) {
            self.venue = Some(self.choose(typical)?);
        }
        let mut records = self.search(tasks, &workloads);
        if let (Err(error), None) = (&records, self.options[0].named_engine())
            && error.kind() == ErrorKind::Device
        {
            self.venue = Some((None, Some(auto::failure(error))));
            records = self.search(tasks, &workloads);
        }
        let records = records?;
        match records.iter().filter_map(|it| it.as_ref().err()).find(|error| error.kind() != ErrorKind::Input)
        {
            Some(error) => Err(error.clone()),
            None => Ok(records),
        }
    }

    /// The real series, and any shuffle of it.
    fn series_of<'t>(&self, task: &'t Task) -> Result<(Cow<'t, Series>, Option<Series>)> {
        let series = Workload::clip(&task.series, self.grid)?;
        let shuffled = task.shuffle.as_ref().map(|shuffle| series.shuffled(shuffle)).transpose()?;
        Ok((series, shuffled))
    }

    fn choose(&self, typical: &Workload) -> Result<(Option<Arc<Gpu>>, Option<String>)> {
        match self.options[0].named_engine() {
            Some(kind) if kind.description().on_device => {
                Ok((Some(self.device.open()?.ok_or_else(no_adapter)?), None))
            }
            Some(_) => Ok((None, None)),
            None => {
                let search = Search::new(typical, &self.options[1], &|_, _| ())?;
                auto::judge(&search, self.device, self.tasks as f64).map(|(gpu, reason)| (gpu, Some(reason)))
            }
        }
    }

    fn search(&self, tasks: &[Task], workloads: &[Result<Workload>]) -> Result<Vec<Result<BacktestRecord>>> {
        let blank = self.blank.get_or_init(|| Results::new(self.grid));
        let searches = tasks.par_iter().zip(workloads).with_max_len(1).map(|(task, workload)| {
            let options = &self.options[usize::from(task.shuffle.is_some())];
            Search::filling(blank.clone(), workload.as_ref().map_err(Clone::clone)?, options, &|_, _| ())
        });
        let (gpu, reason) = self.venue.clone().unwrap_or_default();
        let record = |search: Search, ending| {
            let is_shuffle = std::ptr::eq(search.options, &self.options[1]);
            let mut record = conclude(search, Ending { reason: reason.clone(), ..ending })?.0;
            if is_shuffle {
                record.combos.figures = record.combos.figures.for_ranking(record.ranking());
            }
            Ok(record)
        };
        let Some(gpu) = gpu else {
            let on_cpu = |search: Result<Search>| {
                let (mut search, named) = (search?, self.options[0].engine);
                let workload = search.workload;
                let engine =
                    named.unwrap_or_else(|| EngineKind::cheapest(workload, &Work::of_search(workload)).0);
                let mut built = engine.build(workload, None)?;
                built.take_precedents(&self.precedents);
                let details = search.finish(&mut *built)?;
                record(search, Ending { engine, gpu: None, reason: None, details })
            };
            return Ok(searches.map(on_cpu).collect());
        };
        let stage = searches.map(|search| {
            search.and_then(|search| {
                Ok((
                    GpuEngine::staged(&gpu, search.workload, search.options.fp32, Averaging::Cheapest)?,
                    search,
                ))
            })
        });
        let mut staged: Vec<_> = stage.collect();
        book_together(
            staged.iter_mut().flatten().filter(|(engine, search)| search.is_one_plain_call(engine)).collect(),
        )?;
        let finish = |staged: Result<(GpuEngine, Search)>| {
            let (engine, mut search) = staged?;
            let ending = auto::finish_on(&mut search, &gpu, engine)?;
            record(search, ending)
        };
        let records: Vec<_> = staged.into_iter().map(finish).collect();
        gpu.check().map(|()| records)
    }
}

fn book_together(searches: Vec<&mut (GpuEngine, Search)>) -> Result<()> {
    if searches.is_empty() {
        return Ok(());
    }
    let jobs: Vec<_> = searches.iter().map(|(engine, search)| (engine, search.folds())).collect();
    let (booked, _) = GpuEngine::book_together(&jobs)?;
    searches
        .into_iter()
        .zip(booked)
        .try_for_each(|((engine, search), booked)| search.take_booked(engine, booked))
}
