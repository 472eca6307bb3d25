//! One call on the device, taken apart.

use super::record::{GpuCall, KernelPlace};
use crate::engine::gpu::{GpuEngine, GpuRoofs, Profile};
use crate::engine::{Effort, Engine, EngineKind, Phases, timed, totals};
use crate::error::Result;
use crate::measure::rounds::one_thread;
use crate::plan::{Work, Workload};

const MOST_TRIALS: usize = 5;
/// What the method needs for a trade, in 32-bit operations: a 64-bit product and a square of six each, and ten
/// 64-bit sums or comparisons of two.
const TRADE_OPERATIONS: f64 = 32.0;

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
    roofs: &GpuRoofs,
    budget: f64,
) -> Result<(GpuCall, Vec<KernelPlace>)> {
    let (tile_shape, batch, work) = (engine.tune()?, combos.len(), Work::of_call(workload, combos));
    let (overlapped_seconds, (usual, trades)) = quickest(budget, || timed_call(engine, workload, combos))?;
    // On one thread, the time that is not spent waiting is the host's work summed over cores.
    let pool = one_thread()?;
    let (host_seconds, host) = quickest(budget, || {
        let (call, profile) =
            pool.install(|| engine.profiled(false, |engine| timed_call(engine, workload, combos)));
        call.map(|(seconds, (effort, _))| (seconds - profile.waited_seconds, effort.phases))
    })?;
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
        kernel: ["convolve", "spread", "compare", "gates"].map(stage).iter().sum(),
        readback: profile.waited_seconds,
        recheck: stage("settle") + host.recheck,
        ledger: stage("book") + host.ledger,
    };
    let call = GpuCall {
        batch,
        tile_shape,
        phases,
        kernel_from_timestamps: !profile.used_wall_clock,
        overlapped_seconds,
        host_seconds_per_combo: Some(host_seconds / batch as f64),
        readback_bytes_per_combo: Some(usual.readback_bytes as f64 / batch as f64),
        cpu_seconds_per_combo: Some(cpu_seconds / batch as f64),
        host_books_because: engine.books().and_then(Result::err),
    };
    let places = needs(workload, &work, (trades, usual.rechecked))
        .into_iter()
        .filter(|(name, [operations, _])| stage(name) > 0.0 && *operations > 0.0);
    let places = places.map(|(name, needs)| {
        // The convolution is the engine's own kernel, and carries its name.
        let label = if name == "convolve" { EngineKind::Gpu.name().into() } else { format!("gpu-{name}") };
        KernelPlace::new(&label, batch, needs, stage(name), [roofs.fp32_flops, roofs.memory_bytes])
    });
    Ok((call, places.collect()))
}

/// Each stage's operations and bytes.
fn needs(workload: &Workload, work: &Work, (trades, doubts): (u64, u64)) -> [(&'static str, [f64; 2]); 6] {
    let (trades, doubts, bars) = (trades as f64, doubts as f64, workload.bars() as f64);
    let gate_bars =
        (workload.circuit.gates.len() as f64) * work.booked_bars / workload.grid.combos_per_signal() as f64;
    let taps = work.convolved / work.slid_candles.max(1.0) * if work.compared_bars > 0.0 { 2.0 } else { 1.0 };
    [
        (
            "convolve",
            [2.0 * work.convolved, 4.0 * (work.table_candles + work.row_candles) + work.direct_bars / 8.0],
        ),
        (
            "spread",
            [
                2.0 * work.spread_bars,
                4.0 * (bars + work.row_candles) + 4.0 * work.row_bars + work.spread_bars / 8.0,
            ],
        ),
        // A subtraction and a test for each pair and bar.
        ("compare", [2.0 * work.compared_bars, 4.0 * work.row_bars + work.compared_bars / 8.0]),
        // A 64-bit product, a difference and a sum for each tap. It reads prices and the list, and mends a strip.
        ("settle", [10.0 * doubts * taps, 8.0 * (doubts * taps).min(bars) + 12.0 * doubts]),
        ("gates", [gate_bars / 32.0, 3.0 * gate_bars / 8.0]),
        (
            "book",
            [TRADE_OPERATIONS * trades + 2.0 * work.booked_bars / 32.0, 16.0 * bars + work.booked_bars / 8.0],
        ),
    ]
}
