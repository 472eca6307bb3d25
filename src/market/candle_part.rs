//! The columns that a candle sums up from its bars.

use super::Candles;
use crate::text::name_key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CandlePart {
    Open,
    High,
    Low,
    Volume,
}

impl CandlePart {
    pub fn named(name: &str) -> Option<Self> {
        let place = ["open", "high", "low", "volume"].iter().position(|&known| known == name_key(name))?;
        Some([Self::Open, Self::High, Self::Low, Self::Volume][place])
    }

    /// At each bar, that of its candle so far. A bar with a gap adds nothing.
    pub fn so_far(self, values: &[f64], candles: &Candles) -> Vec<f64> {
        let joined = |known: &mut f64, &value: &f64| {
            *known = match self {
                _ if known.is_nan() => value,
                Self::High => known.max(value),
                Self::Low => known.min(value),
                Self::Volume if !value.is_nan() => *known + value,
                Self::Open | Self::Volume => *known,
            };
            Some(*known)
        };
        (0..candles.count())
            .flat_map(|candle| values[candles.bars_of(candle)].iter().scan(f64::NAN, joined))
            .collect()
    }
}
