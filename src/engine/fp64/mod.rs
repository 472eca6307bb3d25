//! Lines in fp64, each with a bound on its error, and the refiner that decides what a bound leaves uncertain.

mod convolution;
mod differences;
mod ema;
mod evaluator;
mod frame;
mod rational;
mod refiner;
mod rsi;
mod windowed;

pub use convolution::Convolution;
pub use evaluator::{Estimate, Evaluator, RowForm};
pub use frame::{Frame, ROUNDING};
#[cfg(test)]
pub use rational::exact_value;
pub use rational::holds_exactly;
pub use refiner::Refiner;
