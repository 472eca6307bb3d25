//! The rules as gates over bitmasks of bits, which the host and the device both run.

use std::ops::Not;

use super::grid::Grid;
use super::line::Indicator;
use super::rule::{Clause, Rule, Term};
use super::trading::{AfterStop, Side};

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

/// A clause, and the bars after its first at which its use is defined.
type Use = (usize, usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogicGate {
    pub inputs: [Wire; 2],
    pub logic: Logic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    /// The first, and the second as it was at the bar before.
    AndBefore,
    /// `first until second`, with what must be defined before it starts.
    Until(Vec<Use>),
}

impl LogicGate {
    /// The bar at which an `until` starts, given where each clause is first defined.
    pub fn start(&self, first_bar: impl Fn(usize) -> usize) -> usize {
        let Logic::Until(uses) = &self.logic else { return 0 };
        uses.iter().map(|&(clause, later)| first_bar(clause) + later).max().unwrap_or(0)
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
    /// For each side that opens again after a stop only where a condition holds: the `A` of its `A until B`.
    pub entries: [Option<Wire>; 2],
    /// For each clause, the bars after its first at which the rules are defined.
    lateness: Vec<usize>,
}

impl Circuit {
    /// `has_gaps` is asked of columns, and of a family by its first.
    pub fn new(grid: &Grid, has_gaps: &dyn Fn(usize) -> bool) -> Self {
        let (rules, side) = (grid.rules(), grid.text().side);
        let mut builder = Builder { clauses: Vec::new(), gates: Vec::new(), used: Vec::new(), has_gaps };
        let [long, short] = rules.each_ref().map(|rule| rule.as_ref().map(|rule| builder.wire(rule)));
        let either = long.or(short.map(Not::not)).expect("a grid has a rule");
        let entries = rules.each_ref().map(|rule| match rule {
            Some(Rule::Until(parts)) if grid.text().after_stop == AfterStop::Reenter => {
                Some(builder.wire(&parts[0]))
            }
            _ => None,
        });
        let mut lateness = vec![0; builder.clauses.len()];
        builder.used.iter().for_each(|&(clause, later)| lateness[clause] = later.max(lateness[clause]));
        Self {
            entries,
            lateness,
            clauses: builder.clauses,
            gates: builder.gates,
            outputs: [either, short.unwrap_or(!either)],
            allowed: [long.is_some() && side != Side::Short, side != Side::Long],
        }
    }

    /// The bar from which the rules are defined, given where each clause is.
    #[inline(always)]
    pub fn start(&self, first_bar: impl Fn(usize) -> usize) -> usize {
        self.lateness
            .iter()
            .enumerate()
            .fold(0, |start, (clause, later)| start.max(first_bar(clause) + later))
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
    used: Vec<Use>,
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
            Rule::Below(clause) | Rule::NotBelow(clause) => {
                let mut wire = Wire { inverted: matches!(rule, Rule::NotBelow(_)), ..self.clause(*clause) };
                for term in clause.sides() {
                    // A comparison with a gap is false.
                    if let Indicator::Column(column) = term.indicator
                        && (self.has_gaps)(column)
                    {
                        let right = Term { member: term.member, ..Term::plain(Indicator::Present(column)) };
                        let present =
                            self.clause(Clause { left: Term::plain(Indicator::One), right, written: None });
                        wire = self.gate([wire, present], Logic::And);
                    }
                }
                wire
            }
            Rule::Not(rule) => !self.wire(rule),
            Rule::Rise(rule) => {
                let wire = self.wire(rule);
                self.used[first_use..].iter_mut().for_each(|used| used.1 += 1);
                self.gate([wire, !wire], Logic::AndBefore)
            }
            Rule::And(rules) => {
                let inputs = rules.each_ref().map(|rule| self.wire(rule));
                self.gate(inputs, Logic::And)
            }
            Rule::Or(rules) => {
                let inputs = rules.each_ref().map(|rule| !self.wire(rule));
                !self.gate(inputs, Logic::And)
            }
            Rule::Until(rules) => {
                let inputs = rules.each_ref().map(|rule| self.wire(rule));
                self.gate(inputs, Logic::Until(self.used[first_use..].to_vec()))
            }
        }
    }

    fn clause(&mut self, clause: Clause) -> Wire {
        let place = place_of(&mut self.clauses, clause);
        self.used.push((place, 0));
        Wire { source: WireSource::Clause(place), inverted: false }
    }

    fn gate(&mut self, inputs: [Wire; 2], logic: Logic) -> Wire {
        Wire {
            source: WireSource::Gate(place_of(&mut self.gates, LogicGate { inputs, logic })),
            inverted: false,
        }
    }
}
