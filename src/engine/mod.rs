//! Engines turn comparisons into one bit per bar, which a [`call`] hands to the ledger. The GPU's also books.

mod booked;
mod bound;
mod call;
mod contract;
mod cpu;
mod desk;
mod fp64;
pub mod gpu;
mod kind;
mod requests;
pub mod simd;
mod stopwatch;
#[cfg(test)]
pub mod tests;

pub use booked::Booked;
pub use bound::expected_doubts;
#[cfg(test)]
pub use contract::{Block, Sink};
pub use contract::{Effort, Engine};
pub use cpu::{PerBar, sliding_stretch_bars};
pub use fp64::{Evaluator, Frame};
pub use kind::{EngineKind, Gate};
pub use requests::{
    Bare, Contrast, bare_figures, contrast, contrast_fills, journal, outcomes, plain_outcomes, planes,
    positions, totals,
};
pub use stopwatch::{Phases, timed};
