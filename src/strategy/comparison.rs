//! One side below another, by more than a tie band.

use super::average::Gap;

use super::line::{Indicator, Line, Variant};

/// A gap must fall this share of the close below zero to count, so that rounding never decides a tie.
pub const TIE_BAND: f64 = 1e-12;

/// A multiple of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Operand {
    pub line: Line,
    /// As bits, so that operands can be sorted and hashed.
    multiple: u64,
}

impl Operand {
    pub fn new(multiple: f64, line: Line) -> Self {
        Self { line, multiple: multiple.to_bits() }
    }

    pub fn multiple(self) -> f64 {
        f64::from_bits(self.multiple)
    }
}

/// Holds where `left − right` is below minus the band.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Comparison {
    pub left: Operand,
    pub right: Operand,
}

impl Comparison {
    pub fn sides(self) -> [Operand; 2] {
        [self.left, self.right]
    }

    /// Its two rows, if it compares expressions.
    pub fn variants(self) -> Option<[Variant; 2]> {
        Some([self.left.line.indicator.variant()?, self.right.line.indicator.variant()?])
    }

    pub fn band(self) -> Band {
        Band::between(self.left.line.indicator, self.right.line.indicator)
    }

    /// What one bar costs when both sides are computed from their definitions alone.
    pub fn multiply_adds_by_definition(self) -> usize {
        self.sides().iter().map(|side| side.line.indicator.multiply_adds_by_definition()).sum()
    }

    /// As one convolution on a timeframe, if it can be written so.
    pub fn collapsed(self) -> Option<(usize, Gap)> {
        let [left, right] =
            self.sides().map(|side| side.line.indicator.convolution().filter(|_| side.multiple() == 1.0));
        let timeframe = self.left.line.timeframe;
        (timeframe == self.right.line.timeframe).then_some((timeframe, Gap { left: left?, right: right? }))
    }
}

/// What a comparison's tie band is a share of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Band {
    /// Nothing: `rsi` and `zscore` have scales of their own.
    Oscillator,
    /// The larger side.
    Column,
    Price,
}

impl Band {
    pub fn between(left: Indicator, right: Indicator) -> Self {
        let of = |indicator| match indicator {
            Indicator::Rsi(_) | Indicator::ZScore(_) => Self::Oscillator,
            Indicator::Column(_) | Indicator::Present(_) => Self::Column,
            _ => Self::Price,
        };
        of(left).min(of(right))
    }

    /// `larger_side` is a magnitude.
    pub fn width(self, close: f64, larger_side: f64) -> f64 {
        match self {
            Self::Oscillator => 1e-7,
            Self::Column => TIE_BAND * larger_side,
            Self::Price => TIE_BAND * close,
        }
    }
}
