//! Finds where a stop closes a position.

use std::ops::Range;

use super::account::{Terms, gain};
use crate::strategy::Stops;

/// Price levels are widened by this share, so that rounding cannot hide a hit from the cheap test.
const MARGIN: f64 = 1e-9;

/// The first bar after `held.start`, and before `held.end`, whose price hits a stop.
pub fn exit_bar(terms: &Terms, side: f64, held: Range<usize>) -> Option<usize> {
    if terms.stops == Stops::default() || side == 0.0 {
        return None;
    }
    let [loss, profit, trailing] = [terms.stops.loss, terms.stops.profit, terms.stops.trailing]
        .map(|stop| stop.unwrap_or(f64::INFINITY));
    let entry = terms.prices[held.start];
    // Multiplied by the side, a higher price is always the better one.
    let floor = entry * (side - loss / 100.0 + MARGIN);
    let ceiling = entry * (side + profit / 100.0 - MARGIN);
    let trail = 1.0 - side * (trailing / 100.0 - MARGIN);
    let mut best = side * entry;
    for (bar, &price) in (held.start + 1..).zip(&terms.prices[held.start + 1..held.end]) {
        let signed = side * price;
        best = if signed > best { signed } else { best };
        if (signed <= floor) | (signed >= ceiling) | (signed <= best * trail) {
            let gained = gain(side, entry, price);
            if gained <= -loss || gained >= profit || gain(side, side * best, price) <= -trailing {
                return Some(bar);
            }
        }
    }
    None
}
