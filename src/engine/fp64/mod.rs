//! Lines in fp64, each with a bound on its error, and the referee that settles what a bound leaves in doubt.

mod convolution;
mod differences;
mod ema;
mod evaluator;
mod frame;
mod rational;
mod referee;
mod rsi;
mod windowed;

pub use convolution::Convolution;
pub use evaluator::{Estimate, Evaluator, RowForm};
pub use frame::{Frame, ROUNDING};
#[cfg(test)]
pub use rational::exact_value;
pub use rational::holds_exactly;
pub use referee::Referee;
