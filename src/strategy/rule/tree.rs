//! A parsed rule.

use crate::strategy::comparison::Band;
use crate::strategy::line::Indicator;

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Below(Clause),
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
}

impl Clause {
    pub fn sides(self) -> [Term; 2] {
        [self.left, self.right]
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
