//! A comparison of expressions as two rows, each of which depends on as few axes as it can.
//!
//! `close > ema(span) + k*atr(m)` becomes `close − ema(span)` against `k·atr(m)`, so a grid of it computes a row for
//! each span and for each pair of k and m, and not one for each combo.

use super::tree::{Binary, Expression, Expressions, Function, Node, Unary};
use crate::strategy::axis::Axis;
use crate::strategy::comparison::Band;

/// With more sets of axes among its terms, a comparison is left as it was written.
const MOST_CLASSES: usize = 10;
/// A recurrence has forgotten how it started once it has shrunk that by e to this power.
const FORGOTTEN: f64 = 40.0;

/// An expression that has one row of values for each combination of some axes.
#[derive(Clone, Debug)]
pub struct Row {
    pub root: Node,
    /// Slowest first.
    pub axes: Vec<usize>,
    /// How many combinations they have.
    pub variants: usize,
}

/// `left < right`, or with ties `left <= right`.
#[derive(Clone, Debug)]
pub struct Inequality {
    pub written: [Node; 2],
    pub takes_ties: bool,
    /// `None` where the band follows from the sizes of the terms.
    pub band: Option<Band>,
    /// Their difference is that of the written sides.
    pub rows: [Row; 2],
    /// That holds only this many candles after they are defined, where a recurrence of a sum was split into the
    /// recurrences of its terms, which start at different bars.
    pub settling: usize,
}

/// A stop's distance or a position's size: a row, times the value on an axis.
#[derive(Clone, Debug)]
pub struct Amount {
    pub row: Row,
    pub multiple: Option<usize>,
}

/// A term of a sum, and whether it is subtracted.
type Term = (Node, bool);

fn count(axes: &[usize], all: &[Axis]) -> usize {
    axes.iter().map(|&axis| all[axis].values.len()).product()
}

impl Row {
    /// The axes that it shares with `other` come first, so that neighbouring pairs of rows are pairs of a combo.
    fn new(root: Node, other: Node, expressions: &Expressions, all: &[Axis]) -> Self {
        let mut axes = expressions.axes(root).to_vec();
        axes.sort_by_key(|axis| !expressions.axes(other).contains(axis));
        Self { root, variants: count(&axes, all), axes }
    }
}

impl Amount {
    /// With `factors`, a multiple is kept out of the row, so that all its values share one.
    pub fn new(root: Node, factors: bool, expressions: &Expressions, all: &[Axis]) -> Self {
        let factored = |[multiple, rest]: [Node; 2]| match expressions[multiple] {
            Expression::Axis(axis) => Some((rest, Some(axis))),
            _ => None,
        };
        let (root, multiple) = match expressions[root] {
            Expression::Binary(Binary::Multiply, [a, b]) if factors => factored([a, b]).or(factored([b, a])),
            _ => None,
        }
        .unwrap_or((root, None));
        Self { row: Row::new(root, root, expressions, all), multiple }
    }
}

impl Inequality {
    /// The expressions must have been surveyed.
    pub fn new(
        (written, takes_ties, band): ([Node; 2], bool, Option<Band>),
        expressions: &mut Expressions,
        all: &[Axis],
    ) -> Self {
        let cost = |sides: [Node; 2], expressions: &Expressions| {
            sides.iter().map(|&side| count(expressions.axes(side), all)).sum::<usize>()
        };
        let (mut sides, mut settling) = (written, 0);
        for distributes in [false, true].into_iter().filter(|_| band.is_none()) {
            let mut splitter = Splitter { expressions, all, distributes, settling: 0 };
            let Some(found) = splitter.regrouped(written) else { continue };
            let own_settling = splitter.settling;
            // A function of each term is more work for each row.
            if cost(found, expressions) * (1 + usize::from(distributes)) < cost(sides, expressions) {
                (sides, settling) = (found, own_settling);
            }
        }
        let rows = [0, 1].map(|side| Row::new(sides[side], sides[1 - side], expressions, all));
        Self { written, takes_ties, band, rows, settling }
    }
}

struct Splitter<'a> {
    expressions: &'a mut Expressions,
    all: &'a [Axis],
    /// Whether a linear function of a sum becomes the sum of the functions.
    distributes: bool,
    settling: usize,
}

impl Splitter<'_> {
    /// The two sides with the fewest rows between them. `None` if no term could move.
    fn regrouped(&mut self, [left, right]: [Node; 2]) -> Option<[Node; 2]> {
        let terms = [self.terms(left), negated(self.terms(right))].concat();
        self.expressions.survey(self.all);
        let mut classes: Vec<Vec<usize>> =
            terms.iter().map(|term| self.expressions.axes(term.0).into()).collect();
        classes.sort_unstable();
        classes.dedup();
        let rows = |chosen: usize| {
            let members = classes.iter().enumerate().filter(|(class, _)| chosen >> class & 1 == 1);
            let mut axes: Vec<usize> = members.flat_map(|(_, axes)| axes.clone()).collect();
            axes.sort_unstable();
            axes.dedup();
            count(&axes, self.all)
        };
        let choices =
            1..(1 << (classes.len() - 1).min(MOST_CLASSES)) * usize::from(classes.len() <= MOST_CLASSES);
        let chosen = choices.min_by_key(|&chosen| rows(chosen) + rows(!chosen))?;
        let is_left = |term: &Term| {
            classes
                .iter()
                .enumerate()
                .any(|(class, axes)| chosen >> class & 1 == 1 && axes == self.expressions.axes(term.0))
        };
        let (left, right): (Vec<Term>, _) = terms.into_iter().partition(is_left);
        let sides = [self.sum(left)?, self.sum(negated(right))?];
        self.expressions.survey(self.all);
        Some(sides)
    }

    fn sum(&mut self, terms: Vec<Term>) -> Option<Node> {
        terms.into_iter().fold(None, |sum, (term, is_negative)| {
            Some(match (sum, is_negative) {
                (None, false) => term,
                (None, true) => self.expressions.add(Expression::Unary(Unary::Negate, term)),
                (Some(sum), false) => self.expressions.add(Expression::Binary(Binary::Add, [sum, term])),
                (Some(sum), true) => self.expressions.add(Expression::Binary(Binary::Subtract, [sum, term])),
            })
        })
    }

    fn terms(&mut self, node: Node) -> Vec<Term> {
        match self.expressions[node] {
            Expression::Unary(Unary::Negate, only) => negated(self.terms(only)),
            Expression::Binary(Binary::Add, [a, b]) => [self.terms(a), self.terms(b)].concat(),
            Expression::Binary(Binary::Subtract, [a, b]) => [self.terms(a), negated(self.terms(b))].concat(),
            Expression::Binary(Binary::Multiply, [a, b]) if self.expressions.is_number(a) => {
                self.each_term(b, |term| Expression::Binary(Binary::Multiply, [a, term]))
            }
            Expression::Binary(operator @ (Binary::Multiply | Binary::Divide), [a, b])
                if self.expressions.is_number(b) =>
            {
                self.each_term(a, |term| Expression::Binary(operator, [term, b]))
            }
            Expression::Within(timeframe, only) => {
                self.each_term(only, |term| Expression::Within(timeframe, term))
            }
            Expression::Window { function, source, length } if self.distributes && self.is_linear(node) => {
                let terms = self.each_term(source, |source| Expression::Window { function, source, length });
                let longest = match self.expressions[length] {
                    Expression::Axis(axis) => self.all[axis].values.iter().copied().fold(1.0, f64::max),
                    _ => 1.0,
                } as u32;
                if terms.len() > 1 {
                    let forgetting = function.share(longest).map_or(0.0, |share| FORGOTTEN / share) as usize;
                    // A window over terms that are yet to settle remembers them for its length.
                    self.settling += forgetting + usize::from(self.settling > 0) * function.window(longest);
                }
                terms
            }
            _ => vec![(node, false)],
        }
    }

    fn each_term(&mut self, node: Node, wrap: impl Fn(Node) -> Expression) -> Vec<Term> {
        let terms = self.terms(node).into_iter();
        terms.map(|(term, is_negative)| (self.expressions.add(wrap(term)), is_negative)).collect()
    }

    /// Whether it is linear in the closes, which have no gaps. A function holds a sum's last value through a gap,
    /// which is not the sum of its terms' last values.
    fn is_linear(&self, node: Node) -> bool {
        let expressions = &*self.expressions;
        match expressions[node] {
            Expression::Close => true,
            Expression::Unary(Unary::Negate, only) | Expression::Within(_, only) => self.is_linear(only),
            Expression::Binary(Binary::Add | Binary::Subtract, both) => {
                both.iter().all(|&it| self.is_linear(it))
            }
            Expression::Binary(Binary::Multiply, [a, b]) => {
                let scales =
                    |by: Node, rest| matches!(expressions[by], Expression::Axis(_)) && self.is_linear(rest);
                scales(a, b) || scales(b, a)
            }
            Expression::Window { function, source, .. } => {
                !matches!(function, Function::Stdev | Function::Peak | Function::Trough)
                    && self.is_linear(source)
            }
            _ => false,
        }
    }
}

fn negated(terms: Vec<Term>) -> Vec<Term> {
    terms.into_iter().map(|(term, is_negative)| (term, !is_negative)).collect()
}
