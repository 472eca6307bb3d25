//! The synthetic series: a geometric random walk.

use rayon::prelude::*;

use super::Series;
use super::column::{Column, Role};
use super::random::Random;
use super::time::MINUTE;
use crate::error::{Error, Result};
use crate::limits::MAX_BARS;
use crate::setting::setting;

const FIRST_PRICE: f64 = 30_000.0;
const VOLATILITY: f64 = 0.0008;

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
        let walks = || {
            let (mut random, mut walk) = (Random::new(seed), 0.0);
            let step = |_| {
                walk += random.normal();
                walk
            };
            (0..bars).map(step).collect()
        };
        let (mut closes, times): (Vec<f64>, _) =
            rayon::join(walks, || (0..bars as i64).map(|bar| bar * MINUTE).collect());
        closes
            .par_iter_mut()
            .with_min_len(4096)
            .for_each(|walk| *walk = FIRST_PRICE * (VOLATILITY * *walk).exp());
        let mut series = Self::new(&format!("synthetic, seed {seed}"), times, closes)?;
        Role::ALL.into_iter().for_each(|role| series.put_column(Column::implied(role)));
        Ok(series)
    }
}
