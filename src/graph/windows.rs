//! Functions with a length, as steps.
//!
//! A window is joined from windows whose lengths are powers of two, which all lengths share. Nothing is subtracted,
//! so a value owes nothing to those outside its window, or to where a run began.

use rustc_hash::FxHashMap;

use super::builder::{Builder, Multiple};
use super::step::{BLOCK, Kind, Source, Step};
use crate::market::Candles;
use crate::strategy::expression::Function;
use crate::strategy::{Shape, Window};

/// What is kept of a window.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Summary {
    Sum,
    /// The sum, and the sum with weights 1…n.
    Ramp,
    /// The sum, and the sum of squared distances from the mean.
    Moments,
    /// With [`Kind::Min`] or [`Kind::Max`].
    Extreme(Kind),
}

/// One that has a single part has it twice.
type Parts = [Multiple; 2];

/// The windows and the constants that have been made.
#[derive(Default)]
pub struct Windows {
    parts: FxHashMap<(Summary, Source, usize), Parts>,
    constants: FxHashMap<(Function, u32), u32>,
}

/// Applies functions on one timeframe, to rows that have a value for each bar.
pub struct OnCandles<'a> {
    pub builder: &'a mut Builder,
    pub windows: &'a mut Windows,
    pub timeframe: usize,
    pub candles: &'a Candles<'a>,
}

impl OnCandles<'_> {
    /// The source has no gap from this candle on.
    pub fn apply(
        &mut self,
        function: Function,
        length: u32,
        source: Source,
        first_candle: usize,
    ) -> Multiple {
        let count = length as usize;
        if let Some(share) = function.share(length) {
            return self.recurrence((function, length), share, source, first_candle).into();
        }
        match function {
            Function::Average(average) => match average.with_length(length).shape() {
                Shape::Stack(stack) => {
                    let inner: Vec<_> =
                        stack.terms().map(|(by, window)| self.mean(window, source).times(by)).collect();
                    let inner = inner[1..].iter().fold(inner[0], |sum, &term| self.builder.plus(sum, term));
                    self.mean(Window::Ramp(stack.outer), inner.of).times(inner.by)
                }
                Shape::Weighted(_, weight) => self.weighted((function, length), weight, source),
                Shape::Exponential(_) => unreachable!("a recurrence has a share"),
            },
            Function::Stdev => {
                let scatter = self.window(Summary::Moments, source, count)[1];
                self.builder.apply(Kind::Sqrt, [scatter; 2]).times(f64::from(length).sqrt().recip())
            }
            Function::Peak => self.window(Summary::Extreme(Kind::Max), source, count)[0],
            Function::Trough => self.window(Summary::Extreme(Kind::Min), source, count)[0],
            Function::Lag => {
                let finals = self.finals(source);
                self.earlier(finals.into(), count)
            }
            Function::Sum | Function::Rma => self.window(Summary::Sum, source, count)[0],
        }
    }

    fn finals(&mut self, source: Source) -> Source {
        if self.candles.are_bars() {
            return source;
        }
        self.builder.add_on(Some(self.timeframe as u8), Step::new(Kind::Finals, [source; 2]))
    }

    /// At each bar, a row of candles as it was this many candles before the bar's own.
    fn earlier(&mut self, finals: Multiple, lag: usize) -> Multiple {
        let lagged = finals.lagged(lag);
        if self.candles.are_bars() {
            return lagged;
        }
        let spread = Step::new(Kind::Spread(self.timeframe as u8), [lagged.of; 2]);
        Multiple { of: self.builder.add_on(None, spread), ..lagged }
    }

    fn mean(&mut self, window: Window, source: Source) -> Multiple {
        let summary = if matches!(window, Window::Flat(_)) { Summary::Sum } else { Summary::Ramp };
        self.window(summary, source, window.length())[1].times(window.total_weight().recip())
    }

    /// Of the final values of the candles before a bar's own, and then of the bar's.
    fn window(&mut self, summary: Summary, source: Source, length: usize) -> Parts {
        if self.candles.are_bars() || length == 1 {
            return self.last(summary, source, length);
        }
        let finals = self.finals(source);
        let earlier = self.last(summary, finals, length - 1).map(|part| self.earlier(part, 1));
        let own = self.last(summary, source, 1);
        self.join(summary, (own, 1), (earlier, length - 1))
    }

    /// Of a row's last values.
    fn last(&mut self, summary: Summary, row: Source, length: usize) -> Parts {
        if length == 1 {
            return [row.into(), Multiple::from(row).times(f64::from(summary != Summary::Moments))];
        }
        if let Some(&known) = self.windows.parts.get(&(summary, row, length)) {
            return known;
        }
        // The newest part of one length is then that of its neighbours. For an extreme, the two may overlap.
        let half = length.next_power_of_two() / 2;
        let (newest, oldest) = match length & (length - 1) {
            rest if rest > 0 && !matches!(summary, Summary::Extreme(_)) => (rest, length - rest),
            _ => (half, half),
        };
        let older = self.last(summary, row, oldest).map(|part| part.lagged(length - oldest));
        let newer = self.last(summary, row, newest);
        let parts = self.join(summary, (newer, newest), (older, oldest));
        self.windows.parts.insert((summary, row, length), parts);
        parts
    }

    fn join(
        &mut self,
        summary: Summary,
        (newer, newest): (Parts, usize),
        (older, oldest): (Parts, usize),
    ) -> Parts {
        let (builder, [newest, oldest]) = (&mut *self.builder, [newest, oldest].map(|count| count as f64));
        if let Summary::Extreme(kind) = summary {
            return [builder.apply(kind, [newer[0], older[0]]); 2];
        }
        let sum = builder.plus(newer[0], older[0]);
        let more = match summary {
            Summary::Ramp => newer[0].times(oldest),
            // Chan, Golub and LeVeque's formula.
            Summary::Moments => {
                let apart = builder.plus(newer[0].times(1.0 / newest), older[0].times(-1.0 / oldest));
                builder.product(apart, apart).times(newest * oldest / (newest + oldest))
            }
            _ => return [sum; 2],
        };
        let parts = [newer[1], older[1]].into_iter().filter(|part| part.by != 0.0);
        [sum, parts.fold(more, |all, part| builder.plus(all, part))]
    }

    fn constants<I: Iterator<Item = f64>>(&mut self, key: (Function, u32), make: impl FnOnce() -> I) -> u32 {
        *self.windows.constants.entry(key).or_insert_with(|| {
            let first = self.builder.constants.len() as u32;
            self.builder.constants.extend(make());
            first
        })
    }

    fn weighted(
        &mut self,
        key @ (_, length): (Function, u32),
        weight: fn(f64, f64) -> f64,
        source: Source,
    ) -> Multiple {
        let constants = self.constants(key, || {
            let weights = (0..length).rev().map(|place| weight(place.into(), length.into()));
            let total: f64 = weights.clone().sum();
            weights.map(move |weight| weight / total)
        });
        if self.candles.are_bars() || length == 1 {
            return self
                .builder
                .add(Step { length, constants, ..Step::new(Kind::Weigh, [source; 2]) })
                .into();
        }
        let finals = Step::new(Kind::Weigh, [self.finals(source); 2]);
        let finals = self.builder.add(Step { length: length - 1, constants: constants + 1, ..finals });
        let (earlier, newest) = (self.earlier(finals.into(), 1), self.builder.constants[constants as usize]);
        self.builder.plus(Multiple::from(source).times(newest), earlier)
    }

    fn recurrence(
        &mut self,
        key @ (_, length): (Function, u32),
        share: f64,
        source: Source,
        first_candle: usize,
    ) -> Source {
        let kept = 1.0 - share;
        // These two add up to 1 exactly, so a flat source stays level.
        let factors = [kept, 1.0 - kept, 1.0 / f64::from(length)];
        let constants = self.constants(key, || (0..=BLOCK).map(|power| kept.powf(power as f64)));
        let smooth = Step::new(Kind::Smooth, [self.finals(source); 2]).with_factors(factors);
        let finals = self.builder.add(Step { from: first_candle as u32, length, constants, ..smooth });
        if self.candles.are_bars() {
            return finals;
        }
        let resume =
            Step::new(Kind::Resume, [self.earlier(finals.into(), 1).of, source]).with_factors(factors);
        self.builder
            .add(Step { from: self.candles.first_bar_from(first_candle + length as usize) as u32, ..resume })
    }
}
