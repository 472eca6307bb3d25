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
    let (kind, _) = EngineKind::cheapest(search.workload, &Work::of_search(search.workload));
    let cpu = &mut *kind.build(search.workload, None)?;
    match candidate(search, (kind, cpu), device, 1.0)? {
        Ok((gpu, on_cpu)) => hand_over(search, (kind, cpu), &gpu, on_cpu),
        Err(reason) => {
            Ok(Ending { engine: kind, gpu: None, reason: Some(reason), details: search.finish(cpu)? })
        }
    }
}

/// The GPU, if it should run this many searches like this one sooner than the CPU, and the reason either way.
pub fn judge(search: &Search, device: &DeviceHandle, searches: f64) -> Result<(Option<Arc<Gpu>>, String)> {
    let (kind, _) = EngineKind::cheapest(search.workload, &Work::of_search(search.workload));
    let cpu = &mut *kind.build(search.workload, None)?;
    let (gpu, on_cpu) = match candidate(search, (kind, cpu), device, searches)? {
        Ok(candidate) => candidate,
        Err(reason) => return Ok((None, reason)),
    };
    match race(search, &gpu, on_cpu, searches) {
        Ok((engine, reason)) => Ok((engine.map(|_| Arc::clone(&gpu)), reason)),
        Err(error) if error.kind() == ErrorKind::Device => Ok((None, failure(&error))),
        Err(error) => Err(error),
    }
}

/// A GPU that is worth a rehearsal, and the seconds that all the searches would take the CPU.
type Candidate = (Arc<Gpu>, f64);

/// Or else why the CPU keeps the job.
fn candidate(
    search: &Search,
    (kind, cpu): (EngineKind, &mut dyn Engine),
    device: &DeviceHandle,
    searches: f64,
) -> Result<Result<Candidate, String>> {
    let (workload, too_short) = (search.workload, "the job is too short to pay for starting a GPU");
    // An adapter that was asked for must exist, even if it goes unused.
    let asked_for = device.choice.adapter.is_some() || device.choice.backend.is_some();
    let gpu = if asked_for { device.open()? } else { None };
    let cost = searches * kind.cost(&Work::of_search(workload));
    let counted_seconds = cost / (rayon::current_num_threads() as f64 * SLOW_MULTIPLY_ADDS_PER_SECOND);
    if counted_seconds < WORTH_A_DEVICE {
        return Ok(Err(too_short.into()));
    }
    if !asked_for && !device.has_hardware() {
        return Ok(Err("there is no hardware GPU".into()));
    }
    let job = Job::search(workload, search.largest_batch());
    let on_cpu = searches
        * forecast(workload, (&job, search.marks_all()), (kind, cpu), REHEARSAL_SHARE * counted_seconds)?;
    if on_cpu < WORTH_A_DEVICE {
        return Ok(Err(too_short.into()));
    }
    // A device that will not open is no reason to fail a job that the CPU can do.
    let gpu = gpu.or_else(|| device.open().ok().flatten());
    Ok(gpu.map(|gpu| (gpu, on_cpu)).ok_or_else(|| "the GPU would not open".into()))
}

/// Its engine, if the GPU proves faster than `on_cpu` seconds, and the two forecasts in words.
fn race<'a>(
    search: &Search<'a>,
    gpu: &'a Gpu,
    on_cpu: f64,
    searches: f64,
) -> Result<(Option<GpuEngine<'a>>, String)> {
    let mut engine = GpuEngine::new(gpu, search.workload, Formulation::Certified)?;
    let job = &Job::search(search.workload, search.batch_for(&engine));
    warm_up(search.workload, job, &mut engine)?;
    let on_device = (EngineKind::Gpu, &mut engine as &mut dyn Engine);
    let on_gpu =
        searches * forecast(search.workload, (job, search.marks_all()), on_device, REHEARSAL_SHARE * on_cpu)?;
    let whole = if searches > 1.0 { "whole job" } else { "search" };
    let reason = format!("the {whole} was forecast at {on_gpu:.2} s on the GPU and {on_cpu:.2} s on the CPU");
    Ok(((on_gpu < on_cpu).then_some(engine), reason))
}

/// A device's error, without its advice to run again.
pub fn failure(error: &Error) -> String {
    error.message().split(". No result").next().unwrap_or_default().to_owned()
}

/// Finishes on the GPU if it proves faster than `on_cpu` seconds and does not fail, and else on the CPU.
pub(super) fn hand_over(
    search: &mut Search,
    (kind, cpu): (EngineKind, &mut dyn Engine),
    gpu: &Arc<Gpu>,
    on_cpu: f64,
) -> Result<Ending> {
    let on_gpu = race(search, gpu, on_cpu, 1.0).and_then(|(engine, reason)| {
        Ok((engine.map(|engine| finish_on(search, gpu, engine)).transpose()?, reason))
    });
    let reason = match on_gpu {
        Ok((Some(ending), reason)) => return Ok(Ending { reason: Some(reason), ..ending }),
        Ok((None, reason)) => reason,
        Err(error) if error.kind() == ErrorKind::Device => failure(&error),
        Err(error) => return Err(error),
    };
    Ok(Ending { engine: kind, gpu: None, reason: Some(reason), details: search.finish(cpu)? })
}

pub fn finish_on(search: &mut Search, gpu: &Arc<Gpu>, mut engine: GpuEngine) -> Result<Ending> {
    let gpu = Some((Arc::clone(gpu), engine.books().and_then(Result::err)));
    let details = search.finish(&mut engine)?;
    search.check_audit(Some(&mut engine.reference()))?;
    Ok(Ending { engine: EngineKind::Gpu, gpu, reason: None, details })
}
