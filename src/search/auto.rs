//! The engine `auto`. The CPU engines are told apart by counting their work. The GPU is considered only for a
//! job long enough to pay for starting it, and then both rehearse the job's own calls on a few bars.

use std::sync::Arc;

use super::details::Details;
use super::run::Search;
use crate::engine::gpu::{DeviceHandle, Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind};
use crate::error::{Error, ErrorKind, Result};
use crate::measure::job::Job;
use crate::measure::rehearsal::{forecast, warm_up};
use crate::plan::Work;

/// Slower than any core with vectors, so a job under [`WORTH_A_DEVICE`] at this rate surely is short.
const SLOW_MULTIPLY_ADDS_PER_SECOND: f64 = 1e10;
/// Seconds. Opening a device and compiling its shaders takes a fraction of this.
const WORTH_A_DEVICE: f64 = 2.0;
/// Each rehearsal gets about this share of the time that the job is expected to take on the CPU.
const REHEARSAL_SHARE: f64 = 0.02;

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
        let counted_seconds = cost / (rayon::current_num_threads() as f64 * SLOW_MULTIPLY_ADDS_PER_SECOND);
        if counted_seconds < WORTH_A_DEVICE {
            break 'on_the_cpu too_short;
        }
        if !asked_for && !device.choice.has_hardware() {
            break 'on_the_cpu "there is no hardware GPU".into();
        }
        let job = Job::search(workload, search.largest_batch());
        let on_cpu =
            forecast(workload, (&job, search.marks_all()), (kind, cpu), REHEARSAL_SHARE * counted_seconds)?;
        if on_cpu < WORTH_A_DEVICE {
            break 'on_the_cpu too_short;
        }
        // A device that will not open is no reason to fail a job that the CPU can do.
        gpu = gpu.or_else(|| device.open().ok().flatten());
        let Some(gpu) = &gpu else { break 'on_the_cpu "the GPU would not open".into() };
        return hand_over(search, (kind, cpu), gpu, &job, on_cpu);
    };
    Ok(Ending { engine: kind, gpu: None, reason: Some(reason), details: search.finish(cpu)? })
}

/// Finishes on the GPU if it proves faster than `on_cpu` seconds and does not fail, and else on the CPU.
pub(super) fn hand_over(
    search: &mut Search,
    (kind, cpu): (EngineKind, &mut dyn Engine),
    gpu: &Arc<Gpu>,
    job: &Job,
    on_cpu: f64,
) -> Result<Ending> {
    let mut try_gpu = || -> Result<Result<Ending, String>> {
        let mut engine = GpuEngine::new(gpu, search.workload, Formulation::Certified)?;
        warm_up(search.workload, job, &mut engine)?;
        let on_device = (EngineKind::Gpu, &mut engine as &mut dyn Engine);
        let on_gpu =
            forecast(search.workload, (job, search.marks_all()), on_device, REHEARSAL_SHARE * on_cpu)?;
        let reason =
            format!("the search was forecast at {on_gpu:.2} s on the GPU and {on_cpu:.2} s on the CPU");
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
