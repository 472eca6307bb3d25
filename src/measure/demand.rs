//! What a job asks of any card: counted on the device's side, and measured on the host's.

use serde::{Deserialize, Serialize};

use super::job::{Job, Level};
use super::sample::spread;
use super::trial::Trial;
use crate::engine::gpu::{DryRun, GpuEngine};
use crate::engine::{Engine, EngineKind, expected_doubts, timed, totals};
use crate::error::Result;
use crate::plan::{Work, Workload};
use crate::statistics::extent;

/// What the method needs for a trade, in 32-bit operations: a 64-bit product and a square of six each, and ten
/// 64-bit sums or comparisons of two.
const TRADE_OPERATIONS: f64 = 32.0;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Demand {
    /// What the method needs, with a multiply-add as two.
    pub operations: f64,
    /// What the kernels take for those, by their machine code.
    pub instructions: f64,
    pub memory_bytes: f64,
    pub link_bytes: f64,
    /// On this machine's threads.
    pub host_seconds: f64,
    /// The host's work once for the series.
    pub setup_seconds: f64,
}

/// One of the device's stages in one call.
pub struct Needs {
    pub stage: &'static str,
    pub operations: f64,
    /// Its input and its output, once each.
    pub bytes: f64,
    instructions_per_operation: f64,
}

pub fn needs(workload: &Workload, work: &Work, trades: f64, doubts: f64) -> [Needs; 6] {
    /// From `make kernel-stats`: for a multiply-add, a pair and bar, a trade without stops and with them, and a
    /// doubt's tap.
    const INSTRUCTIONS: [f64; 5] = [1.11, 4.96, 132.0, 231.0, 45.0];
    /// The lesser stages are taken to be like booking.
    const OTHERS: f64 = INSTRUCTIONS[2] / TRADE_OPERATIONS;
    let (bars, signal_bars) =
        (workload.bars() as f64, work.booked_bars / workload.grid.combos_per_signal() as f64);
    let gate_bars = workload.circuit.gates.len() as f64 * signal_bars;
    let taps = work.convolved / work.slid_candles.max(1.0) * if work.compared_bars > 0.0 { 2.0 } else { 1.0 };
    let per_trade = INSTRUCTIONS[2 + usize::from(workload.stop_values() > 0)];
    let convolved_bytes = 4.0 * (work.table_candles + work.row_candles) + work.direct_bars / 8.0;
    let spread_bytes = 4.0 * (bars + work.row_candles + work.row_bars) + work.spread_bars / 8.0;
    [
        ("convolve", 2.0 * work.convolved, convolved_bytes, INSTRUCTIONS[0] / 2.0),
        ("spread", 2.0 * work.spread_bars, spread_bytes * f64::from(work.spread_bars > 0.0), OTHERS),
        // A subtraction and a test for each pair and bar.
        (
            "compare",
            2.0 * work.compared_bars,
            4.0 * work.row_bars + work.compared_bars / 8.0,
            INSTRUCTIONS[1] / 2.0,
        ),
        // A 64-bit product, a difference and a sum for each tap. It reads prices and the list, and mends a strip.
        (
            "settle",
            10.0 * doubts * taps,
            8.0 * (doubts * taps).min(bars) + 12.0 * doubts,
            INSTRUCTIONS[4] / 10.0,
        ),
        ("gates", gate_bars / 32.0, 3.0 * gate_bars / 8.0, OTHERS),
        (
            "book",
            TRADE_OPERATIONS * trades + 2.0 * work.booked_bars / 32.0,
            16.0 * bars + signal_bars / 8.0,
            per_trade / TRADE_OPERATIONS,
        ),
    ]
    .map(|(stage, operations, bytes, instructions_per_operation)| Needs {
        stage,
        operations,
        bytes,
        instructions_per_operation,
    })
}

/// The bars that a call would leave to the second stage, judged by a few of its combos.
fn doubts(workload: &Workload, call: &[usize], work: &Work) -> f64 {
    let (sample, apart) = (spread(call, 63), work.compared_bars > 0.0);
    let comparisons = sample.iter().flat_map(|&combo| workload.comparisons(workload.grid.combo(combo)));
    let shares: f64 = comparisons.filter_map(|it| Some(expected_doubts(it.collapsed()?.1, apart))).sum();
    shares / sample.len() as f64 * work.booked_bars / workload.grid.combos_per_signal() as f64
}

/// The host's part in the `gpu` engine, with no device.
pub struct HostShare<'a> {
    dry_run: DryRun<'a>,
    pub setup_seconds: f64,
}

impl<'a> HostShare<'a> {
    /// `None` if the workload fits no card.
    pub fn new(workload: &'a Workload) -> Option<Self> {
        let mut setup_seconds = 0.0;
        timed(&mut setup_seconds, || DryRun::new(workload)).map(|dry_run| Self { dry_run, setup_seconds })
    }

    pub fn trial<'t>(&self, workload: &'t Workload, job: &'t Job) -> Trial<'t> {
        Trial::new(workload, job, EngineKind::Gpu, GpuEngine::LEAST_EXCERPT_BARS)
    }

    pub fn call(&self, combos: &[usize]) -> Result<()> {
        self.dry_run.call(combos).map(drop)
    }

    /// From a CPU engine's trial of the job, which counts the trades, and the host's own with its times.
    pub fn demand(
        &self,
        workload: &Workload,
        job: &Job,
        (cpu_trial, cpu): (&mut Trial, &mut dyn Engine),
        (trial, seconds): (&mut Trial, &[f64]),
    ) -> Result<Demand> {
        let mut ledger_seconds = 0.0;
        let [trades, _] = cpu_trial.over_all_bars(|level: &Level| {
            level.calls.iter().try_fold(0.0, |trades, call| {
                let (found, effort) = totals(cpu, workload, call)?;
                ledger_seconds += effort.phases.ledger;
                Ok(trades + found.iter().map(|totals| totals.trades as f64).sum::<f64>())
            })
        })?;
        let [link_bytes, _] = trial.over_all_bars(|level| {
            level.calls.iter().map(|call| Ok(self.dry_run.call(call)? as f64)).sum()
        })?;
        let booking = ledger_seconds / cpu_trial.bar_share() * cpu_trial.combo_scale();
        let mut demand = Demand {
            link_bytes: link_bytes * trial.cost_scale(),
            host_seconds: extent(seconds.iter().copied()).0 + f64::from(self.dry_run.host_books()) * booking,
            setup_seconds: self.setup_seconds,
            ..Demand::default()
        };
        let (fullest, books) = (&job.levels[0], !self.dry_run.host_books());
        let trades_per_combo = trades / cpu_trial.level().combos() as f64;
        for (call, work) in fullest.calls.iter().zip(&fullest.work) {
            let stages =
                needs(workload, work, trades_per_combo * call.len() as f64, doubts(workload, call, work));
            for needs in stages.iter().filter(|needs| books || !["gates", "book"].contains(&needs.stage)) {
                // The doubts are a guess, so the least time does not count on them.
                let sure = f64::from(needs.stage != "settle") * job.repeats;
                demand.operations += sure * needs.operations;
                demand.instructions += job.repeats * needs.operations * needs.instructions_per_operation;
                demand.memory_bytes += sure * needs.bytes;
            }
        }
        Ok(demand)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gpu::tests::test_gpu;
    use crate::{Grid, Series};

    #[test]
    fn the_doubts_that_are_expected_are_near_those_that_the_device_has() {
        let (Some(gpu), series) = (test_gpu(), Series::synthetic(30_000, 1).unwrap()) else { return };
        for rule in ["hma(n) < hma3(n)", "sma(30..90:4) > sma(100..200:10)"] {
            let grid = Grid::builder().long_when(rule).build().unwrap();
            let workload = Workload::new(&series, &grid).unwrap();
            let (engine, all) = (&mut *EngineKind::Gpu.build(&workload, Some(&gpu)).unwrap(), &workload.warm);
            let found = totals(engine, &workload, all).unwrap().1.rechecked as f64;
            let expected = doubts(&workload, all, &Work::of_call(&workload, all));
            assert!((0.7..1.4).contains(&(expected / found)), "{rule}: {expected} for {found}");
        }
    }
}
