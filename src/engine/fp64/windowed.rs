//! Lines over the final closes of the candles before the bar's own: `highest`, `lowest` and `zscore`.

use std::ops::Range;

use super::frame::Frame;

/// Visits each candle that has `length` before it, with a summary of those, at a constant cost for each.
///
/// A window is the end of one fixed run of `length` candles and the start of the next (van Herk's method), so
/// nothing is ever subtracted, and a summary does not depend on where the walk began. Both parts are taken
/// relative to the second run's first close, which is in the window.
fn summarise<T: Copy>(
    finals: &[f64],
    length: usize,
    candles: Range<usize>,
    (empty, lift, join): (T, impl Fn(f64, f64) -> T, impl Fn(T, T) -> T),
    mut visit: impl FnMut(usize, f64, T),
) {
    let (mut candle, mut tails) = (candles.start.max(length), vec![empty; length + 1]);
    while candle < candles.end {
        let start = (candle - 1) / length * length;
        let (origin, mut head) = (finals[start], empty);
        for count in 1..=start + length - candle {
            tails[count] = join(tails[count - 1], lift(origin, finals[start - count]));
        }
        for (newest, &close) in (start..).zip(&finals[start..(start + length).min(candles.end - 1)]) {
            head = join(head, lift(origin, close));
            if newest + 1 >= candle {
                visit(newest + 1, origin, join(tails[start + length - newest - 1], head));
            }
        }
        candle = start + length + 1;
    }
}

/// The highest, or with a sign of −1 the lowest. The first close before it is defined.
pub fn extremes(frame: &Frame, length: usize, sign: f64, bars: Range<usize>, out: &mut [f64]) {
    let (finals, higher) = (frame.candles.finals(), |a: f64, b: f64| if a > b { a } else { b });
    frame.spread(&bars, out, |candles, out| {
        out[..length.clamp(candles.start, candles.end) - candles.start].fill(finals[0]);
        summarise(
            finals,
            length,
            candles.clone(),
            (f64::NEG_INFINITY, |_, close| sign * close, higher),
            |candle, _, peak| {
                out[candle - candles.start] = sign * peak;
            },
        );
    });
}

/// Zero before it is defined.
pub fn zscores(frame: &Frame, length: usize, bars: Range<usize>, out: &mut [f64]) {
    out[..bars.len()].fill(0.0);
    if length == 1 {
        return;
    }
    let lift = |origin: f64, close: f64| [close - origin, (close - origin) * (close - origin)];
    let (join, count) = (|a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]], length as f64);
    let candles = frame.candles.covering(&bars);
    summarise(
        frame.candles.finals(),
        length - 1,
        candles,
        ([0.0; 2], lift, join),
        |candle, origin, earlier| {
            for at in frame.bars_within(candle, &bars) {
                let own = lift(origin, frame.closes[bars.start + at]);
                let [sum, squares] = join(earlier, own);
                let scatter = count * squares - sum * sum;
                out[at] = if scatter > 0.0 { (count * own[0] - sum) / scatter.sqrt() } else { 0.0 };
            }
        },
    );
}
