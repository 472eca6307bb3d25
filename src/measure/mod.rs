//! The experiments. Each returns plain data, and prints nothing.

mod context;
mod gate;
pub mod ladder;
pub mod model;
mod peers;
pub mod precision;
pub mod roofs;
mod rounds;
mod rung;
mod sample;
pub mod sweep;
pub mod timings;

pub use context::Context;
pub use gate::Tolerance;
pub use peers::Peers;
pub use rung::Rung;
