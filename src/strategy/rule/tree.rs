//! A parsed rule.

use crate::strategy::comparison::Band;
use crate::strategy::expression::Node;
use crate::strategy::line::{Indicator, Variant};

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Below(Clause),
    /// Its opposite, but for a gap, with which both are false.
    NotBelow(Clause),
    /// Holds where the rule does, and did not at the bar before.
    Rise(Box<Rule>),
    Not(Box<Rule>),
    And(Box<[Rule; 2]>),
    Or(Box<[Rule; 2]>),
    Until(Box<[Rule; 2]>),
}

/// `left < right`. Each combo makes it a [`Comparison`](crate::strategy::Comparison).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clause {
    pub left: Term,
    pub right: Term,
    /// Its sides as expressions, unless it only tests for a gap.
    pub written: Option<[Node; 2]>,
}

impl Clause {
    pub fn sides(self) -> [Term; 2] {
        [self.left, self.right]
    }

    /// Its place among the grid's inequalities, if it compares expressions.
    pub fn inequality(self) -> Option<usize> {
        self.left.indicator.variant().map(|variant| variant.inequality.into())
    }

    pub fn band(self) -> Band {
        Band::between(self.left.indicator, self.right.indicator)
    }
}

/// One side of a clause. Its multiple and its length are places among the grid's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub multiple: Option<usize>,
    pub indicator: Indicator,
    pub length: Option<usize>,
    /// For a family of columns, the axis that counts on from the first of them.
    pub member: Option<usize>,
    /// Its own, if it does not run on the combo's.
    pub timeframe: Option<usize>,
}

impl Term {
    pub fn plain(indicator: Indicator) -> Self {
        Self { multiple: None, indicator, length: None, member: None, timeframe: None }
    }

    /// The axis along which its line changes, if any.
    pub fn line_axis(self) -> Option<usize> {
        self.length.or(self.member)
    }

    /// Its indicator at a position on that axis, where the axis has this value.
    #[inline]
    pub fn indicator_at(self, position: usize, value: f64) -> Indicator {
        match self.indicator {
            Indicator::Column(first) => Indicator::Column(first + position),
            Indicator::Present(first) => Indicator::Present(first + position),
            Indicator::Expression(variant) => {
                Indicator::Expression(Variant { index: position as u32, ..variant })
            }
            indicator => indicator.with_length(value as u32),
        }
    }

    pub fn is_close(self) -> bool {
        self.indicator == Indicator::CLOSE && self.length.is_none()
    }

    /// Whether its values differ from one timeframe to another.
    pub fn has_candles(self) -> bool {
        self.length.is_some()
    }
}
