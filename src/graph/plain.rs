//! An expression as it was written, a whole row at a time. It is what the precision lab rounds, and what the tests
//! hold the programs to.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::sources::Sources;
use super::textbook::Arithmetic;
use crate::strategy::Combo;
use crate::strategy::expression::{Binary, Expression, Node, Unary};

/// Of the rows that are kept for later combos.
const MOST_VALUES: usize = 1 << 22;

pub struct Plain<'a> {
    sources: &'a Sources<'a>,
    arithmetic: Arithmetic,
    /// By node, timeframe, whether it sees candles, and variant.
    known: FxHashMap<(Node, usize, bool, u32), Rc<Vec<f64>>>,
}

impl<'a> Plain<'a> {
    pub fn new(sources: &'a Sources, arithmetic: Arithmetic) -> Self {
        Self { sources, arithmetic, known: FxHashMap::default() }
    }

    /// Its value at each bar. What it holds before it is defined is of no use.
    pub fn values(&mut self, node: Node, combo: Combo) -> Rc<Vec<f64>> {
        if self.known.len() * self.sources.series.bars() > MOST_VALUES {
            self.known.clear();
        }
        self.row(node, combo, combo.timeframe(), false)
    }

    fn row(&mut self, node: Node, combo: Combo, timeframe: usize, sees_candles: bool) -> Rc<Vec<f64>> {
        let (sources, expressions, arithmetic) =
            (self.sources, self.sources.grid.expressions(), self.arithmetic);
        let key = (node, timeframe, sees_candles, combo.variant(expressions.axes(node)));
        if let Some(known) = self.known.get(&key) {
            return Rc::clone(known);
        }
        let mut row = |node| self.row(node, combo, timeframe, sees_candles);
        let column = |place: usize| {
            if sees_candles { sources.so_far(place, timeframe) } else { &sources.columns[place].values }
        };
        let mut values = match expressions[node] {
            Expression::Number(bits) => vec![f64::from_bits(bits); sources.series.bars()],
            Expression::Axis(axis) => vec![combo.value(axis); sources.series.bars()],
            Expression::Close => sources.series.closes().into(),
            Expression::Column { column: first, member } => {
                column(first + member.map_or(0, |axis| combo.position(axis))).to_vec()
            }
            Expression::ColumnOr(place, function) if sources.columns[place].values.is_empty() => {
                return row(function);
            }
            Expression::ColumnOr(place, _) => column(place).to_vec(),
            Expression::Within(own, only) => return self.row(only, combo, own.unwrap_or(timeframe), true),
            Expression::Unary(Unary::Hold, only) => held(&row(only)),
            Expression::Unary(operator, only) => {
                row(only).iter().map(|&value| unary(operator, value)).collect()
            }
            Expression::Binary(operator, both) => {
                let [a, b] = both.map(row);
                let mut values: Vec<f64> = a.iter().zip(&*b).map(|(&a, &b)| binary(operator, a, b)).collect();
                // What stands in for a gap is not defined any sooner than what it stands in for.
                if operator == Binary::OrElse {
                    values[..super::Lowering::new(sources).start_within(both[0], combo, timeframe)]
                        .fill(f64::NAN);
                }
                values
            }
            Expression::Window { function, source, length } => arithmetic.apply(
                function,
                row(length)[0] as u32,
                &held(&row(source)),
                &sources.candles[timeframe],
            ),
        };
        values.iter_mut().for_each(|value| *value = arithmetic.stored(*value));
        Rc::clone(self.known.entry(key).or_insert(values.into()))
    }
}

fn held(values: &[f64]) -> Vec<f64> {
    let last = |last: &mut f64, &value: &f64| {
        *last = if value.is_nan() { *last } else { value };
        Some(*last)
    };
    values.iter().scan(f64::NAN, last).collect()
}

fn unary(operator: Unary, value: f64) -> f64 {
    match operator {
        Unary::Negate => -value,
        Unary::Abs => value.abs(),
        Unary::Sqrt => value.sqrt(),
        Unary::Log => value.ln(),
        Unary::Step if !value.is_nan() => f64::from(value > 0.0),
        Unary::Step | Unary::Snap | Unary::Hold | Unary::Oscillator => value,
    }
}

fn binary(operator: Binary, a: f64, b: f64) -> f64 {
    match operator {
        Binary::OrElse if a.is_nan() => b,
        Binary::OrElse => a,
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide | Binary::Ratio => a / b,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
    }
}
