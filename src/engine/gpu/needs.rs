//! What a call asks of each of the device's stages, by counting its plan.

use std::f64::consts::PI;

use rayon::prelude::*;

use crate::engine::bound::expected_uncertain_share;
use crate::plan::instructions::*;
use crate::plan::{
    Averaging, BAR_INSTRUCTIONS, Booking, Capacity, DeviceLimits, Key, MOST_CHUNK_BARS, Method, Pair, Pass,
    Planner, STRIP, Stage, StagePart, Workload, device_cost,
};
use crate::statistics::spread;

/// What the method needs, in 32-bit operations. A trade is a 64-bit product and a square of six each, a logarithm of
/// twelve, and twelve 64-bit sums or comparisons of two. A refined tap is a product, a difference and a sum.
const TRADE_OPERATIONS: f64 = 48.0;
const REFINED_TAP_OPERATIONS: f64 = 10.0;
/// A pair's strip compares the four ends of two envelopes. If they meet, each bar is a subtraction and a test.
const PAIR_OPERATIONS: f64 = 4.0;
const SCANNED_OPERATIONS: f64 = 2.0 * STRIP as f64;
/// The other stages are taken to be like booking.
const INSTRUCTIONS_PER_OPERATION: f64 = TRADE / TRADE_OPERATIONS;
/// A row's value in fp32 and in 64 bits.
const ROW_BYTES: f64 = 12.0;
const SAMPLED_TAPS: usize = 1 << 20;
const USUAL_BARS_PER_TRADE: f64 = 64.0;
/// The share of a pair's strips in which its envelopes meet is `1 − exp(−this × crossings per strip)`.
const MEETINGS_PER_CROSSING: f64 = 1.7;

/// One of the device's stages in one call.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub stage: &'static str,
    pub operations: f64,
    /// Its input and its output, once each.
    pub bytes: f64,
    pub instructions: f64,
}

/// What depends on the prices. Where it has not been counted, it is taken to be as on a random walk.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub trades: Option<f64>,
    pub scanned_strips: Option<f64>,
    pub refined_bars: Option<f64>,
}

/// A call's work, for each bar of the series.
#[derive(Default)]
struct Tally {
    multiply_adds: f64,
    convolved: f64,
    spread: f64,
    rows: f64,
    line_instructions: f64,
    pairs: f64,
    /// The pairs that are booked in the kernel that compares them.
    booked_pairs: f64,
    scanned_pairs: f64,
    /// The bars that fp32 leaves uncertain, and their taps.
    refined: [f64; 2],
    bitmasks: f64,
    gates: f64,
    combos_from_bitmasks: f64,
    /// The pairs of rows of expressions.
    ordered: f64,
    steps: f64,
    booking: Booking,
}

impl Tally {
    fn of_call(workload: &Workload, averaging: Averaging, combos: &[usize]) -> Self {
        let mut tally = Self::default();
        let Some(capacity) = &Capacity::new(workload, DeviceLimits::usual(averaging)) else { return tally };
        tally.booking = capacity.booking;
        for keys in Key::squares(&workload.keys(combos), capacity.most_books(workload, 1)) {
            Planner { workload, capacity }
                .passes(combos, keys)
                .iter()
                .for_each(|pass| tally.add_pass(workload, pass));
        }
        tally
    }

    fn add_pass(&mut self, workload: &Workload, pass: &Pass) {
        pass.stages.iter().for_each(|stage| self.add_stage(workload, stage));
        if pass.is_bare {
            self.booked_pairs += pass.stages.iter().map(|stage| stage.pairs.len() as f64).sum::<f64>();
        } else {
            self.bitmasks += pass.starts.len() as f64;
            self.gates += (workload.circuit.gates.len() * pass.signals) as f64;
            self.combos_from_bitmasks += pass.slots.len() as f64;
        }
    }

    fn add_stage(&mut self, workload: &Workload, stage: &Stage) {
        let convolutions: Vec<_> = stage.convolutions().collect();
        for &(timeframe, gap) in &convolutions {
            let (candles, is_coarser) =
                (workload.candles_per_bar(timeframe), !workload.candles(timeframe).are_bars());
            self.multiply_adds += candles * (gap.window() - 1) as f64;
            self.convolved += candles;
            self.spread += f64::from(is_coarser);
        }
        let reach = convolutions.iter().map(|(_, gap)| gap.window()).fold(1, usize::max);
        let sample = spread(&convolutions, SAMPLED_TAPS.div_ceil(reach));
        for (_, gap) in &sample {
            let share = expected_uncertain_share(*gap) * convolutions.len() as f64 / sample.len() as f64;
            self.refined = [self.refined[0] + share, self.refined[1] + share * gap.window() as f64];
        }
        let lines = stage.rows.iter().filter(|row| row.method != Method::Convolution);
        self.line_instructions +=
            lines.map(|row| workload.row_instructions(row.operand.line, row.method)).sum::<f64>();
        for StagePart { part, .. } in &stage.parts {
            let share = part.bars.len() as f64 / workload.bars() as f64;
            self.line_instructions += share * part.cost(workload, device_cost);
            self.steps += share * part.cost(workload, |_| 1.0);
            self.ordered += share * part.pairs.len() as f64;
        }
        self.rows += stage.rows.len() as f64;
        self.pairs += stage.pairs.len() as f64;
        let bars_in = |row: u32| {
            let line = stage.rows[row as usize].operand.line;
            f64::from(line.indicator.length().max(1)) / workload.candles_per_bar(line.timeframe)
        };
        let scanned = |pair: &Pair| {
            let (left, right) = (bars_in(pair.left), bars_in(pair.right));
            // How often two means of a random walk cross.
            let crossings = (3.0 / (left.min(right) * (left - right).abs().max(1.0))).sqrt() / PI;
            f64::from(pair.left != pair.right)
                * (1.0 - (-MEETINGS_PER_CROSSING * STRIP as f64 * crossings).exp())
        };
        self.scanned_pairs += stage.pairs.par_iter().with_min_len(4096).map(scanned).sum::<f64>();
    }
}

pub fn needs(workload: &Workload, averaging: Averaging, combos: &[usize], counts: Counts) -> [Needs; 7] {
    let (tally, bars) = (Tally::of_call(workload, averaging, combos), workload.bars() as f64);
    let strips = bars / STRIP as f64;
    let trades = counts.trades.unwrap_or(combos.len() as f64 * bars / USUAL_BARS_PER_TRADE);
    let scanned = counts.scanned_strips.unwrap_or(tally.scanned_pairs * strips);
    let refined = counts.refined_bars.unwrap_or(tally.refined[0] * bars);
    let refined_taps = refined * tally.refined[1] / tally.refined[0].max(f64::MIN_POSITIVE);
    let (per_trade, per_strip) = match tally.booking {
        Booking::Singly => (SINGLE_TRADE, SINGLE_BAR * STRIP as f64),
        Booking::Tabled => (STOPPED_TRADE, BOOKED_STRIP),
        Booking::Plain => (TRADE, BOOKED_STRIP),
    };
    let comparing = |pairs: f64| {
        let share = pairs / tally.pairs.max(1.0);
        let [per_pair, per_scan] = [tally.pairs * strips, scanned].map(|all| share * all);
        [
            PAIR_OPERATIONS * per_pair + SCANNED_OPERATIONS * per_scan,
            share * 4.0 * tally.rows * bars,
            PAIR_STRIP * per_pair + SCANNED_STRIP * per_scan,
        ]
    };
    let ([apart, fused], like_booking) = (
        [tally.pairs - tally.booked_pairs, tally.booked_pairs].map(comparing),
        |instructions: f64, bytes: f64| [instructions / INSTRUCTIONS_PER_OPERATION, bytes, instructions],
    );
    let convolve = [
        2.0 * tally.multiply_adds * bars,
        bars * (4.0 + if tally.rows + tally.spread > 0.0 { 4.0 } else { 1.0 / 8.0 } * tally.convolved),
        bars * (MULTIPLY_ADD * tally.multiply_adds + BAR_INSTRUCTIONS * tally.convolved),
    ];
    let spread = like_booking(BAR_INSTRUCTIONS * tally.spread * bars, bars * (4.0 + tally.spread / 8.0));
    let lines = tally.line_instructions * bars + ENCLOSED_STRIP * tally.rows * strips;
    let refine = [
        REFINED_TAP_OPERATIONS * refined_taps,
        8.0 * refined_taps.min(bars) + 12.0 * refined,
        REFINED_TAP * refined_taps,
    ];
    let followed = tally.combos_from_bitmasks * strips;
    let book = [
        fused[0] + TRADE_OPERATIONS * trades + 2.0 * followed,
        fused[1] + 16.0 * bars + 4.0 * followed,
        fused[2]
            + per_trade * trades
            + per_strip * followed
            + MERGE * (combos.len() as f64 * bars / MOST_CHUNK_BARS as f64),
    ];
    [
        ("convolve", convolve),
        ("spread", spread),
        ("lines", like_booking(lines, bars * (16.0 + ROW_BYTES * tally.rows + 8.0 * tally.steps))),
        (
            "compare",
            [
                apart[0] + 2.0 * tally.ordered * bars,
                apart[1] + 4.0 * tally.bitmasks * strips,
                apart[2] + ORDERED_BAR * tally.ordered * bars,
            ],
        ),
        ("refine", refine),
        ("gates", like_booking(GATE_STRIP * tally.gates * strips, 12.0 * tally.gates * strips)),
        ("book", book),
    ]
    .map(|(stage, [operations, bytes, instructions])| Needs {
        stage,
        operations,
        bytes: bytes * f64::from(operations > 0.0),
        instructions,
    })
}

/// A call's instructions, before it has run.
pub fn instructions(workload: &Workload, averaging: Averaging, combos: &[usize]) -> f64 {
    needs(workload, averaging, combos, Counts::default())
        .iter()
        .map(|needs| needs.instructions)
        .sum::<f64>()
        .max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gpu::tests::test_gpu;
    use crate::engine::gpu::{Formulation, GpuEngine};
    use crate::engine::totals;
    use crate::{Grid, Series};

    #[test]
    fn the_uncertain_bars_and_scanned_strips_that_are_expected_are_near_those_that_the_device_has() {
        let (Some(gpu), series) = (test_gpu(), Series::synthetic(30_000, 1).unwrap()) else { return };
        for (rule, averaging) in [
            ("hma(n) < hma3(n)", Averaging::Convolution),
            ("sma(2..60:2) > sma(2..60:2)", Averaging::Sums),
            ("sma(10..1000:30) > sma(10..1000:30)", Averaging::Sums),
            ("ema(2..500:16) > ema(2..500:16)", Averaging::Sums),
        ] {
            let grid = Grid::builder().long_when(rule).build().unwrap();
            let workload = Workload::new(&series, &grid).unwrap();
            let engine =
                &mut GpuEngine::averaging(&gpu, &workload, Formulation::Certified, averaging).unwrap();
            let (effort, tally) = (
                totals(engine, &workload, &workload.warm).unwrap().1,
                Tally::of_call(&workload, averaging, &workload.warm),
            );
            let (expected, found) = match averaging {
                Averaging::Convolution => (tally.refined[0] * 30_000.0, effort.rechecked),
                _ => (tally.scanned_pairs * 30_000.0 / STRIP as f64, effort.scanned_strips),
            };
            println!("{rule}: {expected} for {found}");
            assert!((0.7..1.4).contains(&(expected / found as f64)), "{rule}: {expected} for {found}");
        }
    }
}
