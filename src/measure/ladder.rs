//! The speed ladder: one workload on every engine.

use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use super::rounds::{interleave, one_thread, wall_clock};
use super::rung::{Inexact, Rung};
use super::sample::Sample;
use super::{Context, Peers, Tolerance, gate};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, Gate, contrast, totals};
use crate::error::{Error, Result};
use crate::ledger::Divergence;
use crate::plan::Workload;
use crate::progress::Progress;
use crate::statistics::median;

pub const ONE_CORE: &str = "cpu-direct-1-core";

pub struct LadderOptions {
    pub budget_seconds: f64,
    /// The combos in a call, if not the sample once over.
    pub batch: Option<usize>,
    pub fp32: Formulation,
    pub tolerance: Tolerance,
    pub peers: Option<Peers>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LadderRecord {
    #[serde(flatten)]
    pub context: Context,
    pub batch: usize,
    pub rungs: Vec<Rung>,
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
struct Climber<'a> {
    rung: usize,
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
    // Peers ran the whole grid, and a two-length grid shows its sharing only in a large call.
    let least = if options.peers.is_some() { workload.warm.len() } else { options.batch.unwrap_or(1) };
    let sample = Sample::new(workload, if workload.shares_lines() { least.max(1024) } else { least });
    let (combos, batch) = (&sample.combos, options.batch.unwrap_or(sample.combos.len()));
    let context = Context::new(workload, combos.len(), gpu);
    let reference = &mut *gate::reference(workload, combos, gate::per_bar_start(workload, combos))?;
    let mut rungs = Vec::new();
    if let Some(peers) = &options.peers {
        peers.require_same_workload(workload, &context.workload)?;
        rungs.extend(peers.rungs(&totals(reference, workload, &workload.warm)?.0));
    }

    let kinds = EngineKind::ALL.into_iter().filter(|kind| kind.description().gate != Gate::IsDefinition);
    let mut climbers = Vec::new();
    for (name, kind) in
        [(ONE_CORE, EngineKind::CpuDirect)].into_iter().chain(kinds.map(|kind| (kind.name(), kind)))
    {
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
        if rung.absence.is_none() {
            let mut engine: Box<dyn Engine> = match gpu.filter(|_| kind.description().on_device) {
                Some(gpu) => {
                    let mut engine = GpuEngine::new(gpu, workload, options.fp32)?;
                    engine.tune()?;
                    Box::new(engine)
                }
                None => kind.build(workload, None)?,
            };
            let comparison = contrast(reference, &mut *engine, workload, combos)?;
            rung.trades = Some(comparison.combos.iter().map(|combo| combo.candidate.trades).sum());
            let gated = if kind.description().on_device && options.fp32 != Formulation::Certified {
                let found = Divergence::new(&comparison.combos, comparison.rechecked);
                rung.inexact =
                    Some(Inexact { count_shift: found.count_shift, worst_pnl_bp: found.worst_pnl_bp });
                options.tolerance.check(options.fp32, &found)
            } else {
                gate::require_exact(name, workload, combos, &comparison)
            };
            rung.failure = gated.err().map(|error| error.to_string());
            if rung.failure.is_none() {
                let one_core = (name == ONE_CORE).then(one_thread).transpose()?;
                climbers.push(Climber {
                    rung: rungs.len(),
                    engine,
                    one_core,
                    ledger_seconds: 0.0,
                    seconds: 0.0,
                });
            }
        }
        rungs.push(rung);
    }

    let calls = sample.calls(batch);
    let samples = interleave(climbers.len(), options.budget_seconds, progress, |subject| {
        climbers[subject].time(workload, &calls)
    })?;
    for (climber, samples) in climbers.iter().zip(samples) {
        let rung = &mut rungs[climber.rung];
        rung.per_second = Some(batch as f64 / median(&samples));
        // The host cannot see what the device's own ledger takes, which `roofs` measures.
        let books_itself = matches!(climber.engine.books(), Some(Ok(_)));
        rung.ledger_share = (!books_itself).then(|| climber.ledger_seconds / climber.seconds);
        rung.samples = samples;
    }
    Ok(LadderRecord { context, batch, rungs })
}

impl Climber<'_> {
    fn time(&mut self, workload: &Workload, calls: &[Vec<usize>]) -> Result<(f64, f64)> {
        let Self { engine, one_core, ledger_seconds, seconds, .. } = self;
        let mut measure = || {
            wall_clock(|| {
                for call in calls {
                    *ledger_seconds += totals(&mut **engine, workload, call)?.1.phases.ledger;
                }
                Ok(())
            })
        };
        let (pass, spent) = match one_core {
            Some(pool) => pool.install(measure)?,
            None => measure()?,
        };
        *seconds += spent;
        Ok((pass / calls.len() as f64, spent))
    }
}
