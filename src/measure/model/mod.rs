//! The batch model: a line `T(B)` for each engine, and all that follows from those lines.

mod advice;
mod engines;
mod faults;
mod line;

pub use advice::{Advice, Forecast};
pub use engines::{BatchFit, Decomposition, GPU, Model, Point, Roles};
pub use faults::Fault;
pub use line::{Interval, Line, LineFit};
