//! Whole calls.

use crate::engine::gpu::tests::test_gpu;
use crate::engine::{EngineKind, OnBars, totals};
use crate::market::Series;
use crate::market::random::Random;
use crate::plan::Workload;
use crate::strategy::Grid;

#[test]
fn the_published_fingerprints_hold() {
    let (series, grid) = (Series::synthetic(150_000, 42).unwrap(), Grid::builder().build().unwrap());
    let (workload, gpu) = (Workload::new(&series, &grid).unwrap(), test_gpu());
    for kind in EngineKind::able(&workload, gpu.is_some()).filter(|&kind| kind != EngineKind::CpuPerBar) {
        let (found, effort) =
            totals(&mut *kind.build(&workload, gpu.as_ref()).unwrap(), &workload, &workload.warm).unwrap();
        assert_eq!(found[0].trades, 57_029);
        assert!((found[0].pnl_pct() + 5165.584358).abs() < 1e-6);
        assert_eq!(found.iter().map(|combo| combo.trades).sum::<u64>(), 479_016);
        assert!(effort.left_to_host == 0 && effort.readback_bytes <= 256 * 80);
    }
}

#[test]
fn a_call_returns_books_in_the_order_asked_with_repeats() {
    let (series, gpu) = (Series::synthetic(300_000, 3).unwrap(), test_gpu());
    let grid = Grid::builder()
        .long_when("sma(2..5) > sma(9,30) until close < ema(9)")
        .timeframes("5x,1x")
        .stop_loss("0.1..1/5");
    let grid = grid.build().unwrap();
    let workload = Workload::new(&series, &grid).unwrap();
    let engine = &mut *EngineKind::CpuSliding.build(&workload, None).unwrap();
    let alone: Vec<_> =
        (0..grid.combos()).map(|combo| totals(engine, &workload, &[combo]).unwrap().0[0]).collect();
    let mut combos: Vec<usize> = (0..200).map(|index| index % grid.combos()).collect();
    Random::new(1).shuffle(&mut combos[..100]);
    for kind in [EngineKind::CpuSliding].into_iter().chain(gpu.is_some().then_some(EngineKind::Gpu)) {
        let (together, _) =
            totals(&mut *kind.build(&workload, gpu.as_ref()).unwrap(), &workload, &combos).unwrap();
        for (alone, together) in combos.iter().map(|&combo| alone[combo]).zip(together) {
            assert!(alone.trades == together.trades && (alone.pnl_pct() - together.pnl_pct()).abs() < 1e-7);
        }
    }
}

#[test]
fn a_bar_range_books_what_a_job_over_its_period_does() {
    let (series, gpu) = (Series::synthetic(320_000, 3).unwrap(), test_gpu());
    let grid = || {
        let rule = "sma(2..5) > sma(9,30) and close > ema(20)@1h";
        Grid::builder().long_when(rule).stop_loss("none,0.3").delays("0,2")
    };
    let (whole, time) =
        (grid().build().unwrap(), |bar: usize| crate::market::time::time_text(series.times()[bar]));
    let workload = Workload::new(&series, &whole).unwrap();
    for kind in EngineKind::able(&workload, gpu.is_some()) {
        let engine = &mut *kind.build(&workload, gpu.as_ref()).unwrap();
        // Across the end of the device's first segment.
        let [start, end] = [250_000, 270_000].map(|bar: usize| bar.next_multiple_of(engine.chunk_bars()));
        let (found, effort) = totals(&mut OnBars(engine, start..end), &workload, &workload.warm).unwrap();
        for (combo, found) in found.iter().enumerate() {
            let last = end - 1 + whole.combo(combo).lag();
            let period = grid().from(&time(start)).to(&time(last)).build().unwrap();
            let clipped = Workload::clip(&series, &period).unwrap();
            let job = Workload::new(&clipped, &period).unwrap();
            let expected =
                totals(&mut *EngineKind::REFERENCE.build(&job, None).unwrap(), &job, &[combo]).unwrap().0[0];
            assert!(found.trades == expected.trades && found.trades > 100, "{kind:?}, {combo}");
            assert!((found.pnl_pct() - expected.pnl_pct()).abs() < 1e-6 && effort.left_to_host == 0);
        }
        let (none, _) = totals(&mut OnBars(engine, 0..0), &workload, &workload.warm).unwrap();
        assert!(none.iter().all(|totals| totals.trades == 0));
    }
}

#[test]
fn a_call_on_some_bars_books_singly_as_a_job_on_that_period_would() {
    let (series, gpu) = (Series::synthetic(20_000, 1).unwrap(), test_gpu());
    let grid = || Grid::builder().long_when("macd(5, 9) > 0").stop_loss("k=1,2*atr(9)").max_hold("7");
    let [first, last] = [8192, 16_383].map(|bar| series.time_text(bar));
    let (whole, period) = (grid().build().unwrap(), grid().from(&first).to(&last).build().unwrap());
    let (workload, clipped) =
        (Workload::new(&series, &whole).unwrap(), Workload::clip(&series, &period).unwrap());
    let job = Workload::new(&clipped, &period).unwrap();
    let trades = |engine: &mut dyn crate::engine::Engine, workload| {
        totals(engine, workload, &[0, 1]).unwrap().0.iter().map(|it| it.trades).collect::<Vec<_>>()
    };
    let expected = trades(&mut *EngineKind::REFERENCE.build(&job, None).unwrap(), &job);
    for kind in EngineKind::able(&workload, gpu.is_some()) {
        let engine = &mut *kind.build(&workload, gpu.as_ref()).unwrap();
        assert_eq!(trades(&mut OnBars(engine, 0..0), &workload), [0, 0], "{kind:?}");
        if 8192_usize.is_multiple_of(engine.chunk_bars()) {
            assert_eq!(trades(&mut OnBars(engine, 8192..16_384), &workload), expected, "{kind:?}");
        }
    }
}

#[test]
fn a_cancelled_call_stops_on_every_engine() {
    let (series, grid, gpu) =
        (Series::synthetic(50_000, 1).unwrap(), Grid::builder().build().unwrap(), test_gpu());
    let workload = Workload::new(&series, &grid).unwrap();
    workload.cancel.cancel();
    for kind in EngineKind::able(&workload, gpu.is_some()) {
        let error = totals(&mut *kind.build(&workload, gpu.as_ref()).unwrap(), &workload, &workload.warm)
            .unwrap_err();
        assert_eq!(error.kind(), crate::ErrorKind::Cancelled);
    }
}
