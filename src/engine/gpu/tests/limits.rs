use super::{test_gpu, varied_gpus, with_bindings};
use crate::engine::gpu::kernel::GroupShape;
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::tests::scenarios::{self, STYLES, Style, all_positions, assert_same, by_the_minute};
use crate::engine::{Effort, Engine, EngineKind, Wanted, outcomes};
use crate::market::random::Random;
use crate::plan::{Averaging, Workload};
use crate::{Grid, GridBuilder, Series};

const RULES: [&str; 3] = ["hma(n) < hma3(n)", "sma(2..6) > wma(n)", "ema(3,9) > hma(n) until rsi(5) > 90"];

/// By sums and by convolution. Returns what [`assert_exact_by`] does for the second.
fn assert_exact(gpu: &Gpu, series: &Series, grid: GridBuilder) -> (usize, Effort) {
    assert_exact_by(gpu, series, grid.clone(), Averaging::Sums);
    assert_exact_by(gpu, series, grid, Averaging::Convolution)
}

/// Returns the segments that the series was cut into, and what booking it took.
pub fn assert_exact_by(
    gpu: &Gpu,
    series: &Series,
    grid: GridBuilder,
    averaging: Averaging,
) -> (usize, Effort) {
    let grid = grid.build().unwrap();
    let workload = Workload::new(series, &grid).unwrap();
    let (reference, mut engine) = (
        &mut *EngineKind::REFERENCE.build(&workload, None).unwrap(),
        GpuEngine::averaging(gpu, &workload, Formulation::Certified, averaging).unwrap(),
    );
    assert_same(
        &all_positions(reference, &workload),
        &all_positions(&mut engine, &workload),
        &workload,
        "gpu",
    );
    let run = |engine: &mut dyn Engine| {
        outcomes(engine, &workload, &workload.warm, Wanted::default(), None).unwrap()
    };
    let ((expected, _), (found, effort)) = (run(reference), run(&mut engine));
    // Sums of billions of percent are the host's on both engines, and differ by the order of their rounding.
    for (found, expected) in found
        .iter()
        .zip(&expected)
        .filter(|(_, it)| it.metrics.gross_pct.abs() + it.metrics.max_drawdown_pct < 1e6)
    {
        assert_eq!(found.difference(expected), None);
    }
    (engine.resident.setup.segment_count(), effort)
}

fn assert_style(gpu: &Gpu, rule: &str, style: Style) -> usize {
    let series = by_the_minute(scenarios::closes(style, 20_001, &mut Random::new(5)));
    assert_exact(gpu, &series, Grid::builder().long_when(rule).timeframes("1x,7x").lengths("2..150/5")).0
}

#[test]
fn work_beyond_one_binding_or_one_dispatch_gives_the_same_fills() {
    for gpu in varied_gpus().iter().skip(1) {
        for (rule, style) in RULES.into_iter().cycle().zip(STYLES) {
            assert!(assert_style(gpu, rule, style) >= 10);
        }
    }
}

#[test]
fn every_workgroup_shape_gives_the_same_fills() {
    let Some(gpu) = test_gpu() else { return };
    for shape in GroupShape::CANDIDATES {
        gpu.kept().shape = shape;
        RULES[..2].iter().for_each(|rule| assert_eq!(assert_style(&gpu, rule, Style::CoarseTicks), 1));
    }
}

#[test]
fn a_window_that_no_binding_holds_is_refused() {
    let Some(gpu) = with_bindings(8192) else { return };
    let (series, grid) =
        (Series::synthetic(9000, 1).unwrap(), Grid::builder().lengths("5000").build().unwrap());
    let workload = Workload::new(&series, &grid).unwrap();
    let error = GpuEngine::new(&gpu, &workload, Formulation::Certified).err().unwrap();
    assert!(error.to_string().contains("too small for these lengths"));
}

#[test]
fn long_windows_and_coarse_ticks_are_refined_on_the_device() {
    let Some(gpu) = test_gpu() else { return };
    for (style, rule, least_share) in [
        (Style::Walk, "hma(n) < hma3(n)", 0.005),
        (Style::Walk, "alma(4000,5000) < sma(4100,5100)", 0.001),
        (Style::CoarseTicks, "sma(2..5) < sma(3..6)", 0.02),
    ] {
        let series = by_the_minute(scenarios::closes(style, 30_000, &mut Random::new(1)));
        let grid = Grid::builder().long_when(rule).lengths("5000,10000");
        let (combos, (_, effort)) =
            (grid.clone().build().unwrap().combos(), assert_exact(&gpu, &series, grid));
        assert!(
            effort.rechecked as f64 > least_share * (combos * 30_000) as f64 && effort.left_to_host == 0,
            "{rule}: {effort:?}"
        );
    }
}

#[test]
fn a_long_series_is_streamed_and_its_sums_are_coarsened() {
    let Some(gpu) = test_gpu() else { return };
    let grid = Grid::builder()
        .long_when("sma(2) < sma(3) until close > sma(4)")
        .stop_loss("0.1,0.2")
        .trailing_stop("0.1");
    let (series, built) = (Series::synthetic(2_000_000, 1).unwrap(), grid.clone().build().unwrap());
    let workload = Workload::new(&series, &built).unwrap();
    let resident = GpuEngine::new(&gpu, &workload, Formulation::Certified).unwrap().resident;
    assert!(
        resident.setup.ledger.unwrap().coarsening() > 0
            && (!resident.setup.capacity.is_resident || !gpu.label.software)
    );
    assert_eq!(assert_exact(&gpu, &series, grid).1.left_to_host, 0);
}

#[test]
fn the_device_marks_to_market_through_ruin_and_returns_that_fp64_cannot_hold() {
    let Some(gpu) = test_gpu() else { return };
    let (series, wanted) = (Series::synthetic(150_000, 1).unwrap(), Wanted { folds: None, is_marked: true });
    let grid =
        Grid::builder().long_when("sma(2,40) > sma(3,300)").fees("0,2").sizes("0.1,1,60").build().unwrap();
    let workload = &Workload::new(&series, &grid).unwrap();
    let [(expected, _), (found, effort)] = [EngineKind::REFERENCE, EngineKind::Gpu].map(|kind| {
        outcomes(&mut *kind.build(workload, Some(&gpu)).unwrap(), workload, &workload.warm, wanted, None)
            .unwrap()
    });
    found.iter().zip(&expected).for_each(|(found, expected)| assert_eq!(found.difference(expected), None));
    let logarithms = || found.iter().map(|it| it.metrics.log_return);
    assert!(
        logarithms().any(|it| it == f64::NEG_INFINITY)
            && logarithms().any(|it| it.is_finite() && it < -1000.0)
    );
    assert!(
        effort.left_to_host <= found.len() / 3
            && effort.readback_bytes < 512 * found.len() + effort.left_to_host * 150_000 / 8,
        "{effort:?}"
    );
}

#[test]
fn flat_bars_are_not_convolved_again() {
    let Some(gpu) = test_gpu() else { return };
    let series = by_the_minute((0..50_000).map(|bar| 100.0 + f64::from(bar / 100 % 2)).collect());
    assert_eq!(assert_exact(&gpu, &series, Grid::builder().long_when("hma(9) < hma3(9)")).1.rechecked, 0);
}

#[test]
fn a_lone_move_that_is_leaving_the_window_is_refined_exactly() {
    let Some(gpu) = test_gpu() else { return };
    let series = by_the_minute((0..30_000).map(|bar| 100.0 + f64::from(bar / 331 % 3)).collect());
    let effort = assert_exact(&gpu, &series, Grid::builder().lengths("190..205")).1;
    assert!(effort.rechecked > 100, "{effort:?}");
}

#[test]
fn of_a_strips_uncertain_bars_just_those_with_a_move_in_their_window_are_refined() {
    let Some(gpu) = test_gpu() else { return };
    // A leap in every strip widens its bound past the rare nudges.
    let (mut random, mut leap_at, mut levels) = (Random::new(1), 0, vec![(false, false)]);
    for bar in 1..19_200 {
        leap_at = if bar % 32 == 0 { bar + random.below(32) } else { leap_at };
        let (high, nudged) = levels[bar - 1];
        levels.push((high ^ (bar == leap_at.max(1)), nudged ^ (random.below(30) == 0)));
    }
    let close = |&(high, nudged): &(bool, bool)| 100.0 + f64::from(high) + 1e-8 * f64::from(nudged);
    let series = by_the_minute(levels.iter().map(close).collect());
    for length in [2, 3, 4, 5, 6, 9, 10, 17, 18, 25, 32, 33, 34, 40] {
        let is_nudged_alone = |window: &&[(bool, bool)]| {
            window.iter().all(|it| it.0 == window[0].0) && window.iter().any(|it| it.1 != window[0].1)
        };
        let effort =
            assert_exact(&gpu, &series, Grid::builder().long_when(&format!("close > sma({length})"))).1;
        assert_eq!(
            effort.rechecked,
            levels.windows(length).filter(is_nudged_alone).count() as u64,
            "{length}"
        );
    }
}

#[test]
fn the_host_books_what_the_device_cannot_and_says_why() {
    let Some(gpu) = test_gpu() else { return };
    let (series, grid) = (
        by_the_minute(scenarios::closes(Style::Climb, 2000, &mut Random::new(1))),
        Grid::builder().lengths("9"),
    );
    let built = grid.clone().build().unwrap();
    let workload = Workload::new(&series, &built).unwrap();
    let books = GpuEngine::new(&gpu, &workload, Formulation::Certified).unwrap().books();
    assert!(books.unwrap().unwrap_err().contains("range too widely"));
    assert_eq!(assert_exact(&gpu, &series, grid).1.left_to_host, built.combos());
}

#[test]
fn the_device_books_every_kind_of_exit_and_what_crosses_the_link_does_not_follow_combos_times_bars() {
    let Some(gpu) = test_gpu() else { return };
    let series = Series::synthetic(20_000, 1).unwrap();
    let turtle = || Grid::builder().long_when("close > highest(high, 20,55) until close < lowest(low, 10)");
    for grid in [
        turtle().stop_loss("0.1..9/70"),
        turtle().trailing_stop("0.1,2").take_profit("0.3,90").stops(crate::StopTest::Intrabar),
        turtle()
            .stop_loss("k=1,2*atr(9)")
            .sizes("0.001*close/atr(9)")
            .max_hold("30")
            .after_stop(crate::AfterStop::Reenter),
    ] {
        assert_eq!(assert_exact(&gpu, &series, grid).1.left_to_host, 0);
    }
    let link_bytes = |bars: usize, signals: &str| {
        let series = Series::synthetic(bars, 1).unwrap();
        let rule = format!("macd(f=2..9, s=20..27) > macd_signal(f, s, {signals})");
        let grid = Grid::builder().long_when(&rule).stop_loss("0.5,1").build().unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        let host = crate::engine::gpu::HostOnly::new(&workload, crate::plan::Averaging::Cheapest).unwrap();
        host.call(&workload.warm, 0..bars).unwrap()
    };
    let for_more_bars = |signals| link_bytes(100_000, signals) - link_bytes(50_000, signals);
    assert_eq!([for_more_bars("9"), for_more_bars("2..20")], [8 * 50_000; 2]);
}

#[test]
fn a_split_recurrence_gives_the_fills_of_the_one_that_was_written() {
    let series = Series::synthetic(9000, 1).unwrap();
    let built = |rule: &str| Grid::builder().long_when(rule).timeframes("1x,5x").build().unwrap();
    let split = built("macd(f=2..7, s=9..14) > macd_signal(f, s, {3,9})");
    let whole = built(
        "max(macd(f=2..7, s=9..14), macd(f, s)) > max(macd_signal(f, s, g={3,9}), macd_signal(f, s, g))",
    );
    let [split, whole] = [&split, &whole].map(|grid| Workload::new(&series, grid).unwrap());
    assert!((1..2000).contains(&split.starts[0].settled) && whole.starts[0].settled == 0);
    let gpu = test_gpu();
    let positions = |kind: crate::EngineKind, workload| {
        scenarios::all_positions(&mut *kind.build(workload, gpu.as_ref()).unwrap(), workload)
    };
    let expected = positions(crate::EngineKind::CpuPerBar, &whole);
    assert!(crate::EngineKind::able(&split, gpu.is_some()).all(|kind| positions(kind, &split) == expected));
}
