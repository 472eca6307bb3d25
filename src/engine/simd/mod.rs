//! The CPU's vector kernels. Each is written once, and runs as AVX-512, AVX2, SSE or NEON, chosen at run time.

#[cfg(target_arch = "x86_64")]
mod avx512f;
mod coarse;
mod convolve;
mod pairs;
mod roofs;
mod signs;
mod slices;
mod slide;
mod steps;
mod transpose;
mod vector;
mod widest;

pub use coarse::{CoarseWord, blend, coarsen, fill_coarse, peak};
pub use convolve::convolve;
pub use pairs::{Bounds, MOST_PAIRS, RUN_WORDS, close_bars, coarse_run, envelope, screen};
pub use roofs::{f32_multiply_adds, f64_multiply_adds, stream};
pub use signs::{gaps_below, narrow_gaps_below, spread, widen, word_below};
pub use slices::{MOST_LANES, SLACK, alignment, at_least};
pub use slide::{Recurrence, STRIDE, Side, slide_bits, slide_values};
pub use steps::{largest_step, weigh_steps, write_steps};
pub use widest::{lanes, name};
