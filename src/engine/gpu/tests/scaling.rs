//! What the device's work grows with, by counting.

use std::collections::HashSet;

use super::limits::assert_exact_by;
use super::test_gpu;
use crate::engine::gpu::preparation::likely_kernels;
use crate::engine::gpu::{Formulation, GpuEngine, HostOnly};
use crate::engine::tests::scenarios::by_the_minute;
use crate::engine::totals;
use crate::plan::{Averaging, Workload};
use crate::{Grid, Series};

#[test]
fn long_windows_leave_next_to_no_bar_uncertain_and_most_strips_unscanned() {
    let (Some(gpu), series) = (test_gpu(), Series::synthetic(32_000, 1).unwrap()) else { return };
    let grid = Grid::builder().long_when("sma(980..989) > sma(990..999)");
    let effort = assert_exact_by(&gpu, &series, grid, Averaging::Cheapest).1;
    assert!(effort.rechecked < 100 * 32_000 / 5000 && effort.scanned_strips < 100 * 1000 / 3, "{effort:?}");
}

#[test]
fn closes_that_alternate_between_two_ticks_are_booked_on_the_device_in_bounded_submissions() {
    let Some(mut gpu) = test_gpu() else { return };
    gpu.patience = std::time::Duration::from_secs(30);
    let series = by_the_minute((0..20_000).map(|bar| 1.0 + 1e-4 * f64::from(bar % 2)).collect());
    let effort = |rule: &str, averaging| {
        assert_exact_by(&gpu, &series, Grid::builder().long_when(rule).fee(0.0), averaging).1
    };
    let summed = effort("sma(700..719) > sma(740..759)", Averaging::Cheapest);
    assert!(summed.rechecked > 1_000_000 && summed.left_to_host == 0, "{summed:?}");
    // Every bar is convolved again in integers, which is too much for one submission.
    let convolved = effort("sma(k=5000..5014:2) > sma(4000)", Averaging::Convolution);
    assert!(convolved.submissions > 1 || !gpu.label.software, "{convolved:?}");
}

#[test]
fn no_row_crosses_the_link() {
    let link_bytes = |rule: &str, bars: usize| {
        let (series, grid) =
            (Series::synthetic(bars, 1).unwrap(), Grid::builder().long_when(rule).build().unwrap());
        let workload = Workload::new(&series, &grid).unwrap();
        HostOnly::new(&workload, Averaging::Cheapest).unwrap().call(&workload.warm, 0..bars).unwrap()
    };
    for rule in [
        "ema(2..40) > hma(2..40)",
        "rsi(p=2..40) < 30 until zscore(p) > 1",
        "highest(2..40) > 1.01*lowest(2..40)",
    ] {
        assert_eq!(link_bytes(rule, 5000), link_bytes(rule, 50_000), "{rule}");
    }
}

#[test]
fn the_kernels_that_are_compiled_ahead_are_those_that_a_search_runs() {
    let series = Series::synthetic(3000, 1).unwrap();
    for rule in [
        "hma(n) < hma3(n)",
        "sma(2..60) > sma(2..60)",
        "ema(2..9) > ema(20..30)",
        "rsi(p=5..9) < 30 until rsi(p) > 70",
    ] {
        let (Some(gpu), grid) = (test_gpu(), Grid::builder().long_when(rule).build().unwrap()) else {
            return;
        };
        let workload = Workload::new(&series, &grid).unwrap();
        totals(
            &mut GpuEngine::new(&gpu, &workload, Formulation::Certified).unwrap(),
            &workload,
            &workload.warm,
        )
        .unwrap();
        let likely: HashSet<_> =
            likely_kernels(&grid).into_iter().map(|(kernel, options)| gpu.variant(kernel, options)).collect();
        let used: HashSet<_> = gpu.kept().kernels.keys().copied().collect();
        let wrong: Vec<_> =
            likely.symmetric_difference(&used).map(|it| (it.kernel.name, it.options)).collect();
        assert_eq!(wrong, [], "{rule}");
    }
}
