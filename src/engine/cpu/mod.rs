//! The fp64 engines.

mod cells;
mod direct;
mod per_bar;
mod shared;
mod sliding;
mod vectorised;

pub use direct::Direct;
pub use per_bar::PerBar;
pub use sliding::Sliding;
pub use vectorised::{Collapsed, Vectorised};
