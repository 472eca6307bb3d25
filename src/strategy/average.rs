//! The moving averages. A new one is one more entry in [`DEFINITIONS`]; every engine works from its shape.

use std::sync::atomic::{AtomicU32, Ordering};

use Window::{Flat, Ramp};

use crate::limits::MAX_LENGTH;

/// A name, a shape for each length, and a meaning.
type Definition = (&'static str, fn(usize) -> Shape, &'static str);

const DEFINITIONS: [Definition; 6] = [
    ("sma", |n| stack(1, &[(1.0, Flat(n))]), "the simple moving average"),
    ("wma", |n| stack(1, &[(1.0, Ramp(n))]), "the weighted moving average, with weights 1 to n"),
    ("ema", Shape::Exponential, "the exponential moving average, which starts as sma(n)"),
    (
        "alma",
        |n| Shape::Weighted(n, |j, n| (-(j - 0.85 * (n - 1.0)).powi(2) / (2.0 * (n / 6.0).powi(2))).exp()),
        "the Arnaud Legoux moving average, with offset 0.85 and sigma 6",
    ),
    (
        "hma",
        |n| stack(rounded((n as f64).sqrt()), &[(2.0, Ramp(part(n, 2))), (-1.0, Ramp(n))]),
        "the Hull moving average",
    ),
    (
        "hma3",
        |n| stack(part(n, 2), &[(3.0, Ramp(part(n, 6))), (-1.0, Ramp(part(n, 4))), (-1.0, Ramp(part(n, 2)))]),
        "the Hull moving average of three WMAs",
    ),
];

fn rounded(value: f64) -> usize {
    (value.round_ties_even() as usize).max(1)
}

fn part(length: usize, divisor: usize) -> usize {
    rounded(length as f64 / divisor as f64)
}

fn stack(outer: usize, inner: &[(f64, Window)]) -> Shape {
    assert!(inner.len() <= Stack::MOST_TERMS);
    Shape::Stack(Stack { outer, inner: std::array::from_fn(|term| inner.get(term).copied()) })
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Stack(Stack),
    /// A length, and the unnormalised weight of position `j` (0 is the oldest) in a window of length `n`.
    Weighted(usize, fn(j: f64, n: f64) -> f64),
    /// Starts as the plain mean of this many closes, then recurs.
    Exponential(usize),
}

/// A WMA of length `outer` over a sum of windows, each with a coefficient. The coefficients sum to 1.
#[derive(Clone, Copy, Debug)]
pub struct Stack {
    pub outer: usize,
    inner: [Option<(f64, Window)>; Self::MOST_TERMS],
}

impl Stack {
    pub const MOST_TERMS: usize = 3;

    pub fn terms(&self) -> impl Iterator<Item = (f64, Window)> {
        self.inner.into_iter().flatten()
    }

    pub fn longest_inner(&self) -> usize {
        self.terms().map(|(_, window)| window.length()).max().unwrap_or(1)
    }

    /// The length of each windowed pass that it takes.
    pub fn passes(self) -> impl Iterator<Item = usize> {
        self.inner.into_iter().flatten().map(|(_, window)| window.length()).chain([self.outer])
    }

    /// The whole-number weights, newest first, of one inner window under the outer WMA, and their sum.
    pub fn whole_weights(&self, inner: Window) -> (impl Iterator<Item = i64> + use<>, i64) {
        let (outer, mut weight, mut recent) = (self.outer, 0, 0);
        // Running sums make this O(weights).
        let weights = (0..outer + inner.length() - 1).map(move |age| {
            let entering = inner.weight(age);
            weight += outer as i64 * entering - recent;
            recent += entering - age.checked_sub(outer).map_or(0, |age| inner.weight(age));
            weight
        });
        (weights, Ramp(outer).total_weight() as i64 * inner.total_weight() as i64)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Window {
    /// Equal weights.
    Flat(usize),
    /// Weights 1…n, the newest heaviest.
    Ramp(usize),
}

impl Window {
    pub fn length(self) -> usize {
        let (Flat(length) | Ramp(length)) = self;
        length
    }

    /// The whole-number weight of the value `age` steps back.
    pub fn weight(self, age: usize) -> i64 {
        match self {
            Flat(length) => i64::from(age < length),
            Ramp(length) => length.saturating_sub(age) as i64,
        }
    }

    pub fn total_weight(self) -> f64 {
        match self {
            Flat(length) => length as f64,
            Ramp(length) => (length * (length + 1) / 2) as f64,
        }
    }

    /// Weights that sum to 1, oldest first.
    pub fn weights(self) -> Vec<f64> {
        (0..self.length()).rev().map(|age| self.weight(age) as f64 / self.total_weight()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Average {
    definition: u8,
    length: u32,
}

impl Average {
    /// The close itself, which is `sma(1)`.
    pub const CLOSE: Self = Self { definition: 0, length: 1 };

    pub fn names() -> impl Iterator<Item = &'static str> {
        DEFINITIONS.iter().map(|definition| definition.0)
    }

    pub fn named(name: &str) -> Option<Self> {
        let definition = Self::names().position(|known| known.eq_ignore_ascii_case(name))?;
        Some(Self { definition: definition as u8, length: 1 })
    }

    pub fn with_length(self, length: u32) -> Self {
        Self { length, ..self }
    }

    pub fn name(self) -> &'static str {
        DEFINITIONS[usize::from(self.definition)].0
    }

    pub fn length(self) -> u32 {
        self.length
    }

    pub fn meaning(self) -> &'static str {
        DEFINITIONS[usize::from(self.definition)].2
    }

    pub fn shape(self) -> Shape {
        DEFINITIONS[usize::from(self.definition)].1(self.length as usize)
    }

    pub fn stack(self) -> Option<Stack> {
        match self.shape() {
            Shape::Stack(stack) => Some(stack),
            _ => None,
        }
    }

    /// Whether it takes one window from another, so that positive values can have a negative average.
    pub fn subtracts(self) -> bool {
        self.stack().is_some_and(|stack| stack.terms().any(|(coefficient, _)| coefficient < 0.0))
    }

    pub fn is_recursive(self) -> bool {
        matches!(self.shape(), Shape::Exponential(_))
    }

    /// The candles that it needs before it is defined.
    #[inline]
    pub fn window(self) -> usize {
        // Every combo asks several times, and a shape takes ten times as long as a load. Zero is not yet known.
        static KNOWN: [[AtomicU32; MAX_LENGTH as usize + 1]; DEFINITIONS.len()] =
            [const { [const { AtomicU32::new(0) }; _] }; _];
        let known = &KNOWN[usize::from(self.definition)][self.length as usize];
        if known.load(Ordering::Relaxed) == 0 {
            known.store(self.window_of_shape() as u32, Ordering::Relaxed);
        }
        known.load(Ordering::Relaxed) as usize
    }

    #[cold]
    fn window_of_shape(self) -> usize {
        match self.shape() {
            Shape::Stack(stack) => stack.outer + stack.longest_inner() - 1,
            Shape::Weighted(length, _) | Shape::Exponential(length) => length,
        }
    }

    /// The multiply-adds that one bar costs when it is computed from the definition alone.
    pub fn multiply_adds_by_definition(self) -> usize {
        match self.shape() {
            Shape::Stack(stack) => {
                stack.outer * (1 + stack.terms().map(|term| term.1.length()).sum::<usize>())
            }
            Shape::Weighted(length, _) => length,
            Shape::Exponential(_) => 1,
        }
    }
}

/// One average less another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub left: Average,
    pub right: Average,
}

impl Gap {
    /// How far an average lies above the close.
    pub fn offset(average: Average) -> Self {
        Self { left: average, right: Average::CLOSE }
    }

    pub fn sides(self) -> [Average; 2] {
        [self.left, self.right]
    }

    pub fn window(self) -> usize {
        self.left.window().max(self.right.window())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sub_windows_round_half_to_even() {
        let lengths = |name, length| {
            let stack = Average::named(name).unwrap().with_length(length).stack().unwrap();
            (stack.outer, stack.terms().map(|term| term.1.length()).collect::<Vec<_>>())
        };
        assert_eq!(lengths("hma", 9), (3, vec![4, 9]));
        assert_eq!(lengths("hma", 11), (3, vec![6, 11]));
        assert_eq!(lengths("hma3", 10), (5, vec![2, 2, 5]));
        assert_eq!(lengths("hma3", 2), (1, vec![1, 1, 1]));
    }
}
