//! The list of what an expression may use.

use serde::Serialize;

use super::document::{Cell, Table};
use crate::market::Calendar;
use crate::strategy::expression::Definition;

#[derive(Serialize)]
pub struct Function {
    function: String,
    meaning: &'static str,
}

pub fn functions() -> Vec<Function> {
    let others = [
        ("x[n]", "the value n candles ago"),
        ("x@1h", "the value on a timeframe of its own"),
        ("crossover(a, b)", "a > b holds at this bar, and did not at the bar before"),
        ("crossunder(a, b)", "the same for a < b"),
    ];
    let others = Calendar::ALL.map(|it| (it.1, it.2)).into_iter().chain(others).map(|it| (it.0.into(), it.1));
    let all = Definition::public().map(|definition| (definition.call(), definition.meaning)).chain(others);
    all.map(|(function, meaning)| Function { function, meaning }).collect()
}

pub fn indicators_table(functions: &[Function]) -> Table {
    let rows = functions.iter().map(|it| vec![Cell::text(&it.function), Cell::text(it.meaning)]);
    Table::titled(["function", "meaning"], rows)
}
