//! Where a stop closes a position, found bar by bar.

use super::prices::{Moment, Phase, Prices};
use super::trade::gain;
use crate::bits::set_bits;
use crate::statistics::larger;
use crate::strategy::{Stop, Stops};

/// Price levels are widened by this share, so that rounding cannot hide a hit from a cheap test.
const MARGIN: f64 = 1e-9;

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
}

/// One stop of a position. It is measured from an anchor: the entry or, when trailing, the best price since.
#[derive(Clone, Copy)]
pub struct Trigger {
    pub stop: Stop,
    pub percent: f64,
    pub side: f64,
}

impl Trigger {
    pub fn is_met(self, anchor: f64, price: f64) -> bool {
        let gained = gain(self.side, anchor, price);
        if self.stop == Stop::Profit { gained >= self.percent } else { gained <= -self.percent }
    }

    /// Times the anchor, a limit that the side times any price which meets it has reached.
    pub fn loose_factor(self) -> f64 {
        let distance = 0.01 * self.percent - MARGIN;
        if self.stop == Stop::Profit { self.side + distance } else { self.side - distance }
    }

    /// When it fills within a bar that meets it.
    pub fn moment(self, prices: &Prices, anchor: f64, bar: usize) -> Moment {
        let phase = match prices.ranges {
            None => Phase::Close,
            Some([opens, ..]) if self.is_met(anchor, opens[bar]) => Phase::Open,
            Some(_) if self.stop == Stop::Profit => Phase::Best,
            Some(_) => Phase::Worst,
        };
        Moment::new(bar, phase)
    }

    pub fn exit(self, prices: &Prices, anchor: f64, moment: Moment) -> Exit {
        let price = match (moment.phase(), prices.ranges) {
            (Phase::Open, Some([opens, ..])) => opens[moment.bar()],
            (Phase::Worst, _) => anchor * (1.0 - self.side * self.percent / 100.0),
            (Phase::Best, _) => anchor * (1.0 + self.side * self.percent / 100.0),
            _ => prices.closes[moment.bar()],
        };
        Exit { moment, price, stop: self.stop }
    }
}

/// The first exit, before a moment, of a position that filled at the bar `entry`.
#[inline(always)]
pub fn scan(prices: &Prices, stops: Stops, side: f64, entry: usize, before: Moment) -> Option<Exit> {
    let trigger = |stop: Stop| Trigger { stop, percent: stops.0[stop as usize], side };
    let triggers = [trigger(Stop::Loss), trigger(Stop::Profit), trigger(Stop::Trailing)];
    let [loss, profit, trail] =
        [triggers[0].loose_factor(), triggers[1].loose_factor(), triggers[2].loose_factor()];
    let (filled, [worst, best]) = (prices.fills[entry], prices.extremes(side));
    let bars = prices.first_test(entry)..(before.0 as usize).div_ceil(4).min(worst.len());
    // Multiplied by the side, a higher price is always the better one.
    let (floor, ceiling, trail, mut peak) = (filled * loss, filled * profit, side * trail, side * filled);
    for ((bar, &worst), &best) in bars.clone().zip(worst.get(bars.clone())?).zip(&best[bars]) {
        if (side * worst <= floor) | (side * best >= ceiling) | (side * worst <= peak * trail) {
            let anchors = [filled, filled, side * peak];
            let met = u32::from(triggers[0].is_met(filled, worst))
                | u32::from(triggers[1].is_met(filled, best)) << 1
                | u32::from(triggers[2].is_met(anchors[2], worst)) << 2;
            // At a close they all fill alike, which spares a branch on which were met.
            let exit = match prices.ranges {
                None => Stop::ALL.get(met.trailing_zeros() as usize).map(|&stop| Exit {
                    moment: Moment::new(bar, Phase::Close),
                    price: worst,
                    stop,
                }),
                Some(_) => first_within(prices, bar, triggers, anchors, met),
            };
            if let Some(exit) = exit {
                return (exit.moment < before).then_some(exit);
            }
        }
        peak = larger(side * best, peak);
    }
    None
}

/// The first exit within a bar, among the triggers whose bits are set.
fn first_within(
    prices: &Prices,
    bar: usize,
    triggers: [Trigger; 3],
    anchors: [f64; 3],
    met: u32,
) -> Option<Exit> {
    let exit =
        |at: usize| triggers[at].exit(prices, anchors[at], triggers[at].moment(prices, anchors[at], bar));
    Exit::first(triggers[0].side, set_bits(met.into()).map(exit))
}
