//! The library's jobs. The command line runs its own through the same [`Lab`].

mod backtest;
mod lab;
mod sweep;

pub use backtest::Backtest;
pub use lab::Lab;
pub use sweep::{Sweep, SweepResult};
