//! One stretch's prefix sums, and the recurrence and error bound of a gap over them.
//! `docs/numerics.md` derives the bound.

use std::ops::Range;

use crate::bits::WORD_BITS;
use crate::engine::fp64::ROUNDING;
use crate::engine::simd::{self, MOST_LANES, Recurrence, Side};
use crate::statistics::{extent, larger};
use crate::strategy::{Average, Gap, Stack, Window};

/// A lane's closes lie within `radius` of `centre`, and are summed relative to it.
#[derive(Clone, Copy, Default)]
pub struct Lane {
    pub centre: f64,
    pub radius: f64,
    /// The largest first-order and second-order sums.
    peaks: [f64; 2],
}

/// The stretch's candles are dealt to the lanes in runs of `steps`, each with its own copy of the history.
pub struct Table {
    /// `history + steps` rows of first-order sums, then as many of the sums of all earlier first-order sums.
    buffer: Vec<f64>,
    history: usize,
    steps: usize,
    pub lanes: [Lane; MOST_LANES],
}

impl Table {
    pub fn new(finals: &[f64], candles: Range<usize>, history: usize) -> Self {
        let width = simd::lanes();
        let steps = candles.len().div_ceil(width).next_multiple_of(WORD_BITS);
        let rows = history + steps;
        let (mut buffer, mut lanes) = (Vec::new(), [Lane::default(); MOST_LANES]);
        let (firsts, seconds) = simd::at_least(&mut buffer, 2 * rows * width).split_at_mut(rows * width);
        let candle = |lane: usize, row: usize| {
            (candles.start + lane * steps + row).saturating_sub(history).min(candles.end - 1)
        };
        for (index, lane) in lanes[..width].iter_mut().enumerate() {
            let (low, high) = extent(finals[candle(index, 0)..=candle(index, rows - 1)].iter().copied());
            (lane.centre, lane.radius) = (low.midpoint(high), (high - low) / 2.0);
            let (mut first, mut second, mut peaks) = (0.0f64, 0.0f64, [0.0; 2]);
            for (row, sums) in firsts.chunks_exact_mut(width).zip(seconds.chunks_exact_mut(width)).enumerate()
            {
                second += first;
                first += finals[candle(index, row)] - lane.centre;
                (sums.0[index], sums.1[index]) = (first, second);
                peaks = [larger(peaks[0], first.abs()), larger(peaks[1], second.abs())];
            }
            lane.peaks = peaks;
        }
        Self { buffer, history, steps, lanes }
    }

    /// The recurrence for `origin + gap`, and a bound on each lane's error.
    pub fn recurrence<'a>(
        &'a self,
        gap: Gap,
        origin: &'a [f64; MOST_LANES],
    ) -> (Recurrence<'a>, [f64; MOST_LANES]) {
        let stack = |average: Average| average.stack().expect("cpu-sliding accepts only stacks");
        let stacks = [stack(gap.left), stack(gap.right)];
        let warm_up = stacks[0].outer.max(stacks[1].outer) - 1;
        let first_row = self.history - warm_up;
        let current_rows = [first_row, first_row + self.history + self.steps];
        let mut sides = [side(&stacks[0], 1.0, current_rows), side(&stacks[1], -1.0, current_rows)];
        if stacks[0].terms().count() > stacks[1].terms().count() {
            sides.reverse();
        }
        let steps = (warm_up + self.steps) as f64;
        let [left, right] = [Sensitivity::new(&stacks[0], steps), Sensitivity::new(&stacks[1], steps)];
        let errors = std::array::from_fn(|index| {
            let lane = &self.lanes[index];
            ROUNDING * (left.over(lane) + right.over(lane) + steps * origin[index])
        });
        let table = &self.buffer[simd::alignment(&self.buffer)..];
        (Recurrence { table, current_rows, sides, warm_up, steps: self.steps, origin }, errors)
    }
}

/// With first-order sums `P` and second-order sums `Q`, a flat window's weighted sum is `P[t] − P[t − n]`,
/// and a ramp's is `n·P[t] − (Q[t] − Q[t − n])`.
fn side(stack: &Stack, sign: f64, [first_row, second_row]: [usize; 2]) -> Side {
    let mut side = Side { outer: stack.outer, ..Side::default() };
    let scale = sign / Window::Ramp(stack.outer).total_weight();
    for ((coefficient, window), lagged) in stack.terms().zip(&mut side.lagged) {
        let weight = scale * coefficient / window.total_weight();
        match window {
            Window::Flat(length) => {
                side.current[0] += weight;
                *lagged = (-weight, first_row - length);
            }
            Window::Ramp(length) => {
                side.current[0] += weight * length as f64;
                side.current[1] -= weight;
                *lagged = (weight, second_row - length);
            }
        }
    }
    side
}

/// How many roundings of a lane's radius and of its two peaks can reach one average.
struct Sensitivity {
    radius: f64,
    peaks: [f64; 2],
}

impl Sensitivity {
    /// Roundings in a weight (five) and in the inner sum (five).
    const INNER_ROUNDINGS: f64 = 10.0;

    fn new(stack: &Stack, steps: f64) -> Self {
        let (mut size, mut peaks) = (0.0, [0.0; 2]);
        for (coefficient, window) in stack.terms() {
            let (weight, length) = (coefficient.abs() / window.total_weight(), window.length() as f64);
            size += coefficient.abs();
            peaks[0] += coefficient.abs();
            match window {
                Window::Flat(_) => peaks[0] += Self::INNER_ROUNDINGS * 2.0 * weight,
                Window::Ramp(_) => {
                    peaks[0] += Self::INNER_ROUNDINGS * length * weight;
                    peaks[1] += (length + Self::INNER_ROUNDINGS * 2.0) * weight;
                }
            }
        }
        // The ring's sum is rounded at every step, and each of those errors then enters every later result.
        let windowed = size * 2.0 / (stack.outer + 1) as f64;
        let running = 2.5 * steps * steps * windowed + steps * (4.0 * windowed + size);
        Self { radius: size + running, peaks }
    }

    fn over(&self, lane: &Lane) -> f64 {
        self.radius * lane.radius + self.peaks[0] * lane.peaks[0] + self.peaks[1] * lane.peaks[1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::tests::scenarios::{STYLES, closes};
    use crate::market::random::Random;

    #[test]
    fn the_bound_covers_the_error_and_is_small_beside_a_price_move() {
        let named = |name, length| Average::named(name).unwrap().with_length(length);
        let hull = |length| Gap { left: named("hma", length), right: named("hma3", length) };
        for style in STYLES {
            let closes = closes(style, 13_000, &mut Random::new(2));
            let differences: Vec<f64> = closes.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let table = Table::new(&closes, 700..12_988, 300);
            let windows = Gap { left: named("wma", 250), right: named("sma", 3) };
            for gap in [hull(2), hull(6), hull(200), Gap::offset(named("sma", 9)), windows] {
                let ((recurrence, errors), taps) = (table.recurrence(gap, &[0.0; MOST_LANES]), gap.taps());
                let mut found = vec![0.0; 12_288];
                simd::slide_values(&recurrence, &mut found);
                for (index, found) in found.into_iter().enumerate() {
                    let exact = simd::dot(&taps, &differences[700 + index - taps.len()..]);
                    assert!(
                        (found - exact).abs() <= errors[index / table.steps],
                        "{style:?}, {gap:?} at {index}"
                    );
                }
                let largest_move = extent(differences.iter().map(|difference| difference.abs())).1;
                assert!(errors.iter().all(|error| *error < 1e-4 * largest_move));
            }
        }
    }
}
