//! All the expressions of a grid, in one list in which equal ones are the same node.

use rustc_hash::FxHashMap;

use crate::strategy::average::Average;
use crate::strategy::axis::Axis;

/// A place among a grid's [`Expressions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    /// As bits. Only definitions have these, since a number that is typed is an axis.
    Number(u64),
    Axis(usize),
    Close,
    /// `member` is the axis that counts on from the first column of a family.
    Column {
        column: usize,
        member: Option<usize>,
    },
    /// That column if the series has it, or else this expression.
    ColumnOr(usize, Node),
    Unary(Unary, Node),
    Binary(Binary, [Node; 2]),
    /// The length is a number or an axis.
    Window {
        function: Function,
        source: Node,
        length: Node,
    },
    /// Within a function, a lag or an `@`, where prices and volumes are those of the candle so far. With a place
    /// among the grid's timeframes, it runs on that one.
    Within(Option<usize>, Node),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Log,
    /// 1 above zero, and otherwise 0.
    Step,
    /// Zero where it is within its tie band of zero.
    Snap,
    /// The last value that was no gap.
    Hold,
    /// The same value, with a tie band that does not follow the prices.
    Oscillator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// A gap where the divisor is within its tie band of zero.
    Divide,
    /// A gap only where the divisor is zero.
    Ratio,
    Min,
    Max,
    /// The second where the first is a gap.
    OrElse,
}

/// Of a source and a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Average(Average),
    Sum,
    Rma,
    Stdev,
    /// The present value is one of those that they look over.
    Peak,
    Trough,
    Lag,
}

impl Function {
    /// The candles that it needs before it is defined, the running one included.
    pub fn window(self, length: u32) -> usize {
        match self {
            Self::Average(average) => average.with_length(length).window(),
            Self::Lag => length as usize + 1,
            _ => length as usize,
        }
    }

    /// For a recurrence, the share of the way to each value that it moves.
    pub fn share(self, length: u32) -> Option<f64> {
        match self {
            Self::Average(average) if average.is_recursive() => Some(2.0 / f64::from(length + 1)),
            Self::Rma => Some(1.0 / f64::from(length)),
            _ => None,
        }
    }
}

impl Expression {
    pub fn number(value: f64) -> Self {
        Self::Number(value.to_bits())
    }

    pub fn children(self) -> impl Iterator<Item = Node> {
        let children = match self {
            Self::Number(_) | Self::Axis(_) | Self::Close | Self::Column { .. } => [None; 2],
            Self::ColumnOr(_, only) | Self::Unary(_, only) | Self::Within(_, only) => [Some(only), None],
            Self::Binary(_, both) => both.map(Some),
            Self::Window { source, length, .. } => [Some(source), Some(length)],
        };
        children.into_iter().flatten()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Expressions {
    /// Each comes after its children.
    nodes: Vec<Expression>,
    known: FxHashMap<Expression, Node>,
    /// For each node that has been surveyed, the axes along which it changes.
    axes: Vec<Vec<usize>>,
}

impl std::ops::Index<Node> for Expressions {
    type Output = Expression;

    fn index(&self, node: Node) -> &Expression {
        &self.nodes[node.0 as usize]
    }
}

impl Expressions {
    pub fn add(&mut self, expression: Expression) -> Node {
        *self.known.entry(expression).or_insert_with(|| {
            self.nodes.push(expression);
            Node(self.nodes.len() as u32 - 1)
        })
    }

    /// Finds the axes of the nodes that were added since the last time. Every axis must have its values by now.
    pub fn survey(&mut self, all: &[Axis]) {
        for &expression in &self.nodes[self.axes.len()..] {
            let mut axes: Vec<usize> =
                expression.children().flat_map(|child| self.axes[child.0 as usize].clone()).collect();
            match expression {
                Expression::Axis(axis) | Expression::Column { member: Some(axis), .. } => axes.push(axis),
                Expression::Within(None, _) => axes.push(0),
                Expression::Within(Some(_), _) => axes.retain(|&axis| axis != 0),
                _ => {}
            }
            axes.retain(|&axis| all[axis].varies());
            axes.sort_unstable();
            axes.dedup();
            self.axes.push(axes);
        }
    }

    /// Those that have several values, in order.
    pub fn axes(&self, node: Node) -> &[usize] {
        &self.axes[node.0 as usize]
    }

    /// A node's value where each column and axis has one value throughout, which `leaf` gives. It is NaN where that
    /// takes more than arithmetic and windows.
    pub fn when_flat(&self, root: Node, leaf: impl Fn(Expression) -> f64) -> f64 {
        let mut values: Vec<f64> = Vec::new();
        for &expression in &self.nodes[..=root.0 as usize] {
            let of = |node: Node| values[node.0 as usize];
            values.push(match expression {
                Expression::Number(bits) => f64::from_bits(bits),
                Expression::Axis(_) | Expression::Close | Expression::Column { .. } => leaf(expression),
                Expression::Unary(Unary::Negate, only) => -of(only),
                Expression::Binary(Binary::Add, [a, b]) => of(a) + of(b),
                Expression::Binary(Binary::Subtract, [a, b]) => of(a) - of(b),
                Expression::Binary(Binary::Multiply, [a, b]) => of(a) * of(b),
                Expression::Binary(Binary::Divide, [a, b]) => of(a) / of(b),
                Expression::Binary(Binary::Min, [a, b]) => of(a).min(of(b)),
                Expression::Binary(Binary::Max, [a, b]) => of(a).max(of(b)),
                Expression::Window { function: Function::Stdev, .. } => 0.0,
                Expression::Window { function: Function::Sum, source, length } => of(source) * of(length),
                Expression::Window { source: only, .. }
                | Expression::Unary(Unary::Hold, only)
                | Expression::ColumnOr(_, only)
                | Expression::Within(_, only) => of(only),
                Expression::Unary(..) | Expression::Binary(..) => f64::NAN,
            });
        }
        values[root.0 as usize]
    }

    /// Whether it is made of numbers by arithmetic alone.
    pub fn is_number(&self, node: Node) -> bool {
        match self[node] {
            Expression::Number(_) | Expression::Axis(_) => true,
            Expression::Unary(Unary::Negate, only) => self.is_number(only),
            Expression::Binary(_, both) => both.iter().all(|&it| self.is_number(it)),
            _ => false,
        }
    }
}
