//! Where a stop closes a position, found bar by bar.

use super::prices::{Moment, Phase, Prices};
use super::trade::gain;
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
        let distance = self.percent / 100.0 - MARGIN;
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
pub fn scan(prices: &Prices, stops: Stops, side: f64, entry: usize, before: Moment) -> Option<Exit> {
    let triggers = Stop::ALL.map(|stop| Trigger { stop, percent: stops.0[stop as usize], side });
    let [loss, profit, trail] = triggers.map(Trigger::loose_factor);
    let (filled, [worst, best]) = (prices.fills[entry], prices.extremes(side));
    let bars = prices.first_test(entry)..(before.0 as usize).div_ceil(4).min(worst.len());
    // Multiplied by the side, a higher price is always the better one.
    let (floor, ceiling, trail, mut peak) = (filled * loss, filled * profit, side * trail, side * filled);
    for ((bar, &worst), &best) in bars.clone().zip(worst.get(bars.clone())?).zip(&best[bars]) {
        if (side * worst <= floor) | (side * best >= ceiling) | (side * worst <= peak * trail) {
            let tests = triggers.into_iter().zip([(filled, worst), (filled, best), (side * peak, worst)]);
            let exits = tests.filter(|(trigger, (anchor, price))| trigger.is_met(*anchor, *price)).map(
                |(trigger, (anchor, _))| trigger.exit(prices, anchor, trigger.moment(prices, anchor, bar)),
            );
            if let Some(exit) = Exit::first(side, exits) {
                return (exit.moment < before).then_some(exit);
            }
        }
        peak = larger(side * best, peak);
    }
    None
}
