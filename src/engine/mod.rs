//! Engines turn comparisons into one bit per bar, which a [`call`] hands to the ledger. The GPU's also books.

mod booked;
mod bound;
mod call;
mod call_books;
mod contract;
mod cpu;
mod fp64;
pub mod gpu;
mod kind;
mod requests;
mod rounded;
pub mod simd;
mod stopwatch;
#[cfg(test)]
pub mod tests;

pub use booked::{Booked, Wanted};
pub use call::side_by_side;

#[cfg(test)]
pub use contract::{Block, Sink};
pub use contract::{Effort, Engine, OnBars};
pub use cpu::{PerBar, sliding_chunk_bars};
pub use fp64::{Evaluator, Frame};
pub use kind::{Check, EngineKind};
pub use requests::{
    Bare, Contrast, bare_figures, bitmasks, contrast, contrast_fills, host_outcomes, journal,
    marks_on_device, outcomes, positions, totals,
};
pub use rounded::Rounded;
pub use stopwatch::{Phases, timed};
