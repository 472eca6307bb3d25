use super::{gpu_with, test_gpu};
use crate::engine::gpu::kernels::TileShape;
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::scenarios::{self, STYLES, Style, assert_same, by_the_minute, directions};
use crate::engine::{EngineKind, Workload, collect};
use crate::market::random::Random;
use crate::strategy::Grid;

const RULES: [&str; 3] = ["hma(n) < hma3(n)", "sma(2..6) > wma(n)", "ema(3,9) > hma(n)"];

/// Returns the segments that the series was cut into.
fn assert_exact(gpu: &Gpu, rule: &str, style: Style) -> usize {
    let series = by_the_minute(scenarios::closes(style, 20_001, &mut Random::new(5)));
    let grid = Grid::builder().long_when(rule).timeframes("1x,7x").lengths("2..150/7").build().unwrap();
    let workload = Workload::new(&series, &grid).unwrap();
    let expected = directions(&mut *EngineKind::CpuCollapsed.build(&workload, None).unwrap(), &workload);
    let mut engine = GpuEngine::new(gpu, &workload, Formulation::Certified).unwrap();
    assert_same(&expected, &directions(&mut engine, &workload), &workload, &format!("{style:?}"));
    engine.resident.segments[0].len()
}

#[test]
fn work_beyond_one_binding_or_one_dispatch_gives_the_same_fills() {
    let small_bindings =
        |limits| wgpu::Limits { max_storage_buffer_binding_size: 8192, max_buffer_size: 8192, ..limits };
    let small_dispatches = |limits| wgpu::Limits { max_compute_workgroups_per_dimension: 2, ..limits };
    for gpu in [gpu_with(small_bindings), gpu_with(small_dispatches)].into_iter().flatten() {
        for (rule, style) in RULES.into_iter().cycle().zip(STYLES) {
            assert!(assert_exact(&gpu, rule, style) >= 10);
        }
    }
}

#[test]
fn every_tile_shape_gives_the_same_fills() {
    let Some(gpu) = test_gpu() else { return };
    for shape in TileShape::CANDIDATES {
        gpu.compiled().shape = shape;
        RULES[..2].iter().for_each(|rule| assert_eq!(assert_exact(&gpu, rule, Style::CoarseTicks), 1));
    }
}

#[test]
fn a_window_that_no_binding_holds_is_refused() {
    let Some(gpu) = gpu_with(|limits| wgpu::Limits { max_storage_buffer_binding_size: 8192, ..limits })
    else {
        return;
    };
    let (series, grid) =
        (crate::Series::synthetic(9000, 1).unwrap(), Grid::builder().lengths("5000").build().unwrap());
    let workload = Workload::new(&series, &grid).unwrap();
    let error = GpuEngine::new(&gpu, &workload, Formulation::Certified).err().unwrap();
    assert!(error.to_string().contains("too small for these lengths"));
}

#[test]
fn a_recheck_list_that_overflows_loses_no_bar_and_then_grows() {
    let Some(gpu) = test_gpu() else { return };
    let grid = Grid::builder().lengths("20").build().unwrap();
    let signals = [grid.combo(0).signal; 8];
    let series = by_the_minute(scenarios::planted(signals[0].gap, 40_000, &mut Random::new(1)));
    let workload = Workload::new(&series, &grid).unwrap();
    let expected = directions(&mut *EngineKind::CpuPerBar.build(&workload, None).unwrap(), &workload);
    let mut engine = GpuEngine::new(&gpu, &workload, Formulation::Certified).unwrap();
    let shares = [(); 7].map(|()| {
        let (found, effort) = collect(&mut engine, &workload, &signals).unwrap();
        assert!(found.iter().all(|found| *found == expected[0]));
        effort.rechecked as f64 / (8.0 * 40_000.0)
    });
    // An overflow rechecks whole tiles. With room, only the planted bars are.
    assert!(shares[0] > 0.7 && (0.02..0.5).contains(&shares[6]) && shares[6] == shares[5], "{shares:?}");
}

#[test]
fn flat_bars_need_no_recheck() {
    let Some(gpu) = test_gpu() else { return };
    let series = by_the_minute((0..50_000).map(|bar| 100.0 + f64::from(bar / 100 % 2)).collect());
    let grid = Grid::builder().lengths("9").build().unwrap();
    let workload = Workload::new(&series, &grid).unwrap();
    let mut engine = GpuEngine::new(&gpu, &workload, Formulation::Certified).unwrap();
    assert_eq!(collect(&mut engine, &workload, &workload.signals(&[0])).unwrap().1.rechecked, 0);
}
