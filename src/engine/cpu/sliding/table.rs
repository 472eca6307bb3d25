//! One chunk's prefix sums, and the recurrence and error bound of a gap over them.
//! `docs/numerics.md` derives the bound.

use std::ops::Range;
use std::sync::Arc;

use crate::bits::WORD_BITS;
use crate::engine::cpu::formula::Formula;
use crate::engine::fp64::ROUNDING;
use crate::engine::simd::{self, MOST_LANES, Recurrence, STRIDE, Side};
use crate::statistics::{larger, slice_extent};
use crate::strategy::{Average, Gap, Stack, Window};

/// A lane's closes lie within `radius` of `centre`, and are summed relative to it.
#[derive(Clone, Copy, Default)]
pub struct Lane {
    pub centre: f64,
    pub radius: f64,
    /// The largest first-order and second-order sums.
    peaks: [f64; 2],
}

/// The chunk's candles are dealt to the lanes in runs of `steps`, each with its own copy of the history.
pub struct Table {
    /// `rows` rows of first-order sums, then as many of the sums of all earlier first-order sums.
    buffer: Arc<Vec<f64>>,
    rows: usize,
    history: usize,
    steps: usize,
    pub lanes: [Lane; MOST_LANES],
}

impl Table {
    pub fn new(finals: &[f64], candles: Range<usize>, history: usize, width: usize) -> Self {
        let steps = candles.len().div_ceil(width).next_multiple_of(WORD_BITS);
        let rows = history + steps + 1;
        let (mut buffer, mut lanes) = (Vec::new(), [Lane::default(); MOST_LANES]);
        let (firsts, seconds) = simd::at_least(&mut buffer, 2 * rows * width).split_at_mut(rows * width);
        let candle = |lane: usize, row: usize| {
            (candles.start + lane * steps + row).saturating_sub(history).min(candles.end - 1)
        };
        for (index, lane) in lanes[..width].iter_mut().enumerate() {
            let (low, high) = slice_extent(&finals[candle(index, 0)..=candle(index, rows - 1)]);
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
        Self { buffer: Arc::new(buffer), rows, history, steps, lanes }
    }

    /// The recurrence for `origin + gap`, and a bound on each lane's error.
    pub fn recurrence<'a>(
        &'a self,
        gap: Gap,
        origin: &'a [f64; MOST_LANES],
    ) -> (Recurrence<'a>, [f64; MOST_LANES]) {
        let stacks = stacks(gap);
        let warm_up = (stacks[0].outer.max(stacks[1].outer) - 1).next_multiple_of(STRIDE);
        let rows = [self.history - warm_up, self.history - warm_up + self.rows];
        let mut sides = [side(&stacks[0], 1.0, rows), side(&stacks[1], -1.0, rows)];
        if stacks[0].terms().count() > stacks[1].terms().count() {
            sides.reverse();
        }
        // With `P[t]` as `Q[t + 1] − Q[t]`, half as much of the table passes through the cache.
        sides.iter_mut().for_each(|side| side.current[1] -= side.current[0]);
        let (current_rows, steps) = ([rows[1] + 1, rows[1]], (warm_up + self.steps) as f64);
        let [left, right] = stacks.map(|stack| Sensitivity::new(&stack, Some(steps)));
        let errors = std::array::from_fn(|index| {
            let lane = &self.lanes[index];
            ROUNDING * (left.over(lane) + right.over(lane) + steps * origin[index])
        });
        let table = &self.buffer[simd::alignment(&self.buffer)..];
        (Recurrence { table, current_rows, sides, warm_up, steps: self.steps, origin }, errors)
    }

    /// A gap between single windows, and a bound on its error. The table must have one lane.
    pub fn formula(&self, gap: Gap) -> (Formula, f64) {
        let (stacks, first_row) = (stacks(gap), simd::alignment(&self.buffer) + self.history);
        let rows = [first_row, first_row + self.rows];
        let [left, right] = [side(&stacks[0], 1.0, rows), side(&stacks[1], -1.0, rows)];
        let current = |order: usize| match left.current[order] + right.current[order] {
            // Spares the cache the second-order sums.
            0.0 => (0.0, first_row),
            weight => (weight, rows[order]),
        };
        let terms = [current(0), current(1), left.lagged[0], right.lagged[0]];
        let roundings: f64 = stacks.iter().map(|it| Sensitivity::new(it, None).over(&self.lanes[0])).sum();
        (Formula { table: Arc::clone(&self.buffer), terms }, ROUNDING * roundings)
    }
}

fn stacks(gap: Gap) -> [Stack; 2] {
    gap.sides().map(|average| average.stack().expect("cpu-sliding accepts only stacks"))
}

/// Whether it has no WMA over it, so that nothing need slide.
pub fn is_one_window(average: Average) -> bool {
    average.stack().is_some_and(|stack| stack.outer == 1 && stack.terms().count() == 1)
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
    /// Roundings in a weight (six) and in the inner sum (five).
    const INNER_ROUNDINGS: f64 = 11.0;

    /// In a recurrence of this many steps, or else in a formula.
    fn new(stack: &Stack, steps: Option<f64>) -> Self {
        // `newest` is the size of the weight on `P[t]`.
        let (mut size, mut newest, mut peaks) = (0.0, 0.0, [0.0; 2]);
        for (coefficient, window) in stack.terms() {
            let (weight, length) = (coefficient.abs() / window.total_weight(), window.length() as f64);
            size += coefficient.abs();
            peaks[0] += coefficient.abs();
            match window {
                Window::Flat(_) => {
                    (newest, peaks[0]) = (newest + weight, peaks[0] + Self::INNER_ROUNDINGS * weight)
                }
                Window::Ramp(_) => {
                    newest += length * weight;
                    peaks[1] += (length + Self::INNER_ROUNDINGS * 2.0) * weight;
                }
            }
        }
        let Some(steps) = steps else {
            return Self { radius: size, peaks: [peaks[0] + Self::INNER_ROUNDINGS * newest, peaks[1]] };
        };
        peaks[1] += (1.0 + Self::INNER_ROUNDINGS * 2.0) * newest;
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

    fn gaps() -> [Gap; 5] {
        let named = |name, length| Average::named(name).unwrap().with_length(length);
        let hull = |length| Gap { left: named("hma", length), right: named("hma3", length) };
        let windows = Gap { left: named("wma", 250), right: named("sma", 3) };
        [hull(2), hull(6), hull(200), Gap::offset(named("sma", 9)), windows]
    }

    fn table(closes: &[f64], width: usize) -> Table {
        Table::new(closes, 700..12_988, 300, width)
    }

    #[test]
    fn the_bound_covers_the_error() {
        for style in STYLES {
            let closes = closes(style, 13_000, &mut Random::new(2));
            let (table, one_lane) = (table(&closes, simd::lanes()), table(&closes, 1));
            for gap in gaps() {
                let ((recurrence, errors), taps) = (table.recurrence(gap, &[0.0; MOST_LANES]), gap.taps());
                let mut found = vec![0.0; 12_288];
                simd::slide_values(&recurrence, &mut found);
                let formula = gap.sides().into_iter().all(is_one_window).then(|| one_lane.formula(gap));
                let mut filled = vec![0.0; 12_285];
                formula.iter().for_each(|(formula, _)| formula.fill(3, &mut filled));
                for (index, found) in found.into_iter().enumerate() {
                    let exact = simd::weigh_steps(&taps, &closes[700 + index - taps.len()..]);
                    assert!(
                        (found - exact).abs() <= errors[index / table.steps],
                        "{style:?}, {gap:?} at {index}"
                    );
                    if let Some((formula, error)) = &formula {
                        let both = [formula.at(index), index.checked_sub(3).map_or(exact, |at| filled[at])];
                        assert!(
                            both.iter().all(|it| (it - exact).abs() <= *error),
                            "{style:?}, {gap:?} at {index}"
                        );
                    }
                }
            }
        }
    }

    /// Every width is checked on any machine. Fewer lanes make longer runs, and the bound grows with their square.
    #[test]
    fn the_bound_is_small_beside_a_price_move() {
        for style in STYLES {
            let closes = closes(style, 13_000, &mut Random::new(2));
            let (largest_move, one_lane) = (simd::largest_step(&closes), table(&closes, 1));
            for (width, share) in [(8, 2e-5), (4, 8e-5), (2, 3.2e-4)] {
                let table = table(&closes, width);
                for gap in gaps() {
                    let (_, errors) = table.recurrence(gap, &[0.0; MOST_LANES]);
                    assert!(
                        errors.iter().all(|&it| it < share * largest_move),
                        "{style:?}, {gap:?}, {width}"
                    );
                }
            }
            for gap in gaps().into_iter().filter(|gap| gap.sides().into_iter().all(is_one_window)) {
                assert!(one_lane.formula(gap).1 < 1e-4 * largest_move, "{style:?}, {gap:?}");
            }
        }
    }
}
