//! The grid of combos, and how it is described.

mod builder;
mod combos;
mod constraint;
mod labels;
mod period;
mod signalled;
mod signals;
mod stop_levels;
mod text;

pub use builder::GridBuilder;
pub use combos::{Combo, Grid};
pub use signals::{Level, SignalFunction, SignalKind};
pub use text::GridText;
