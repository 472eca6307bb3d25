//! Ties, and gaps beside the edge of the tie band.

use super::scenarios::{STYLES, all_positions, assert_same, by_the_minute, closes, first_gap, planted};
use crate::engine::gpu::tests::test_gpu;
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, PerBar, Wanted, contrast, outcomes, totals};
use crate::market::Series;
use crate::market::random::Random;
use crate::plan::{Averaging, Workload};
use crate::strategy::{Grid, Side};

fn assert_all_match(reference: EngineKind, workload: &Workload, gpu: Option<&Gpu>, case: &str) {
    let expected = all_positions(&mut *reference.build(workload, None).unwrap(), workload);
    for kind in EngineKind::able(workload, gpu.is_some()).filter(|&kind| kind > reference) {
        let found = all_positions(&mut *kind.build(workload, gpu).unwrap(), workload);
        assert_same(&expected, &found, workload, &format!("{case} on {}", kind.name()));
    }
    for mut engine in each_averaging(workload, gpu) {
        let case = format!("{case} by {:?}", engine.averaging());
        assert_same(&expected, &all_positions(&mut engine, workload), workload, &case);
    }
}

fn each_averaging<'a>(workload: &'a Workload, gpu: Option<&'a Gpu>) -> impl Iterator<Item = GpuEngine<'a>> {
    let engine =
        |(gpu, averaging)| GpuEngine::averaging(gpu, workload, Formulation::Certified, averaging).unwrap();
    gpu.into_iter().flat_map(|gpu| [(gpu, Averaging::Sums), (gpu, Averaging::Convolution)]).map(engine)
}

#[track_caller]
fn assert_trades(series: &Series, rule: &str, expected: u64) {
    let (grid, gpu) = (Grid::builder().long_when(rule).build().unwrap(), test_gpu());
    let workload = Workload::new(series, &grid).unwrap();
    for kind in EngineKind::able(&workload, gpu.is_some()) {
        let (found, _) =
            totals(&mut *kind.build(&workload, gpu.as_ref()).unwrap(), &workload, &workload.warm).unwrap();
        assert_eq!(
            found.iter().map(|combo| combo.trades).sum::<u64>(),
            expected,
            "{rule} on {}",
            kind.name()
        );
    }
    assert_all_match(EngineKind::CpuCollapsed, &workload, gpu.as_ref(), rule);
}

#[test]
fn gaps_planted_beside_the_tie_band_fall_on_the_right_side() {
    let gpu = test_gpu();
    for rule in [
        "hma(20) < hma3(20)",
        "sma(3,4,5) < wma(7,8,9)",
        "ema(3) < ema(9)",
        "ema(4) < sma(9)",
        "alma(9) < wma(3)",
        "alma(9,10) < sma(2,3)",
    ] {
        for span in [1, 5] {
            let grid = Grid::builder().long_when(rule).timeframes(&format!("{span}x")).build().unwrap();
            let series = by_the_minute(planted(first_gap(&grid), span, 20_000, &mut Random::new(1)));
            let workload = Workload::new(&series, &grid).unwrap();
            assert_all_match(EngineKind::CpuPerBar, &workload, gpu.as_ref(), "planted");
            if let Some(gpu) = &gpu {
                // `delta` is `certified` with its bound shrunk to nothing.
                let unbounded = &mut GpuEngine::new(gpu, &workload, Formulation::Delta).unwrap();
                let found = contrast(&mut PerBar::new(&workload, 0), unbounded, &workload, &[0]).unwrap();
                assert!(found.combos[0].moved > 100, "{rule} on {span}x moved {}", found.combos[0].moved);
            }
            for mut engine in each_averaging(&workload, gpu.as_ref()) {
                let (_, effort) = totals(&mut engine, &workload, &[0]).unwrap();
                assert!(effort.rechecked > 200 && effort.left_to_host == 0, "{rule} on {span}x: {effort:?}");
            }
        }
    }
}

#[test]
fn a_distant_stop_is_met_a_billionth_of_a_point_short_and_no_sooner() {
    let trade = |short: f64| [50.0, 100.0, 130.0 - short, 50.0];
    let series = by_the_minute([trade(0.99e-9), trade(1.01e-9)].concat().repeat(20));
    let (gpu, rule) = (test_gpu(), || Grid::builder().long_when("close > 60").side(Side::Long));
    for grid in
        [rule().take_profit("30"), rule().take_profit("30").max_hold("9"), rule().take_profit("0.3*close")]
    {
        let grid = grid.build().unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        for kind in EngineKind::able(&workload, gpu.is_some()) {
            let engine = &mut *kind.build(&workload, gpu.as_ref()).unwrap();
            let (found, effort) =
                outcomes(engine, &workload, &workload.warm, Wanted::default(), None).unwrap();
            let case = format!("{:?} on {}: {found:?}", grid.text(), kind.name());
            assert!((found[0].metrics.gross_pct - 20.0 * (30.0 - 50.0)).abs() < 1e-6, "{case}");
            assert!(engine.books().is_none() || effort.left_to_host == 0, "{case}");
        }
    }
}

#[test]
fn a_tie_at_a_bad_tick_is_no_trade() {
    // At the tick, both sides lie a third of the way down to it, and the tie band is tiny.
    for tick in [0.01, 1e-4, 3e-7] {
        for level in [100.0, 4.01, 31_234.56] {
            let series = by_the_minute([vec![level; 9], vec![tick]].concat());
            for rule in ["sma(3) < wma(5)", "wma(5) < sma(3)", "sma(3) < 1*wma(5)", "not wma(5) > sma(3)"] {
                assert_trades(&series, rule, 0);
            }
        }
    }
    assert_trades(&by_the_minute([vec![100.0; 9], vec![0.01]].concat()), "sma(3) < wma(6)", 1);
}

#[test]
fn the_longest_averages_tie_on_a_flat_run() {
    let series = by_the_minute(vec![4.01; 20_100]);
    for rule in ["sma(19972) < sma(19696)", "sma(19972) > sma(19696)"] {
        let grid = Grid::builder().long_when(rule).side(crate::Side::Long).build().unwrap();
        let (workload, gpu) = (Workload::new(&series, &grid).unwrap(), test_gpu());
        let never_long = crate::ledger::Positions::new(workload.terms(0));
        for kind in EngineKind::able(&workload, gpu.is_some()) {
            let found = all_positions(&mut *kind.build(&workload, gpu.as_ref()).unwrap(), &workload);
            assert_same(std::slice::from_ref(&never_long), &found, &workload, kind.name());
        }
    }
}

#[test]
fn a_multiple_of_a_price_far_below_the_highest_keeps_its_sign() {
    let series = by_the_minute((0..600).map(|bar| 10f64.powf(f64::from(bar) / 25.0 - 12.0)).collect());
    for rule in ["close < -1*sma(2)", "4*sma(9) < sma(5)", "close < 0.5*wma(3)", "3*close < ema(4)"] {
        assert_trades(&series, rule, 0);
    }
}

#[test]
fn a_gap_exactly_on_the_edge_of_the_band_does_not_hold() {
    let series = by_the_minute(vec![1e12; 4])
        .with_column("level", vec![1e12, 1e12 - 1.0, 1e12, 1e12 - 1.0001])
        .unwrap();
    assert_trades(&series, "level < sma(1)", 1);
    // The mean is exactly the band below the last close, and then a hair further.
    assert_trades(&by_the_minute(vec![1e12, 1e12 - 2.0, 1e12]), "sma(2) < close", 0);
    assert_trades(&by_the_minute(vec![1e12, 1e12 - 2.0002, 1e12]), "sma(2) < close", 1);
}

#[test]
fn an_idle_timeframe_does_not_size_the_others_buffers() {
    let series = Series::synthetic(4000, 42).unwrap();
    let grid = Grid::builder().long_when("sma(10..20) > sma(30..40)").timeframes("1d,1x").build().unwrap();
    assert_all_match(
        EngineKind::CpuCollapsed,
        &Workload::new(&series, &grid).unwrap(),
        test_gpu().as_ref(),
        "idle",
    );
}

#[test]
fn the_longest_windows_match() {
    let gpu = test_gpu();
    for (style, seed) in STYLES.into_iter().zip(0..) {
        let series = by_the_minute(closes(style, 22_000, &mut Random::new(seed)));
        let rule = ["hma(n) < hma3(n)", "sma(10000,20000) < wma(19999,20000)"][seed as usize % 2];
        let grid =
            Grid::builder().long_when(rule).lengths("6,10000,20000").timeframes("1x,2x").build().unwrap();
        assert_all_match(
            EngineKind::CpuCollapsed,
            &Workload::new(&series, &grid).unwrap(),
            gpu.as_ref(),
            &format!("{style:?}"),
        );
    }
    // By definition a bar of these costs 125 million multiply-adds, so only a few are defined.
    let series = Series::synthetic(10_110, 1).unwrap();
    let grid = Grid::builder().lengths("10000").build().unwrap();
    assert_all_match(
        EngineKind::CpuPerBar,
        &Workload::new(&series, &grid).unwrap(),
        gpu.as_ref(),
        "by definition",
    );
}
