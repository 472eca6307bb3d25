//! The powers of two by which prices are multiplied on the device. `docs/numerics.md` derives them.

use super::formulation::Formulation;
use super::gains::GainUnits;
use super::kernel::Format;
use super::layout::{Wide, wide};
use crate::engine::bound;
use crate::engine::fp64::Frame;
use crate::engine::simd::peak;

use crate::plan::Workload;
use crate::statistics::extent;

/// Differences stored in f16 are scaled to this many bits, just inside its range.
const F16_EXPONENT: i32 = 15;
const WIDE_EXPONENT: i32 = 62;

#[derive(Clone, Copy)]
pub struct Scales {
    /// For rows, and for prices as 64-bit integers.
    pub real: f64,
    pub wide: f64,
    /// `None` where the prices range too widely for the device to book.
    pub gains: Option<GainUnits>,
}

impl Scales {
    pub fn new(workload: &Workload, frames: &[Frame], formulation: Formulation) -> Self {
        let prices = &workload.prices;
        let all = [prices.closes, prices.fills].into_iter().chain(prices.ranges.into_iter().flatten());
        let (low, high) = extent(all.flat_map(|prices| <[f64; 2]>::from(extent(prices.iter().copied()))));
        // In a test for luck, the rules may see other closes than those that are traded.
        let highest_close = peak(workload.series.closes());
        let largest_move = || {
            frames.iter().map(|frame| frame.differences.largest(0..frame.candles.count())).fold(0.0, f64::max)
        };
        let real = match (formulation.format() == Format::F16).then(largest_move) {
            Some(difference) if difference > 0.0 => bound::scale(difference, F16_EXPONENT),
            _ => bound::scale(highest_close, bound::PRICE_EXPONENT),
        };
        let wide = bound::scale(high.max(highest_close), WIDE_EXPONENT);
        Self { real, wide, gains: GainUnits::new(workload, low, high, wide) }
    }

    pub fn wide_price(&self, price: f64) -> Wide {
        wide((price * self.wide) as i64)
    }
}
