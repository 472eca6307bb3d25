use std::time::Duration;

use super::{sabotage, test_gpu, with_bindings};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, contrast, totals};
use crate::error::{Error, ErrorKind};
use crate::plan::{Call, Workload, placed_combos};
use crate::{Grid, Series};

fn with_engine(gpu: &Gpu, lengths: &str, test: impl FnOnce(&mut GpuEngine, &Workload)) {
    let (series, grid) =
        (Series::synthetic(100_000, 1).unwrap(), Grid::builder().lengths(lengths).build().unwrap());
    let workload = Workload::new(&series, &grid).unwrap();
    test(&mut GpuEngine::convolving(gpu, &workload, Formulation::Certified).unwrap(), &workload);
}

#[track_caller]
fn assert_fault(error: Error, cause: &str) {
    assert!(error.kind() == ErrorKind::Device && error.to_string().contains(cause), "{error}");
}

#[test]
fn a_device_lost_between_calls_or_during_one_is_an_error() {
    let Some(gpu) = test_gpu() else { return };
    with_engine(&gpu, "6", |engine, workload| {
        totals(engine, workload, &[0]).unwrap();
        gpu.device.destroy();
        assert_fault(totals(engine, workload, &[0]).unwrap_err(), "failed");
    });
    let Some(gpu) = with_bindings(1 << 18) else { return };
    with_engine(&gpu, "6..20", |engine, workload| {
        let placed_combos = placed_combos(workload, &workload.warm);
        let lose_it = &mut |_: &crate::engine::Block| {
            gpu.device.destroy();
            Ok(())
        };
        assert_fault(
            engine
                .bitmasks(&Call::new(workload, &placed_combos).entries, 0..workload.bars(), lose_it)
                .unwrap_err(),
            "failed",
        );
    });
}

#[test]
fn memory_that_cannot_be_had_is_an_error_from_then_on() {
    let Some(gpu) = test_gpu() else { return };
    assert_fault(gpu.buffer(1 << 40, wgpu::BufferUsages::STORAGE).unwrap_err(), "failed");
    assert_fault(gpu.run(|_| ()).unwrap_err(), "failed");
}

#[test]
fn a_hung_submission_is_given_up_on() {
    let Some(mut gpu) = test_gpu() else { return };
    let (series, grid) =
        (Series::synthetic(100_000, 1).unwrap(), Grid::builder().lengths("5000").build().unwrap());
    let workload = Workload::new(&series, &grid).unwrap();
    gpu.patience = Duration::ZERO;
    let run =
        || totals(&mut GpuEngine::convolving(&gpu, &workload, Formulation::Certified)?, &workload, &[0; 16]);
    assert_fault(run().unwrap_err(), "did not finish");
}

#[test]
fn a_submission_that_looks_finished_but_wrote_only_part_is_caught() {
    for (kernel, stops_short) in [
        ("convolve_bits", ["id.x >= given.tasks.width ||", "id.x >= given.tasks.width / 2u ||"]),
        ("book", ["id.x >= invocations()", "id.x >= 9u"]),
    ] {
        let Some(gpu) = test_gpu() else { return };
        with_engine(&gpu, "6", |engine, workload| {
            // Every buffer now holds a correct earlier result.
            (0..3).for_each(|_| drop(totals(engine, workload, &[0]).unwrap()));
            sabotage(&gpu, workload, kernel, stops_short);
            assert_fault(totals(engine, workload, &[0]).unwrap_err(), "without writing its results");
        });
    }
}

#[test]
fn a_bound_that_is_not_a_number_leaves_every_bar_uncertain() {
    let Some(gpu) = test_gpu() else { return };
    let not_a_number =
        ["return task.error_factor * sqrt(", "return bitcast<f32>(task.quads | 0x7fc00000u) * sqrt("];
    for (kernel, rule, timeframe) in [
        ("convolve_bits", "hma(9) < hma3(9)", "1x"),
        ("convolve_rows", "hma(9) < hma3(9)", "3x"),
        ("convolve_rows", "sma(2,3) < wma(5,6)", "1x"),
    ] {
        let (series, grid) = (
            Series::synthetic(3000, 1).unwrap(),
            Grid::builder().long_when(rule).timeframes(timeframe).build().unwrap(),
        );
        let workload = Workload::new(&series, &grid).unwrap();
        sabotage(&gpu, &workload, kernel, not_a_number);
        let reference = &mut *EngineKind::REFERENCE.build(&workload, None).unwrap();
        let engine = &mut GpuEngine::convolving(&gpu, &workload, Formulation::Certified).unwrap();
        let found = contrast(reference, engine, &workload, &workload.warm).unwrap();
        assert!(
            found.rechecked == 1.0
                && found.combos.iter().all(|combo| combo.moved == 0 && combo.passes_gate()),
            "{rule}: {}",
            found.rechecked
        );
    }
}
