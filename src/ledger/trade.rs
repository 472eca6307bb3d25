//! A position from its entry to its exit.

use std::ops::Range;

use crate::strategy::Stop;

/// In percent, before the fee. The side is 1 or −1.
#[inline(always)]
pub fn gain(side: f64, entry: f64, exit: f64) -> f64 {
    side * (exit / entry - 1.0) * 100.0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The wanted position changed.
    Signal,
    Stop(Stop),
    MaxHold,
    /// A fold's window ended.
    WindowEnd,
    /// It has not ended, and is no trade. It is held through the last close, and valued there.
    StillOpen,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Signal => "signal",
            Self::Stop(stop) => stop.name(),
            Self::MaxHold => "max_hold",
            Self::WindowEnd => "window_end",
            Self::StillOpen => "still_open",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trade {
    pub side: f64,
    pub entry_bar: usize,
    pub entry_price: f64,
    /// The first bar at whose close it is no longer held.
    pub exit_bar: usize,
    pub exit_price: f64,
    pub reason: Reason,
    /// Its size over the combo's, which is 1 unless the size is an expression.
    pub scale: f64,
}

impl Trade {
    /// Filled at the first of these bars, and again at the one after the last.
    #[inline(always)]
    pub fn by_signal(side: f64, Range { start, end }: Range<usize>, fills: &[f64]) -> Self {
        let (entry_price, exit_price) = (fills[start], fills[end]);
        Self {
            side,
            entry_bar: start,
            entry_price,
            exit_bar: end,
            exit_price,
            reason: Reason::Signal,
            scale: 1.0,
        }
    }

    pub fn gain_pct(&self) -> f64 {
        gain(self.side, self.entry_price, self.exit_price)
    }
}

/// Every trade in order, then any position that is still open.
#[derive(Clone, Default)]
pub struct Journal(pub Vec<Trade>);
