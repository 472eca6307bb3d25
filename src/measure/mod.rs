//! The experiments. Each returns plain data, and prints nothing.

pub mod callables;
mod calls;
pub mod cards;
mod context;
mod crowding;
mod demand;
pub mod estimate;
mod gate;
pub mod ladder;
pub mod model;

pub mod outlook;
mod peers;
pub mod precision;
pub mod roofs;
mod rounds;
mod rung;
mod sample;
pub mod sample_run;
mod sampler;
pub mod sweep;
pub mod timings;

pub use context::Context;
pub use gate::Tolerance;
pub use peers::Peers;
pub use rung::Rung;
