//! The error bound of certified fp32, on the GPU and the CPU. `docs/numerics.md` derives each term.

#[cfg(test)]
mod tests;

use crate::market::Candles;
use crate::plan::STRIP;
use crate::strategy::{Gap, TIE_BAND};

/// WGSL may round either way, so one operation can be off by a whole unit in the last place.
const ROUNDING: f64 = f32::EPSILON as f64;
/// Covers second-order terms, and the rounding of the bound itself.
const HEADROOM: f64 = 1.02;
/// Besides one for each tap, a term of a convolution meets this many: two casts (half a rounding each), and the
/// additions of the band and the other side. Its product takes the place of the addition that K terms do not need.
const PLAIN_ROUNDINGS: f64 = 3.0;
/// A multiple of it also meets that multiple's cast and product, and the addition of the close's share.
const MULTIPLE_ROUNDINGS: f64 = 2.5;
/// Any other term meets at most three in being made from a wide close, a weight's cast and product, and four additions.
const SINGLE_ROUNDINGS: f64 = 9.0;
/// Covers everything that flushing subnormal numbers can lose.
pub const FLUSHED: f64 = 1.0 / (1u64 << 50) as f64;

/// A power of two, which rounds nothing, that brings `largest` to between 2^(exponent − 1) and 2^exponent.
pub fn scale(largest: f64, exponent: i32) -> f64 {
    2f64.powi(exponent - largest.log2().ceil() as i32)
}

/// Prices are scaled to this many bits, so that sums of their squares neither overflow nor vanish.
pub const PRICE_EXPONENT: i32 = 40;

/// Times the norm of the differences that an invocation reads, bounds the error of each of its sums, or if they
/// are `multiplied` in fp32, of each unit of the multiple.
pub fn convolution_factor(taps: &[f64], tap_error: f64, multiplied: bool) -> f32 {
    let count = taps.len() as f64;
    let roundings = count + PLAIN_ROUNDINGS + if multiplied { MULTIPLE_ROUNDINGS } else { 0.0 };
    let norm = taps.iter().map(|tap| tap * tap).sum::<f64>().sqrt();
    (HEADROOM * (roundings * ROUNDING * norm + tap_error * count.sqrt())) as f32
}

/// The share of bars that the bound leaves uncertain on a random walk, where a gap is normal with the norm of its
/// taps as its deviation.
pub fn expected_uncertain_share(gap: Gap) -> f64 {
    let taps = gap.taps();
    let error =
        f64::from(convolution_factor(&taps, gap.tap_error(), false)) * ((taps.len() + STRIP) as f64).sqrt();
    let deviation = taps.iter().map(|tap| tap * tap).sum::<f64>().sqrt();
    if deviation > 0.0 { (std::f64::consts::FRAC_2_PI.sqrt() * error / deviation).min(1.0) } else { 0.0 }
}

/// In the units of a refined sum, what its taps may be off by for each 2³² that a wide price moves. They are cut to
/// 59 bits.
pub fn wide_tap_factor(tap_error: f64) -> f32 {
    ((tap_error + 2f64.powi(-59)) * 2f64.powi(32 - 5)) as f32
}

/// What the device's RSI may differ by from the fp64 recurrence that defines it. Each rounds a move once for every
/// candle of its age, and a move that is older than this weighs nothing beside the latest, whatever their sizes.
pub fn rsi_error(length: u32, candles: &Candles) -> f64 {
    let oldest = candles.count().min(350 * length as usize + candles.longest_repeat());
    100.0 * (2.0 * (oldest + 4) as f64 * f64::EPSILON + 2f64.powi(-39))
}

/// The same for a z-score, for each unit of |z| + 1, besides what cutting the prices to whole numbers costs.
pub fn z_score_factor(length: u32) -> f64 {
    f64::from(length + 4).powi(2) * f64::EPSILON + 2f64.powi(-40)
}

/// Bounds the error of a term that is not summed by a convolution, per unit of its size: the running
/// candle's own term, or a multiple's share of the close.
pub fn single_term_factor(size: f64) -> f32 {
    (HEADROOM * SINGLE_ROUNDINGS * ROUNDING * size) as f32
}

/// A strip's scaled tie band, taken from its first bar, and a bound on all that this ignores.
pub fn band(closes: &[f64], scale: f64) -> (f32, f32) {
    let drift = closes.iter().map(|close| (close - closes[0]).abs()).fold(0.0, f64::max);
    // A thirty-second of the band covers its own roundings.
    let error = HEADROOM * drift + (closes[0] + drift) / 32.0;
    ((TIE_BAND * scale * closes[0]) as f32, (TIE_BAND * scale * error + FLUSHED) as f32)
}
