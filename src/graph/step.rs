//! One step of a program: a row of values from one or two earlier rows. `shaders/expressions/` has the same steps.
//!
//! A result that is not finite is a gap, which is held as NaN, and zero has no sign.

/// A scan starts afresh at each block of this many values, and the blocks are joined afterwards.
pub const BLOCK: usize = 32;

/// An earlier step's row, as it was some places before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    pub step: u32,
    pub lag: u32,
}

/// What the host gives, for each bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    One,
    Close,
    Column(u32),
    /// A column's value for the candle so far, on a timeframe.
    SoFar(u32, u8),
}

/// With `a` and `b` its sources, and `f` its factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Input(Input),
    /// For each candle of its timeframe, `a` at the last bar.
    Finals,
    /// For each bar, `a` at its candle on this timeframe. The lag is 1 at least, so that candle is finished.
    Spread(u8),
    /// `f0·a + f1·b`
    Linear,
    /// The same from the place `from` on, and `a + f2·b` before it.
    Resume,
    Multiply,
    Min,
    Max,
    Abs,
    /// `b` where `a` is a gap.
    OrElse,
    /// 1 where `a` is above zero, and otherwise 0.
    Step,
    /// Zero where `a` is smaller than `b` in size.
    Snap,
    /// `a` is the mantissa, from √½ to √2, times two to the exponent. Both are gaps unless it is a positive, normal number.
    Exponent,
    Mantissa,
    Divide,
    Sqrt,
    /// The last `length` values of `a`, newest first, each times one of the constants.
    Weigh,
    /// The last value of `a` that was no gap.
    Hold,
    /// From the place `from` on, the sum of `f2·a` over `length` values. After those, `f0` times its last value plus
    /// `f1·a`. Its constants are the powers of `f0`, up to [`BLOCK`].
    Smooth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub kind: Kind,
    /// It has a value for each finished candle of this timeframe, or else for each bar.
    pub timeframe: Option<u8>,
    /// A step with one source has it twice.
    pub sources: [Source; 2],
    /// As bits.
    pub factors: [u64; 3],
    pub from: u32,
    pub length: u32,
    /// Where its own start, among the program's.
    pub constants: u32,
}

impl Source {
    pub fn lagged(self, lag: usize) -> Self {
        Self { lag: self.lag + lag as u32, ..self }
    }
}

impl Step {
    pub fn new(kind: Kind, sources: [Source; 2]) -> Self {
        Self { kind, timeframe: None, sources, factors: [0; 3], from: 0, length: 0, constants: 0 }
    }

    pub fn with_factors(self, factors: [f64; 3]) -> Self {
        Self { factors: factors.map(f64::to_bits), ..self }
    }

    pub fn read(&self) -> &[Source] {
        if matches!(self.kind, Kind::Input(_)) { &[] } else { &self.sources }
    }

    /// How many values before a source's own it looks over.
    pub fn lookback(&self) -> u32 {
        if self.kind == Kind::Weigh { self.length - 1 } else { 0 }
    }

    /// Whether each value follows from the one before.
    pub fn is_scan(&self) -> bool {
        matches!(self.kind, Kind::Hold | Kind::Smooth)
    }
}
