//! Expressions over a series, as programs of fp64 steps in which equal steps are shared.
//!
//! The host and the device run the same steps in the same order and round them alike, so their bits are the same.

mod builder;
mod interpreter;
mod lowering;
mod plain;
mod program;
mod sources;
mod starts;
mod step;
#[cfg(test)]
mod tests;
mod textbook;
mod windows;

pub use interpreter::Interpreter;
pub use lowering::Lowering;
pub use plain::Plain;
pub use program::{Program, Storage};
pub use sources::Sources;
pub use starts::{Starts, amount_rows};
pub use step::{BLOCK, Input, Kind, Step};

pub use textbook::{Arithmetic, Method};
