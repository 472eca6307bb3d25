//! Rules, such as `sma(fast=5..50) > sma(20..200:5) and close > ema(50)@1h`.

mod cursor;
mod lists;
mod names;
mod parser;
mod reader;
#[cfg(test)]
mod tests;
mod tree;

pub use names::{Names, RuleColumn, is_reserved};
pub use parser::{parse, parse_expression};
pub use tree::{Clause, Rule, Term};
