//! Any line or gap, ready to be evaluated at any bars.

use std::ops::Range;
use std::sync::OnceLock;

use super::convolution::Convolution;
use super::ema::Ema;
use super::frame::{Frame, ROUNDING};
use super::rsi::Rsi;
use super::windowed::{extremes, zscores};
use crate::engine::simd::{self, SLACK};
use crate::market::LineValues;
use crate::plan::Workload;
use crate::strategy::{Band, Gap, Indicator, Line};

pub struct Evaluator<'a> {
    pub frame: &'a Frame<'a>,
    method: Method<'a>,
}

enum Method<'a> {
    /// Its taps wait until they are needed, since running sums seldom need them.
    Convolution(Gap, OnceLock<Convolution>),
    Ema(Ema),
    Rsi(Rsi),
    ZScore(usize),
    Extreme {
        length: usize,
        sign: f64,
    },
    Column(&'a LineValues),
    Present(&'a LineValues),
    One,
}

/// At each bar, the value is within `error` of `lead · close` plus what was written for that bar.
/// An average's value is its offset from the close.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub lead: f64,
    pub error: f64,
}

impl<'a> Evaluator<'a> {
    pub fn of_gap(frame: &'a Frame, gap: Gap) -> Self {
        Self { frame, method: Method::Convolution(gap, OnceLock::new()) }
    }

    /// The line must have enough candles.
    pub fn of_line(workload: &'a Workload, frames: &'a [Frame], line: Line) -> Self {
        Self::until(workload, frames, line, workload.bars())
    }

    /// The same for the bars before this one, past which a recurrence need not be run.
    pub fn until(workload: &'a Workload, frames: &'a [Frame], line: Line, end_bar: usize) -> Self {
        let frame = &frames[line.timeframe];
        let end = 1 + frame.candles.candle_of(end_bar.min(workload.bars() - 1));
        let method = match line.indicator {
            Indicator::Average(average) if average.is_recursive() => {
                Method::Ema(Ema::new(average, frame, end))
            }
            Indicator::Average(average) => Method::Convolution(Gap::offset(average), OnceLock::new()),
            Indicator::Rsi(length) => Method::Rsi(Rsi::new(length as usize, frame, end)),
            Indicator::ZScore(length) => Method::ZScore(length as usize),
            Indicator::Highest(length) => Method::Extreme { length: length as usize, sign: 1.0 },
            Indicator::Lowest(length) => Method::Extreme { length: length as usize, sign: -1.0 },
            Indicator::Column(column) => Method::Column(workload.column(column)),
            Indicator::Present(column) => Method::Present(workload.column(column)),
            Indicator::One => Method::One,
            Indicator::Expression(_) => unreachable!("an expression is a program"),
        };
        Self { frame, method }
    }

    /// Where it is a convolution.
    pub fn gap(&self) -> Option<Gap> {
        if let Method::Convolution(gap, _) = self.method { Some(gap) } else { None }
    }

    pub fn convolution(&self) -> Option<&Convolution> {
        if let Method::Convolution(gap, made) = &self.method { Some(ready(*gap, made)) } else { None }
    }

    fn is_average(&self) -> bool {
        matches!(self.method, Method::Convolution(..) | Method::Ema(_))
    }

    /// `rest` needs [`SLACK`] spare entries. Bars before the line is defined get some value of the usual size.
    pub fn values(&self, bars: Range<usize>, rest: &mut [f64]) -> Estimate {
        let (frame, count) = (self.frame, bars.len());
        let mut copy = |column: &LineValues, value: fn(f64) -> f64| {
            column.write(bars.clone(), rest, |it| if it.is_nan() { 0.0 } else { value(it) })
        };
        match &self.method {
            Method::Convolution(gap, made) => return ready(*gap, made).values(frame, bars, rest).into(),
            Method::Ema(ema) => return ema.values(frame, bars, rest).into(),
            Method::Rsi(rsi) => rsi.values(frame, bars, rest),
            Method::ZScore(length) => zscores(frame, *length, bars, rest),
            Method::Extreme { length, sign } => extremes(frame, *length, *sign, bars, rest),
            Method::Column(column) => copy(column, |value| value),
            Method::Present(column) => copy(column, |_| 2.0),
            Method::One => rest[..count].fill(1.0),
        }
        Estimate::default()
    }

    /// The value at one bar, and a bound on its error.
    pub fn value_at(&self, bar: usize) -> (f64, f64) {
        match &self.method {
            Method::Convolution(gap, made) => ready(*gap, made).value_at(self.frame, bar),
            Method::Ema(ema) => ema.value_at(self.frame, bar),
            _ => {
                let mut value = [0.0; 1 + SLACK];
                self.values(bar..bar + 1, &mut value);
                (value[0], 0.0)
            }
        }
    }

    /// How an estimate over these bars becomes the row of a multiple of the line. In the price band, a row is
    /// taken less the close, which keeps it small.
    pub fn row_form(&self, estimate: Estimate, multiple: f64, band: Band, bars: &Range<usize>) -> RowForm {
        let level = multiple * f64::from(self.is_average()) - f64::from(band == Band::Price);
        let size = (multiple * estimate.lead).abs() + level.abs();
        let highest = if size > 0.0 { self.frame.highest(&self.frame.candles.covering(bars)) } else { 0.0 };
        RowForm {
            multiple,
            slope: multiple * estimate.lead + level,
            error: multiple.abs() * estimate.error + 4.0 * ROUNDING * size * highest,
            rounds: self.is_average() || size > 0.0 || multiple != 1.0 && !matches!(self.method, Method::One),
        }
    }

    /// Writes a multiple's row, and returns a bound on its error. `row` needs [`SLACK`] spare entries.
    pub fn row(&self, multiple: f64, band: Band, bars: Range<usize>, row: &mut [f64]) -> f64 {
        let form = self.row_form(self.values(bars.clone(), row), multiple, band, &bars);
        form.error(form.apply(row, &self.frame.closes[bars]))
    }

    /// A multiple of the line less the close, at every bar.
    pub fn offsets(&self, multiple: f64) -> Vec<f64> {
        let bars = self.frame.closes.len();
        let mut offsets = vec![0.0; bars + SLACK];
        self.row(multiple, Band::Price, 0..bars, &mut offsets);
        offsets.truncate(bars);
        offsets
    }
}

fn ready(gap: Gap, made: &OnceLock<Convolution>) -> &Convolution {
    made.get_or_init(|| Convolution::new(gap))
}

impl From<(f64, f64)> for Estimate {
    fn from((lead, error): (f64, f64)) -> Self {
        Self { lead, error }
    }
}

/// A row's value is `multiple · value + slope · close`.
#[derive(Clone, Copy, Default)]
pub struct RowForm {
    multiple: f64,
    slope: f64,
    error: f64,
    rounds: bool,
}

impl RowForm {
    /// Returns the largest magnitude in the row.
    pub fn apply(&self, values: &mut [f64], closes: &[f64]) -> f64 {
        simd::blend(values, self.multiple, self.slope, closes)
    }

    #[inline(always)]
    pub fn of(&self, value: f64, close: f64) -> f64 {
        self.multiple * value + self.slope * close
    }

    pub fn error(&self, peak: f64) -> f64 {
        self.error + if self.rounds { 4.0 * ROUNDING * peak } else { 0.0 }
    }
}
