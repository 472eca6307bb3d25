//! One call on the device, taken apart.

use super::record::{GpuCall, KernelPlace};
use crate::engine::gpu::{Counts, GpuEngine, GpuRoofs, Needs, Profile, needs};
use crate::engine::{Effort, Engine, EngineKind, Phases, timed, totals};
use crate::error::Result;
use crate::measure::demand::HostShare;
use crate::measure::rounds::one_thread;
use crate::plan::{Averaging, Work, Workload};

const MOST_TRIALS: usize = 5;

/// The quickest of several trials, of which there are fewer once `budget` seconds are spent.
fn quickest<T>(budget: f64, mut trial: impl FnMut() -> Result<(f64, T)>) -> Result<(f64, T)> {
    let mut spent = 0.0;
    let mut best = timed(&mut spent, &mut trial)?;
    for _ in 1..MOST_TRIALS {
        if spent < budget {
            best = Some(timed(&mut spent, &mut trial)?).filter(|next| next.0 < best.0).unwrap_or(best);
        }
    }
    Ok(best)
}

fn timed_call(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<(f64, (Effort, u64))> {
    let mut seconds = 0.0;
    let (found, effort) = timed(&mut seconds, || totals(engine, workload, combos))?;
    Ok((seconds, (effort, found.iter().map(|totals| totals.trades).sum())))
}

pub fn profile(
    engine: &mut GpuEngine,
    workload: &Workload,
    combos: &[usize],
    (roofs, is_software): (&GpuRoofs, bool),
    budget: f64,
) -> Result<(GpuCall, Vec<KernelPlace>)> {
    let (batch, work) = (combos.len(), Work::of_call(workload, combos));
    let tile_shape = engine.tune()?;
    let (overlapped_seconds, (usual, trades)) = quickest(budget, || timed_call(engine, workload, combos))?;
    // On one thread, the time that is not spent waiting is the host's work summed over cores.
    let pool = one_thread()?;
    // A thread's first call also maps its memory. The CPU's calls are short enough to be repeated, so these must be.
    let (mut host_seconds, host) = quickest(budget.max(1.5 * overlapped_seconds), || {
        let (call, profile) =
            pool.install(|| engine.profiled(false, |engine| timed_call(engine, workload, combos)));
        call.map(|(seconds, (effort, _))| (seconds - profile.waited_seconds, effort.phases))
    })?;
    let (averaging, host_books_because) =
        (engine.averaging().unwrap_or(Averaging::Cheapest), engine.books().and_then(Result::err));
    // A software adapter takes the host's cores from it, and needs hundreds of submissions where a card needs one.
    if is_software
        && host_books_because.is_none()
        && let Some(share) = HostShare::new(workload, averaging)
    {
        let call = || share.time(&[combos.to_vec()], 0..workload.bars());
        (host_seconds, _) = quickest(budget, || Ok((pool.install(call)?, ())))?;
    }
    let cpu = &mut *EngineKind::cheapest(workload, &work).0.build(workload, None)?;
    let (cpu_seconds, _) = quickest(budget, || pool.install(|| timed_call(cpu, workload, combos)))?;
    let (_, profile): (_, Profile) = quickest(budget, || {
        let (call, profile) = engine.profiled(true, |engine| timed_call(engine, workload, combos));
        call.map(|_| (profile.stage_seconds.values().sum(), profile))
    })?;

    let stage = |name: &str| profile.stage_seconds.get(name).copied().unwrap_or(0.0);
    let phases = Phases {
        taps: host.taps,
        upload: host.upload + profile.copy_seconds,
        kernel: ["convolve", "spread", "lines", "compare", "gates"].map(stage).iter().sum(),
        readback: profile.waited_seconds,
        recheck: stage("refine") + host.recheck,
        ledger: stage("book") + host.ledger,
    };
    let counts = Counts {
        trades: Some(trades as f64),
        scanned_strips: Some(usual.scanned_strips as f64),
        refined_bars: Some(usual.rechecked as f64),
    };
    let stages = needs(workload, averaging, combos, counts);
    let call = GpuCall {
        batch,
        tile_shape,
        phases,
        kernel_from_timestamps: !profile.used_wall_clock,
        overlapped_seconds,
        host_seconds_per_combo: Some(host_seconds / batch as f64),
        readback_bytes_per_combo: Some(usual.readback_bytes as f64 / batch as f64),
        cpu_seconds_per_combo: Some(cpu_seconds / batch as f64),
        instructions_per_combo: Some(stages.iter().map(|it| it.instructions).sum::<f64>() / batch as f64),
        host_books_because,
    };
    let ran = |needs: &Needs| stage(needs.stage) > 0.0 && needs.operations > 0.0;
    let places = stages.into_iter().filter(ran);
    let main = if stage("convolve") > 0.0 { "convolve" } else { "book" };
    let places = places.map(|Needs { stage: name, operations, bytes, .. }| {
        // The main kernel carries the engine's name.
        let label = if name == main { EngineKind::Gpu.name().into() } else { format!("gpu-{name}") };
        KernelPlace::new(
            &label,
            batch,
            [operations, bytes],
            stage(name),
            [roofs.fp32_flops, roofs.memory_bytes],
        )
    });
    Ok((call, places.collect()))
}
