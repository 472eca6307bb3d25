//! The grid of combos. Combos are numbered, and made on demand, so a large grid takes no memory.

mod builder;

pub use builder::{GridBuilder, GridText};

use super::{Average, Gap};
use crate::market::Timeframe;

/// Every combination of a rule's timeframes, lengths and stops.
#[derive(Clone, Debug)]
pub struct Grid {
    text: GridText,
    timeframes: Vec<Timeframe>,
    /// The averages on each side of the rule, in the order typed.
    operands: [Vec<Average>; 2],
    /// Both sides take `n`, so they move together instead of multiplying.
    one_length: bool,
    long_when_greater: bool,
    stops: [Vec<f64>; 3],
}

/// What an engine computes: the direction at each bar, long where the gap is below the tie band.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal {
    /// An index into the grid's timeframes.
    pub timeframe: usize,
    pub gap: Gap,
}

/// In percent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stops {
    pub loss: Option<f64>,
    pub profit: Option<f64>,
    pub trailing: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Combo {
    pub signal: Signal,
    pub stops: Stops,
    /// Its position along each [`Axis`].
    pub place: [usize; Axis::ALL.len()],
}

/// The dimensions of a grid, slowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Timeframe,
    Length,
    Length2,
    StopLoss,
    TakeProfit,
    TrailingStop,
}

impl Axis {
    pub const ALL: [Self; 6] =
        [Self::Timeframe, Self::Length, Self::Length2, Self::StopLoss, Self::TakeProfit, Self::TrailingStop];

    pub fn name(self) -> &'static str {
        ["timeframe", "length", "length2", "stop_loss", "take_profit", "trailing_stop"][self as usize]
    }
}

impl Grid {
    /// How many combos it holds.
    pub fn combos(&self) -> usize {
        self.sizes().iter().product()
    }

    pub(crate) fn text(&self) -> &GridText {
        &self.text
    }

    pub(crate) fn timeframes(&self) -> &[Timeframe] {
        &self.timeframes
    }

    /// The number of values on each axis. An axis that does not apply has one.
    pub(crate) fn sizes(&self) -> [usize; Axis::ALL.len()] {
        let second_lengths = if self.one_length { 1 } else { self.operands[1].len() };
        let [loss, profit, trailing] = self.stops.each_ref().map(|values| values.len().max(1));
        [self.timeframes.len(), self.operands[0].len(), second_lengths, loss, profit, trailing]
    }

    /// Combos that differ only in their stops are numbered next to each other.
    pub(crate) fn combos_per_signal(&self) -> usize {
        self.sizes()[Axis::StopLoss as usize..].iter().product()
    }

    /// Whether an average appears in several signals of one timeframe.
    pub(crate) fn shares_averages(&self) -> bool {
        !self.one_length && self.operands.iter().any(|averages| averages.len() > 1)
    }

    /// The distinct averages on both sides.
    pub(crate) fn averages(&self) -> Vec<Average> {
        let mut averages = self.operands.concat();
        averages.sort_unstable();
        averages.dedup();
        averages
    }

    pub(crate) fn combo(&self, number: usize) -> Combo {
        let mut place = self.sizes();
        // Division is the cost here, and is faster in 32 bits.
        let mut rest = number as u32;
        for position in place.iter_mut().rev() {
            (*position, rest) = match *position as u32 {
                1 => (0, rest),
                size => ((rest % size) as usize, rest / size),
            };
        }
        let [timeframe, first, second, loss, profit, trailing] = place;
        let typed = (self.operands[0][first], self.operands[1][if self.one_length { first } else { second }]);
        let (left, right) = if self.long_when_greater { (typed.1, typed.0) } else { typed };
        let stop = |axis: usize, position: usize| self.stops[axis].get(position).copied();
        Combo {
            signal: Signal { timeframe, gap: Gap { left, right } },
            stops: Stops { loss: stop(0, loss), profit: stop(1, profit), trailing: stop(2, trailing) },
            place,
        }
    }

    /// The axes that apply to this grid.
    pub(crate) fn axes(&self) -> Vec<Axis> {
        let applies = |axis: &Axis| *axis == Axis::Timeframe || self.number(*axis, 0).is_some();
        Axis::ALL.into_iter().filter(applies).collect()
    }

    /// The value at a position on a numeric axis that applies.
    pub(crate) fn number(&self, axis: Axis, position: usize) -> Option<f64> {
        match axis {
            Axis::Timeframe => None,
            Axis::Length => Some(self.operands[0][position].length().into()),
            Axis::Length2 => (!self.one_length).then(|| self.operands[1][position].length().into()),
            _ => self.stops[axis as usize - Axis::StopLoss as usize].get(position).copied(),
        }
    }

    pub(crate) fn label(&self, axis: Axis, position: usize) -> String {
        self.number(axis, position).map_or_else(|| self.timeframes[position].text().into(), |n| n.to_string())
    }

    /// A combo in words, such as `5m, length 20, stop_loss 1`.
    pub(crate) fn describe(&self, number: usize) -> String {
        let place = self.combo(number).place;
        let part = |axis: Axis| match (axis, self.label(axis, place[axis as usize])) {
            (Axis::Timeframe, label) => label,
            (_, label) => format!("{} {label}", axis.name()),
        };
        self.axes().into_iter().map(part).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_multiply_and_n_moves_both_sides() {
        let builder = || Grid::builder().timeframes("1x,5m").lengths("6,9,14");
        assert_eq!(builder().build().unwrap().combos(), 6);
        let grid = builder().long_when("sma(n) > ema(20,30)").take_profit("1,2").build().unwrap();
        assert_eq!(grid.combos(), 24);
        assert_eq!(grid.describe(22), "5m, length 14, length2 30, take_profit 1");
        let gap = grid.combo(22).signal.gap;
        assert_eq!((gap.left.name(), gap.left.length(), gap.right.length()), ("ema", 30, 14));
    }

    #[test]
    fn a_grid_past_the_limit_is_refused() {
        let error = Grid::builder().long_when("sma(1..20000) < sma(1..20000)").build().unwrap_err();
        assert!(error.to_string().contains("400000000 combos, past the limit"));
    }
}
