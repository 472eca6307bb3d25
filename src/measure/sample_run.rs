//! Times the search that `backtest` would run, with its real calls.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calls::Calls;
use super::demand::{Demand, HostShare};
use super::rounds::{PLANNED_ROUNDS, interleave};
use super::sample::spread;
use super::trial::{Trial, share_out};
use crate::bits::WORD_BITS;
use crate::engine::gpu::{Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, outcomes, timed};
use crate::error::Result;
use crate::limits::{SEARCH_BATCH, TABLE_ROWS};
use crate::plan::Workload;
use crate::progress::Progress;

/// The time of more is better spent on the batch sizes.
const ENOUGH_ROUNDS: f64 = 5.0;
const TABLE_BLOCKS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampleRun {
    /// Those that warm up.
    pub combos: usize,
    /// Whether they share lines or signals, so that small calls say little about them.
    pub shares_work: bool,
    /// Loading the series and laying the grid over it.
    pub preparation_seconds: f64,
    pub engines: BTreeMap<String, Sampled>,
    /// Where the search is one of many.
    pub whole_job: Option<WholeJob>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WholeJob {
    pub symbols: usize,
    pub shuffles: usize,
    /// Without those of symbols that would be skipped, as far as a sample shows.
    pub searches: usize,
    /// By engine, the seconds that a search takes among others, reading included, where a few could be run.
    pub samples: BTreeMap<String, Vec<f64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sampled {
    /// Seconds for the whole grid.
    pub samples: Vec<f64>,
    /// The shares of the combos and of the bars that were really run.
    pub combo_share: f64,
    pub bar_share: f64,
    /// Seconds for as many combos as `backtest`'s table has, with their mark-to-market figures.
    pub table_samples: Vec<f64>,
}

pub type Engines<'a> = [(EngineKind, Box<dyn Engine + 'a>)];

/// Also returns what the search would ask of a card, if there is a host's share to time.
pub fn sample_search(
    workload: &Workload,
    (search, engines): (&UsualSearch, &mut Engines),
    host: Option<&HostShare>,
    budget: f64,
    progress: Progress,
) -> Result<(BTreeMap<String, Sampled>, Option<Demand>)> {
    // The best combos tend to lie together.
    let blocks: Vec<_> = workload.warm.chunks(TABLE_ROWS / TABLE_BLOCKS).collect();
    let (table, count) =
        (Calls::of(workload, &spread(&blocks, TABLE_BLOCKS).concat(), TABLE_ROWS), engines.len());
    let (mut trials, job) = (Vec::new(), search.on(EngineKind::Gpu));
    trials
        .extend(engines.iter().map(|(kind, engine)| Trial::on(workload, search.on(*kind), *kind, &**engine)));
    trials.extend(engines.iter().map(|(kind, engine)| Trial::on(workload, &table, *kind, &**engine)));
    let on_engines = trials.len();
    trials.extend(host.map(|host| host.trial(workload, job)));
    let mut run = |trial: usize, call: &[usize]| match host.filter(|_| trial == on_engines) {
        Some(host) => host.call(call),
        None => outcomes(&mut *engines[trial % count].1, workload, call, None, trial >= count).map(drop),
    };
    let mut spent = 0.0;
    let round = timed(&mut spent, || share_out(&mut trials, budget / PLANNED_ROUNDS, &mut run))?;
    let budget = (budget - spent).min(ENOUGH_ROUNDS * round);
    let samples =
        interleave(trials.len(), budget, progress, |trial| trials[trial].time(|call| run(trial, call)))?;
    let sampled = |(index, (kind, _)): (usize, &(EngineKind, _))| {
        let sampled = Sampled {
            samples: samples[index].clone(),
            combo_share: 1.0 / trials[index].combo_scale(),
            bar_share: trials[index].bar_share(),
            table_samples: samples[count + index].clone(),
        };
        (kind.name().to_owned(), sampled)
    };
    let found = engines.iter().enumerate().map(sampled).collect();
    let demand = host.map(|host| {
        let on_cpu = (0..count).filter(|&index| !engines[index].0.description().on_device);
        let quickest = on_cpu.min_by(|&a, &b| samples[a][0].total_cmp(&samples[b][0])).unwrap_or(0);
        let (cpu_trials, host_trial) = trials.split_at_mut(on_engines);
        let cpu = (&mut cpu_trials[quickest], &mut *engines[quickest].1 as &mut dyn Engine);
        host.demand(workload, job, cpu, (&mut host_trial[0], &samples[on_engines]))
    });
    Ok((found, demand.transpose()?))
}

/// The calls of a search with no folds: on the CPU, and on a device, which takes far more combos at a time.
pub struct UsualSearch {
    cpu: Calls,
    device: Option<Calls>,
}

impl UsualSearch {
    pub fn new(workload: &Workload, gpu: Option<&Gpu>) -> Self {
        let batch = GpuEngine::call_size(gpu.is_some_and(|gpu| gpu.label.software), workload.bars());
        let differs = workload.warm.len() > SEARCH_BATCH && batch > SEARCH_BATCH;
        Self {
            cpu: Calls::search(workload, SEARCH_BATCH),
            device: differs.then(|| Calls::search(workload, batch)),
        }
    }

    pub fn on(&self, kind: EngineKind) -> &Calls {
        self.device.as_ref().filter(|_| kind.description().on_device).unwrap_or(&self.cpu)
    }
}

/// The seconds that one engine would take over a job, from about `allowance` seconds of it.
pub fn forecast(
    workload: &Workload,
    (job, marked): (&Calls, bool),
    (kind, engine): (EngineKind, &mut dyn Engine),
    allowance: f64,
) -> Result<f64> {
    let mut trial = [Trial::on(workload, job, kind, engine)];
    let mut run = |call: &[usize]| outcomes(engine, workload, call, None, marked).map(drop);
    share_out(&mut trial, allowance, |_, call| run(call))?;
    Ok(trial[0].time(run)?.0)
}

/// The shortest bar range on which a device launches every kernel.
pub fn last_word(workload: &Workload) -> Range<usize> {
    let start = workload.bar_range_limit().saturating_sub(WORD_BITS) / WORD_BITS * WORD_BITS;
    start..workload.bars().min(start + WORD_BITS)
}

/// Has a device compile the kernels of a job, and returns what a first call took over a second.
pub fn warm_up(workload: &Workload, job: &Calls, engine: &mut dyn Engine) -> Result<f64> {
    // Enough combos for the real plan.
    let level = job.levels.iter().rfind(|level| level.combos() >= 1024).unwrap_or(&job.levels[0]);
    let mut seconds = [0.0; 2];
    for seconds in &mut seconds {
        let mut call = || outcomes(engine, workload, &level.calls[0], None, false);
        timed(seconds, || workload.on_bar_range(last_word(workload), &mut call))?;
    }
    Ok((seconds[0] - seconds[1]).max(0.0))
}
