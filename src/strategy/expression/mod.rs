//! Expressions, such as `ema(span) + k*atr(10)`: their trees, the functions in them, and how a comparison of two is
//! split into the rows that combos share.

mod functions;
mod inequality;
mod tree;

pub use functions::{Body, Definition, Parameter};
pub use inequality::{Amount, Inequality, Row};
pub use tree::{Binary, Expression, Expressions, Function, Node, Unary};
