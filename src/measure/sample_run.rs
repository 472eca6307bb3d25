//! Times the search that `backtest` would run, with its real calls.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calls::Calls;
use super::demand::{Demand, HostShare};
use super::rounds::{interleave, seconds_of};
use super::sampler::{Sampler, share_out};
use crate::bits::WORD_BITS;
use crate::engine::gpu::{Gpu, GpuEngine};
use crate::engine::{
    Engine, EngineKind, OnBars, Wanted, bare_figures, host_outcomes, outcomes, side_by_side, timed,
};
use crate::error::Result;
use crate::limits::{SEARCH_BATCH, TABLE_ROWS};
use crate::plan::Workload;
use crate::progress::Progress;
use crate::statistics::spread;

/// The budget is spread over this many rounds. A small sample misleads more than a noisy one does.
const SIZED_ROUNDS: f64 = 2.0;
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
    let (mut samplers, job) = (Vec::new(), search.on(EngineKind::Gpu));
    samplers.extend(
        engines.iter().map(|(kind, engine)| Sampler::on(workload, search.on(*kind), *kind, &**engine)),
    );
    samplers.extend(engines.iter().map(|(kind, engine)| Sampler::on(workload, &table, *kind, &**engine)));
    let (on_engines, marked) = (samplers.len(), Wanted { folds: None, is_marked: true });
    samplers.extend(host.map(|host| host.sampler(workload, job)));
    let mut run = |sampler: usize, calls: &[Vec<usize>], bars: Range<usize>| match host
        .filter(|_| sampler == on_engines)
    {
        Some(host) => host.time(calls, bars),
        None => seconds_of(|| {
            side_by_side(&mut *engines[sampler % count].1, calls.len(), |engine, call| {
                let engine = &mut OnBars(engine, bars.clone());
                match sampler < count {
                    true => bare_figures(engine, workload, &calls[call], None).map(drop),
                    false if workload.warm.len() > TABLE_ROWS => {
                        host_outcomes(engine, workload, &calls[call], marked).map(drop)
                    }
                    false => outcomes(engine, workload, &calls[call], marked, None).map(drop),
                }
            })
        }),
    };
    let mut spent = 0.0;
    let round = timed(&mut spent, || share_out(&mut samplers, budget / SIZED_ROUNDS, &mut run))?;
    let budget = (budget - spent).min(ENOUGH_ROUNDS * round);
    let samples = interleave(samplers.len(), budget, progress, |sampler| {
        samplers[sampler].time(&mut |calls, bars| run(sampler, calls, bars))
    })?;
    let sampled = |(index, (kind, _)): (usize, &(EngineKind, _))| {
        let sampled = Sampled {
            samples: samples[index].clone(),
            combo_share: 1.0 / samplers[index].combo_scale(),
            bar_share: samplers[index].bar_share(),
            table_samples: samples[count + index].clone(),
        };
        (kind.name().to_owned(), sampled)
    };
    let found = engines.iter().enumerate().map(sampled).collect();
    let demand = host.map(|host| {
        let on_cpu = (0..count).filter(|&index| !engines[index].0.description().on_device);
        let quickest = on_cpu.min_by(|&a, &b| samples[a][0].total_cmp(&samples[b][0])).unwrap_or(0);
        let (cpu_samplers, host_sampler) = samplers.split_at_mut(on_engines);
        let cpu = (&mut cpu_samplers[quickest], &mut *engines[quickest].1 as &mut dyn Engine);
        host.demand(workload, job, cpu, (&mut host_sampler[0], &samples[on_engines]))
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

/// The shortest bar range on which a device launches every kernel.
pub fn last_word(workload: &Workload) -> Range<usize> {
    let start = workload.bar_range_limit().saturating_sub(WORD_BITS) / WORD_BITS * WORD_BITS;
    start..workload.bars().min(start + WORD_BITS)
}

/// Has a device compile the kernels of a job, and returns what a first call took over a second.
pub fn warm_up(workload: &Workload, job: &Calls, engine: &mut dyn Engine) -> Result<f64> {
    // Enough combos for the real plan.
    let level = job.levels.iter().rfind(|level| level.combos() >= 1024).unwrap_or(&job.levels[0]);
    let engine = &mut OnBars(engine, last_word(workload));
    // A grid that fits the table is marked to market in its one pass.
    let wanted = Wanted { folds: None, is_marked: workload.warm.len() <= TABLE_ROWS };
    let mut call = || seconds_of(|| outcomes(engine, workload, &level.calls[0], wanted, None).map(drop));
    Ok((call()? - call()?).max(0.0))
}
