//! The machine's roofs, and how near them each kernel runs.

mod cpu;
mod device;
mod published;
mod record;

pub use record::{CpuRoofs, GpuCall, KernelPlace, PublishedCount, RoofsRecord};

use super::crowding::Crowding;
use super::rounds::{interleave, wall_clock};
use super::sample::Sample;
use super::{Context, gate};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine, GpuRoofs};
use crate::engine::{Check, EngineKind, simd, totals};
use crate::error::Result;
use crate::plan::{Work, Workload};
use crate::progress::Progress;
use crate::statistics::extent;

/// A hardware GPU needs a batch of this size to fill it, and a grid that shares lines needs one to show that.
const LARGE_BATCH: usize = 4096;

#[derive(Clone, Debug)]
pub struct RoofsOptions {
    pub budget_seconds: f64,
    /// The combos in a call.
    pub batch: Option<usize>,
}

impl Default for RoofsOptions {
    fn default() -> Self {
        Self { budget_seconds: 6.0, batch: None }
    }
}

pub fn roofs(
    workload: &Workload,
    gpu: Option<&Gpu>,
    options: &RoofsOptions,
    progress: Progress,
) -> Result<RoofsRecord> {
    let crowding = Crowding::watch();
    let least = options.batch.unwrap_or(if workload.shares_lines() { LARGE_BATCH / 4 } else { 1 });
    let sample = Sample::new(workload, least);
    let combos = &sample.calls(options.batch.unwrap_or(sample.combos.len()))[0];
    let gated = &sample.combos[..sample.combos.len().min(LARGE_BATCH)];
    progress("reading memory", 0.0);
    let memory_bytes = cpu::memory_bandwidth()?;

    let reference = &mut *gate::reference(
        workload,
        gated,
        gate::Allowance::new(options.budget_seconds).per_bar_start(workload, gated),
    )?;
    let mut engines = Vec::new();
    for kind in
        EngineKind::able(workload, false).filter(|kind| kind.description().check != Check::IsDefinition)
    {
        let mut engine = kind.build(workload, None)?;
        gate::require(kind, &mut *engine, reference, workload, gated)?;
        engines.push((kind, engine));
    }
    // The peak loops take turns with the kernels, so that both see the same clock speed and neighbours.
    let peaks = [simd::f64_multiply_adds, simd::f32_multiply_adds];
    let samples = interleave(peaks.len() + engines.len(), options.budget_seconds, progress, |subject| {
        match peaks.get(subject) {
            Some(&peak) => cpu::seconds_per_flop(peak),
            None => wall_clock(|| totals(&mut *engines[subject - peaks.len()].1, workload, combos).map(drop)),
        }
    })?;
    let best: Vec<f64> = samples.into_iter().map(|samples| extent(samples).0).collect();
    let (cpu, work) = (
        CpuRoofs { fp64_flops: 1.0 / best[0], fp32_flops: 1.0 / best[1], memory_bytes },
        Work::of_call(workload, combos),
    );
    let place = |(&(kind, _), &seconds): (&(EngineKind, _), _)| {
        let coarser = workload.all_candles().iter().filter(|candles| !candles.are_bars()).count();
        let bytes = kind.description().candle_bytes as f64 * work.table_candles
            + (8 * coarser * workload.bars()) as f64
            + work.booked_bars / 8.0;
        let flops = (kind.description().flops)(&work) + work.other_line_bars + work.compared_bars;
        let peak = if kind.description().is_fp32 { cpu.fp32_flops } else { cpu.fp64_flops };
        KernelPlace::new(kind.name(), combos.len(), [flops, bytes], seconds, [peak, memory_bytes])
    };
    let mut kernels: Vec<_> = engines.iter().zip(&best[peaks.len()..]).map(place).collect();

    let (mut gpu_roofs, mut gpu_call) = (None, None);
    if let Some(gpu) = gpu {
        progress("measuring the device", 1.0);
        let (roofs, mut engine) =
            (GpuRoofs::measure(gpu)?, GpuEngine::new(gpu, workload, Formulation::Certified)?);
        gate::require(EngineKind::Gpu, &mut engine, reference, workload, gated)?;
        let filling =
            if gpu.label.software { gated.len() } else { LARGE_BATCH.next_multiple_of(gated.len()) };
        let combos = &sample.calls(options.batch.unwrap_or(filling))[0];
        let (call, places) = device::profile(
            &mut engine,
            workload,
            combos,
            (&roofs, gpu.label.software),
            options.budget_seconds / 2.0,
        )?;
        kernels.extend(places);
        (gpu_roofs, gpu_call) = (Some(roofs), Some(call));
    }
    let (context, published_count) = (
        Context::new(workload, sample.combos.len(), gpu).with_crowding(crowding.share()),
        published::published_count(workload),
    );
    Ok(RoofsRecord { context, cpu, gpu: gpu_roofs, kernels, gpu_call, published_count })
}
