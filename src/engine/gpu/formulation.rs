//! The ways in which the device can compute a gap, and the number formats behind them.

use serde::{Deserialize, Serialize};

use super::kernel::Format;
use crate::error::{Error, Result};
use crate::plan::Averaging;
use crate::setting::setting;

/// A number format, with the method that computes averages in it.
#[non_exhaustive]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Formulation {
    /// fp32 prefix sums of prices: the textbook O(n) WMA
    Prefix,
    /// fp32 prices convolved with each average's weights: the published method
    Level,
    /// fp32 differences convolved with the collapsed taps
    Delta,
    /// delta, with a wider second stage deciding every bar that its error bound cannot: exactly the fp64 fills
    #[default]
    Certified,
    /// delta, with the differences stored in f16
    F16,
    /// delta in fp64
    Fp64,
    /// prefix in fp64
    Fp64Prefix,
    /// fp32 running sums of prices: what most people write
    Running,
    /// prefix in wrapping integers, which cannot fail: exactly the fp64 fills, at the same cost for any length
    IntegerPrefix,
}

impl Formulation {
    pub(crate) const ALL: [Self; 9] = [
        Self::Prefix,
        Self::Level,
        Self::Delta,
        Self::Certified,
        Self::F16,
        Self::Fp64,
        Self::Fp64Prefix,
        Self::Running,
        Self::IntegerPrefix,
    ];
    /// The modes of the `gpu` engine.
    pub(crate) const FP32_MODES: [Self; 3] = [Self::Level, Self::Delta, Self::Certified];

    pub(crate) fn check_mode(self) -> Result<()> {
        let refusal =
            || Error::usage(format!("{} is level, delta or certified, not {}", setting("fp32"), self.name()));
        Self::FP32_MODES.contains(&self).then_some(()).ok_or_else(refusal)
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["prefix", "level", "delta", "certified", "f16", "fp64", "fp64-prefix", "running", "integer-prefix"]
            [self as usize]
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::F16 => Format::F16,
            Self::Fp64 | Self::Fp64Prefix => Format::F64,
            _ => Format::F32,
        }
    }

    /// Whether it gives exactly the fp64 fills.
    pub(crate) fn is_certified(self) -> bool {
        matches!(self, Self::Certified | Self::IntegerPrefix)
    }

    /// `None` where any method gives the same fills.
    pub(super) fn averaging(self) -> Option<Averaging> {
        match self {
            Self::Certified => None,
            Self::IntegerPrefix => Some(Averaging::Sums),
            _ if self.uses_levels() => Some(Averaging::Apart),
            _ => Some(Averaging::Convolution),
        }
    }

    /// In floating point.
    pub(crate) fn uses_prefix_sums(self) -> bool {
        matches!(self, Self::Prefix | Self::Fp64Prefix)
    }

    /// The device sees prices, not differences, and so computes each average by itself.
    pub(super) fn uses_levels(self) -> bool {
        matches!(self, Self::Level | Self::Running) || self.uses_prefix_sums()
    }

    /// Whether `ema`'s recurrence runs in fp32.
    pub(super) fn narrows_ema(self) -> bool {
        !self.is_certified() && self.format() != Format::F64
    }

    /// The bytes that each bar's price takes on the device.
    pub(crate) fn bytes_per_bar(self) -> usize {
        self.format().bytes()
    }
}

impl Format {
    pub fn bytes(self) -> usize {
        2 << self as usize
    }

    /// The format of taps and sums, where prices are stored in this one.
    pub fn working(self) -> Self {
        if self == Self::F16 { Self::F32 } else { self }
    }

    pub fn quad_bytes(self) -> usize {
        4 * self.bytes()
    }

    pub fn encode(self, values: impl IntoIterator<Item = f64>, out: &mut Vec<u8>) {
        let values = values.into_iter();
        match self {
            Self::F16 => values.for_each(|value| out.extend(half::f16::from_f64(value).to_le_bytes())),
            Self::F32 => values.for_each(|value| out.extend((value as f32).to_le_bytes())),
            Self::F64 => values.for_each(|value| out.extend(value.to_le_bytes())),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<f64> {
        match self {
            Self::F16 => {
                bytes.as_chunks().0.iter().map(|&value| half::f16::from_le_bytes(value).into()).collect()
            }
            Self::F32 => bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value).into()).collect(),
            Self::F64 => bytes.as_chunks().0.iter().map(|&value| f64::from_le_bytes(value)).collect(),
        }
    }
}
