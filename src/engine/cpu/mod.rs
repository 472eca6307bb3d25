//! The fp64 engines.

mod cells;
mod definition;
mod direct;
mod method;
mod per_bar;
mod shared;
mod sliding;
mod vectorised;

pub use direct::Direct;
pub use method::Collapsed;
pub use per_bar::PerBar;
pub use shared::SharedRows;
pub use sliding::Sliding;
pub use vectorised::Vectorised;
