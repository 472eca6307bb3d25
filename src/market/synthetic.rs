//! The synthetic series: a geometric random walk.

use super::Series;
use super::column::{Column, Role};
use super::random::Random;
use super::time::MINUTE;
use crate::error::{Error, Result};
use crate::limits::MAX_BARS;
use crate::setting::setting;

const FIRST_PRICE: f64 = 30_000.0;
const VOLATILITY: f64 = 0.0008;
const BLOCK_BARS: usize = 8192;

impl Series {
    /// One-minute bars from the Unix epoch, closing at `30000 · exp(0.0008 · (z[0] + … + z[i]))`,
    /// where `z` is what `numpy.random.default_rng(seed).standard_normal` draws. Each bar opens at the close before
    /// it, and its high and low are the larger and the smaller of its open and close.
    ///
    /// # Errors
    /// `bars` is zero or past the limit.
    pub fn synthetic(bars: usize, seed: u64) -> Result<Self> {
        if !(1..=MAX_BARS).contains(&bars) {
            return Err(Error::usage(format!(
                "{} {bars} is outside the limit of 1 to {MAX_BARS}",
                setting("bars")
            )));
        }
        let (mut closes, mut times) = (vec![0.0; bars], Vec::new());
        // The draws come one after another, so the other cores do the rest meanwhile.
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| times.extend((0..bars as i64).map(|bar| bar * MINUTE)));
            let (mut random, mut walk) = (Random::new(seed), 0.0);
            for block in closes.chunks_mut(BLOCK_BARS) {
                for close in &mut *block {
                    walk += random.normal();
                    *close = walk;
                }
                scope.spawn(|_| block.iter_mut().for_each(|it| *it = FIRST_PRICE * (VOLATILITY * *it).exp()));
            }
        });
        let mut series = Self::new(&format!("synthetic, seed {seed}"), times, closes)?;
        series.columns.extend(Role::ALL.map(Column::implied));
        Ok(series)
    }
}
