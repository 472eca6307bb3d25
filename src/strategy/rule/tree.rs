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
    /// Its own, if it does not run on the combo's.
    pub timeframe: Option<usize>,
}

impl Term {
    pub fn plain(indicator: Indicator) -> Self {
        Self { multiple: None, indicator, length: None, timeframe: None }
    }

    pub fn is_close(self) -> bool {
        self.indicator == Indicator::CLOSE && self.length.is_none()
    }

    /// Whether its values differ from one timeframe to another.
    pub fn has_candles(self) -> bool {
        self.length.is_some()
    }
}
