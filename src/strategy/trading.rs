//! How a wanted position is traded.

use serde::{Deserialize, Serialize};

/// The positions that may be held. Any other is flat instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Side {
    /// Long and short
    #[default]
    Both,
    /// Flat instead of short
    Long,
    /// Flat instead of long
    Short,
}

/// The price at which a change of position fills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fill {
    /// The close of the signal's bar, after any delay
    #[default]
    Close,
    /// The open of the bar after that
    NextOpen,
}

/// The prices on which stops are tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StopTest {
    /// Each close, and filled there
    #[default]
    Close,
    /// Each open, high and low, and filled at the stop's level or at an open beyond it
    Intrabar,
}

/// What follows once a stop has closed a position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AfterStop {
    /// Stay flat until the wanted position changes
    #[default]
    Flat,
    /// Also open again at a later bar that still wants that side and meets the rule's entry condition
    Reenter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Loss,
    Profit,
    Trailing,
}

impl Stop {
    pub const ALL: [Self; 3] = [Self::Loss, Self::Profit, Self::Trailing];

    pub fn name(self) -> &'static str {
        ["stop_loss", "take_profit", "trailing_stop"][self as usize]
    }
}

/// Percentages, in the order of [`Stop::ALL`]. A stop that is not set is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stops(pub [f64; 3]);

impl Stops {
    pub const NONE: Self = Self([f64::INFINITY; 3]);
}
