//! From an expression at one combo to steps. Each value comes with its size, of which its tie band is a share.
//! `docs/numerics.md` has the rules.

use rustc_hash::FxHashMap;

use super::builder::{Builder, Multiple};
use super::interpreter::Interpreter;
use super::program::Program;
use super::sources::Sources;
use super::step::{Input, Kind, Source};
use super::windows::{OnCandles, Windows};
use crate::strategy::expression::{Binary, Expression, Function, Inequality, Node, Unary};
use crate::strategy::{Average, Band, Combo, TIE_BAND};

/// Two oscillators then have the band that `rsi` has.
const OSCILLATOR_SIZE: f64 = 5e4;
/// Keeps a tie within its band where both sides are zero.
const LEAST_BAND: f64 = 1e-280;

#[derive(Clone, Copy)]
struct Value {
    value: Multiple,
    size: Size,
    /// It is made of prices and positive numbers with no subtraction, so it is about its own size.
    is_positive: bool,
    has_gaps: bool,
    /// The bar from which it is defined.
    start: usize,
}

/// The sum of the magnitudes of the terms that make a value. Prices count as the close, which all rows share.
#[derive(Clone, Copy, Default)]
struct Size {
    closes: f64,
    number: f64,
    rest: Option<Multiple>,
}

/// Where a node is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scope {
    timeframe: usize,
    sees_candles: bool,
}

/// Builds one program. What its rows have in common is computed once.
pub struct Lowering<'a> {
    sources: &'a Sources<'a>,
    builder: Builder,
    windows: Windows,
    /// By the variant of the node's axes.
    values: FxHashMap<(Node, Scope, u32), Value>,
}

impl Size {
    fn of(rest: Multiple) -> Self {
        Self { rest: Some(rest), ..Self::default() }
    }

    fn times(self, by: f64) -> Self {
        Self {
            closes: self.closes * by,
            number: self.number * by,
            rest: self.rest.map(|rest| rest.times(by)),
        }
    }
}

impl Value {
    fn number(number: f64) -> Self {
        let size = Size { number: number.abs(), ..Size::default() };
        Self { value: Multiple::number(number), size, is_positive: number > 0.0, has_gaps: false, start: 0 }
    }

    fn times(self, by: f64) -> Self {
        let (value, size) = (self.value.times(by), self.size.times(by.abs()));
        let has_gaps = self.has_gaps || !value.by.is_finite();
        Self { value, size, is_positive: self.is_positive && by > 0.0, has_gaps, ..self }
    }
}

impl<'a> Lowering<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, builder: Builder::new(), windows: Windows::default(), values: FxHashMap::default() }
    }

    /// How many it has made, some of which a program may not need.
    pub fn steps(&self) -> usize {
        self.builder.steps.len()
    }

    /// Later rows share nothing with those so far.
    pub fn forget(&mut self) {
        self.builder.forget();
        self.values.clear();
        self.windows = Windows::default();
    }

    /// The program that writes these rows.
    pub fn program(&self, outputs: &[u32]) -> Program {
        Program::new(&self.builder, outputs)
    }

    /// An expression's row, and the bar from which it is defined.
    pub fn row(&mut self, root: Node, combo: Combo) -> (u32, usize) {
        let found = self.root(root, combo);
        (self.builder.output(found.value), found.start)
    }

    /// As [`Self::start`], for a node within a function on this timeframe.
    pub(super) fn start_within(&mut self, node: Node, combo: Combo, timeframe: usize) -> usize {
        self.value(node, combo, Scope { timeframe, sees_candles: true }).start
    }

    pub fn start(&mut self, root: Node, combo: Combo) -> usize {
        self.root(root, combo).start
    }

    /// The row of one side of an inequality with its share of the tie band, so that `<` compares the two.
    pub fn side(&mut self, inequality: &Inequality, (side, root): (usize, Node), combo: Combo) -> u32 {
        let found = self.root(root, combo);
        let band = self.share_of_band(inequality, side, found).times(if side == 0 { 1.0 } else { -1.0 });
        let shifted = self.parts(band).fold(found.value, |sum, part| self.builder.plus(sum, part));
        self.builder.output(shifted)
    }

    /// The row that the difference of the written sides must be below minus.
    pub fn band(&mut self, inequality: &Inequality, combo: Combo) -> u32 {
        let shares = [0, 1].map(|side| {
            let found = self.root(inequality.written[side], combo);
            self.share_of_band(inequality, side, found)
        });
        let band = self.joined(shares, |a, b| a + b);
        let band = self.whole(band);
        self.builder.output(band)
    }

    /// Negative where ties hold.
    fn share_of_band(&mut self, inequality: &Inequality, side: usize, found: Value) -> Size {
        let mut band = match (inequality.band, side) {
            (None, _) => found.size.times(TIE_BAND),
            (Some(Band::Price), 0) => Size { closes: TIE_BAND, ..Size::default() },
            // At the band's edge, neither side is larger by enough to matter.
            (Some(Band::Column), 0) => Size::of(self.builder.abs(found.value).times(TIE_BAND)),
            (Some(band), 0) => Size { number: band.width(0.0, 0.0), ..Size::default() },
            _ => Size::default(),
        };
        if inequality.takes_ties && side == 0 && band.closes == 0.0 {
            band.number += LEAST_BAND;
        }
        band.times(if inequality.takes_ties { -1.0 } else { 1.0 })
    }

    /// The timeframes on which it has run a recurrence. `None` is the bars.
    pub fn smoothed(&self) -> impl Iterator<Item = Option<u8>> {
        self.builder.steps.iter().filter(|step| step.kind == Kind::Smooth).map(|step| step.timeframe)
    }

    fn root(&mut self, root: Node, combo: Combo) -> Value {
        self.value(root, combo, Scope { timeframe: combo.timeframe(), sees_candles: false })
    }

    fn value(&mut self, node: Node, combo: Combo, scope: Scope) -> Value {
        let expressions = self.sources.grid.expressions();
        let key = (node, scope, combo.variant(expressions.axes(node)));
        if let Some(&known) = self.values.get(&key) {
            return known;
        }
        let value = match expressions[node] {
            Expression::Number(bits) => Value::number(f64::from_bits(bits)),
            Expression::Axis(axis) => Value::number(combo.value(axis)),
            Expression::Close => self.price(Input::Close),
            Expression::Column { column, member } => {
                self.column(column + member.map_or(0, |axis| combo.position(axis)), scope)
            }
            Expression::ColumnOr(column, function) if self.sources.columns[column].values.is_empty() => {
                self.value(function, combo, scope)
            }
            Expression::ColumnOr(column, _) => self.column(column, scope),
            Expression::Unary(operator, only) => {
                let only = self.value(only, combo, scope);
                self.unary(operator, only)
            }
            Expression::Binary(operator, both) => {
                let both = both.map(|it| self.value(it, combo, scope));
                self.binary(operator, both)
            }
            Expression::Window { function, source, length } => {
                let (source, length) = (self.value(source, combo, scope), self.value(length, combo, scope));
                self.window(function, length.value.by as u32, source, scope.timeframe)
            }
            Expression::Within(timeframe, only) => self.value(
                only,
                combo,
                Scope { timeframe: timeframe.unwrap_or(scope.timeframe), sees_candles: true },
            ),
        };
        self.values.insert(key, value);
        value
    }

    fn price(&mut self, input: Input) -> Value {
        let size = Size { closes: 1.0, ..Size::default() };
        Value { value: self.builder.input(input).into(), size, is_positive: true, has_gaps: false, start: 0 }
    }

    fn column(&mut self, place: usize, Scope { timeframe, sees_candles }: Scope) -> Value {
        let column = &self.sources.columns[place];
        let is_summed_up =
            sees_candles && column.part.is_some() && !self.sources.candles[timeframe].are_bars();
        let input = if is_summed_up {
            Input::SoFar(place as u32, timeframe as u8)
        } else {
            Input::Column(place as u32)
        };
        let price = Value { has_gaps: column.has_gaps, start: column.start, ..self.price(input) };
        if column.is_price {
            return price;
        }
        Value { size: Size::of(self.builder.abs(price.value)), is_positive: false, ..price }
    }

    fn parts(&mut self, size: Size) -> impl Iterator<Item = Multiple> + use<> {
        let closes = Multiple { by: size.closes, of: self.builder.input(Input::Close) };
        [closes, Multiple::number(size.number)].into_iter().chain(size.rest).filter(|part| part.by != 0.0)
    }

    fn whole(&mut self, size: Size) -> Multiple {
        self.parts(size).reduce(|sum, part| self.builder.plus(sum, part)).unwrap_or(Multiple::number(0.0))
    }

    fn joined(&mut self, [a, b]: [Size; 2], join: fn(f64, f64) -> f64) -> Size {
        let rest = a.rest.into_iter().chain(b.rest).reduce(|a, b| self.builder.plus(a, b));
        Size { closes: join(a.closes, b.closes), number: join(a.number, b.number), rest }
    }

    /// Zero where it is so in exact arithmetic.
    fn snapped(&mut self, of: Value) -> Multiple {
        if of.is_positive {
            return of.value;
        }
        let band = self.whole(of.size).times(TIE_BAND);
        self.builder.apply(Kind::Snap, [of.value, band])
    }

    fn unary(&mut self, operator: Unary, of: Value) -> Value {
        let may_fail = Value { has_gaps: of.has_gaps || !of.is_positive, ..of };
        match operator {
            Unary::Negate => of.times(-1.0),
            Unary::Abs => Value { value: self.builder.abs(of.value), ..of },
            Unary::Snap => Value { value: self.snapped(of), ..of },
            Unary::Hold => self.held(of),
            Unary::Oscillator => {
                Value { size: Value::number(OSCILLATOR_SIZE).size, is_positive: false, ..of }
            }
            Unary::Step => {
                let value = self.builder.apply(Kind::Step, [of.value; 2]);
                Value { value, size: Size::default(), is_positive: false, ..of }
            }
            Unary::Sqrt => {
                let snapped = self.snapped(of);
                let (value, size) = (self.builder.apply(Kind::Sqrt, [snapped; 2]), self.whole(of.size));
                let steep = self.builder.quotient(size, value);
                let size =
                    if of.is_positive { value } else { self.builder.apply(Kind::OrElse, [steep, value]) };
                Value { value, size: Size::of(size), ..may_fail }
            }
            Unary::Log => {
                let (snapped, size) = (self.snapped(of), self.whole(of.size));
                let value = self.builder.logarithm(snapped);
                let relative =
                    if of.is_positive { Multiple::number(1.0) } else { self.builder.quotient(size, snapped) };
                let own = self.builder.abs(value);
                Value {
                    value,
                    size: Size::of(self.builder.plus(own, relative)),
                    is_positive: false,
                    ..may_fail
                }
            }
        }
    }

    fn binary(&mut self, operator: Binary, [a, b]: [Value; 2]) -> Value {
        let (is_positive, start) = (a.is_positive && b.is_positive, a.start.max(b.start));
        let (mut has_gaps, both) = (a.has_gaps || b.has_gaps, [a.value, b.value]);
        let (value, size) = match (operator, a.value.as_number(), b.value.as_number()) {
            (Binary::Subtract, ..) => return self.binary(Binary::Add, [a, b.times(-1.0)]),
            (Binary::Multiply, Some(number), _) => return b.times(number),
            (Binary::Multiply, _, Some(number)) => return a.times(number),
            (Binary::Divide | Binary::Ratio, _, Some(number)) => return a.times(number.recip()),
            (Binary::Add, ..) => {
                (self.builder.plus(a.value, b.value), self.joined([a.size, b.size], |a, b| a + b))
            }
            (Binary::Min, ..) => {
                (self.builder.apply(Kind::Min, both), self.joined([a.size, b.size], f64::max))
            }
            (Binary::Max, ..) => {
                (self.builder.apply(Kind::Max, both), self.joined([a.size, b.size], f64::max))
            }
            (Binary::OrElse, ..) => {
                has_gaps = b.has_gaps;
                (self.builder.apply(Kind::OrElse, both), b.size)
            }
            (Binary::Multiply, ..) => {
                let value = self.builder.product(a.value, b.value);
                (value, Size::of(if is_positive { value } else { self.size_of_product(a, b) }))
            }
            (Binary::Divide | Binary::Ratio, ..) => {
                has_gaps |= !b.is_positive;
                let divisor = if operator == Binary::Divide { self.snapped(b) } else { b.value };
                let value = self.builder.quotient(a.value, divisor);
                (value, Size::of(if is_positive { value } else { self.size_of_quotient(a, b, value) }))
            }
        };
        Value { value, size, is_positive, has_gaps, start }
    }

    /// Each factor's size times the other's magnitude.
    fn size_of_product(&mut self, a: Value, b: Value) -> Multiple {
        let [first, second] = [(a, b), (b, a)].map(|(own, other)| {
            let (size, magnitude) = (self.whole(own.size), self.builder.abs(other.value));
            self.builder.product(size, magnitude)
        });
        self.builder.plus(first, second)
    }

    fn size_of_quotient(&mut self, a: Value, b: Value, quotient: Multiple) -> Multiple {
        let ([above, below], quotient) = ([a, b].map(|it| self.whole(it.size)), self.builder.abs(quotient));
        let of_divisor = self.builder.product(quotient, below);
        let (sum, divisor) = (self.builder.plus(above, of_divisor), self.builder.abs(b.value));
        self.builder.quotient(sum, divisor)
    }

    /// It is defined from its first value that is no gap.
    fn held(&mut self, of: Value) -> Value {
        if !of.has_gaps {
            return of;
        }
        let row = self.builder.output(of.value);
        let start = Interpreter::first_value(self.sources, &self.program(&[row]), of.start);
        let mut hold = |value: Multiple| self.builder.apply(Kind::Hold, [value; 2]);
        let (value, rest) = (hold(Source { step: row, lag: 0 }.into()), of.size.rest.map(hold));
        Value { value, size: Size { rest, ..of.size }, has_gaps: false, start, ..of }
    }

    fn window(&mut self, function: Function, length: u32, source: Value, timeframe: usize) -> Value {
        let (source, candles, window) =
            (self.held(source), &self.sources.candles[timeframe], function.window(length));
        let first_candle = candles.candle_of(source.start.min(self.sources.series.bars() - 1));
        let row = self.builder.row(source.value);
        let mut on = OnCandles { builder: &mut self.builder, windows: &mut self.windows, timeframe, candles };
        let value = on.apply(function, length, row, first_candle);
        let keeps_sign = !matches!(function, Function::Average(it) if it.subtracts());
        let (of_size, by) = match function {
            Function::Sum => (Function::Average(Average::CLOSE), length.into()),
            Function::Trough => (Function::Peak, 1.0),
            _ if function == Function::Stdev || !keeps_sign => (Function::Average(Average::CLOSE), 1.0),
            _ => (function, 1.0),
        };
        let size_length = if keeps_sign { length } else { window as u32 }.min(crate::limits::MAX_LENGTH);
        let rest =
            source.size.rest.map(|rest| on.apply(of_size, size_length, rest.of, first_candle).times(rest.by));
        Value {
            value,
            size: Size { rest, ..source.size }.times(by),
            is_positive: source.is_positive && keeps_sign && function != Function::Stdev,
            has_gaps: false,
            start: source.start.max(candles.first_bar_from(first_candle + window - 1)),
        }
    }
}
