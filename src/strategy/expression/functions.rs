//! The functions that rules may call. A new indicator is one more line in [`DEFINITIONS`].

use super::tree::{Binary, Function, Unary};
use crate::strategy::average::Average;

#[derive(Clone, Copy)]
pub struct Definition {
    /// Only other definitions can call one that starts with `_`.
    pub name: &'static str,
    /// `x` is a source, `a` and `b` are expressions, and any other is a length.
    parameters: &'static str,
    pub body: Body,
    pub meaning: &'static str,
}

#[derive(Clone, Copy)]
pub enum Body {
    /// An expression in the parameters.
    Text(&'static str),
    Window(Function),
    Unary(Unary),
    Binary(Binary),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// It may be left out, and is then the close.
    Source,
    Expression,
    Length,
}

use Body::{Text, Window};

#[rustfmt::skip]
const DEFINITIONS: &[(&str, &str, Body, &str)] = &[
    ("rma", "x n", Window(Function::Rma), "Wilder's average, which moves 1/n of the way to each value"),
    ("sum", "x n", Window(Function::Sum), "the sum of the last n values"),
    ("stdev", "x n", Window(Function::Stdev), "the population standard deviation of the last n values"),
    ("zscore", "x n", Text("_oscillator(_or_else((x - sma(x, n)) / stdev(x, n), 0))"), "standard deviations from the mean of the last n values, or 0 where they are equal"),
    ("rsi", "x n", Text("_share(rma(max(_snap(x - x[1]), 0), n), rma(max(-_snap(x - x[1]), 0), n))"), "Wilder's relative strength index, from 0 to 100"),
    ("highest", "x n", Text("_peak(x, n)[1]"), "the highest of the n values before the present one"),
    ("lowest", "x n", Text("_trough(x, n)[1]"), "the lowest of the n values before the present one"),
    ("roc", "x n", Text("100*(x/x[n] - 1)"), "the change over n candles, in percent"),
    ("tr", "", Text("max(high, close[1]) - min(low, close[1])"), "the true range"),
    ("atr", "n", Text("rma(tr, n)"), "the average true range"),
    ("macd", "fast slow", Text("ema(fast) - ema(slow)"), "the MACD line"),
    ("macd_signal", "fast slow signal", Text("ema(macd(fast, slow), signal)"), "the MACD's signal line"),
    ("stoch", "n", Text("_oscillator(_or_else(100*(close - _trough(low, n)) / (_peak(high, n) - _trough(low, n)), 50))"), "the stochastic %K: the close's place in the range of the last n candles, from 0 to 100"),
    ("adx", "n", Text("_oscillator(rma(_spread(_directed(high - high[1], low[1] - low, n), _directed(low[1] - low, high - high[1], n)), n))"), "Wilder's average directional index, from 0 to 100"),
    ("abs", "a", Body::Unary(Unary::Abs), "the absolute value"),
    ("sqrt", "a", Body::Unary(Unary::Sqrt), "the square root"),
    ("log", "a", Body::Unary(Unary::Log), "the natural logarithm"),
    ("min", "a b", Body::Binary(Binary::Min), "the lesser of the two"),
    ("max", "a b", Body::Binary(Binary::Max), "the greater of the two"),
    ("_share", "a b", Text("_oscillator(_or_else(100*_ratio(a, a + b), 50))"), ""),
    ("_spread", "a b", Text("_or_else(100*_ratio(abs(a - b), a + b), 0)"), ""),
    ("_directed", "a b n", Text("rma(_step(a - b - 1e-12*close) * max(a, 0), n)"), ""),
    ("_peak", "x n", Window(Function::Peak), ""),
    ("_trough", "x n", Window(Function::Trough), ""),
    ("_step", "a", Body::Unary(Unary::Step), ""),
    ("_snap", "a", Body::Unary(Unary::Snap), ""),
    ("_oscillator", "a", Body::Unary(Unary::Oscillator), ""),
    ("_ratio", "a b", Body::Binary(Binary::Ratio), ""),
    ("_or_else", "a b", Body::Binary(Binary::OrElse), ""),
];

impl Definition {
    fn all() -> impl Iterator<Item = Self> {
        let averages = Average::names().filter_map(Average::named).map(|average| Self {
            name: average.name(),
            parameters: "x n",
            body: Window(Function::Average(average)),
            meaning: average.meaning(),
        });
        let others = DEFINITIONS.iter();
        averages.chain(others.map(|&(name, parameters, body, meaning)| Self {
            name,
            parameters,
            body,
            meaning,
        }))
    }

    /// Those that rules may call.
    pub fn public() -> impl Iterator<Item = Self> {
        Self::all().filter(|definition| !definition.name.starts_with('_'))
    }

    pub fn named(name: &str, in_definition: bool) -> Option<Self> {
        Self::all().find(|it| it.name.eq_ignore_ascii_case(name) && (in_definition || !name.starts_with('_')))
    }

    /// Whether a function of this name needs no brackets.
    pub fn is_bare(name: &str) -> bool {
        Self::named(name, false).is_some_and(|definition| definition.parameters.is_empty())
    }

    pub fn parameters(self) -> impl Iterator<Item = (&'static str, Parameter)> {
        self.parameters.split_whitespace().map(|name| match name {
            "x" => (name, Parameter::Source),
            "a" | "b" => (name, Parameter::Expression),
            _ => (name, Parameter::Length),
        })
    }

    /// Such as `macd(fast, slow)`.
    pub fn call(self) -> String {
        match self.parameters {
            "" => self.name.into(),
            parameters => format!("{}({})", self.name, parameters.replace(' ', ", ")),
        }
    }
}
