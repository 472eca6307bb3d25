//! The machine's roofs, and how near them each kernel runs.

use std::hint::black_box;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rounds::{interleave, wall_clock};
use super::sample::Sample;
use super::{Context, Progress, gate};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine, GpuRoofs};
use crate::engine::{EngineKind, Phases, Workload, compare, simd, totals};
use crate::error::Result;
use crate::market::random::Random;
use crate::statistics::extent;
use crate::strategy::{Signal, Stack};

/// Several times the largest last cache.
const STREAM_VALUES: usize = (512 << 20) / size_of::<f64>();
const PEAK_STEPS: usize = 1 << 17;
/// A hardware GPU needs a batch of this size to fill it.
const HARDWARE_BATCH: usize = 1024;
const PROFILES: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoofsRecord {
    #[serde(flatten)]
    pub context: Context,
    pub cpu: CpuRoofs,
    pub gpu: Option<GpuRoofs>,
    pub kernels: Vec<KernelPlace>,
    pub gpu_call: Option<GpuCall>,
    pub published_count: PublishedCount,
}

/// Rates are per second, on all threads.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CpuRoofs {
    pub fp64_flops: f64,
    pub fp32_flops: f64,
    pub memory_bytes: f64,
}

/// One call of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelPlace {
    pub name: String,
    pub batch: usize,
    /// The FLOPs that its method needs, without padding or error bounds.
    pub flops: f64,
    /// Its input once, and its direction bits.
    pub bytes: f64,
    /// With the ledger on the CPU. The kernel alone on the GPU.
    pub seconds: f64,
    pub share_of_roof: f64,
    pub bound_by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GpuCall {
    pub batch: usize,
    pub tile_shape: String,
    /// Each run alone.
    pub phases: Phases,
    pub kernel_from_timestamps: bool,
    /// The same call with its phases overlapping, as usual.
    pub overlapped_seconds: f64,
}

/// The published way of counting: each window of length p reads 8 bytes a bar and does 2p FLOPs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PublishedCount {
    /// With the inner WMA that both averages use counted once.
    pub flops: f64,
    pub bytes: f64,
    pub intensity_over_all_passes: f64,
}

/// The workload must be of the default rule.
pub fn roofs(
    workload: &Workload,
    gpu: Option<&Gpu>,
    budget_seconds: f64,
    progress: Progress,
) -> Result<RoofsRecord> {
    let sample = Sample::new(workload, 1);
    let combos = &sample.combos;
    progress("reading memory", 0.0);
    let memory_bytes = memory_bandwidth()?;

    let reference = &mut *EngineKind::CpuCollapsed.build(workload, None)?;
    gate::require_definitions(reference, workload, combos, gate::per_bar_start(workload, combos))?;
    let mut engines = Vec::new();
    for kind in [EngineKind::CpuDirect, EngineKind::CpuCollapsed, EngineKind::CpuSliding] {
        if kind.obstacle(workload).is_none() {
            let mut engine = kind.build(workload, None)?;
            gate::require_exact(
                kind.name(),
                workload,
                combos,
                &compare(reference, &mut *engine, workload, combos)?,
            )?;
            engines.push((kind, engine));
        }
    }
    // The peak loops take turns with the kernels, so that both see the same clock speed and neighbours.
    let peaks = [simd::f64_multiply_adds, simd::f32_multiply_adds];
    let samples = interleave(peaks.len() + engines.len(), budget_seconds, progress, |subject| {
        match peaks.get(subject) {
            Some(&peak) => seconds_per_flop(peak),
            None => wall_clock(|| totals(&mut *engines[subject - peaks.len()].1, workload, combos).map(drop)),
        }
    })?;
    let best: Vec<f64> = samples.into_iter().map(|samples| extent(samples).0).collect();
    let cpu = CpuRoofs { fp64_flops: 1.0 / best[0], fp32_flops: 1.0 / best[1], memory_bytes };
    let place = |(&(kind, _), &seconds)| place(kind, workload, combos, seconds, cpu.fp64_flops, memory_bytes);
    let mut kernels: Vec<_> = engines.iter().zip(&best[peaks.len()..]).map(place).collect();

    let (mut gpu_roofs, mut gpu_call) = (None, None);
    if let Some(gpu) = gpu {
        progress("measuring the device", 1.0);
        let roofs = GpuRoofs::measure(gpu)?;
        let mut engine = GpuEngine::new(gpu, workload, Formulation::Certified)?;
        gate::require_exact("gpu", workload, combos, &compare(reference, &mut engine, workload, combos)?)?;
        let batch = combos.len() * if gpu.label.software { 1 } else { HARDWARE_BATCH.div_ceil(combos.len()) };
        let combos = &sample.calls(batch)[0];
        let call = profile(&mut engine, workload, combos)?;
        kernels.push(self::place(
            EngineKind::Gpu,
            workload,
            combos,
            call.phases.kernel,
            roofs.fp32_flops,
            roofs.memory_bytes,
        ));
        (gpu_roofs, gpu_call) = (Some(roofs), Some(call));
    }
    let context = Context::new(workload, combos.len(), gpu);
    Ok(RoofsRecord {
        context,
        cpu,
        gpu: gpu_roofs,
        kernels,
        gpu_call,
        published_count: published_count(workload),
    })
}

fn seconds_per_flop(peak: fn(usize, f64) -> (f64, f64)) -> Result<(f64, f64)> {
    let (pieces, mut flops) = (32 * rayon::current_num_threads(), 0.0);
    let (seconds, spent) = wall_clock(|| {
        let piece =
            |index: usize| black_box(peak(PEAK_STEPS, black_box((1 + index) as f64 / (2 + pieces) as f64))).0;
        flops = (0..pieces).into_par_iter().with_max_len(1).map(piece).sum();
        Ok(())
    })?;
    Ok((seconds / flops, spent))
}

fn memory_bandwidth() -> Result<f64> {
    const PIECE: usize = 1 << 18;
    let mut values = vec![0.0; STREAM_VALUES];
    values.par_chunks_mut(PIECE).enumerate().for_each(|(seed, piece)| {
        let mut random = Random::new(seed as u64);
        piece.fill_with(|| random.uniform());
    });
    let read = || {
        black_box(values.par_chunks(PIECE).map(simd::stream).sum::<f64>());
        Ok(())
    };
    let times = (0..PROFILES).map(|_| Ok(wall_clock(read)?.0)).collect::<Result<Vec<_>>>()?;
    Ok(size_of_val(&values[..]) as f64 / extent(times).0)
}

fn profile(engine: &mut GpuEngine, workload: &Workload, combos: &[usize]) -> Result<GpuCall> {
    let (tile_shape, batch) = (engine.tune()?, combos.len());
    let (mut phases, mut kernel_from_timestamps, mut overlapped_seconds) =
        (None::<Phases>, false, f64::INFINITY);
    for _ in 0..PROFILES {
        let (call, stamped) = engine.profiled(|engine| totals(engine, workload, combos));
        let found = call?.1.phases;
        if phases.is_none_or(|best| found.total() < best.total()) {
            (phases, kernel_from_timestamps) = (Some(found), stamped);
        }
        overlapped_seconds =
            overlapped_seconds.min(wall_clock(|| totals(engine, workload, combos).map(drop))?.0);
    }
    Ok(GpuCall {
        batch,
        tile_shape,
        phases: phases.unwrap_or_default(),
        kernel_from_timestamps,
        overlapped_seconds,
    })
}

fn stacks(signal: Signal) -> impl Iterator<Item = Stack> {
    signal.gap.sides().into_iter().filter_map(|average| average.stack())
}

fn passes(signal: Signal) -> impl Iterator<Item = usize> {
    stacks(signal)
        .flat_map(|stack| stack.terms().map(|term| term.1.length()).chain([stack.outer]).collect::<Vec<_>>())
}

fn place(
    kind: EngineKind,
    workload: &Workload,
    combos: &[usize],
    seconds: f64,
    peak: f64,
    bandwidth: f64,
) -> KernelPlace {
    let flops_of = |signal: Signal| {
        let (bars, candles) = (workload.defined(signal).len() as f64, workload.candles(signal.timeframe));
        match kind {
            EngineKind::CpuDirect => 2.0 * bars * passes(signal).sum::<usize>() as f64,
            EngineKind::CpuSliding => {
                // Each side has an inner sum of 2 + terms products, and four operations to slide its outer WMA.
                let per_candle: usize =
                    stacks(signal).map(|stack| 2 * (2 + stack.terms().count()) - 1 + 4).sum();
                (per_candle * candles.count()) as f64 + if candles.are_bars() { 0.0 } else { 2.0 * bars }
            }
            _ => 2.0 * workload.collapsed_multiply_adds(signal),
        }
    };
    let (per_candle, per_bar) = match kind {
        EngineKind::Gpu => (4, 4),
        EngineKind::CpuSliding => (16, 8),
        _ => (8, 8),
    };
    let inputs = workload
        .all_candles()
        .iter()
        .map(|it| per_candle * it.count() + usize::from(!it.are_bars()) * per_bar * workload.bars());
    let bytes = (inputs.sum::<usize>() + combos.len() * workload.bars() / 8) as f64;
    let flops: f64 = workload.signals(combos).into_iter().map(flops_of).sum();
    let memory_roof = bandwidth * flops / bytes;
    KernelPlace {
        name: kind.name().into(),
        batch: combos.len(),
        flops,
        bytes,
        seconds,
        share_of_roof: flops / seconds / peak.min(memory_roof),
        bound_by: if memory_roof < peak { "memory" } else { "compute" }.into(),
    }
}

fn published_count(workload: &Workload) -> PublishedCount {
    let (mut all, mut shared) = ([0.0; 2], [0.0; 2]);
    for signal in workload.signals(&workload.warm) {
        let candles = workload.candles(signal.timeframe).count() as f64;
        let count = |total: &mut [f64; 2], length: usize| {
            *total = [total[0] + 2.0 * length as f64 * candles, total[1] + 8.0 * candles];
        };
        passes(signal).for_each(|length| count(&mut all, length));
        let inner: Vec<Vec<usize>> =
            stacks(signal).map(|stack| stack.terms().map(|term| term.1.length()).collect()).collect();
        if let Some(&length) = inner[0].iter().find(|length| inner[1].contains(length)) {
            count(&mut shared, length);
        }
    }
    PublishedCount {
        flops: all[0] - shared[0],
        bytes: all[1] - shared[1],
        intensity_over_all_passes: all[0] / all[1],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Grid, Series};

    #[test]
    fn the_single_grid_gives_the_published_count() {
        let (series, grid) = (Series::synthetic(150_000, 42).unwrap(), Grid::builder().build().unwrap());
        let count = published_count(&Workload::new(&series, &grid).unwrap());
        let found = format!(
            "{:.2} {} {:.2} {:.2}",
            count.flops / 1e9,
            count.bytes / 1e6,
            count.flops / count.bytes,
            count.intensity_over_all_passes
        );
        assert_eq!(found, "6.21 576 10.78 11.07");
    }
}
