//! Tests that run on a real adapter, and tests of the shaders that need none.

mod faults;
mod formulations;
mod limits;
mod shaders;

use super::{AdapterChoice, Gpu};

/// A missing adapter fails the test, unless `ROOFLINE_SKIP_GPU_TESTS` is set.
pub fn test_gpu() -> Option<Gpu> {
    gpu_with(|limits| limits)
}

fn gpu_with(limits: impl FnOnce(wgpu::Limits) -> wgpu::Limits) -> Option<Gpu> {
    if std::env::var_os("ROOFLINE_SKIP_GPU_TESTS").is_some() {
        return None;
    }
    let adapter = AdapterChoice::default().find().unwrap();
    let adapter = adapter.expect("no GPU adapter: run `make test`, or set ROOFLINE_SKIP_GPU_TESTS=1");
    // The limits that every adapter must offer.
    Some(Gpu::open(&adapter, limits(wgpu::Limits::default())).unwrap())
}
