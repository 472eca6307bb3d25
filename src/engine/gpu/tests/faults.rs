use std::time::Duration;

use super::{gpu_with, test_gpu};
use crate::engine::gpu::kernels::{Kernel, TileShape};
use crate::engine::gpu::pipeline::Pipeline;
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Block, Workload, totals};
use crate::error::{Error, ErrorKind};
use crate::{Grid, Series};

fn with_engine(gpu: &Gpu, lengths: &str, test: impl FnOnce(&mut GpuEngine, &Workload)) {
    let (series, grid) =
        (Series::synthetic(100_000, 1).unwrap(), Grid::builder().lengths(lengths).build().unwrap());
    let workload = Workload::new(&series, &grid).unwrap();
    test(&mut GpuEngine::new(gpu, &workload, Formulation::Certified).unwrap(), &workload);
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
    let Some(gpu) = gpu_with(|limits| wgpu::Limits { max_storage_buffer_binding_size: 1 << 16, ..limits })
    else {
        return;
    };
    with_engine(&gpu, "6..20", |engine, workload| {
        let (resident, mut no_bits) = (&engine.resident, |_: &Block| ());
        let mut pipeline = Pipeline::new(resident, &mut engine.state, &mut no_bits);
        pipeline.add_group(resident.grouping().group_at(&workload.signals(&workload.warm), 0, 64)).unwrap();
        gpu.device.destroy();
        assert_fault(pipeline.finish().unwrap_err(), "failed");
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
    let run = || totals(&mut GpuEngine::new(&gpu, &workload, Formulation::Certified)?, &workload, &[0; 16]);
    assert_fault(run().unwrap_err(), "did not finish");
}

#[test]
fn a_submission_that_looks_finished_but_wrote_only_part_is_caught() {
    let Some(gpu) = test_gpu() else { return };
    with_engine(&gpu, "6", |engine, workload| {
        // Both slots now hold a correct earlier result.
        (0..2).for_each(|_| drop(totals(engine, workload, &[0]).unwrap()));
        // A pipeline with narrower workgroups than the dispatch assumes stops short, as a killed one does.
        let [narrow, wide, ..] = TileShape::CANDIDATES;
        let stops_short = engine.resident.kernels.pipeline(Kernel::ConvolveBits, narrow).unwrap();
        gpu.compiled().pipelines.insert((Kernel::ConvolveBits, Formulation::Certified, wide), stops_short);
        gpu.compiled().shape = wide;
        assert_fault(totals(engine, workload, &[0]).unwrap_err(), "without writing its results");
    });
}
