//! The sampler against a simulated card, whose clock is made up.

use std::collections::HashMap;

use super::*;
use crate::engine::gpu::{Counts, GpuEngine, needs};
use crate::{Grid, Series};

/// A thousand times Mesa's software adapter on two cores.
const INSTRUCTIONS_PER_SECOND: f64 = 3.5e12;
/// The card runs at half its rate with this many combos times bars.
const HALF_FULL: f64 = 3e7;
/// A forecast adds this as it was measured.
const OPENING_SECONDS: f64 = 0.3;
const HOST_SECONDS_PER_COMBO: f64 = 3e-8;

#[test]
fn a_second_of_samples_forecasts_a_large_card_within_a_half() {
    let series = Series::synthetic(1_000_000, 1).unwrap();
    let rule = |rule: &str| Grid::builder().long_when(rule);
    for grid in [
        Grid::builder(),
        rule("sma(2..501) > sma(2..501)"),
        rule("ema(2..301) > ema(2..301)"),
        rule("sma(5..50:5) > sma(20..200:5)").stop_loss("0.2..2:0.2").take_profit("0.4..4:0.4"),
        rule("sma(2..100) > sma(101..199) and close > ema(200)@1h"),
    ] {
        let grid = grid.build().unwrap();
        let workload = &Workload::new(&series, &grid).unwrap();
        let (job, mut counted) =
            (&Calls::search(workload, GpuEngine::call_size(false, workload.bars())), HashMap::new());
        // The card's costs are not those that the sampler counts: its lines cost double.
        let count = |call: &[usize]| {
            let stages = needs(workload, Averaging::Cheapest, call, Counts::default());
            stages.iter().map(|it| it.instructions * if it.stage == "lines" { 2.0 } else { 1.0 }).sum::<f64>()
        };
        for (submission, allowance) in [(1e-4, 0.2), (1e-3, 0.2), (1e-3, 0.02)] {
            let mut spent = 0.0;
            let mut card = |calls: &[Vec<usize>], bars: Range<usize>| {
                let seconds = calls.iter().map(|call| {
                    let all = *counted.entry((call.len(), call[0])).or_insert_with(|| count(call));
                    let (size, share) =
                        ((call.len() * bars.len()) as f64, bars.len() as f64 / workload.bars() as f64);
                    let busy = all * share / INSTRUCTIONS_PER_SECOND * (1.0 + HALF_FULL / size);
                    busy + submission * (2.0 + busy / 0.03) + HOST_SECONDS_PER_COMBO * call.len() as f64
                });
                let seconds = seconds.sum();
                spent += seconds;
                Ok(seconds)
            };
            let mut samplers = [Sampler::new(
                workload,
                job,
                (EngineKind::Gpu, Some(Averaging::Cheapest)),
                GpuEngine::LEAST_RANGE_BARS,
            )];
            share_out(&mut samplers, allowance, |_, calls, bars| card(calls, bars)).unwrap();
            let (forecast, _) = samplers[0].time(&mut card).unwrap();
            let real = card(&job.levels[0].calls, 0..workload.bars()).unwrap();
            let case =
                format!("{}: {forecast} s for {real} s, from {} s", grid.text().long_when, spent - real);
            println!("{case}");
            assert!(
                (1.0 / 1.5..1.5).contains(&((OPENING_SECONDS + forecast) / (OPENING_SECONDS + real)))
                    && spent - real < 5.0 * allowance,
                "{case}"
            );
        }
    }
}
