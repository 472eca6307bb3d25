//! The ways in which the device computes a line, and what each costs.

use super::instructions::*;
use super::workload::Workload;
use crate::market::Candles;
use crate::strategy::{Gap, Indicator, Line, Stack, TIE_BAND, Window};

/// What a bar costs a convolution besides its taps, and a spread.
pub const BAR_INSTRUCTIONS: f64 = 16.0;
const SAMPLED_CANDLES: usize = 48;

/// How the device computes the averages that are weighted sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Averaging {
    /// Whichever takes the fewest instructions.
    Cheapest,
    /// By convolution, of a gap where that is cheaper than of its two sides.
    Convolution,
    /// By a convolution for each side.
    Apart,
    /// From exact prefix sums, where they can give it.
    Sums,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    Convolution,
    /// From the closes summed once, twice and four times.
    FlatSum,
    RampSum,
    HullSum,
    Ema,
    Rsi,
    ZScore,
    Highest,
    Lowest,
    /// The close, or a number.
    Plain,
    /// The host gives its values.
    Column,
}

impl Method {
    pub fn of(indicator: Indicator, averaging: Averaging) -> Self {
        let may_sum = matches!(averaging, Averaging::Cheapest | Averaging::Sums);
        match indicator {
            Indicator::One | Indicator::CLOSE => Self::Plain,
            Indicator::Average(average) if average.is_recursive() => Self::Ema,
            Indicator::Average(average) => {
                average.stack().filter(|_| may_sum).and_then(Self::of_stack).unwrap_or(Self::Convolution)
            }
            Indicator::Rsi(_) => Self::Rsi,
            Indicator::ZScore(_) => Self::ZScore,
            Indicator::Highest(_) => Self::Highest,
            Indicator::Lowest(_) => Self::Lowest,
            Indicator::Column(_) | Indicator::Present(_) => Self::Column,
            Indicator::Expression(_) => unreachable!("an expression is a program"),
        }
    }

    fn of_stack(stack: Stack) -> Option<Self> {
        let is_whole_ramp =
            |(by, window): (f64, Window)| by.fract() == 0.0 && matches!(window, Window::Ramp(_));
        match stack.terms().next().filter(|_| stack.outer == 1 && stack.terms().count() == 1) {
            Some((_, Window::Flat(_))) => Some(Self::FlatSum),
            Some((_, Window::Ramp(_))) => Some(Self::RampSum),
            None => stack.terms().all(is_whole_ramp).then_some(Self::HullSum),
        }
    }

    /// The parts of its lookup table, for lines up to this length, and the bytes of an entry.
    pub fn lookup(self, longest: u32) -> Option<(usize, usize)> {
        match self {
            Self::FlatSum => Some((1, 16)),
            Self::RampSum => Some((2, 16)),
            Self::HullSum => Some((4, 16)),
            Self::ZScore => Some((1, 32)),
            Self::Rsi => Some((1, 8)),
            Self::Highest | Self::Lowest => Some((1 + longest.ilog(4) as usize, 8)),
            Self::Convolution | Self::Ema | Self::Plain | Self::Column => None,
        }
    }

    /// For each bar of a row, and besides for each of its candles. A convolution's taps are not counted.
    pub fn instructions(self) -> [f64; 2] {
        match self {
            Self::Convolution => [BAR_INSTRUCTIONS, 0.0],
            Self::FlatSum => [FLAT_SUM, 0.0],
            Self::RampSum => [RAMP_SUM, 0.0],
            Self::HullSum => [HULL_SUM, 0.0],
            Self::Ema => [EMA, EMA_SCAN],
            Self::Rsi => [RSI, RSI_SCAN],
            Self::ZScore => [Z_SCORE, 0.0],
            Self::Highest | Self::Lowest => [EXTREME, 0.0],
            Self::Plain => [PLAIN, 0.0],
            Self::Column => [COLUMN, 0.0],
        }
    }
}

impl Workload<'_> {
    pub fn candles_per_bar(&self, timeframe: usize) -> f64 {
        self.candles(timeframe).count() as f64 / self.bars() as f64
    }

    /// Whether any of its averages can come from prefix sums.
    pub fn has_sums(&self) -> bool {
        let mut lines = (0..self.all_candles().len()).flat_map(|timeframe| self.lines(timeframe));
        lines.any(|line| {
            Method::of(line.indicator, Averaging::Sums) != Method::of(line.indicator, Averaging::Apart)
        })
    }

    /// For each bar of a line's row.
    pub fn row_instructions(&self, line: Line, method: Method) -> f64 {
        let taps = if method == Method::Convolution { line.indicator.window() as f64 } else { 0.0 };
        let [per_bar, per_candle] = method.instructions();
        per_bar + self.candles_per_bar(line.timeframe) * (per_candle + MULTIPLY_ADD * taps)
    }
}

/// About the share of bars at which the fp32 convolution cannot decide a gap, from a sample of these very prices.
/// On a random walk it is next to none, and on prices that step between two ticks it may be most.
pub fn uncertain_share(candles: &Candles, gap: Gap) -> f64 {
    let (taps, finals) = (gap.taps(), candles.finals());
    let norm = |squares: f64| squares.sqrt();
    let factor =
        (taps.len() + 3) as f64 * f64::from(f32::EPSILON) * norm(taps.iter().map(|it| it * it).sum());
    // An odd step, so that prices which alternate are seen in both phases.
    let windows = finals.windows(taps.len() + 1).step_by((finals.len() / SAMPLED_CANDLES) | 1);
    let (count, mut uncertain) = (windows.len().max(1), 0);
    for window in windows {
        let moves = || window.windows(2).map(|pair| pair[1] - pair[0]);
        let margin = moves().zip(&taps).map(|(moved, tap)| moved * tap).sum::<f64>() + TIE_BAND * window[0];
        uncertain += usize::from(margin.abs() < factor * norm(moves().map(|it| it * it).sum()));
    }
    uncertain as f64 / count as f64
}
