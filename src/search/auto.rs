//! The engine `auto`. The CPU engines are told apart by counting their work. The GPU is considered only for a
//! job long enough to pay for starting it, and then both time the job's own calls on a few bars.

use std::sync::Arc;

use super::run::Search;
use crate::engine::gpu::{DeviceHandle, Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind};
use crate::error::{ErrorKind, Result};
use crate::measure::calls::Calls;
use crate::measure::sample_run::warm_up;
use crate::plan::{Work, Workload};

/// Slower than any core with vectors, so a job under [`WORTH_A_DEVICE`] at this rate surely is short.
const SLOW_MULTIPLY_ADDS_PER_SECOND: f64 = 1e10;
/// Seconds. Opening a device and compiling its shaders takes a fraction of this.
const WORTH_A_DEVICE: f64 = 2.0;
/// Each sample run gets about this share of the time that the job is expected to take on the CPU.
const SAMPLE_RUN_SHARE: f64 = 0.02;

/// As [`crate::measure::sample_run::forecast`].
pub type Forecast = fn(&Workload, (&Calls, bool), (EngineKind, &mut dyn Engine), f64) -> Result<f64>;

#[derive(Clone, Default)]
pub struct Choice {
    /// `None` is the CPU.
    pub gpu: Option<Arc<Gpu>>,
    /// Where `auto` chose.
    pub reason: Option<String>,
}

impl Choice {
    pub fn cpu(reason: &str) -> Self {
        Self { gpu: None, reason: Some(reason.into()) }
    }
}

/// For a job of this many searches like this one.
pub fn choose(search: &Search, device: &DeviceHandle, searches: f64, forecast: Forecast) -> Result<Choice> {
    let (workload, too_short) = (search.workload, "the job is too short to pay for starting a GPU");
    // An adapter that was asked for must exist, even if it goes unused.
    let asked_for = device.choice.adapter.is_some() || device.choice.backend.is_some();
    let gpu = if asked_for { device.open()? } else { None };
    let (kind, cost) = EngineKind::cheapest(workload, &Work::of_search(workload));
    let counted_seconds =
        searches * cost / (rayon::current_num_threads() as f64 * SLOW_MULTIPLY_ADDS_PER_SECOND);
    if counted_seconds < WORTH_A_DEVICE {
        return Ok(Choice::cpu(too_short));
    }
    if !asked_for && !device.has_hardware() {
        return Ok(Choice::cpu("there is no hardware GPU"));
    }
    let (calls, cpu) = (Calls::search(workload, search.largest_batch()), &mut *kind.build(workload, None)?);
    let on_cpu = searches
        * forecast(workload, (&calls, search.marks_all()), (kind, cpu), SAMPLE_RUN_SHARE * counted_seconds)?;
    if on_cpu < WORTH_A_DEVICE {
        return Ok(Choice::cpu(too_short));
    }
    // A device that will not open is no reason to fail a job that the CPU can do.
    let Some(gpu) = gpu.or_else(|| device.open().ok().flatten()) else {
        return Ok(Choice::cpu("the GPU would not open"));
    };
    let on_gpu = GpuEngine::new(&gpu, workload, Formulation::Certified).and_then(|mut engine| {
        let calls = &Calls::search(workload, search.batch_for(&engine));
        warm_up(workload, calls, &mut engine)?;
        forecast(
            workload,
            (calls, search.marks_all()),
            (EngineKind::Gpu, &mut engine),
            SAMPLE_RUN_SHARE * on_cpu,
        )
    });
    let on_gpu = match on_gpu {
        Err(error) if error.kind() == ErrorKind::Device => return Ok(Choice::cpu(error.message())),
        seconds => searches * seconds?,
    };
    let whole = if searches > 1.0 { "whole job" } else { "search" };
    let reason = format!("the {whole} was forecast at {on_gpu:.2} s on the GPU and {on_cpu:.2} s on the CPU");
    Ok(Choice { gpu: (on_gpu < on_cpu).then_some(gpu), reason: Some(reason) })
}
