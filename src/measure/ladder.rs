//! The speed ladder: one workload on every engine.

use std::cell::OnceCell;
use std::ops::Range;
use std::time::Instant;

use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use super::calls::Calls;
use super::crowding::Crowding;
use super::gate::{self, Allowance};
use super::rounds::{PLANNED_ROUNDS, interleave, one_thread, seconds_of};
use super::rung::{Inexact, Rung};
use super::sample::Sample;
use super::sample_run::UsualSearch;
use super::sampler::{Sampler, share_out};
use super::{Context, Peers, Tolerance};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Check, Engine, EngineKind, OnBars, contrast, timed, totals};
use crate::error::{Error, Result};
use crate::ledger::Divergence;
use crate::limits::SEARCH_BATCH;
use crate::plan::{Averaging, Workload};
use crate::progress::Progress;
use crate::statistics::median;

pub const ONE_CORE: &str = "cpu-direct-1-core";
/// The rung `gpu` convolves, as `cpu-collapsed` does. This one reads integer prefix sums.
pub const GPU_SUMS: &str = "gpu-sums";
/// Combos that share work are gated in blocks of this many.
const GATED_BLOCK: usize = 64;

#[derive(Clone, Debug)]
pub struct LadderOptions {
    pub budget_seconds: f64,
    /// The combos in a call, if not as many as `backtest` would take.
    pub batch: Option<usize>,
    pub fp32: Formulation,
    pub tolerance: Tolerance,
    pub peers: Option<Peers>,
}

impl Default for LadderOptions {
    fn default() -> Self {
        let (batch, tolerance, peers) = Default::default();
        Self { budget_seconds: 10.0, batch, fp32: Formulation::Certified, tolerance, peers }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LadderRecord {
    #[serde(flatten)]
    pub context: Context,
    pub batch: usize,
    pub rungs: Vec<Rung>,
    /// The last bars, on which the engines were gated and their trades counted, unless that was done on all.
    pub gated_bars: Option<usize>,
}

impl LadderRecord {
    pub fn speed(&self, name: &str) -> Option<f64> {
        self.rungs.iter().find(|rung| !rung.peer && rung.name == name)?.per_second
    }

    /// Fails if any rung failed its gate.
    pub fn verdict(&self) -> Result<()> {
        let failure = self
            .rungs
            .iter()
            .find_map(|rung| Some(format!("{} got no speed: {}", rung.name, rung.failure.as_ref()?)));
        failure.map_or(Ok(()), |failure| Err(Error::gate(failure)))
    }
}

/// A rung that passed its gate.
struct TimedRung<'a> {
    rung: usize,
    kind: EngineKind,
    engine: Box<dyn Engine + 'a>,
    one_core: Option<ThreadPool>,
    ledger_seconds: f64,
    seconds: f64,
}

pub fn ladder(
    workload: &Workload,
    gpu: Option<&Gpu>,
    options: &LadderOptions,
    progress: Progress,
) -> Result<LadderRecord> {
    let (crowding, allowance) = (Crowding::watch(), Allowance::new(options.budget_seconds));
    // Peers ran the whole grid.
    let least = if options.peers.is_some() { workload.warm.len() } else { GATED_BLOCK };
    let combos = &Sample::new(workload, least).combos;
    let context = Context::new(workload, combos.len(), gpu);
    let reference = &mut *gate::reference(workload, combos, allowance.per_bar_start(workload, combos))?;
    let (mut rungs, start) = (Vec::new(), Instant::now());
    if let Some(peers) = &options.peers {
        peers.require_same_workload(workload, &context.workload)?;
        rungs.extend(peers.rungs(&totals(reference, workload, &workload.warm)?.0));
    }

    let kinds = EngineKind::ALL.into_iter().filter(|kind| kind.description().check != Check::IsDefinition);
    let (mut passed, bars) = (Vec::new(), allowance.bars(workload, combos));
    let mut named = vec![(ONE_CORE, EngineKind::CpuDirect)];
    named.extend(kinds.map(|kind| (kind.name(), kind)));
    named.extend(
        (gpu.is_some() && options.fp32.is_certified() && workload.has_sums())
            .then_some((GPU_SUMS, EngineKind::Gpu)),
    );
    for (name, kind) in named {
        progress(&format!("gating {name}"), 0.0);
        let threads = if name == ONE_CORE { 1 } else { context.machine.threads };
        let no_adapter =
            (kind.description().on_device && gpu.is_none()).then(|| "no adapter was found".into());
        let mut rung = Rung {
            name: name.into(),
            threads,
            absence: kind.obstacle(workload).or(no_adapter),
            ..Rung::default()
        };
        if let Some(reason) = options.fp32.off_device(workload).filter(|_| kind.description().on_device) {
            rung.failure =
                options.tolerance.check_absent(options.fp32.name(), &reason).err().map(|it| it.to_string());
            rung.absence = Some(format!("{} is not timed, since {reason}", options.fp32.name()));
        }
        if rung.absence.is_none() {
            let mut engine: Box<dyn Engine> = match gpu.filter(|_| kind.description().on_device) {
                Some(gpu) => {
                    let averaging = if name == GPU_SUMS { Averaging::Sums } else { Averaging::Convolution };
                    let mut engine = GpuEngine::averaging(gpu, workload, options.fp32, averaging)?;
                    engine.tune_on_hardware()?;
                    Box::new(engine)
                }
                None => kind.build(workload, None)?,
            };
            let comparison = contrast(
                &mut OnBars(reference, bars.clone()),
                &mut OnBars(&mut *engine, bars.clone()),
                workload,
                combos,
            )?;
            rung.trades = Some(comparison.combos.iter().map(|combo| combo.candidate.trades).sum());
            let gated = if kind.description().on_device && options.fp32 != Formulation::Certified {
                let found = Divergence::new(&comparison.combos, comparison.rechecked);
                rung.inexact =
                    Some(Inexact { count_shift: found.count_shift, worst_pnl_bp: found.worst_pnl_bp });
                options.tolerance.check(options.fp32.name(), &found)
            } else {
                gate::require_exact(name, workload, combos, &comparison)
            };
            rung.failure = gated.err().map(|error| error.to_string());
            if rung.failure.is_none() {
                let one_core = (name == ONE_CORE).then(one_thread).transpose()?;
                passed.push(TimedRung {
                    rung: rungs.len(),
                    kind,
                    engine,
                    one_core,
                    ledger_seconds: 0.0,
                    seconds: 0.0,
                });
            }
        }
        rungs.push(rung);
    }

    let one_call = options.batch.map(|batch| Calls::call(workload, &Sample::new(workload, batch), batch));
    let (search, job_combos) = (OnceCell::new(), options.batch.unwrap_or(workload.warm.len()));
    let job = |kind| {
        one_call.as_ref().unwrap_or_else(|| search.get_or_init(|| UsualSearch::new(workload, gpu)).on(kind))
    };
    let batch = options.batch.unwrap_or(job_combos.min(SEARCH_BATCH));
    let budget = (options.budget_seconds - start.elapsed().as_secs_f64()).max(options.budget_seconds / 2.0);
    let sampler = |timed_rung: &TimedRung| {
        Sampler::on(workload, job(timed_rung.kind), timed_rung.kind, &*timed_rung.engine)
    };
    let (mut samplers, mut spent) = (passed.iter().map(sampler).collect::<Vec<_>>(), 0.0);
    let mut run = |subject: usize, calls: &[Vec<usize>], bars| passed[subject].run(workload, calls, bars);
    timed(&mut spent, || share_out(&mut samplers, budget / PLANNED_ROUNDS, &mut run))?;
    let samples = interleave(samplers.len(), budget - spent, progress, |subject| {
        samplers[subject].time(&mut |calls, bars| run(subject, calls, bars))
    })?;
    for ((timed_rung, sampler), samples) in passed.iter().zip(&samplers).zip(samples) {
        let rung = &mut rungs[timed_rung.rung];
        rung.per_second = Some(job_combos as f64 / median(&samples));
        // The host cannot see what the device's own ledger takes, which `roofs` measures.
        let books_itself = matches!(timed_rung.engine.books(), Some(Ok(_)));
        rung.ledger_share = (!books_itself).then(|| timed_rung.ledger_seconds / timed_rung.seconds);
        rung.samples = samples.iter().map(|seconds| seconds * batch as f64 / job_combos as f64).collect();
        let combo_share = if options.batch.is_some() { 1.0 } else { 1.0 / sampler.combo_scale() };
        rung.timed_share = Some(combo_share * sampler.bar_share()).filter(|&share| share < 1.0);
    }
    Ok(LadderRecord {
        context: context.with_crowding(crowding.share()),
        batch,
        rungs,
        gated_bars: (bars.start > 0).then_some(bars.len()),
    })
}

impl TimedRung<'_> {
    fn run(&mut self, workload: &Workload, calls: &[Vec<usize>], bars: Range<usize>) -> Result<f64> {
        let engine = &mut OnBars(&mut *self.engine, bars);
        let mut call = |call: &Vec<usize>| {
            totals(engine, workload, call).map(|(_, effort)| self.ledger_seconds += effort.phases.ledger)
        };
        let mut run = || seconds_of(|| calls.iter().try_for_each(&mut call));
        let seconds = match &self.one_core {
            Some(pool) => pool.install(run)?,
            None => run()?,
        };
        self.seconds += seconds;
        Ok(seconds)
    }
}
