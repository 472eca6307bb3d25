//! Everything that touches wgpu.

mod adapters;
mod basis;
mod books;
mod command;
mod comparisons;
mod compile;
mod device;
mod dry_run;
mod engine;
mod formulation;
mod handle;
mod host_rows;
mod kernel;
mod label;
mod layout;
mod passes;
mod peaks;
mod probe;
mod profile;
mod recurrence;
mod resident;
mod scales;
mod scratch;
mod segment;
mod stage;
mod stream;
#[cfg(test)]
pub mod tests;
mod tuning;

pub use adapters::{AdapterChoice, Backend, DRIVER_HELP, no_adapter};
pub use device::Gpu;
pub use dry_run::DryRun;
pub use engine::GpuEngine;
pub use formulation::Formulation;
pub use handle::DeviceHandle;
pub use label::AdapterLabel;
pub use peaks::GpuRoofs;
pub use profile::Profile;
