//! Gathers steps, each once, and does arithmetic on multiples of their rows.

use rustc_hash::FxHashMap;

use super::step::{Input, Kind, Source, Step};

/// The first step of every builder.
const ONE: Source = Source { step: 0, lag: 0 };
/// The terms of the logarithm's series, after which the rest is under 2⁻⁵⁴ of it.
const LOGARITHM_TERMS: usize = 11;

/// A row times a number, which costs nothing until it is added to another. A number is a multiple of [`ONE`].
#[derive(Clone, Copy, Debug)]
pub struct Multiple {
    pub by: f64,
    pub of: Source,
}

impl Multiple {
    pub fn number(by: f64) -> Self {
        Self { by, of: ONE }
    }

    pub fn as_number(self) -> Option<f64> {
        (self.of == ONE).then_some(self.by)
    }

    pub fn times(self, by: f64) -> Self {
        Self { by: self.by * by, ..self }
    }

    pub fn lagged(self, lag: usize) -> Self {
        Self { of: self.of.lagged(lag), ..self }
    }
}

impl From<Source> for Multiple {
    fn from(of: Source) -> Self {
        Self { by: 1.0, of }
    }
}

pub struct Builder {
    /// Each comes after its sources.
    pub steps: Vec<Step>,
    pub constants: Vec<f64>,
    known: FxHashMap<Step, u32>,
}

impl Builder {
    pub fn new() -> Self {
        let mut builder = Self { steps: Vec::new(), constants: Vec::new(), known: FxHashMap::default() };
        builder.input(Input::One);
        builder
    }

    /// Later steps share none with those so far.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// It is on its first source's timeframe.
    pub fn add(&mut self, step: Step) -> Source {
        self.add_on(self.steps[step.sources[0].step as usize].timeframe, step)
    }

    pub fn add_on(&mut self, timeframe: Option<u8>, step: Step) -> Source {
        let step = Step { timeframe, ..step };
        let place = self.known.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() as u32 - 1
        });
        Source { step: *place, lag: 0 }
    }

    pub fn input(&mut self, input: Input) -> Source {
        self.add_on(None, Step::new(Kind::Input(input), [ONE; 2]))
    }

    /// A row that holds it.
    pub fn row(&mut self, value: Multiple) -> Source {
        if value.by == 1.0 { value.of } else { self.linear(value, Multiple { by: 0.0, ..value }) }
    }

    /// The step of a row that holds it with no lag.
    pub fn output(&mut self, value: Multiple) -> u32 {
        if value.of.lag == 0 { self.row(value) } else { self.linear(value, Multiple { by: 0.0, ..value }) }
            .step
    }

    fn linear(&mut self, a: Multiple, b: Multiple) -> Source {
        self.add(Step::new(Kind::Linear, [a.of, b.of]).with_factors([a.by, b.by, 0.0]))
    }

    pub fn plus(&mut self, a: Multiple, b: Multiple) -> Multiple {
        if a.of == b.of { Multiple { by: a.by + b.by, ..a } } else { self.linear(a, b).into() }
    }

    pub fn product(&mut self, a: Multiple, b: Multiple) -> Multiple {
        match (a.as_number(), b.as_number()) {
            (Some(number), _) => b.times(number),
            (_, Some(number)) => a.times(number),
            _ => Multiple { by: a.by * b.by, of: self.add(Step::new(Kind::Multiply, [a.of, b.of])) },
        }
    }

    pub fn quotient(&mut self, a: Multiple, b: Multiple) -> Multiple {
        let of = if b.of == ONE { a.of } else { self.add(Step::new(Kind::Divide, [a.of, b.of])) };
        Multiple { by: a.by / b.by, of }
    }

    pub fn abs(&mut self, value: Multiple) -> Multiple {
        let of = if value.of == ONE { ONE } else { self.add(Step::new(Kind::Abs, [value.of; 2])) };
        Multiple { by: value.by.abs(), of }
    }

    /// Any kind that has no factors.
    pub fn apply(&mut self, kind: Kind, values: [Multiple; 2]) -> Multiple {
        let sources = values.map(|value| self.row(value));
        self.add(Step::new(kind, sources)).into()
    }

    /// `ln m = 2·atanh((m − 1)/(m + 1))`, by its series. A library's logarithm would differ from the device's.
    pub fn logarithm(&mut self, value: Multiple) -> Multiple {
        let [exponent, mantissa] = [Kind::Exponent, Kind::Mantissa].map(|kind| self.apply(kind, [value; 2]));
        let [below, above] = [-1.0, 1.0].map(|one| self.plus(mantissa, Multiple::number(one)));
        let ratio = self.quotient(below, above);
        let square = self.product(ratio, ratio);
        let series = (0..LOGARITHM_TERMS).rev().fold(Multiple::number(0.0), |later, term| {
            let later = self.product(later, square);
            self.plus(later, Multiple::number(2.0 / (2 * term + 1) as f64))
        });
        let of_mantissa = self.product(series, ratio);
        self.plus(exponent.times(std::f64::consts::LN_2), of_mantissa)
    }
}
