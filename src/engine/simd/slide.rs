//! The running-sum recurrence of `cpu-sliding`. Each vector lane works through its own run of candles.

use std::cell::RefCell;

use super::slices::at_least;
use super::transpose::deal;
use super::vector::Lanes;
use super::widest::{Runs, lanes, run_lanes};
use crate::bits::{WORD_BITS, set_bits};

/// One average's inner sum as weights on a table of prefix sums, and the length of its outer WMA.
/// The weights include the average's sign and the outer WMA's divisor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Side {
    /// On this step's first-order and second-order sums.
    pub current: [f64; 2],
    /// A weight, and the table row that it weighs at the first step.
    pub lagged: [(f64, usize); 3],
    pub outer: usize,
}

#[derive(Clone, Copy)]
pub struct Recurrence<'a> {
    /// Rows of one value per lane.
    pub table: &'a [f64],
    /// The rows of the first-order and second-order sums at the first step.
    pub current_rows: [usize; 2],
    /// The side with fewer lagged terms comes first.
    pub sides: [Side; 2],
    /// Steps that only fill the outer windows.
    pub warm_up: usize,
    /// Steps after those, a multiple of 64.
    pub steps: usize,
    /// Added to every result, per lane.
    pub origin: &'a [f64],
}

/// Sets a bit for each negative result, lane after lane. A word with a result within its lane's `error`
/// of zero has its position added to `doubts`, as may one with a result up to three times as far.
pub fn slide_bits(recurrence: &Recurrence, error: &[f64], words: &mut [u64], doubts: &mut Vec<usize>) {
    let mut doubtful_lanes = vec![0; recurrence.steps / WORD_BITS];
    let kernel = Bits { error, words, doubtful_lanes: &mut doubtful_lanes };
    match recurrence.sides[0].lagged[2].0 {
        0.0 => run::<2>(recurrence, kernel),
        _ => run::<3>(recurrence, kernel),
    }
    for (word, &lanes) in doubtful_lanes.iter().enumerate() {
        doubts.extend(set_bits(lanes).map(|lane| lane * doubtful_lanes.len() + word));
    }
}

/// Writes the results, lane after lane, for as far as `out` reaches.
pub fn slide_values(recurrence: &Recurrence, out: &mut [f64]) {
    match recurrence.sides.iter().all(|side| side.outer == 1 && side.lagged[1].0 == 0.0) {
        true => run::<1>(recurrence, Windows(out)),
        false => run::<3>(recurrence, Values(out)),
    }
}

thread_local! {
    static RINGS: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// A kernel neither allocates nor calls anything, since a call would drive its weights out of the registers.
fn run<const TERMS: usize>(recurrence: &Recurrence, kernel: impl Kernel) {
    RINGS.with_borrow_mut(|rings| {
        let rings = at_least(rings, (recurrence.sides[0].outer + recurrence.sides[1].outer) * lanes());
        rings.fill(0.0);
        run_lanes(Slide::<_, TERMS>(kernel, recurrence, rings));
    });
}

/// What becomes of the results. The first side has `TERMS` lagged terms. `rings` is zeros, a row for each outer step.
trait Kernel {
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize, const TERMS: usize>(
        self,
        set: S,
        recurrence: &Recurrence,
        rings: &mut [f64],
    );
}

struct Slide<'a, K, const TERMS: usize>(K, &'a Recurrence<'a>, &'a mut [f64]);

impl<K: Kernel, const TERMS: usize> Runs for Slide<'_, K, TERMS> {
    #[inline(always)]
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(self, set: S) {
        self.0.run::<S, V, LANES, TERMS>(set, self.1, self.2);
    }
}

struct Bits<'a> {
    error: &'a [f64],
    words: &'a mut [u64],
    /// For each word of a lane.
    doubtful_lanes: &'a mut [u64],
}

impl Kernel for Bits<'_> {
    #[inline(always)]
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize, const TERMS: usize>(
        self,
        set: S,
        recurrence: &Recurrence,
        rings: &mut [f64],
    ) {
        // Raised by the error, a doubtful result is a small positive number, which has the least bits of any.
        let (error, lane_words): (V, _) = (V::read(set, self.error), recurrence.steps / WORD_BITS);
        let mut state = State::<V, LANES, TERMS>::warm(set, recurrence, rings, error);
        for word in 0..lane_words {
            let (mut signs, mut least) = (V::filled(set, 0.0), V::filled(set, f64::from_bits(u64::MAX)));
            state.advance(
                set,
                WORD_BITS,
                #[inline(always)]
                |_, result| (signs, least) = (signs.push_sign(result), least.least_halves(result)),
            );
            for (lane, signs) in signs.signs().into_iter().enumerate() {
                self.words[lane * lane_words + word] = signs;
            }
            let (mut nearest, mut doubtful) = ([0.0; LANES], 0);
            least.write(&mut nearest);
            for (lane, (nearest, error)) in nearest.into_iter().zip(&self.error[..LANES]).enumerate() {
                let is_certain = nearest.abs() > 2.0 * error;
                doubtful |= u64::from(!is_certain) << lane;
            }
            self.doubtful_lanes[word] = doubtful;
        }
    }
}

struct Values<'a>(&'a mut [f64]);

impl Kernel for Values<'_> {
    #[inline(always)]
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize, const TERMS: usize>(
        self,
        set: S,
        recurrence: &Recurrence,
        rings: &mut [f64],
    ) {
        let mut results = [V::filled(set, 0.0); WORD_BITS];
        let mut state = State::<V, LANES, TERMS>::warm(set, recurrence, rings, results[0]);
        for done in (0..recurrence.steps).step_by(WORD_BITS) {
            state.advance(
                set,
                WORD_BITS,
                #[inline(always)]
                |step, result| results[step] = result,
            );
            deal::<S, V, LANES>(&mut results, self.0, recurrence.steps, done);
        }
    }
}

/// The values where each side is one window with no WMA over it, so that nothing need slide.
struct Windows<'a>(&'a mut [f64]);

impl Kernel for Windows<'_> {
    #[inline(always)]
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize, const TERMS: usize>(
        self,
        set: S,
        recurrence: &Recurrence,
        _rings: &mut [f64],
    ) {
        let Recurrence { table, current_rows, sides: [first, second], steps, .. } = *recurrence;
        let current = [first.current[0] + second.current[0], first.current[1] + second.current[1]];
        let both = Side { current, lagged: [first.lagged[0], second.lagged[0], (0.0, 0)], outer: 1 };
        let (origin, mut results) = (V::read(set, recurrence.origin), [V::filled(set, 0.0); WORD_BITS]);
        for done in (0..steps).step_by(WORD_BITS) {
            let table = &table.as_chunks::<LANES>().0[done..];
            let current = [&table[current_rows[0]..][..WORD_BITS], &table[current_rows[1]..][..WORD_BITS]];
            let lagged = both.rows(table, WORD_BITS);
            for (step, result) in results.iter_mut().enumerate() {
                *result = origin + both.inner_sum::<S, V, LANES>(set, current, &lagged[..2], step);
            }
            deal::<S, V, LANES>(&mut results, self.0, steps, done);
        }
    }
}

struct State<'a, V, const LANES: usize, const TERMS: usize> {
    recurrence: &'a Recurrence<'a>,
    step: usize,
    /// Each side's outer window as a ring of inner sums, and the place of its newest.
    rings: [&'a mut [[f64; LANES]]; 2],
    newest: [usize; 2],
    /// The first side's next inner sums, where it has a loop of its own.
    ahead: [V; WORD_BITS],
    /// Minus the sum of the inner sums in both outer windows.
    loss: V,
    result: V,
}

impl<'a, V, const LANES: usize, const TERMS: usize> State<'a, V, LANES, TERMS> {
    /// Every result is raised by `bias`.
    #[inline(always)]
    fn warm<S: Copy>(set: S, recurrence: &'a Recurrence, rings: &'a mut [f64], bias: V) -> Self
    where
        V: Lanes<S, LANES>,
    {
        let (zero, result) = (V::filled(set, 0.0), bias + V::read(set, recurrence.origin));
        let rings = rings.as_chunks_mut().0.split_at_mut(recurrence.sides[0].outer).into();
        let mut state =
            Self { recurrence, step: 0, rings, newest: [0; 2], ahead: [zero; _], loss: zero, result };
        while state.step < recurrence.warm_up {
            state.advance(set, WORD_BITS.min(recurrence.warm_up - state.step), |_, _| ());
        }
        state
    }

    /// A WMA gains `length` times its newest value and loses one of each value in its previous window.
    #[inline(always)]
    fn advance<S: Copy>(&mut self, set: S, steps: usize, mut emit: impl FnMut(usize, V))
    where
        V: Lanes<S, LANES>,
    {
        let Recurrence { table, current_rows, sides: [first, second], .. } = *self.recurrence;
        let table = &table.as_chunks::<LANES>().0[self.step..];
        let current = [&table[current_rows[0]..][..steps], &table[current_rows[1]..][..steps]];
        let (first_rows, second_rows) = (first.rows(table, steps), second.rows(table, steps));
        let lengths = [V::filled(set, first.outer as f64), V::filled(set, second.outer as f64)];
        let [first_ring, second_ring] = self.rings.each_mut().map(|ring| &mut ring[..]);
        assert!(!first_ring.is_empty() && !second_ring.is_empty());
        let (mut newest, mut loss, mut result) = (self.newest, self.loss, self.result);
        // Sixteen registers cannot hold both sides' weights, so there the first side has a loop of its own.
        let is_split = !V::IS_ROOMY;
        let ahead = &mut self.ahead[..steps];
        for (step, one) in ahead.iter_mut().enumerate().take(if is_split { steps } else { 0 }) {
            *one = first.inner_sum(set, current, &first_rows[..TERMS], step);
        }
        for (step, known) in ahead.iter().enumerate() {
            let one =
                if is_split { *known } else { first.inner_sum(set, current, &first_rows[..TERMS], step) };
            let other: V = second.inner_sum(set, current, &second_rows, step);
            result = result + other.fused(lengths[1], one.fused(lengths[0], loss));
            loss = loss
                + (swap(set, first_ring, &mut newest[0], one)
                    + swap(set, second_ring, &mut newest[1], other));
            emit(step, result);
        }
        (self.newest, self.loss, self.result) = (newest, loss, result);
        self.step += steps;
    }
}

/// Puts a sum in place of the ring's oldest, and returns by how much that lowers the ring's total.
#[inline(always)]
fn swap<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(
    set: S,
    ring: &mut [[f64; LANES]],
    place: &mut usize,
    sum: V,
) -> V {
    // Counts down, so that stepping past the start wraps to the end with no branch and no bounds check.
    *place = place.wrapping_sub(1).min(ring.len() - 1);
    let oldest = V::read(set, &ring[*place]);
    sum.write(&mut ring[*place]);
    oldest - sum
}

impl Side {
    #[inline(always)]
    fn rows<'t, Row>(&self, table: &'t [Row], steps: usize) -> [&'t [Row]; 3] {
        let [(_, first), (_, second), (_, third)] = self.lagged;
        [&table[first..][..steps], &table[second..][..steps], &table[third..][..steps]]
    }

    #[inline(always)]
    fn inner_sum<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(
        &self,
        set: S,
        current: [&[[f64; LANES]]; 2],
        lagged: &[&[[f64; LANES]]],
        step: usize,
    ) -> V {
        let (firsts, seconds) = (V::read(set, &current[0][step]), V::read(set, &current[1][step]));
        let mut sum =
            firsts.fused(V::filled(set, self.current[0]), seconds * V::filled(set, self.current[1]));
        for (rows, (weight, _)) in lagged.iter().zip(self.lagged) {
            sum = V::read(set, &rows[step]).fused(V::filled(set, weight), sum);
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, Simd, dispatch, f64x2, f64x4};

    use super::*;
    use crate::market::random::Random;

    /// Small whole numbers, so that every sum is exact.
    fn assert_width<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(set: S) {
        let (mut random, steps) = (Random::new(1), 640);
        let table: Vec<f64> = (0..800 * LANES).map(|_| random.below(19) as f64 - 9.0).collect();
        let side = |outer, weight| Side {
            current: [2.0, -1.0],
            lagged: [(weight, 3), (-2.0, 17), (1.0, 40)],
            outer,
        };
        let (sides, current_rows) = ([side(3, 1.0), side(70, 3.0)], [50, 60]);
        let recurrence =
            Recurrence { table: &table, current_rows, sides, warm_up: 69, steps, origin: &[0.5; 8] };
        let inner = |side: &Side, step: usize, lane: usize| -> f64 {
            let terms = side.current.into_iter().zip(current_rows).chain(side.lagged);
            terms.map(|(weight, row)| weight * table[(row + step) * LANES + lane]).sum()
        };
        let plain = |index: usize| -> f64 {
            let (lane, step) = (index / steps, 69 + index % steps);
            let wma = |side: &Side| {
                (0..side.outer)
                    .map(|age| (side.outer - age) as f64 * inner(side, step - age, lane))
                    .sum::<f64>()
            };
            0.5 + wma(&sides[0]) + wma(&sides[1])
        };
        let expected: Vec<f64> = (0..steps * LANES).map(plain).collect();
        let (mut found, mut words, mut doubtful_lanes) =
            (vec![0.0; expected.len()], vec![0; expected.len() / WORD_BITS], [0; 10]);
        let rings = || vec![0.0; 73 * LANES];
        let short = found.len() - 67;
        Values(&mut found[..short]).run::<S, V, LANES, 3>(set, &recurrence, &mut rings());
        assert_eq!(found[..short], expected[..short]);
        let kernel = Bits { error: &[100.0; 8], words: &mut words, doubtful_lanes: &mut doubtful_lanes };
        kernel.run::<S, V, LANES, 3>(set, &recurrence, &mut rings());
        let doubts: Vec<_> =
            (0..words.len()).filter(|word| doubtful_lanes[word % 10] >> (word / 10) & 1 == 1).collect();
        assert!(!doubts.is_empty() && doubts.len() < words.len());
        for (index, (word, results)) in words.into_iter().zip(expected.chunks(WORD_BITS)).enumerate() {
            let any_within = |distance: f64| results.iter().any(|result| result.abs() <= distance);
            if doubts.contains(&index) {
                assert!(any_within(300.1));
            } else {
                assert!(!any_within(100.0));
                assert!(set_bits(word).eq((0..WORD_BITS).filter(|&bit| results[bit] < 0.0)));
            }
        }
    }

    #[test]
    fn every_width_matches_plain_sums() {
        struct Check;
        impl Runs for Check {
            fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(self, set: S) {
                assert_width::<S, V, LANES>(set);
            }
        }
        fn neon_and_avx2<S: Simd>(simd: S) {
            Check.run::<S, f64x2<S>, 2>(simd);
            Check.run::<S, f64x4<S>, 4>(simd);
        }
        run_lanes(Check);
        dispatch!(Level::baseline(), simd => neon_and_avx2(simd));
    }
}
