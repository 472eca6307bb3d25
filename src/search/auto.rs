//! Runs searches on the CPU and on GPUs at once. The CPU starts straight away, and each GPU joins once it is open.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::run::{Asking, Search};
use super::schedule::{CPU, Schedule};
use crate::cancel::Cancel;
use crate::engine::gpu::{Formulation, Gpu, GpuEngine, Opening};
use crate::engine::{Engine, EngineKind, side_by_side};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Averaging, Work, Workload};
use crate::progress::Progress;

/// Slower than any core with vectors, so a job under [`OPENING_SECONDS`] at this rate is over before a GPU could open.
const SLOW_MULTIPLY_ADDS_PER_SECOND: f64 = 1e10;
const OPENING_SECONDS: f64 = 0.5;
const POLL: Duration = Duration::from_millis(2);

pub type BuildCpu<'b> = &'b (dyn for<'w> Fn(&'w Workload<'w>) -> Result<Box<dyn Engine + 'w>> + Sync);

/// For a job of this many searches like this one.
pub fn may_use_a_gpu(workload: &Workload, searches: usize) -> bool {
    let (_, cost) = EngineKind::cheapest(workload, &Work::of_search(workload));
    searches as f64 * cost / rayon::current_num_threads() as f64
        > OPENING_SECONDS * SLOW_MULTIPLY_ADDS_PER_SECOND
}

/// The CPU and the GPUs of one job.
pub struct Sharing {
    opening: Opening,
    schedule: Mutex<Schedule>,
    start: Instant,
    threads: usize,
    feeders: OnceLock<Vec<Feeder>>,
}

struct Feeder {
    gpu: Arc<Gpu>,
    /// Its host work has threads of its own, so that it never queues behind the CPU's batches.
    pool: ThreadPool,
    failure: OnceLock<Error>,
}

/// The searches that are in memory together.
struct Round<'r, 'a> {
    sharing: &'r Sharing,
    searches: Vec<(Asking<'a>, Mutex<&'r mut Search<'a>>)>,
    /// Each with its search, in the searches' order.
    batches: Vec<(usize, Cow<'a, [usize]>)>,
    changed: Condvar,
    stop: &'r Cancel,
    progress: Progress<'r>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sharing {
    pub fn new(opening: Opening) -> Self {
        Self {
            opening,
            schedule: Mutex::default(),
            start: Instant::now(),
            threads: rayon::current_num_threads(),
            feeders: OnceLock::new(),
        }
    }

    fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// `None` until the GPUs are open.
    fn feeders(&self) -> Option<&[Feeder]> {
        let feeder = |gpu: &Arc<Gpu>| {
            Some(Feeder {
                gpu: Arc::clone(gpu),
                pool: ThreadPoolBuilder::new().num_threads(self.threads).build().ok()?,
                failure: OnceLock::new(),
            })
        };
        let gpus = self.opening.get()?;
        Some(self.feeders.get_or_init(|| gpus.iter().flatten().filter_map(feeder).collect()))
    }

    /// Why no GPU can help, once that is known.
    fn obstacle(&self) -> Option<&Error> {
        let feeders = self.feeders()?;
        let failure =
            feeders.first().and_then(|feeder| feeder.failure.get()).or(self.opening.get()?.as_ref().err());
        failure.filter(|_| feeders.iter().all(|feeder| feeder.failure.get().is_some()))
    }

    /// The GPU that has run the most, if any has run a batch, and whether the GPUs have run more than the CPU.
    pub fn busiest(&self) -> Option<(Arc<Gpu>, bool)> {
        let schedule = lock(&self.schedule);
        let shares =
            self.feeders()?.iter().zip(1..).map(|(feeder, worker)| (feeder, schedule.share_of(worker)));
        let (feeder, _) = shares.filter(|it| it.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((Arc::clone(&feeder.gpu), schedule.share_of(CPU) < 0.5))
    }

    /// Who has run what.
    pub fn describe(&self) -> String {
        let (schedule, feeders) = (lock(&self.schedule), self.feeders().unwrap_or_default());
        let names = ["the CPU"].into_iter().chain(feeders.iter().map(|feeder| &*feeder.gpu.label.name));
        let shares = names
            .zip(0..)
            .map(|(name, worker)| (name, 100.0 * schedule.share_of(worker)))
            .filter(|it| it.1 > 0.0);
        let mut parts: Vec<String> = shares.map(|(name, share)| format!("{name} ran {share:.0}%")).collect();
        if schedule.share_of(CPU) == 1.0 || parts.is_empty() {
            parts.clear();
        }
        let failures = feeders
            .iter()
            .filter_map(|feeder| feeder.failure.get())
            .chain(self.opening.get().and_then(|it| it.as_ref().err()));
        parts.extend(failures.map(|failure| failure.message().to_owned()));
        if parts.is_empty() { "it finished before a GPU gave any result".into() } else { parts.join("; ") }
    }

    /// Gives every combo its figures, unless no GPU can help the CPU. The searches' workloads must stop with `stop`.
    pub fn run(
        &self,
        searches: Vec<&mut Search>,
        cpu: Option<BuildCpu>,
        stop: &Cancel,
        progress: Progress,
    ) -> Result<()> {
        if searches.is_empty() || (cpu.is_some() && self.obstacle().is_some()) {
            return Ok(());
        }
        let batches = searches.iter().enumerate().flat_map(|(place, search)| {
            search
                .workload
                .calls(&search.workload.warm, search.largest_batch())
                .into_iter()
                .map(move |combos| (place, combos))
        });
        let batches: Vec<_> = batches.collect();
        lock(&self.schedule).begin(
            batches.iter().map(|(place, combos)| (combos.len() * searches[*place].workload.bars()) as f64),
        );
        let searches = searches.into_iter().map(|search| (search.asking(), Mutex::new(search))).collect();
        let round = &Round { sharing: self, searches, batches, changed: Condvar::new(), stop, progress };
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| round.on_gpus());
            (round.on_cpu(cpu), stop.cancel(), round.changed.notify_all()).0
        });
        stop.resume();
        round.searches.iter().for_each(|(_, search)| lock(search).count_all_as_done());
        // Whoever finishes the last batch stops the others in the middle of theirs.
        if lock(&self.schedule).share_finished() == 1.0 { stop.check() } else { outcome }
    }
}

impl Round<'_, '_> {
    fn wait_while(&self, is_waiting: impl Fn(&Schedule) -> bool) -> Result<()> {
        let mut schedule = lock(&self.sharing.schedule);
        while self.stop.check().is_ok() && is_waiting(&schedule) {
            schedule = self.changed.wait_timeout(schedule, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        self.stop.check()
    }

    fn finish(&self, worker: usize, batches: &[usize]) {
        let mut schedule = lock(&self.sharing.schedule);
        schedule.finish(worker, batches);
        (self.progress)("backtesting", schedule.share_finished());
        if schedule.share_finished() == 1.0 {
            self.stop.cancel();
            self.changed.notify_all();
        }
    }

    /// Ends only with an error, which after the last batch is that it was stopped.
    fn on_cpu(&self, build: Option<BuildCpu>) -> Result<()> {
        let sharing = self.sharing;
        let Some(build) = build else {
            self.wait_while(|_| sharing.obstacle().is_none())?;
            return sharing.obstacle().cloned().map_or(Ok(()), Err);
        };
        loop {
            // It rests here and not between batches, where a thread may hold something that a GPU waits for.
            self.wait_while(|schedule| schedule.cpu_rests(sharing.now()))?;
            let next = AtomicUsize::new(0);
            let places = || {
                std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                    .take_while(|&place| place < self.searches.len())
            };
            let lanes = (0..sharing.threads.min(self.searches.len())).into_par_iter().with_max_len(1);
            lanes.try_for_each(|_| places().try_for_each(|place| self.search_on_cpu(place, build)))?;
        }
    }

    fn search_on_cpu(&self, place: usize, build: BuildCpu) -> Result<()> {
        let ((asking, search), Sharing { schedule, .. }) = (&self.searches[place], self.sharing);
        let [first, end] =
            [place, place + 1].map(|place| self.batches.partition_point(|batch| batch.0 < place));
        if (first..end).all(|batch| lock(schedule).is_finished(batch))
            || lock(schedule).cpu_rests(self.sharing.now())
        {
            return Ok(());
        }
        asking.prepare();
        side_by_side(&mut *build(asking.workload)?, end - first, |engine, index| {
            let (batch, combos) = (first + index, &self.batches[first + index].1);
            if lock(schedule).start_on_cpu(batch, self.sharing.now()) {
                let found = asking.ask(engine, combos, None)?;
                lock(search).keep(combos, found);
                self.finish(CPU, &[batch]);
            }
            Ok(())
        })
    }

    fn on_gpus(&self) {
        let Ok(()) = self.wait_while(|_| self.sharing.opening.get().is_none()) else { return };
        let feeders = self.sharing.feeders().into_iter().flatten().zip(1..);
        std::thread::scope(|scope| {
            for (feeder, worker) in feeders.filter(|(feeder, _)| feeder.failure.get().is_none()) {
                scope.spawn(move || {
                    let outcome =
                        crate::panics::contain(|| feeder.pool.install(|| self.on_gpu(&feeder.gpu, worker)));
                    if let Err(error) = outcome.unwrap_or_else(|cause| Err(Error::device(cause)))
                        && error.kind() != ErrorKind::Cancelled
                    {
                        feeder.failure.set(error).ok();
                        lock(&self.sharing.schedule).leave(worker);
                    }
                });
            }
        });
    }

    fn on_gpu(&self, gpu: &Gpu, worker: usize) -> Result<()> {
        let (mut engines, most) =
            (BTreeMap::<usize, GpuEngine>::new(), GpuEngine::call_size(gpu.label.software, 1) as f64);
        loop {
            self.stop.check()?;
            let taken = lock(&self.sharing.schedule).take(worker, most, self.sharing.now());
            let mut combos = BTreeMap::<usize, Vec<usize>>::new();
            taken
                .iter()
                .map(|&batch| &self.batches[batch])
                .for_each(|(place, some)| combos.entry(*place).or_default().extend(&**some));
            combos.values_mut().for_each(|combos| combos.par_sort());
            engines.retain(|place, _| combos.contains_key(place));
            let stage = |&place: &usize| {
                Ok((
                    place,
                    GpuEngine::staged(
                        gpu,
                        self.searches[place].0.workload,
                        Formulation::Certified,
                        Averaging::Cheapest,
                    )?,
                ))
            };
            let missing = combos.par_iter().map(|it| it.0).filter(|place| !engines.contains_key(place));
            engines.extend(missing.map(stage).collect::<Result<Vec<_>>>()?);

            let mut calls = Vec::new();
            for (&place, combos) in &combos {
                let size = lock(&self.searches[place].1).batch_for(&engines[&place]);
                calls.extend(
                    self.searches[place].0.workload.calls(combos, size).into_iter().map(|call| (place, call)),
                );
            }
            // Short series share submissions.
            let are_short = calls.len() > 1
                && calls.len() == combos.len()
                && calls.iter().all(|call| self.searches[call.0].0.suits_a_device());
            let jobs: Vec<_> = calls
                .iter()
                .map(|(place, call)| (&engines[place], &**call, self.searches[*place].0.wanted()))
                .collect();
            let mut booked =
                if are_short { GpuEngine::book_together(&jobs)?.0 } else { Vec::new() }.into_iter();
            for (place, call) in &calls {
                let ((asking, search), engine) =
                    (&self.searches[*place], engines.get_mut(place).expect("it was staged"));
                let found = asking.ask(engine, call, booked.next())?;
                gpu.check()?;
                lock(search).keep(call, found);
            }
            self.finish(worker, &taken);
        }
    }
}
