//! Where a stop closes a position, found bar by bar.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::prices::{Moment, Phase, Prices};
use super::trade::{Reason, gain};
use crate::bits::set_bits;
use crate::statistics::larger;
use crate::strategy::Stop;

/// Price levels are widened by this share, so that rounding cannot hide a hit from a cheap test.
const MARGIN: f64 = 1e-9;
/// A price within this many percentage points of a level meets it, so that rounding cannot miss an exact touch.
const TOUCH: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exit {
    pub moment: Moment,
    pub price: f64,
    pub stop: Stop,
}

impl Exit {
    /// The earliest. Of two at one moment, the price reaches the better level first.
    pub fn first(side: f64, exits: impl Iterator<Item = Self>) -> Option<Self> {
        exits.reduce(|a, b| if (b.moment, side * a.price) < (a.moment, side * b.price) { b } else { a })
    }

    /// A trade's last bar, price and reason.
    pub fn ending(self) -> (usize, f64, Reason) {
        (self.moment.bar(), self.price, Reason::Stop(self.stop))
    }
}

/// One stop of a position. It is measured from an anchor: the entry or, when trailing, the best price before the bar.
#[derive(Clone, Copy)]
pub struct Trigger {
    pub stop: Stop,
    pub percent: f64,
    pub side: f64,
}

impl Trigger {
    pub fn is_met(self, anchor: f64, price: f64) -> bool {
        let gained = gain(self.side, anchor, price);
        if self.stop == Stop::Profit {
            gained >= self.percent - TOUCH
        } else {
            gained <= TOUCH - self.percent
        }
    }

    /// Times the anchor, a limit that the side times any price which meets it has reached.
    pub fn loose_factor(self) -> f64 {
        let distance = 0.01 * self.percent - MARGIN;
        if self.stop == Stop::Profit { self.side + distance } else { self.side - distance }
    }

    /// The anchor once it has seen a price.
    #[inline(always)]
    fn moved(self, anchor: f64, price: f64) -> f64 {
        if self.stop == Stop::Trailing && self.side * price > self.side * anchor { price } else { anchor }
    }

    /// When it fills within a bar, if the bar meets it.
    pub fn moment(self, prices: &Prices, anchor: f64, bar: usize) -> Option<Moment> {
        let (close, [worst, best]) =
            (prices.closes[bar], prices.extremes(self.side).map(|prices| prices[bar]));
        let phase = match prices.ranges.map(|[opens, ..]| opens[bar]) {
            None => self.is_met(self.moved(anchor, close), close).then_some(Phase::Close),
            Some(open) if self.is_met(anchor, open) => Some(Phase::Open),
            Some(_) if self.stop == Stop::Profit => self.is_met(anchor, best).then_some(Phase::Best),
            Some(open) if self.is_met(self.moved(anchor, open), worst) => Some(Phase::Worst),
            Some(_) => self.is_met(self.moved(anchor, best), close).then_some(Phase::Retreat),
        };
        phase.map(|phase| Moment::new(bar, phase))
    }

    pub fn exit(self, prices: &Prices, anchor: f64, moment: Moment) -> Exit {
        let (bar, distance) = (moment.bar(), self.side * self.percent / 100.0);
        let price = match (moment.phase(), prices.ranges) {
            (Phase::Open, Some([opens, ..])) => opens[bar],
            (Phase::Worst, Some([opens, ..])) => self.moved(anchor, opens[bar]) * (1.0 - distance),
            (Phase::Best, _) => anchor * (1.0 + distance),
            (Phase::Retreat, _) => self.moved(anchor, prices.extremes(self.side)[1][bar]) * (1.0 - distance),
            _ => prices.closes[bar],
        };
        Exit { moment, price, stop: self.stop }
    }

    /// Its exit before a moment, if it has one from this bar on. Also returns the anchor at that exit.
    #[inline(always)]
    pub fn scan<S: Simd>(
        self,
        simd: S,
        prices: &Prices,
        (first_bar, anchor): (usize, f64),
        before: Moment,
    ) -> Option<(Exit, f64)> {
        let [worst, best] = prices.extremes(self.side);
        let bars = first_bar..(before.0 as usize).div_ceil(Moment::PER_BAR).min(worst.len());
        let (bar, anchor) = match self.stop {
            Stop::Loss => (self.first_meeting(simd, worst, self.side, anchor, bars)?, anchor),
            Stop::Profit => (self.first_meeting(simd, best, -self.side, anchor, bars)?, anchor),
            Stop::Trailing => self.first_trailed(prices, anchor, bars)?,
        };
        let exit = self.exit(prices, anchor, self.moment(prices, anchor, bar)?);
        (exit.moment < before).then_some((exit, anchor))
    }

    /// Times `sign`, a price that meets it is a low one.
    #[inline(always)]
    fn first_meeting<S: Simd>(
        self,
        simd: S,
        prices: &[f64],
        sign: f64,
        anchor: f64,
        bars: Range<usize>,
    ) -> Option<usize> {
        let (limit, mut bar) = (sign * self.side * anchor * self.loose_factor(), bars.start);
        while bar < bars.end {
            let Some(&next) = prices[bar..].first_chunk() else {
                return (bar..bars.end).find(|&bar| self.is_met(anchor, prices[bar]));
            };
            let near = (f64x8::load_array(simd, next) * sign).simd_le(limit).to_bitmask();
            if let Some(offset) = set_bits(near).find(|&offset| self.is_met(anchor, prices[bar + offset])) {
                return Some(bar + offset).filter(|&bar| bar < bars.end);
            }
            bar += next.len();
        }
        None
    }

    #[inline(always)]
    fn first_trailed(self, prices: &Prices, anchor: f64, bars: Range<usize>) -> Option<(usize, f64)> {
        let [worst, best] = prices.extremes(self.side);
        // Multiplied by the side, a higher price is always the better one.
        let (side, trail, mut peak) = (self.side, self.side * self.loose_factor(), self.side * anchor);
        for ((bar, &worst), &best) in bars.clone().zip(worst.get(bars.clone())?).zip(&best[bars]) {
            let next = larger(side * best, peak);
            if side * worst <= next * trail && self.moment(prices, side * peak, bar).is_some() {
                return Some((bar, side * peak));
            }
            peak = next;
        }
        None
    }
}
