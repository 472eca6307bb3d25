use std::sync::Arc;

use rayon::prelude::*;

use super::auto::{BuildCpu, Sharing};
use super::driver::Task;
use super::run::Search;

use super::*;
use crate::engine::gpu::tests::{sabotage, test_gpu};
use crate::engine::gpu::{DeviceHandle, Formulation, Gpu, GpuEngine};
use crate::engine::tests::{Job, seeds};
use crate::engine::{EngineKind, Wanted};
use crate::error::Result;
use crate::ledger::Outcome;
use crate::plan::{Averaging, Work, Workload};
use crate::{Backtest, Cancel, ErrorKind, Grid, Lab, Series};

fn job() -> (Series, Grid) {
    (Series::synthetic(5000, 1).unwrap(), Grid::builder().build().unwrap())
}

fn backtest(workload: &Workload, options: &SearchOptions, device: &DeviceHandle) -> Result<BacktestRecord> {
    let task = Task { series: workload.series.clone().into(), shuffle: None };
    Driver::new(workload.grid, options, device, &Default::default(), 1).run(&[task], &|_, _| ())?.remove(0)
}

/// Runs five series on these GPUs, and on a CPU that is held back for as long as `holds` says. Every result and fold
/// must be that of the CPU alone.
fn shared(gpus: Vec<Gpu>, holds: Option<fn(&Sharing) -> bool>, sabotaged: usize) -> Result<Sharing> {
    let (grid, stop) = (job().1, Cancel::default().child());
    let options = SearchOptions {
        folds: Some(FoldOptions { cut: Cut::Blocks(3), anchored: false }),
        ..SearchOptions::default()
    };
    let series: Vec<_> = (0..5).map(|seed| Series::synthetic(5000, seed).unwrap()).collect();
    let workloads: Vec<_> =
        series.iter().map(|it| Workload::new(it, &grid).unwrap().cancelled_by(&stop)).collect();
    gpus[..sabotaged]
        .iter()
        .for_each(|gpu| sabotage(gpu, &workloads[0], "book", ["id.x >= invocations()", "id.x >= 1u"]));
    let sharing = Sharing::new(Arc::new(Ok(gpus.into_iter().map(Arc::new).collect()).into()));
    let build: BuildCpu = &|workload| {
        while holds.is_some_and(|holds| holds(&sharing)) {
            stop.check()?;
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        EngineKind::CpuSliding.build(workload, None)
    };
    let start = |workload| Search::new(Results::new(&grid), workload, &options, &|_, _| ()).unwrap();
    let mut searches: Vec<_> = workloads.iter().map(start).collect();
    sharing.run(searches.iter_mut().collect(), holds.and(Some(build)), &stop, &|_, _| ())?;
    for mut search in searches {
        let expected = backtest(search.workload, &options, &DeviceHandle::default()).unwrap();
        for row in 0..expected.combos.len() {
            let [found, expected] =
                [&search.results, &expected.combos].map(|it| Outcome::from(it.metrics(row).unwrap()));
            assert_eq!(found.difference(&expected), None);
        }
        let walk = search.finish(&mut *EngineKind::CpuSliding.build(search.workload, None)?)?.walk_forward;
        let [found, expected] = [walk, expected.walk_forward]
            .map(|it| it.unwrap().folds.iter().map(|fold| fold.combo_index).collect::<Vec<_>>());
        assert_eq!(found, expected);
        search.check_audit(None)?;
    }
    Ok(sharing)
}

#[test]
fn auto_keeps_what_a_gpu_runs_and_never_waits_for_a_stalled_cpu() {
    let Some(gpu) = test_gpu() else { return };
    let sharing = shared(vec![gpu], Some(|_| true), 0).unwrap();
    assert!(sharing.busiest().unwrap().1 && sharing.describe().ends_with("ran 100%"));
}

#[test]
fn auto_finishes_many_symbols_on_the_cpu_if_the_gpu_fails() {
    let Some(gpu) = test_gpu() else { return };
    let sharing = shared(vec![gpu], Some(|sharing| !sharing.describe().contains("failed")), 1).unwrap();
    assert!(sharing.describe().contains("without writing its results"), "{}", sharing.describe());
    assert!(sharing.busiest().is_none());
}

#[test]
fn two_gpus_give_the_results_of_one_and_the_job_fails_only_if_both_do() {
    let two = || Vec::from_iter(test_gpu().into_iter().chain(test_gpu()));
    if two().is_empty() {
        return;
    }
    assert!(shared(two(), None, 0).unwrap().busiest().unwrap().1);
    assert!(shared(two(), None, 1).unwrap().busiest().unwrap().1);
    assert_eq!(shared(two(), None, 2).err().unwrap().kind(), ErrorKind::Device);
}

#[test]
fn the_audit_catches_a_fault_in_the_bits_or_in_the_ledger() {
    let (series, grid) = job();
    let workload = Workload::new(&series, &grid).unwrap();
    for (kernel, fault, figure) in [
        ("convolve_bits", ["= signs();", "= signs() ^ u32(id.x == 99u);"], "from cpu-"),
        (
            "book",
            ["subtract(gain, combo.fee)", "subtract(gain, add(combo.fee, joined(0u, 1u)))"],
            "pnl_pct is",
        ),
    ] {
        let (Some(_), device) = (test_gpu(), DeviceHandle::default()) else { return };
        let options = SearchOptions { engine: Some(EngineKind::Gpu), ..SearchOptions::default() };
        assert_eq!(backtest(&workload, &options, &device).unwrap().audited, 1);
        sabotage(&device.open().unwrap().unwrap(), &workload, kernel, fault);
        let error = backtest(&workload, &options, &device).unwrap_err();
        assert!(error.kind() == ErrorKind::Gate && error.to_string().contains(figure), "{error}");
    }
}

#[test]
fn a_lab_keeps_its_device_across_series_and_reopens_one_that_failed() {
    let (Some(_), lab, grid) = (test_gpu(), Lab::new(), Grid::builder().lengths("9").build().unwrap()) else {
        return;
    };
    let run = |seed| {
        let series = Series::synthetic(2000, seed).unwrap();
        let outcome = Backtest::new(&series, &grid).lab(&lab).engine(EngineKind::Gpu).run();
        (outcome, lab.device().open().unwrap().unwrap())
    };
    let ((first, gpu), (second, same)) = (run(1), run(2));
    assert!(Arc::ptr_eq(&gpu, &same) && first.unwrap()[0] != second.unwrap()[0]);
    let series = Series::synthetic(2000, 1).unwrap();
    sabotage(
        &gpu,
        &Workload::new(&series, &grid).unwrap(),
        "merge",
        ["stamp(id.x, invocations());", "stamp(0u, 9u);"],
    );
    let ((failed, reopened), (next, _)) = (run(1), run(1));
    assert!(failed.unwrap_err().kind() == ErrorKind::Device && !Arc::ptr_eq(&gpu, &reopened) && next.is_ok());
}

#[test]
fn the_cpu_engine_follows_the_work() {
    let series = Series::synthetic(5000, 1).unwrap();
    let chosen = |rule: &str| {
        let grid = Grid::builder().long_when(rule).build().unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        EngineKind::cheapest(&workload, &Work::of_search(&workload)).0
    };
    assert_eq!(chosen("hma(n) < hma3(n)"), EngineKind::CpuSliding);
    assert_eq!(chosen("sma(2..6) < wma(3)"), EngineKind::CpuCollapsed);
    assert_eq!(chosen("alma(n) < hma(n)"), EngineKind::CpuFp32);
}

#[test]
fn no_choice_sees_a_later_bar() {
    let grid = Grid::builder()
        .long_when("sma(2..20:3) > ema(10..60:10)")
        .timeframes("1x,7m")
        .stop_loss("0.2,1")
        .delays("0,2");
    let (grid, series) = (grid.build().unwrap(), Series::synthetic(12_000, 1).unwrap());
    for anchored in [false, true] {
        let folds =
            |series: &Series| Backtest::new(series, &grid).anchored(anchored).walk_forward(5).unwrap();
        let before = folds(&series);
        for (index, fold) in before.iter().enumerate() {
            let (cut, other) = (fold.out_of_sample.first_bar, Series::synthetic(12_000, 2).unwrap());
            assert_eq!(fold.in_sample.first_bar + fold.in_sample.bars, cut);
            let closes = [&series.closes()[..cut], &other.closes()[cut..]].concat();
            let after = folds(&Series::new("changed", series.times().to_vec(), closes).unwrap());
            for (old, new) in before.iter().zip(&after).take(index + 1) {
                assert_eq!((&old.combo, old.in_sample.metrics), (&new.combo, new.in_sample.metrics));
            }
            assert_ne!(fold.out_of_sample.metrics, after[index].out_of_sample.metrics);
        }
    }
}

#[test]
fn square_blocks_side_by_side_and_in_any_order_give_the_results_of_one_call() {
    // The stops are never reached, so each combo has an equal that may come in another call.
    let grid = Grid::builder().long_when("sma(2..30) > sma(2..30)").stop_loss("90,91").build().unwrap();
    let series = Series::synthetic(3000, 1).unwrap();
    let workload = &Workload::new(&series, &grid).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for folds in [None, Some(FoldOptions { cut: Cut::Blocks(5), anchored: false })] {
        let options = SearchOptions { folds, ..SearchOptions::default() };
        let [whole, blocks] = [usize::MAX, 37].map(|most| {
            let (mut search, mut calls) = (
                Search::new(Results::new(&grid), workload, &options, &|_, _| ()).unwrap(),
                workload.calls(&workload.warm, most),
            );
            calls.reverse();
            let mut engine = EngineKind::CpuSliding.build(workload, None).unwrap();
            pool.install(|| search.run_calls(&mut *engine, &calls)).unwrap();
            let folds = search.finish(&mut *engine).unwrap().walk_forward.into_iter().flat_map(|it| it.folds);
            (
                serde_json::to_string(&search.results).unwrap(),
                folds.map(|fold| fold.combo_index).collect::<Vec<_>>(),
            )
        });
        assert!(whole == blocks && whole.1.iter().all(|combo| combo % 2 == 0));
    }
}

#[test]
fn results_come_back_from_json_as_they_were() {
    let grid = Grid::builder()
        .long_when("sma(fast=2,9000) > up=1,1.001*ema(9)")
        .stop_loss("none,1")
        .delays("0,1")
        .build()
        .unwrap();
    let (series, options) =
        (Series::synthetic(3000, 1).unwrap(), SearchOptions { marked_rows: 2, ..SearchOptions::default() });
    let results =
        backtest(&Workload::new(&series, &grid).unwrap(), &options, &DeviceHandle::default()).unwrap().combos;
    let stored: Results = serde_json::from_str(&serde_json::to_string(&results).unwrap()).unwrap();
    let rows: Vec<_> = (0..16).map(|row| stored.row(row)).collect();
    assert_eq!(rows, (0..16).map(|row| results.row(row)).collect::<Vec<_>>());
    assert_eq!(
        rows.iter().filter(|row| row.metrics.is_some_and(|metrics| metrics.exposure.is_some())).count(),
        2
    );
    assert_eq!(
        (rows[7].length, rows[7].length2, rows[7].stop_loss, &rows[7].parameters[1]),
        (2, Some(9), Some(1.0), &("up".into(), 1.001))
    );
    assert!(
        serde_json::from_str::<Results>(r#"[{"timeframe": "1x", "a": 1}, {"timeframe": "1x"}]"#).is_err()
    );
}

#[test]
fn series_that_share_a_plan_keep_their_own_results() {
    let grid = Grid::builder().long_when("sma(2..20) > sma(30..40) and close > ema(9)@3x").build().unwrap();
    let plan_cache = std::sync::Arc::default();
    for bars in [700, 36, 2500, 700] {
        let series = Series::synthetic(bars, bars as u64).unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        let [found, expected] = [EngineKind::CpuSliding, EngineKind::CpuPerBar].map(|kind| {
            let mut engine = kind.build(&workload, None).unwrap();
            engine.use_plan_cache(&plan_cache);
            crate::engine::outcomes(&mut *engine, &workload, &workload.warm, Wanted::default(), None)
                .unwrap()
                .0
        });
        assert!(found.iter().zip(&expected).all(|(found, expected)| found.difference(expected).is_none()));
        let sliding = &mut *EngineKind::CpuSliding.build(&workload, None).unwrap();
        let idle =
            crate::engine::totals(&mut crate::engine::OnBars(sliding, 0..0), &workload, &workload.warm);
        assert!(idle.unwrap().0.iter().all(|totals| totals.trades == 0));
    }
}

#[test]
fn short_series_share_submissions_and_keep_their_own_results() {
    let Some(gpu) = test_gpu() else { return };
    let grid = Grid::builder()
        .long_when("sma(2..6) > sma(10..14) until close < ema(9)")
        .stop_loss("none,0.1")
        .build()
        .unwrap();
    let series: Vec<_> =
        (0..24).map(|seed| Series::synthetic(300 + 37 * seed, seed as u64).unwrap()).collect();
    let workloads: Vec<_> = series.iter().map(|series| Workload::new(series, &grid).unwrap()).collect();
    let engines: Vec<_> = workloads
        .iter()
        .map(|it| GpuEngine::staged(&gpu, it, Formulation::Certified, Averaging::Cheapest).unwrap())
        .collect();
    let (booked, effort) = GpuEngine::book_together(
        &engines
            .iter()
            .zip(&workloads)
            .map(|(engine, it)| (engine, &it.warm[..], Wanted::default()))
            .collect::<Vec<_>>(),
    )
    .unwrap();
    assert!((1..=4).contains(&effort.submissions), "{}", effort.submissions);
    for (workload, booked) in workloads.iter().zip(booked) {
        let reference = &mut *EngineKind::CpuPerBar.build(workload, None).unwrap();
        let (expected, _) =
            crate::engine::outcomes(reference, workload, &workload.warm, Wanted::default(), None).unwrap();
        booked
            .rows()
            .zip(&expected)
            .for_each(|(found, expected)| assert_eq!(found.unwrap().outcome().difference(expected), None));
    }
}

#[test]
fn every_engine_ranks_generated_jobs_alike_and_chooses_the_same_folds() {
    let (has_gpu, device, mut compared) = (test_gpu().is_some(), DeviceHandle::default(), 0);
    for seed in seeds(100) {
        let Job { series, grid, folds, ranking, .. } = Job::new(seed);
        let series = Workload::clip(&series, &grid).unwrap();
        let Ok(workload) = &Workload::new(&series, &grid) else { continue };
        let folds = folds.map(|(count, anchored)| FoldOptions { cut: Cut::Blocks(count), anchored });
        let choices = |engine| {
            let options = SearchOptions { engine: Some(engine), ranking, folds, ..SearchOptions::default() };
            let record = backtest(workload, &options, &device).map_err(|error| error.to_string())?;
            let folds =
                record.walk_forward.iter().flat_map(|walk| &walk.folds).map(|fold| fold.combo.clone());
            Ok::<_, String>((record.combos.best(ranking, usize::MAX), folds.collect::<Vec<_>>()))
        };
        let expected = choices(EngineKind::REFERENCE);
        for engine in EngineKind::able(workload, has_gpu).filter(|&kind| kind != EngineKind::CpuPerBar) {
            assert_eq!(choices(engine), expected, "job {seed} on {}, by {:?}", engine.name(), ranking.sort);
        }
        compared += usize::from(expected.is_ok());
    }
    assert!(2 * compared >= seeds(100).count());
}
