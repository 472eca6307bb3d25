//! What is searched: lines, the rules that compare them, and the grid of combos.

mod average;
mod axis;
mod circuit;
mod comparison;
pub mod expression;
mod grid;
mod line;
mod rule;
mod taps;
mod trading;
pub mod values;

pub use average::{Average, Gap, Shape, Stack, Window};
pub use axis::Role;
pub use circuit::{Circuit, Logic, Wire, WireSource};
pub use comparison::{Band, Comparison, Operand, TIE_BAND};
pub use grid::{Combo, Grid, GridBuilder, GridText, Level, SignalFunction, SignalKind};
pub use line::{Indicator, Line, Variant};
#[cfg(test)]
pub use rule::Rule;
pub use rule::{Clause, RuleColumn, Term};
pub use trading::{AfterStop, Fill, Side, Stop, StopTest, Stops};
