//! A balance that compounds, and its deepest fall.

use crate::statistics::larger;

/// A product is kept between this and its reciprocal, so that no number of trades makes it underflow.
const LEAST_PRODUCT: f64 = 1e-100;

/// What a gain, in percent, multiplies a balance by. `rate` is the size over 100.
#[inline(always)]
pub fn factor(rate: f64, gain: f64) -> f64 {
    larger(1.0 + rate * gain, 0.0)
}

/// The balance over a run of trades, from 1. Falls are held as shares, so that no step divides.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// The last balance is the product times e to this power.
    pub power: f64,
    pub product: f64,
    pub trough: f64,
    /// The last balance over the peak, and the least that this has been.
    pub of_peak: f64,
    pub least_of_peak: f64,
}

impl Default for Growth {
    fn default() -> Self {
        Self::of_trade(1.0)
    }
}

impl Growth {
    #[inline(always)]
    pub fn of_trade(factor: f64) -> Self {
        let low = factor.min(1.0);
        Self { power: 0.0, product: factor, trough: low, of_peak: low, least_of_peak: low }
    }

    #[inline(always)]
    fn balance(&self) -> f64 {
        if self.power == 0.0 { self.product } else { self.product * self.power.exp() }
    }

    /// `min` passes over the NaN of a ruined balance times one that overflows.
    #[inline(always)]
    pub fn append(&mut self, later: &Self) {
        self.least_of_peak = self.least_of_peak.min(later.least_of_peak).min(self.of_peak * later.trough);
        self.of_peak = later.of_peak.min(self.of_peak * later.balance());
        self.trough = self.trough.min(self.balance() * later.trough);
        (self.power, self.product) = (self.power + later.power, self.product * later.product);
        if !(LEAST_PRODUCT..1.0 / LEAST_PRODUCT).contains(&self.product) && self.product > 0.0 {
            (self.power, self.product) = (self.power + self.product.ln(), 1.0);
        }
    }

    /// Of the last balance times a factor.
    #[inline(always)]
    pub fn logarithm(&self, factor: f64) -> f64 {
        self.power + (self.product * factor).ln()
    }

    pub fn drawdown_pct(&self) -> f64 {
        100.0 * (1.0 - self.least_of_peak)
    }
}
