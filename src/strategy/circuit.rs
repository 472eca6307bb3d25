//! The rules as gates over bitmasks of bits, which the host and the device both run.

use std::ops::Not;

use super::line::Indicator;
use super::rule::{Clause, Rule, Term};
use super::trading::Side;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireSource {
    Clause(usize),
    Gate(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire {
    pub source: WireSource,
    pub inverted: bool,
}

impl Wire {
    /// What to XOR its source's words with.
    pub fn mask(self) -> u64 {
        if self.inverted { u64::MAX } else { 0 }
    }
}

impl Not for Wire {
    type Output = Self;

    fn not(self) -> Self {
        Self { inverted: !self.inverted, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogicGate {
    pub inputs: [Wire; 2],
    /// For `first until second`: the clauses that must be defined before it starts. `None` for `first and second`.
    pub until: Option<Vec<usize>>,
}

impl LogicGate {
    /// The bar at which an `until` starts, given where each clause is first defined.
    pub fn start(&self, first_bar: impl Fn(usize) -> usize) -> usize {
        self.until.iter().flatten().map(|&clause| first_bar(clause)).max().unwrap_or(0)
    }
}

#[derive(Clone, Debug)]
pub struct Circuit {
    /// Distinct.
    pub clauses: Vec<Clause>,
    /// Each reads only clauses and earlier gates.
    pub gates: Vec<LogicGate>,
    /// Long is wanted where only the first holds, and short where only the second does.
    pub outputs: [Wire; 2],
    /// Whether long, and short, may be held.
    pub allowed: [bool; 2],
}

impl Circuit {
    /// One rule at least must be given. `has_gaps` is asked of columns, and of a family by its first.
    pub fn new(rules: &[Option<Rule>; 2], side: Side, has_gaps: &dyn Fn(usize) -> bool) -> Self {
        let mut builder = Builder { clauses: Vec::new(), gates: Vec::new(), used: Vec::new(), has_gaps };
        let [long, short] = rules.each_ref().map(|rule| rule.as_ref().map(|rule| builder.wire(rule)));
        let either = long.or(short.map(Not::not)).expect("a grid has a rule");
        Self {
            clauses: builder.clauses,
            gates: builder.gates,
            outputs: [either, short.unwrap_or(!either)],
            allowed: [long.is_some() && side != Side::Short, side != Side::Long],
        }
    }

    /// Whether the position is never flat, so that one bitmask says it all.
    #[inline]
    pub fn always_reverses(&self) -> bool {
        self.allowed == [true; 2] && self.outputs[0] == !self.outputs[1]
    }
}

struct Builder<'a> {
    clauses: Vec<Clause>,
    gates: Vec<LogicGate>,
    /// Every use of a clause so far, in order.
    used: Vec<usize>,
    has_gaps: &'a dyn Fn(usize) -> bool,
}

/// The item's place, after adding it if it is new.
fn place_of<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

impl Builder<'_> {
    fn wire(&mut self, rule: &Rule) -> Wire {
        let first_use = self.used.len();
        match rule {
            Rule::Below(clause) => {
                let mut wire = self.clause(*clause);
                for term in clause.sides() {
                    // A comparison with a gap is false.
                    if let Indicator::Column(column) = term.indicator
                        && (self.has_gaps)(column)
                    {
                        let right = Term { member: term.member, ..Term::plain(Indicator::Present(column)) };
                        let present = self.clause(Clause { left: Term::plain(Indicator::One), right });
                        wire = self.gate([wire, present], None);
                    }
                }
                wire
            }
            Rule::Not(rule) => !self.wire(rule),
            Rule::And(rules) => {
                let inputs = rules.each_ref().map(|rule| self.wire(rule));
                self.gate(inputs, None)
            }
            Rule::Or(rules) => {
                let inputs = rules.each_ref().map(|rule| !self.wire(rule));
                !self.gate(inputs, None)
            }
            Rule::Until(rules) => {
                let inputs = rules.each_ref().map(|rule| self.wire(rule));
                self.gate(inputs, Some(self.used[first_use..].to_vec()))
            }
        }
    }

    fn clause(&mut self, clause: Clause) -> Wire {
        let place = place_of(&mut self.clauses, clause);
        self.used.push(place);
        Wire { source: WireSource::Clause(place), inverted: false }
    }

    fn gate(&mut self, inputs: [Wire; 2], until: Option<Vec<usize>>) -> Wire {
        Wire {
            source: WireSource::Gate(place_of(&mut self.gates, LogicGate { inputs, until })),
            inverted: false,
        }
    }
}
