//! What `roofs` stores.

use serde::{Deserialize, Serialize};

use crate::engine::Phases;
use crate::engine::gpu::GpuRoofs;
use crate::measure::Context;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoofsRecord {
    #[serde(flatten)]
    pub context: Context,
    pub cpu: CpuRoofs,
    pub gpu: Option<GpuRoofs>,
    pub kernels: Vec<KernelPlace>,
    pub gpu_call: Option<GpuCall>,
    pub published_count: PublishedCount,
}

/// Rates are per second, on all threads.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CpuRoofs {
    pub fp64_flops: f64,
    pub fp32_flops: f64,
    pub memory_bytes: f64,
}

/// One call of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelPlace {
    pub name: String,
    pub batch: usize,
    /// The operations that its method needs, without padding or error bounds.
    pub flops: f64,
    /// Its input and its output, once each.
    pub bytes: f64,
    /// With the ledger on the CPU. The kernel alone on the GPU.
    pub seconds: f64,
    pub share_of_roof: f64,
    pub bound_by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GpuCall {
    pub batch: usize,
    pub tile_shape: String,
    /// Each run alone.
    pub phases: Phases,
    pub kernel_from_timestamps: bool,
    /// The same call with its phases overlapping, as usual.
    pub overlapped_seconds: f64,
    /// Summed over cores, without waiting or a software adapter's own work.
    pub host_seconds_per_combo: Option<f64>,
    pub readback_bytes_per_combo: Option<f64>,
    /// The best CPU engine's whole cost for the same call, on one core.
    pub cpu_seconds_per_combo: Option<f64>,
    /// The kernels' instructions, from their machine code and the work that the call was counted to do.
    pub instructions_per_combo: Option<f64>,
    /// Why the host booked, if it did.
    pub host_books_because: Option<String>,
}

/// The published way of counting: each window of length p reads 8 bytes a bar and does 2p FLOPs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PublishedCount {
    /// With the inner WMA that both averages use counted once.
    pub flops: f64,
    pub bytes: f64,
    pub intensity_over_all_passes: f64,
}

impl KernelPlace {
    /// Under a roof of this many operations and bytes a second.
    pub(super) fn new(
        name: &str,
        batch: usize,
        [flops, bytes]: [f64; 2],
        seconds: f64,
        [peak, bandwidth]: [f64; 2],
    ) -> Self {
        let memory_roof = bandwidth * flops / bytes;
        let bound_by = if memory_roof < peak { "memory" } else { "compute" }.into();
        Self {
            name: name.into(),
            batch,
            flops,
            bytes,
            seconds,
            share_of_roof: flops / seconds / peak.min(memory_roof),
            bound_by,
        }
    }
}
