//! What gives a formulation's fills: the device or, for rules that it has no such format for, the host.

use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, Rounded};
use crate::error::Result;
use crate::plan::Workload;

/// It may be asked only for these combos.
pub fn subject<'a>(
    workload: &'a Workload,
    gpu: &'a Gpu,
    formulation: Formulation,
    combos: &[usize],
) -> Result<Box<dyn Engine + 'a>> {
    Ok(match formulation.off_device(workload) {
        Some(_) => Box::new(Rounded::new(workload, formulation, combos)),
        None => Box::new(GpuEngine::convolving(gpu, workload, formulation)?),
    })
}
