//! Everything that touches wgpu.

mod adapters;
mod bound;
mod device;
mod engine;
mod formulation;
mod kernels;
mod layout;
mod peaks;
mod pipeline;
mod probe;
mod receive;
mod segment;
mod sizing;
mod slot;
mod submission;
mod tasks;
#[cfg(test)]
pub mod tests;
mod tuning;

pub use adapters::{AdapterChoice, AdapterLabel, Backend, DRIVER_HELP, no_adapter};
pub use device::Gpu;
pub use engine::GpuEngine;
pub use formulation::Formulation;
pub use peaks::GpuRoofs;
