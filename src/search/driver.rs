//! Runs every search: one, or several side by side on the CPU or in shared submissions on the GPU.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::auto::{BuildCpu, Sharing, may_use_a_gpu};
use super::ending::{Ending, conclude, finish_on};
use super::memory;
use super::options::SearchOptions;
use super::record::BacktestRecord;
use super::results::Results;
use super::run::Search;
use crate::cancel::Cancel;
use crate::engine::gpu::{DeviceHandle, Gpu, GpuEngine, no_adapter};
use crate::engine::{Engine, EngineKind};
use crate::error::{ErrorKind, Result};
use crate::market::{SIGNAL_MEMORY_BYTES, Series, Shuffle};

use crate::plan::{Averaging, PlanCache, Work, Workload};
use crate::progress::Progress;
use crate::strategy::Grid;

/// The tasks that run together hold no more bars, results or series than these, unless one series has more.
pub const MOST_BARS: usize = 1 << 21;
const MOST_ROWS: usize = 1 << 18;
const MOST_SERIES: usize = 32;

/// A search of a series, or of one of its shuffles.
#[derive(Clone)]
pub struct Task {
    pub series: Arc<Series>,
    pub shuffle: Option<Shuffle>,
}

/// Runs the tasks of one job on this machine.
pub struct Driver<'a> {
    pub grid: &'a Grid,
    /// For the series themselves, and for their shuffles.
    options: [SearchOptions; 2],
    device: &'a DeviceHandle,
    /// It stops with the job, and also to end the calls that another worker has overtaken.
    stop: Cancel,
    plan_cache: Arc<PlanCache>,
    /// With no figure. A copy is far quicker than new ones.
    blank: OnceLock<Results>,
    /// How many tasks the whole job has.
    pub tasks: usize,
    /// Made for the first tasks, and kept for the rest.
    pub choice: Option<Choice>,
}

pub enum Choice {
    /// With the reason, where `auto` chose it.
    Cpu(Option<&'static str>),
    Gpu(Arc<Gpu>),
    Shared(Box<Sharing>),
}

/// A search, and how it ended if it has.
type Running<'a> = (Search<'a>, Option<Ending>);

impl<'a> Driver<'a> {
    pub fn new(
        grid: &'a Grid,
        options: &SearchOptions,
        device: &'a DeviceHandle,
        cancel: &Cancel,
        tasks: usize,
    ) -> Self {
        let shuffled = SearchOptions { marked_rows: 0, traces: false, folds: None, ..options.clone() };
        let (options, plan_cache, blank) = ([options.clone(), shuffled], Arc::default(), OnceLock::new());
        Self { grid, options, device, stop: cancel.child(), plan_cache, blank, tasks, choice: None }
    }

    /// How many series of this length are run together.
    pub fn size(&self, bars: usize) -> usize {
        let threads = rayon::current_num_threads();
        let by_rows = (MOST_ROWS / self.grid.combos()).min(MOST_SERIES).max(threads);
        let signals = self.grid.combos().div_ceil(self.grid.combos_per_signal()) * bars;
        // Each position takes two bits, and one more while it is booked.
        let by_signals =
            if self.grid.books_signals() { 2 * SIGNAL_MEMORY_BYTES / signals } else { usize::MAX };
        (MOST_BARS / bars).min(by_signals).clamp(1, by_rows)
    }

    pub fn check(&self) -> Result<()> {
        self.stop.check()
    }

    /// A task that its own series fails has that error in its place. Any other error ends the job.
    pub fn run(&mut self, tasks: &[Task], progress: Progress) -> Result<Vec<Result<BacktestRecord>>> {
        self.stop.check()?;
        if self.tasks > 1 {
            memory::keep_freed();
        }
        let series: Vec<_> = tasks.par_iter().map(|task| self.series_of(task)).collect();
        let workloads: Vec<Result<Workload>> = (series.par_iter())
            .map(|series| {
                let (decided_on, prices) = series.as_ref().map_err(Clone::clone)?;
                Workload::booked_on(decided_on, prices.as_ref().unwrap_or(decided_on), self.grid)
            })
            .map(|workload| workload.map(|workload| workload.cancelled_by(&self.stop)))
            .collect();
        let (grid, options) = (self.grid, &self.options);
        let blank = (self.tasks > 1).then(|| self.blank.get_or_init(|| Results::new(grid)));
        let searches = tasks.par_iter().zip(&workloads).with_max_len(1).map(|(task, workload)| {
            let (workload, options) =
                (workload.as_ref().map_err(Clone::clone)?, &options[usize::from(task.shuffle.is_some())]);
            let results = blank.cloned().unwrap_or_else(|| Results::new(grid));
            Ok((Search::new(results, workload, options, progress)?, None))
        });
        let mut searches: Vec<Result<Running>> = searches.collect();

        let mut usable: Vec<&mut Running> = searches.iter_mut().flatten().collect();
        usable.sort_by_key(|(search, _)| search.workload.bars());
        if let (None, Some((typical, _))) = (&self.choice, usable.get(usable.len() / 2)) {
            self.choice = Some(self.choose(typical.workload)?);
        }
        match &self.choice {
            Some(Choice::Gpu(gpu)) => run_on_gpu(gpu, usable)?,
            Some(Choice::Shared(sharing)) => {
                let build: BuildCpu = &|workload| Ok(self.build_cpu(workload)?.1);
                let searches = usable.into_iter().map(|running| &mut running.0).collect();
                sharing.run(searches, options[0].engine.is_none().then_some(build), &self.stop, progress)?;
            }
            _ => {}
        }
        let records: Vec<_> = searches
            .into_par_iter()
            .zip(tasks)
            .with_max_len(1)
            .map(|(running, task)| self.finish(running?, task))
            .collect();
        self.stop.check()?;
        match records.iter().filter_map(|it| it.as_ref().err()).find(|error| error.kind() != ErrorKind::Input)
        {
            Some(error) => Err(error.clone()),
            None => Ok(records),
        }
    }

    /// The series that the positions come from, and the one that they are booked on if that is another.
    fn series_of<'t>(&self, task: &'t Task) -> Result<(Cow<'t, Series>, Option<Series>)> {
        let (grid, real) = (self.grid, Workload::cut(&task.series, self.grid)?);
        match task.shuffle.as_ref().map(|shuffle| real.shuffled(shuffle, grid.has_function())).transpose()? {
            Some(shuffled) if Workload::outside_columns(&real, grid).is_empty() => {
                Ok((grid.signalled(Cow::Owned(shuffled))?, None))
            }
            // A column from outside would tell the rules of the real prices, so those keep the positions that they had.
            shuffled => Ok((grid.signalled(real)?, shuffled)),
        }
    }

    fn choose(&self, typical: &Workload) -> Result<Choice> {
        let (device, named) = (self.device, self.options[0].named_engine());
        let is_list = device.choice.adapter.as_ref().is_some_and(|adapter| adapter.contains(','));
        let is_asked_for = device.choice.adapter.is_some() || device.choice.backend.is_some();
        let shared = || Choice::Shared(Sharing::new(device.start_opening(self.grid)).into());
        Ok(match named {
            Some(EngineKind::Gpu)
                if is_list && self.options[0].fp32.is_certified() && device.open_all()?.len() > 1 =>
            {
                shared()
            }
            Some(EngineKind::Gpu) => Choice::Gpu(device.open()?.ok_or_else(no_adapter)?),
            Some(_) => Choice::Cpu(None),
            // An adapter that was asked for must exist, even if it goes unused.
            None if is_asked_for && device.open()?.is_none() => return Err(no_adapter()),
            None if typical.signals().is_some() => {
                Choice::Cpu(Some("sending signals to a GPU would take longer than booking them"))
            }
            None if may_use_a_gpu(typical, self.tasks) => shared(),
            None => Choice::Cpu(Some("the job is too short to pay for starting a GPU")),
        })
    }

    fn build_cpu<'w>(&self, workload: &'w Workload<'w>) -> Result<(EngineKind, Box<dyn Engine + 'w>)> {
        let named = self.options[0].engine.filter(|&kind| kind != EngineKind::Gpu);
        let kind = named.unwrap_or_else(|| EngineKind::cheapest(workload, &Work::of_search(workload)).0);
        let mut engine = kind.build(workload, None)?;
        if self.tasks > 1 {
            engine.use_plan_cache(&self.plan_cache);
        }
        Ok((kind, engine))
    }

    /// Runs on the CPU whatever is left.
    fn finish(&self, (mut search, ending): Running, task: &Task) -> Result<BacktestRecord> {
        let (reason, busiest) = match &self.choice {
            Some(Choice::Cpu(reason)) => (reason.map(Into::into), None),
            Some(Choice::Shared(sharing)) => (Some(sharing.describe()), sharing.busiest()),
            _ => (None, None),
        };
        let ending = match ending {
            Some(ending) => ending,
            None => {
                let (kind, mut engine) = self.build_cpu(search.workload)?;
                let details = search.finish(&mut *engine)?;
                let engine = if busiest.as_ref().is_some_and(|it| it.1) { EngineKind::Gpu } else { kind };
                Ending { engine, gpu: busiest.map(|(gpu, _)| (gpu, None)), details }
            }
        };
        let mut record = conclude(search, ending, reason)?;
        if task.shuffle.is_some() {
            record.combos.figures = record.combos.figures.for_ranking(record.ranking());
        }
        Ok(record)
    }
}

fn run_on_gpu(gpu: &Arc<Gpu>, mut searches: Vec<&mut Running>) -> Result<()> {
    let staged = searches
        .par_iter_mut()
        .with_max_len(1)
        .map(|(search, _)| GpuEngine::staged(gpu, search.workload, search.options.fp32, Averaging::Cheapest));
    let mut engines = staged.collect::<Result<Vec<_>>>()?;
    let pairs = engines.iter_mut().zip(searches.iter_mut().map(|running| &mut running.0));
    let short: Vec<_> = pairs.filter(|(engine, search)| search.is_one_call(*engine)).collect();
    if short.len() > 1 {
        let jobs: Vec<_> = short
            .iter()
            .map(|(engine, search)| (&**engine, &search.workload.warm[..], search.wanted()))
            .collect();
        let (booked, _) = GpuEngine::book_together(&jobs)?;
        short
            .into_iter()
            .zip(booked)
            .try_for_each(|((engine, search), booked)| search.take_booked(engine, booked))?;
    }
    for (engine, (search, ending)) in engines.into_iter().zip(searches) {
        *ending = Some(finish_on(search, gpu, engine)?);
    }
    gpu.check()
}
