//! The engine `auto`. The CPU engines are told apart by counting their work. The GPU is considered only for a
//! job long enough to pay for starting it, and is then timed on the job's own next combos.

use std::sync::Arc;

use super::details::Details;
use super::run::Search;
use crate::engine::gpu::{DeviceHandle, Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, timed};
use crate::error::{Error, ErrorKind, Result};
use crate::measure::model::Line;
use crate::plan::Work;

/// Slower than any core with vectors, so a job under [`WORTH_A_DEVICE`] at this rate surely is short.
const SLOW_MULTIPLY_ADDS_PER_SECOND: f64 = 1e10;
/// Seconds. Opening a device and compiling its shaders takes a fraction of this.
const WORTH_A_DEVICE: f64 = 2.0;
/// The CPU is timed on one part in this many of the job.
const CPU_TRIAL_PARTS: usize = 16;

/// How a search ended.
pub struct Ending {
    pub engine: EngineKind,
    /// If it ended there, and why the host booked for it, if the host did.
    pub gpu: Option<(Arc<Gpu>, Option<String>)>,
    pub reason: Option<String>,
    pub details: Details,
}

pub fn run(search: &mut Search, device: &DeviceHandle) -> Result<Ending> {
    let workload = search.workload;
    // An adapter that was asked for must exist, even if it goes unused.
    let asked_for = device.choice.adapter.is_some() || device.choice.backend.is_some();
    let mut gpu = if asked_for { device.open()? } else { None };
    let (kind, cost) = EngineKind::cheapest(workload, &Work::of_search(workload));
    let cpu = &mut *kind.build(workload, None)?;
    let reason = 'on_the_cpu: {
        let too_short = "the job is too short to pay for starting a GPU".to_owned();
        if cost / (rayon::current_num_threads() as f64 * SLOW_MULTIPLY_ADDS_PER_SECOND) < WORTH_A_DEVICE {
            break 'on_the_cpu too_short;
        }
        if !asked_for && !device.choice.has_hardware() {
            break 'on_the_cpu "there is no hardware GPU".into();
        }
        let trial = search.remaining().div_ceil(CPU_TRIAL_PARTS).min(search.largest_batch());
        let per_combo = time(search, cpu, trial)? / trial as f64;
        if per_combo * (search.remaining() as f64) < WORTH_A_DEVICE || search.remaining() < 4 {
            break 'on_the_cpu too_short;
        }
        // A device that will not open is no reason to fail a job that the CPU can do.
        gpu = gpu.or_else(|| device.open().ok().flatten());
        let Some(gpu) = &gpu else { break 'on_the_cpu "the GPU would not open".into() };
        return hand_over(search, (kind, cpu), gpu, trial, per_combo);
    };
    Ok(Ending { engine: kind, gpu: None, reason: Some(reason), details: search.finish(cpu)? })
}

/// Finishes on the GPU if it proves faster than `cpu_per_combo` seconds and does not fail, and else on the CPU.
pub(super) fn hand_over(
    search: &mut Search,
    (kind, cpu): (EngineKind, &mut dyn Engine),
    gpu: &Arc<Gpu>,
    trial: usize,
    cpu_per_combo: f64,
) -> Result<Ending> {
    let mut try_gpu = || -> Result<Result<Ending, String>> {
        let mut engine = GpuEngine::new(gpu, search.workload, Formulation::Certified)?;
        let line = time_gpu(search, &mut engine, trial, cpu_per_combo)?;
        let (remaining, batch) = (search.remaining(), search.largest_batch());
        let on_cpu = cpu_per_combo * remaining as f64;
        let on_gpu = line.intercept * remaining.div_ceil(batch) as f64 + line.slope * remaining as f64;
        let reason =
            format!("the rest was forecast at {on_gpu:.2} s on the GPU and {on_cpu:.2} s on the CPU");
        if on_gpu >= on_cpu {
            return Ok(Err(reason));
        }
        finish_on(search, gpu, engine).map(|ending| Ok(Ending { reason: Some(reason), ..ending }))
    };
    let failure = |error: Error| error.message().split(". No result").next().unwrap_or_default().to_owned();
    let reason = match try_gpu() {
        Ok(Ok(ending)) => return Ok(ending),
        Ok(Err(reason)) => reason,
        Err(error) if error.kind() == ErrorKind::Device => failure(error),
        Err(error) => return Err(error),
    };
    Ok(Ending { engine: kind, gpu: None, reason: Some(reason), details: search.finish(cpu)? })
}

pub fn finish_on(search: &mut Search, gpu: &Arc<Gpu>, mut engine: GpuEngine) -> Result<Ending> {
    engine.tune_if_worthwhile()?;
    let gpu = Some((Arc::clone(gpu), engine.books().and_then(Result::err)));
    Ok(Ending { engine: EngineKind::Gpu, gpu, reason: None, details: search.finish(&mut engine)? })
}

fn time(search: &mut Search, engine: &mut dyn Engine, batch: usize) -> Result<f64> {
    let mut seconds = 0.0;
    timed(&mut seconds, || search.advance(engine, batch))?;
    Ok(seconds)
}

/// `T(B) = O + bB` from a call of one combo and a larger one, which is kept small if the GPU looks slow.
fn time_gpu(search: &mut Search, engine: &mut dyn Engine, most: usize, cpu_per_combo: f64) -> Result<Line> {
    // The first call compiles the shaders. A call of one combo may not use all that a larger one does.
    search.advance(engine, (most / 2).clamp(1, 16))?;
    let single = time(search, engine, 1)?;
    let affordable = cpu_per_combo * search.remaining() as f64 / 8.0;
    let batch = ((affordable / single) as usize).min(most).min(search.remaining() / 2);
    if batch < 2 {
        return Ok(Line { intercept: 0.0, slope: single });
    }
    let slope = ((time(search, engine, batch)? - single) / (batch - 1) as f64).max(0.0);
    Ok(Line { intercept: (single - slope).max(0.0), slope })
}
