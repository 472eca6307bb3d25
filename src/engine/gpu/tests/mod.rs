//! Tests that run on a real adapter, and tests of the shaders that need none.

mod faults;
mod formulations;
mod limits;
mod shaders;

use super::kernel::{Kernel, Variant};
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

/// From now on, the device's certified kernels of this entry point have one piece of their source replaced.
pub fn sabotage(gpu: &Gpu, workload: &Workload, entry_point: &str, [sound, faulty]: [&str; 2]) {
    let kernel = Kernel::ALL.into_iter().find(|kernel| kernel.entry_point() == entry_point).unwrap();
    let variant = Variant {
        kernel,
        ..GpuEngine::new(gpu, workload, Formulation::Certified).unwrap().resident.variant()
    }
    .essential();
    assert!(variant.source().contains(sound));
    let compiled =
        gpu.compile(&variant.source().replace(sound, faulty), entry_point, &variant.constants()).unwrap();
    gpu.kept().kernels.insert(variant, compiled);
}
