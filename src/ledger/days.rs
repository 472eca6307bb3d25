//! The ratios that are made of the equity's changes from day to day.

use super::rounding::{GATE_PNL, Scatter, tolerance};

/// What a day's relative change may be off by in fp64.
const CHANGE_ROUNDING: f64 = 1e-14;

/// Sums over the days of their relative changes.
#[derive(Clone, Copy, Default)]
pub struct Days {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
    pub falling_squares: f64,
}

impl Days {
    #[inline(always)]
    pub fn add(&mut self, change: f64) {
        self.count += 1.0;
        self.sum += change;
        self.squares += change * change;
        self.falling_squares += change.min(0.0).powi(2);
    }

    /// With room for annualising.
    fn rounding(&self, years: f64, error: f64) -> f64 {
        (CHANGE_ROUNDING * (1.0 + self.squares.sqrt()) + error) * (self.count / years).sqrt().max(1.0)
    }

    /// The annual Sharpe and Sortino ratios. Each is `None` where rounding would decide it.
    pub fn ratios(&self, years: f64) -> [Option<f64>; 2] {
        self.ratios_despite(years, 0.0)
    }

    fn ratios_despite(&self, years: f64, error: f64) -> [Option<f64>; 2] {
        let (count, mean, error) = (self.count, self.sum / self.count, self.rounding(years, error));
        let scatter = Scatter { count, mean, scatter: self.squares - self.sum * mean };
        let sharpe = scatter.ratio((8.0 + count / 4.0) * f64::EPSILON * self.squares, error);
        let downside = (self.falling_squares / count).sqrt();
        let is_sure =
            |ratio: &f64| count >= 2.0 && (1.0 + ratio.abs()) * error / downside < tolerance(*ratio);
        [sharpe, Some(mean / downside).filter(is_sure)]
            .map(|ratio| Some(ratio? * (count / years).sqrt()).filter(|ratio| ratio.is_finite()))
    }

    /// As [`Self::ratios`], from changes whose errors have this root mean square. `None` unless exact ones would
    /// surely give the same.
    pub fn sure_ratios(&self, years: f64, error: f64) -> Option<[Option<f64>; 2]> {
        let ratios = self.ratios_despite(years, 2.0 * error);
        let is_surely_absent = |squares: f64| {
            let deviation = (squares / (self.count - 1.0)).sqrt();
            self.count < 2.0
                || years.is_nan()
                || deviation + 2.0 * error < self.rounding(years, 0.0) / GATE_PNL
        };
        let mut both = ratios.iter().zip([self.squares, self.falling_squares]);
        both.all(|(ratio, squares)| ratio.is_some() || is_surely_absent(squares)).then_some(ratios)
    }
}
