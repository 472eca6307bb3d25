//! The bounds that the device gives its rows, against rational arithmetic.

use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::varied_gpus;
use crate::engine::fp64::exact_value;
use crate::engine::gpu::command::{Command, Executor};
use crate::engine::gpu::comparisons::Comparisons;
use crate::engine::gpu::layout::{Wide, from_wide};
use crate::engine::gpu::stage::Slicing;
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::tests::scenarios::{STYLES, by_the_minute, closes};
use crate::engine::{Evaluator, Frame};
use crate::market::random::Random;
use crate::plan::{Averaging, Call, STRIP, Workload, placed_combos};
use crate::{Grid, Series};

const ENVELOPE: usize = 8;
const ERRORS: usize = 9;

/// The largest true error over its bound, for the wide values and for the gap in fp32, in the first combo's rows.
fn worst_shares(gpu: &Gpu, series: &Series, grid: &Grid, step: usize) -> [f64; 2] {
    let workload = &Workload::new(series, grid).unwrap();
    let (frames, entries) =
        (Frame::all(workload), Call::new(workload, &placed_combos(workload, &[0])).entries);
    let mut engine = GpuEngine::averaging(gpu, workload, Formulation::Certified, Averaging::Sums).unwrap();
    let (resident, mut executor) = engine.executor().unwrap();
    let stages = resident.setup.planner().comparing(&entries[..1]);
    let operands = [0, 1].map(|row| stages[0].rows[row].operand);
    let evaluators = operands.map(|operand| Evaluator::of_line(workload, &frames, operand.line));
    let (first_bar, mut worst) = (workload.defined(entries[0].comparison).start, [0.0f64; 2]);
    let visit = |comparisons: &mut Comparisons, slicing: Slicing, executor: &mut dyn Executor| {
        let mut commands = comparisons.record_bitmasks(slicing);
        let stage = &comparisons.stages[0];
        let [rows, wides, ..] = stage.reservations(slicing.most_bars);
        commands.push(Command::Read([rows, wides].map(|(area, bytes)| (area, 0..bytes)).into()));
        executor.replay(commands)?;
        executor.flush()?;
        let (layout, scales) = (stage.layout(slicing.most_bars), stage.scales().map(exact));
        executor.receive(&mut |parts| {
            let (quads, wides): (&[[f32; 4]], &[Wide]) =
                (bytemuck::cast_slice(parts[0]), bytemuck::cast_slice(parts[1]));
            for (at, bar) in
                slicing.bars.clone().enumerate().filter(|&(_, bar)| bar >= first_bar && bar % step == 0)
            {
                let quad = |row: usize, quad: usize| {
                    quads[row + quad * layout.quad as usize + at / STRIP * layout.strip as usize]
                        .map(f64::from)
                };
                let truth = [0, 1]
                    .map(|row| exact_value(workload, operands[row], bar, || evaluators[row].value_at(bar).0));
                let values = [0, 1].map(|row| quad(row, at % STRIP / 4)[at % 4]);
                for row in 0..2 {
                    let wide =
                        BigRational::from_integer(from_wide(wides[at * layout.quad as usize + row]).into());
                    let [error, wide_error, ..] = quad(row, ERRORS);
                    worst[0] = worst[0].max(size(wide - &truth[row] * &scales[1]) / wide_error);
                    let ([a, b, c, d], along) = (quad(row, ENVELOPE), (at % STRIP) as f64 / 31.0);
                    let (low, high) = (a + (b - a) * along, c + (d - c) * along);
                    // Some of the bound's headroom is for rounding the envelope itself.
                    let error = error / 1.01;
                    assert!(
                        low <= values[row] - error && values[row] + error <= high,
                        "bar {bar} leaves its envelope"
                    );
                }
                let error = size(exact(values[0]) - exact(values[1]) - (&truth[0] - &truth[1]) * &scales[0]);
                worst[1] = worst[1].max(error / (quad(0, ERRORS)[0] + quad(1, ERRORS)[0]));
            }
        })
    };
    Comparisons::new(&resident.setup, stages, 1, false)
        .run((resident, 0..resident.setup.workload.bars()), &mut executor, visit)
        .unwrap();
    worst
}

fn exact(value: f64) -> BigRational {
    BigRational::from_float(value).unwrap()
}

fn size(value: BigRational) -> f64 {
    value.to_f64().unwrap().abs()
}

#[test]
fn each_lines_bounds_cover_its_true_errors_with_and_without_64_bit_integers() {
    let random = &mut Random::new(3);
    let all: Vec<Series> = STYLES.map(|style| by_the_minute(closes(style, 2500, random))).into();
    for (rule, least_share) in [
        ("sma(3) < 1.001*wma(40)", 0.1),
        ("hma(7) < -3*hma3(30)", 0.05),
        ("ema(2) < ema(150)", 0.005),
        ("rsi(2) < rsi(30)", 0.005),
        ("zscore(3) < 0.7*zscore(60)", 0.005),
        ("highest(70) < 7*lowest(5)", 0.1),
        ("close < 0.3*sma(1)", 0.1),
    ] {
        let mut worst = [0.0f64; 2];
        for (gpu, timeframe) in varied_gpus().iter().zip(["1x", "1x", "7x"]) {
            let grid = Grid::builder().long_when(rule).timeframes(timeframe).build().unwrap();
            for (series, style) in all.iter().zip(STYLES) {
                let shares = worst_shares(gpu, series, &grid, 7);
                assert!(
                    shares.iter().all(|&share| share < 1.0),
                    "{rule} on {style:?}, {timeframe}: {shares:?}"
                );
                worst = [0, 1].map(|kind| worst[kind].max(shares[kind]));
            }
        }
        println!("{rule}: the worst errors are {worst:?} of their bounds");
        assert!(worst == [0.0; 2] || worst[0] > least_share, "{rule}: {worst:?}");
    }
}

#[test]
fn sums_that_wrap_around_give_the_longest_averages_as_well_as_short_ones() {
    let series = Series::synthetic(300_000, 1).unwrap();
    for gpu in varied_gpus().iter().step_by(2) {
        for rule in ["sma(20000) < wma(20000)", "hma(20000) < hma3(20000)", "ema(20000) < highest(20000)"] {
            let shares =
                worst_shares(gpu, &series, &Grid::builder().long_when(rule).build().unwrap(), 19_997);
            assert!(shares.iter().all(|&share| share > 0.0 && share < 1.0), "{rule}: {shares:?}");
        }
    }
}
