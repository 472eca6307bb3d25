//! What a call asks of each of the device's stages, by counting.

use rayon::prelude::*;

use super::sample::spread;
use crate::engine::expected_doubts;
use crate::plan::{Work, Workload};

/// What the method needs for a trade, in 32-bit operations: a 64-bit product and a square of six each, and ten
/// 64-bit sums or comparisons of two.
const TRADE_OPERATIONS: f64 = 32.0;
const SAMPLED_TAPS: usize = 1 << 20;
const USUAL_BARS_PER_TRADE: f64 = 64.0;

/// One of the device's stages in one call.
pub struct Needs {
    pub stage: &'static str,
    pub operations: f64,
    /// Its input and its output, once each.
    pub bytes: f64,
    pub instructions: f64,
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
        instructions: operations * instructions_per_operation,
    })
}

/// The bars that a call would leave to the second stage, judged by a sample of its combos.
pub fn doubts(workload: &Workload, call: &[usize], work: &Work) -> f64 {
    // Pairs of nearly equal lengths are few, and have most of the doubts.
    let reach =
        (0..workload.all_candles().len()).map(|timeframe| workload.reach(timeframe)).fold(1, usize::max);
    let (sample, apart) = (spread(call, (SAMPLED_TAPS / reach) | 1), work.compared_bars > 0.0);
    let comparisons = sample
        .par_iter()
        .with_min_len(64)
        .flat_map_iter(|&combo| workload.comparisons(workload.grid.combo(combo)));
    let shares: f64 = comparisons.filter_map(|it| Some(expected_doubts(it.collapsed()?.1, apart))).sum();
    shares / sample.len() as f64 * work.booked_bars / workload.grid.combos_per_signal() as f64
}

/// A call's instructions, before its trades are known.
pub fn instructions(workload: &Workload, call: &[usize], work: &Work) -> f64 {
    let stages = needs(workload, work, work.booked_bars / USUAL_BARS_PER_TRADE, doubts(workload, call, work));
    stages.iter().map(|needs| needs.instructions).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gpu::tests::test_gpu;
    use crate::engine::{EngineKind, totals};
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
