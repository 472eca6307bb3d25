//! What is searched: averages, their taps, the rule and the grid of combos.

mod average;
mod grid;
mod rule;
mod taps;
pub mod values;

pub use average::{Average, Gap, Shape, Stack, Window};
pub use grid::{Axis, Combo, Grid, GridBuilder, GridText, Signal, Stops};

/// A gap must fall this share of the close below zero to be long, so that rounding never decides a tie.
pub const TIE_BAND: f64 = 1e-12;

pub fn is_long(gap: f64, close: f64) -> bool {
    gap < -TIE_BAND * close
}
