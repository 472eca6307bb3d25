//! Tests that run on a real adapter, and tests of the shaders that need none.

mod faults;
mod formulations;
mod fp64;
mod limits;
mod rows;
mod scaling;
mod shaders;

use std::sync::Arc;

use super::kernel::{self, Options};
use super::{AdapterChoice, Formulation, Gpu, GpuEngine};
use crate::plan::Workload;

/// A missing adapter fails the test, unless `ROOFLINE_SKIP_GPU_TESTS` is set.
pub fn test_gpu() -> Option<Gpu> {
    gpu_with(|limits| limits, wgpu::Features::all())
}

fn gpu_with(limits: impl FnOnce(wgpu::Limits) -> wgpu::Limits, features: wgpu::Features) -> Option<Gpu> {
    if std::env::var_os("ROOFLINE_SKIP_GPU_TESTS").is_some() {
        return None;
    }
    let adapter = AdapterChoice::default().find().unwrap();
    let adapter = adapter.expect("no GPU adapter: run `make test`, or set ROOFLINE_SKIP_GPU_TESTS=1");
    // The limits that every adapter must offer.
    Some(Gpu::open(&adapter, limits(wgpu::Limits::default()), features).unwrap())
}

fn with_bindings(bytes: u64) -> Option<Gpu> {
    gpu_with(
        |limits| wgpu::Limits {
            max_storage_buffer_binding_size: bytes,
            max_buffer_size: 2 * bytes,
            ..limits
        },
        wgpu::Features::all(),
    )
}

/// The usual one, then one with small bindings, then one with small dispatches and no optional feature.
pub fn varied_gpus() -> Vec<Gpu> {
    let few_workgroups = |limits| wgpu::Limits { max_compute_workgroups_per_dimension: 3, ..limits };
    [test_gpu(), with_bindings(1 << 15), gpu_with(few_workgroups, wgpu::Features::empty())]
        .into_iter()
        .flatten()
        .collect()
}

/// From now on, the device's kernels of this name have one piece of their source replaced, for this workload.
pub fn sabotage(gpu: &Gpu, workload: &Workload, name: &str, [sound, faulty]: [&str; 2]) {
    let kernel = kernel::ALL.iter().find(|kernel| kernel.name == name).unwrap();
    let options = GpuEngine::new(gpu, workload, Formulation::Certified).unwrap().resident.setup.options();
    for variant in [false, true].map(|has_mirrors| gpu.variant(kernel, Options { has_mirrors, ..options })) {
        assert!(variant.source().contains(sound));
        let compiled =
            gpu.compile(&variant.source().replace(sound, faulty), kernel.entry_point, &variant.constants());
        gpu.kept().kernels.insert(variant, Arc::new(Ok(compiled.unwrap()).into()));
    }
}
