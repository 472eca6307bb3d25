//! What a rule can compare: something with a value at every bar.

use super::average::Average;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Indicator {
    /// Always 1. A number is a multiple of it.
    One,
    Average(Average),
    Rsi(u32),
    ZScore(u32),
    Highest(u32),
    Lowest(u32),
    /// By its place among the columns that the rules name. A gap reads as zero.
    Column(usize),
    /// 2 where that column has a value, and 0 in its gaps, so that it can be compared with [`Self::One`].
    Present(usize),
    /// It is compared only with the other side of its inequality, and has no timeframe but those in it.
    Expression(Variant),
}

/// One of the rows of a side of an [`Inequality`](super::expression::Inequality).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variant {
    pub inequality: u8,
    pub side: u8,
    pub index: u32,
}

const OTHERS: [(&str, Indicator); 4] = [
    ("rsi", Indicator::Rsi(1)),
    ("zscore", Indicator::ZScore(1)),
    ("highest", Indicator::Highest(1)),
    ("lowest", Indicator::Lowest(1)),
];

impl Indicator {
    pub const CLOSE: Self = Self::Average(Average::CLOSE);

    /// Of those that take a length.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Average::names().chain(OTHERS.iter().map(|other| other.0))
    }

    pub fn named(name: &str) -> Option<Self> {
        let other = || OTHERS.iter().find(|other| other.0.eq_ignore_ascii_case(name)).map(|other| other.1);
        Average::named(name).map(Self::Average).or_else(other)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::One => "a number",
            Self::Average(average) => average.name(),
            Self::Column(_) | Self::Present(_) => "a column",
            Self::Expression(_) => "an expression",
            _ => OTHERS.iter().find(|other| other.1 == self.with_length(1)).map_or("", |other| other.0),
        }
    }

    pub fn with_length(self, length: u32) -> Self {
        match self {
            Self::Average(average) => Self::Average(average.with_length(length)),
            Self::Rsi(_) => Self::Rsi(length),
            Self::ZScore(_) => Self::ZScore(length),
            Self::Highest(_) => Self::Highest(length),
            Self::Lowest(_) => Self::Lowest(length),
            Self::One | Self::Column(_) | Self::Present(_) | Self::Expression(_) => self,
        }
    }

    /// 1 for one that takes none.
    pub fn length(self) -> u32 {
        match self {
            Self::Average(average) => average.length(),
            Self::Rsi(length) | Self::ZScore(length) | Self::Highest(length) | Self::Lowest(length) => length,
            Self::One | Self::Column(_) | Self::Present(_) | Self::Expression(_) => 1,
        }
    }

    /// The candles that it needs before it is defined, the running one included.
    pub fn window(self) -> usize {
        match self {
            Self::Average(average) => average.window(),
            Self::ZScore(length) => length as usize,
            Self::Rsi(length) | Self::Highest(length) | Self::Lowest(length) => length as usize + 1,
            Self::One | Self::Column(_) | Self::Present(_) | Self::Expression(_) => 1,
        }
    }

    pub fn average(self) -> Option<Average> {
        if let Self::Average(average) = self { Some(average) } else { None }
    }

    pub fn variant(self) -> Option<Variant> {
        if let Self::Expression(variant) = self { Some(variant) } else { None }
    }

    /// Whether each value follows from the one before.
    pub fn is_recursive(self) -> bool {
        matches!(self, Self::Rsi(_)) || self.average().is_some_and(Average::is_recursive)
    }

    /// The average, if it is a weighted sum of a window of closes.
    pub fn convolution(self) -> Option<Average> {
        self.average().filter(|average| !average.is_recursive())
    }

    /// The multiply-adds that one bar costs when it is computed from the definition alone.
    pub fn multiply_adds_by_definition(self) -> usize {
        match self {
            Self::Average(average) => average.multiply_adds_by_definition(),
            Self::Rsi(_) => 2,
            _ => self.window(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    /// A place in [`Grid::timeframes`](super::Grid::timeframes).
    pub timeframe: usize,
    pub indicator: Indicator,
}
