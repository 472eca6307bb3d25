//! Every fast engine against `cpu-per-bar`.

use super::gpu::tests::test_gpu;
use super::gpu::{Formulation, Gpu, GpuEngine};
use super::scenarios::{self, STYLES, assert_same, by_the_minute, directions};
use super::*;
use crate::ledger::Directions;
use crate::market::Series;
use crate::market::random::Random;
use crate::strategy::Grid;

const FAST: [EngineKind; 4] =
    [EngineKind::CpuDirect, EngineKind::CpuCollapsed, EngineKind::CpuSliding, EngineKind::Gpu];

fn able(workload: &Workload, gpu: Option<&Gpu>) -> Vec<EngineKind> {
    let can_run =
        |kind: &EngineKind| kind.obstacle(workload).is_none() && (*kind != EngineKind::Gpu || gpu.is_some());
    FAST.into_iter().filter(can_run).collect()
}

fn assert_all_match(reference: EngineKind, workload: &Workload, gpu: Option<&Gpu>, case: &str) {
    let expected = directions(&mut *reference.build(workload, None).unwrap(), workload);
    for kind in able(workload, gpu) {
        let found = directions(&mut *kind.build(workload, gpu).unwrap(), workload);
        assert_same(&expected, &found, workload, &format!("{case} on {}", kind.name()));
    }
}

#[test]
fn directions_match_at_awkward_sizes_with_gaps_and_ties() {
    let (gpu, mut compared) = (test_gpu(), 0);
    for seed in 0..250 {
        let (series, grid) = scenarios::awkward(seed);
        let Ok(workload) = Workload::new(&series, &grid) else { continue };
        assert_all_match(EngineKind::CpuPerBar, &workload, gpu.as_ref(), &format!("seed {seed}"));
        compared += 1;
    }
    assert!(compared > 230);
}

#[test]
fn gaps_planted_beside_the_tie_band_fall_on_the_right_side() {
    let gpu = test_gpu();
    for rule in ["hma(20) < hma3(20)", "sma(3,4,5) < wma(7,8,9)"] {
        let grid = Grid::builder().long_when(rule).build().unwrap();
        let series = by_the_minute(scenarios::planted(grid.combo(0).signal.gap, 20_000, &mut Random::new(1)));
        let workload = Workload::new(&series, &grid).unwrap();
        assert_all_match(EngineKind::CpuPerBar, &workload, gpu.as_ref(), "planted");
        if let Some(gpu) = &gpu {
            // `delta` is `certified` with its bound shrunk to nothing.
            let unbounded = &mut GpuEngine::new(gpu, &workload, Formulation::Delta).unwrap();
            let comparison = compare(&mut PerBar::new(&workload, 0), unbounded, &workload, &[0]).unwrap();
            assert!(comparison.combos[0].moved > 100, "{rule}");
        }
    }
}

#[test]
fn the_longest_windows_match() {
    let gpu = test_gpu();
    for (style, seed) in STYLES.into_iter().zip(0..) {
        let series = by_the_minute(scenarios::closes(style, 24_000, &mut Random::new(seed)));
        let grid = Grid::builder().lengths("6,10000,20000").timeframes("1x,2x").build().unwrap();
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

#[test]
fn changing_later_bars_never_changes_earlier_directions() {
    let gpu = test_gpu();
    for seed in 300..340 {
        let (series, grid) = scenarios::awkward(seed);
        let random = &mut Random::new(seed);
        let cut = random.below(series.bars());
        let mut closes = series.closes().to_vec();
        closes[cut..].iter_mut().for_each(|close| *close *= 0.5 + 20.0 * random.uniform());
        let changed = Series::new("changed", series.times().to_vec(), closes).unwrap();
        let (Ok(before), Ok(after)) = (Workload::new(&series, &grid), Workload::new(&changed, &grid)) else {
            continue;
        };
        let check = |name: &str, run: &dyn Fn(&Workload) -> Vec<Directions>| {
            for (before, after) in run(&before).iter().zip(run(&after)) {
                let first = before.first_difference(&after, &(0..cut));
                assert_eq!(first, None, "seed {seed} on {name}");
            }
        };
        for kind in [EngineKind::CpuPerBar].into_iter().chain(able(&before, gpu.as_ref())) {
            check(kind.name(), &|workload| {
                directions(&mut *kind.build(workload, gpu.as_ref()).unwrap(), workload)
            });
        }
        for (gpu, mode) in gpu.iter().flat_map(|gpu| [(gpu, Formulation::Level), (gpu, Formulation::Delta)]) {
            check(mode.name(), &|workload| {
                directions(&mut GpuEngine::new(gpu, workload, mode).unwrap(), workload)
            });
        }
    }
}

#[test]
fn the_published_fingerprints_hold() {
    let (series, grid) = (Series::synthetic(150_000, 42).unwrap(), Grid::builder().build().unwrap());
    let (workload, gpu) = (Workload::new(&series, &grid).unwrap(), test_gpu());
    for kind in able(&workload, gpu.as_ref()) {
        let (found, _) =
            totals(&mut *kind.build(&workload, gpu.as_ref()).unwrap(), &workload, &workload.warm).unwrap();
        assert_eq!(found[0].trades, 57_029);
        assert!((found[0].pnl_pct() + 5165.584358).abs() < 1e-6);
        assert_eq!(found.iter().map(|combo| combo.trades).sum::<u64>(), 479_016);
    }
}

#[test]
fn a_call_returns_books_in_the_order_asked_with_repeats() {
    let series = Series::synthetic(300_000, 3).unwrap();
    let grid = Grid::builder()
        .long_when("sma(2..5) > sma(9,30)")
        .timeframes("5x,1x")
        .stop_loss("0.1..1/10")
        .build()
        .unwrap();
    let workload = Workload::new(&series, &grid).unwrap();
    let engine = &mut *EngineKind::CpuSliding.build(&workload, None).unwrap();
    let mut combos: Vec<usize> = (0..200).map(|index| index % grid.combos()).collect();
    Random::new(1).shuffle(&mut combos[..100]);
    let (together, _) = totals(engine, &workload, &combos).unwrap();
    for (combo, together) in combos.into_iter().zip(together) {
        let alone = totals(engine, &workload, &[combo]).unwrap().0[0];
        assert!(alone.trades == together.trades && (alone.pnl_pct() - together.pnl_pct()).abs() < 1e-9);
    }
}
