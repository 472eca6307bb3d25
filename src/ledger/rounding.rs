//! How far engines may differ on a figure, and the figures that rounding would decide.

/// The most by which two engines' PnL may differ, in percentage points.
pub const GATE_PNL: f64 = 1e-6;
/// What a trade's gain may be off by in fp64, in percentage points.
const GAIN_ROUNDING: f64 = 200.0 * f64::EPSILON;

/// The most by which two engines may differ on any other figure of this size.
#[inline(always)]
pub fn tolerance(figure: f64) -> f64 {
    crate::statistics::larger(1e-8 * figure.abs(), GATE_PNL)
}

/// Some values: how many, their mean, and the sum of their squared distances from it.
#[derive(Clone, Copy)]
pub struct Scatter {
    pub count: f64,
    pub mean: f64,
    pub scatter: f64,
}

impl Scatter {
    /// The mean over the sample deviation. `None` unless it is within [`tolerance`] when the scatter and each value
    /// are off by this much.
    #[inline(always)]
    pub fn ratio(self, scatter_error: f64, value_error: f64) -> Option<f64> {
        let inverse = ((self.count - 1.0) / self.scatter).sqrt();
        let ratio = self.mean * inverse;
        let error = ratio.abs() * scatter_error / self.scatter + (1.0 + ratio.abs()) * value_error * inverse;
        (self.count >= 2.0 && self.scatter > 1e3 * scatter_error && error < tolerance(ratio)).then_some(ratio)
    }

    /// The Sharpe ratio of trades whose scatter comes from this sum of their squared gains.
    #[inline(always)]
    pub fn of_trades(self, squares: f64) -> Option<f64> {
        self.ratio((8.0 + self.count / 4.0) * f64::EPSILON * squares, GAIN_ROUNDING)
    }
}
