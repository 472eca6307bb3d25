//! The running-sum recurrence of `cpu-sliding`. Each vector lane works through its own run of candles.

use std::cell::RefCell;

use super::slices::at_least;
use super::transpose::deal;
use super::vector::Lanes;
use super::widest::{Runs, lanes, run_lanes};
use crate::bits::{WORD_BITS, set_bits};

/// Steps that are taken together. Their sums need not wait for each other, and share each weight's register.
pub const STRIDE: usize = 4;

/// One average's inner sum as weights on a table of prefix sums, and the length of its outer WMA.
/// The weights include the average's sign and the outer WMA's divisor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Side {
    /// On the two current rows, which both sides share.
    pub current: [f64; 2],
    /// A weight, and the table row that it weighs at the first step.
    pub lagged: [(f64, usize); 3],
    pub outer: usize,
}

#[derive(Clone, Copy)]
pub struct Recurrence<'a> {
    /// Rows of one value per lane.
    pub table: &'a [f64],
    /// At the first step.
    pub current_rows: [usize; 2],
    /// The side with fewer lagged terms comes first.
    pub sides: [Side; 2],
    /// Steps that only fill the outer windows, a multiple of [`STRIDE`].
    pub warm_up: usize,
    /// Steps after those, a multiple of 64.
    pub steps: usize,
    /// Added to every result, per lane.
    pub origin: &'a [f64],
}

/// Sets a bit for each negative result, lane after lane. A word with a result within its lane's `error`
/// of zero has its position added to `uncertain`, as may one with a result up to three times as far.
pub fn slide_bits(recurrence: &Recurrence, error: &[f64], words: &mut [u64], uncertain: &mut Vec<usize>) {
    let mut uncertain_lanes = vec![0; recurrence.steps / WORD_BITS];
    with_rings(recurrence, lanes(), |rings| {
        let uncertain_lanes = &mut uncertain_lanes;
        match recurrence.sides[0].lagged[2].0 {
            0.0 => run_lanes(Bits::<2> { recurrence, rings, error, words, uncertain_lanes }),
            _ => run_lanes(Bits::<3> { recurrence, rings, error, words, uncertain_lanes }),
        }
    });
    for (word, &lanes) in uncertain_lanes.iter().enumerate() {
        uncertain.extend(set_bits(lanes).map(|lane| lane * uncertain_lanes.len() + word));
    }
}

/// Writes the results, lane after lane, for as far as `out` reaches.
pub fn slide_values(recurrence: &Recurrence, out: &mut [f64]) {
    with_rings(recurrence, lanes(), |rings| run_lanes(Values { recurrence, rings, out }));
}

thread_local! {
    static RINGS: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// Lends a row of zeros for each outer step. A kernel neither allocates nor calls anything, since a call would
/// drive its weights out of the registers.
fn with_rings(recurrence: &Recurrence, lanes: usize, kernel: impl FnOnce(&mut [f64])) {
    RINGS.with_borrow_mut(|rings| {
        let rings = at_least(rings, (recurrence.sides[0].outer + recurrence.sides[1].outer) * lanes);
        rings.fill(0.0);
        kernel(rings);
    });
}

/// The first side has `TERMS` lagged terms.
struct Bits<'a, const TERMS: usize> {
    recurrence: &'a Recurrence<'a>,
    rings: &'a mut [f64],
    error: &'a [f64],
    words: &'a mut [u64],
    /// For each word of a lane.
    uncertain_lanes: &'a mut [u64],
}

impl<const TERMS: usize> Runs for Bits<'_, TERMS> {
    #[inline(always)]
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(self, set: S) {
        // Raised by the error, an uncertain result is a small positive number, which has the least bits of any.
        let (error, lane_words): (V, _) = (V::read(set, self.error), self.recurrence.steps / WORD_BITS);
        let mut state = State::<V, LANES, TERMS>::warm(set, self.recurrence, self.rings, error);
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
            let (mut nearest, mut uncertain) = ([0.0; LANES], 0);
            least.write(&mut nearest);
            for (lane, (nearest, error)) in nearest.into_iter().zip(&self.error[..LANES]).enumerate() {
                let is_certain = nearest.abs() > 2.0 * error;
                uncertain |= u64::from(!is_certain) << lane;
            }
            self.uncertain_lanes[word] = uncertain;
        }
    }
}

struct Values<'a> {
    recurrence: &'a Recurrence<'a>,
    rings: &'a mut [f64],
    out: &'a mut [f64],
}

impl Runs for Values<'_> {
    #[inline(always)]
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(self, set: S) {
        let Self { recurrence, rings, out } = self;
        let mut results = [V::filled(set, 0.0); WORD_BITS];
        let mut state = State::<V, LANES, 3>::warm(set, recurrence, rings, results[0]);
        for done in (0..recurrence.steps).step_by(WORD_BITS) {
            state.advance(
                set,
                WORD_BITS,
                #[inline(always)]
                |step, result| results[step] = result,
            );
            deal::<S, V, LANES>(&mut results, out, recurrence.steps, done);
        }
    }
}

struct State<'a, V, const LANES: usize, const TERMS: usize> {
    recurrence: &'a Recurrence<'a>,
    step: usize,
    /// Each side's outer window as a ring of inner sums, and the place of its newest.
    rings: [&'a mut [f64]; 2],
    newest: [usize; 2],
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
        let (loss, result) = (V::filled(set, 0.0), bias + V::read(set, recurrence.origin));
        let rings = rings.split_at_mut(recurrence.sides[0].outer * LANES).into();
        let mut state = Self { recurrence, step: 0, rings, newest: [0; 2], loss, result };
        state.advance(set, recurrence.warm_up, |_, _| ());
        state
    }

    /// A WMA gains `length` times its newest value and loses one of each value in its previous window.
    #[inline(always)]
    fn advance<S: Copy>(&mut self, set: S, steps: usize, mut emit: impl FnMut(usize, V))
    where
        V: Lanes<S, LANES>,
    {
        let Recurrence { table, current_rows, sides: [first, second], .. } = *self.recurrence;
        let (table, strides) = (&table.as_chunks::<LANES>().0[self.step..], steps / STRIDE);
        let current = current_rows.map(|row| strides_from(table, row, strides));
        let (first_rows, second_rows) = (first.rows(table, strides), second.rows(table, strides));
        let lengths = [V::filled(set, first.outer as f64), V::filled(set, second.outer as f64)];
        let [first_ring, second_ring] = self.rings.each_mut().map(|ring| &mut ring[..]);
        assert!(first_ring.len() >= LANES && second_ring.len() >= LANES);
        let (mut newest, mut loss, mut result) = (self.newest, self.loss, self.result);
        for stride in 0..strides {
            let ones: [V; STRIDE] = first.inner_sums(set, current, &first_rows[..TERMS], stride);
            let others: [V; STRIDE] = second.inner_sums(set, current, &second_rows, stride);
            let mut gains = ones;
            for step in 0..STRIDE {
                gains[step] = others[step].fused(lengths[1], ones[step].fused(lengths[0], loss));
                loss = loss
                    + (swap(set, first_ring, &mut newest[0], ones[step])
                        + swap(set, second_ring, &mut newest[1], others[step]));
            }
            for (step, gain) in gains.into_iter().enumerate() {
                result = result + gain;
                emit(stride * STRIDE + step, result);
            }
        }
        (self.newest, self.loss, self.result) = (newest, loss, result);
        self.step += steps;
    }
}

/// Puts a sum in place of the ring's oldest, and returns by how much that lowers the ring's total.
#[inline(always)]
fn swap<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(
    set: S,
    ring: &mut [f64],
    place: &mut usize,
    sum: V,
) -> V {
    // Counts down, so that stepping past the start wraps to the end with no branch and no bounds check.
    *place = place.wrapping_sub(LANES).min(ring.len() - LANES);
    let row = &mut ring[*place..][..LANES];
    let oldest = V::read(set, row);
    sum.write(row);
    oldest - sum
}

type Strides<'t, const LANES: usize> = &'t [[[f64; LANES]; STRIDE]];

#[inline(always)]
fn strides_from<const LANES: usize>(table: &[[f64; LANES]], row: usize, count: usize) -> Strides<'_, LANES> {
    &table[row..].as_chunks().0[..count]
}

impl Side {
    #[inline(always)]
    fn rows<'t, const LANES: usize>(
        &self,
        table: &'t [[f64; LANES]],
        strides: usize,
    ) -> [Strides<'t, LANES>; 3] {
        let [(_, first), (_, second), (_, third)] = self.lagged;
        [
            strides_from(table, first, strides),
            strides_from(table, second, strides),
            strides_from(table, third, strides),
        ]
    }

    #[inline(always)]
    fn inner_sums<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(
        &self,
        set: S,
        current: [Strides<LANES>; 2],
        lagged: &[Strides<LANES>],
        stride: usize,
    ) -> [V; STRIDE] {
        let mut sums = [V::filled(set, self.current[1]); STRIDE];
        for (sum, row) in sums.iter_mut().zip(&current[1][stride]) {
            *sum = V::read(set, row) * *sum;
        }
        for (sum, row) in sums.iter_mut().zip(&current[0][stride]) {
            *sum = V::read(set, row).fused(V::filled(set, self.current[0]), *sum);
        }
        for (rows, (weight, _)) in lagged.iter().zip(self.lagged) {
            for (sum, row) in sums.iter_mut().zip(&rows[stride]) {
                *sum = V::read(set, row).fused(V::filled(set, weight), *sum);
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Simd, dispatch, f64x2, f64x4};

    use super::*;
    use crate::bits::at_every_level;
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
            Recurrence { table: &table, current_rows, sides, warm_up: 72, steps, origin: &[0.5; 8] };
        let inner = |side: &Side, step: usize, lane: usize| -> f64 {
            let terms = side.current.into_iter().zip(current_rows).chain(side.lagged);
            terms.map(|(weight, row)| weight * table[(row + step) * LANES + lane]).sum()
        };
        let plain = |index: usize| -> f64 {
            let (lane, step) = (index / steps, 72 + index % steps);
            let wma = |side: &Side| {
                (0..side.outer)
                    .map(|age| (side.outer - age) as f64 * inner(side, step - age, lane))
                    .sum::<f64>()
            };
            0.5 + wma(&sides[0]) + wma(&sides[1])
        };
        let expected: Vec<f64> = (0..steps * LANES).map(plain).collect();
        let (mut found, mut words, mut uncertain_lanes) =
            (vec![0.0; expected.len()], vec![0; expected.len() / WORD_BITS], [0; 10]);
        let short = found.len() - 67;
        let (recurrence, out) = (&recurrence, &mut found[..short]);
        with_rings(recurrence, LANES, |rings| Values { recurrence, rings, out }.run::<S, V, LANES>(set));
        assert_eq!(found[..short], expected[..short]);
        with_rings(recurrence, LANES, |rings| {
            let (error, words, uncertain_lanes) = (&[100.0; 8], &mut words, &mut uncertain_lanes);
            Bits::<3> { recurrence, rings, error, words, uncertain_lanes }.run::<S, V, LANES>(set);
        });
        let uncertain: Vec<_> =
            (0..words.len()).filter(|word| uncertain_lanes[word % 10] >> (word / 10) & 1 == 1).collect();
        assert!(!uncertain.is_empty() && uncertain.len() < words.len());
        for (index, (word, results)) in words.into_iter().zip(expected.chunks(WORD_BITS)).enumerate() {
            let any_within = |distance: f64| results.iter().any(|result| result.abs() <= distance);
            if uncertain.contains(&index) {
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
        at_every_level(|level| dispatch!(level, simd => neon_and_avx2(simd)));
    }
}
