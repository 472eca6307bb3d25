//! The CPU's engines.

mod cells;
mod definition;
mod direct;
mod formula;
mod fp32;
mod method;
mod per_bar;
mod programs;
mod replay;
mod shared;
mod sliding;
mod vectorised;

pub use direct::Direct;
pub use fp32::Fp32;
pub use method::Collapsed;
pub use per_bar::PerBar;
pub use replay::Replay;
pub use sliding::{Sliding, sliding_chunk_bars};
pub use vectorised::Vectorised;
