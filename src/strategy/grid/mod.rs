//! The grid of combos, and how it is described.

mod builder;
mod combos;
mod constraint;
mod levels;
mod period;
mod signals;
mod text;

pub use builder::GridBuilder;
pub use combos::{Combo, Grid};
pub use signals::{Level, SignalFunction, SignalKind};
pub use text::GridText;
