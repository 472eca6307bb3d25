//! The running-sum recurrence of `cpu-sliding`. Each vector lane works through its own run of candles.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::lanes::load;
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
/// of zero has its position added to `doubts`.
pub fn slide_bits(recurrence: &Recurrence, error: &[f64], words: &mut [u64], doubts: &mut Vec<usize>) {
    #[simd]
    fn native<S: Simd, const TERMS: usize>(
        simd: S,
        recurrence: &Recurrence,
        error: &[f64],
        words: &mut [u64],
        doubts: &mut Vec<usize>,
    ) {
        bits::<S, S::f64s, TERMS>(simd, recurrence, error, words, doubts);
    }
    match recurrence.sides[0].lagged[2].0 {
        0.0 => dispatch!(Level::new(), simd => native::<_, 2>(simd, recurrence, error, words, doubts)),
        _ => dispatch!(Level::new(), simd => native::<_, 3>(simd, recurrence, error, words, doubts)),
    }
}

/// Writes the results, lane after lane, for as far as `out` reaches.
pub fn slide_values(recurrence: &Recurrence, out: &mut [f64]) {
    #[simd]
    fn native<S: Simd>(simd: S, recurrence: &Recurrence, out: &mut [f64]) {
        values::<S, S::f64s>(simd, recurrence, out);
    }
    dispatch!(Level::new(), simd => native(simd, recurrence, out));
}

#[inline(always)]
fn bits<S: Simd, V: SimdFloat<S, Element = f64>, const TERMS: usize>(
    simd: S,
    recurrence: &Recurrence,
    error: &[f64],
    words: &mut [u64],
    doubts: &mut Vec<usize>,
) {
    let mut state = State::<V>::warm::<S, TERMS>(simd, recurrence);
    let (error, sign): (V, _) = (load(simd, error, 0), V::splat(simd, -0.0).to_bits());
    let lane_words = recurrence.steps / WORD_BITS;
    for word in 0..lane_words {
        let (mut long, mut nearest) = (V::splat(simd, 0.0).to_bits(), V::splat(simd, f64::INFINITY));
        state.advance::<S, TERMS>(
            simd,
            WORD_BITS,
            #[inline(always)]
            |_, result| {
                long = long >> 1 | result.to_bits() & sign;
                nearest = nearest.min(result.abs());
            },
        );
        for (lane, long) in V::from_bits(long).as_slice().iter().enumerate() {
            words[lane * lane_words + word] = long.to_bits();
        }
        let doubtful = !nearest.simd_gt(error).to_bitmask() & ((1 << V::LEN) - 1);
        if doubtful != 0 {
            doubts.extend(set_bits(doubtful).map(|lane| lane * lane_words + word));
        }
    }
}

#[inline(always)]
fn values<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, recurrence: &Recurrence, out: &mut [f64]) {
    let mut state = State::<V>::warm::<S, 3>(simd, recurrence);
    let mut results = [V::splat(simd, 0.0); WORD_BITS];
    for done in (0..recurrence.steps).step_by(WORD_BITS) {
        state.advance::<S, 3>(
            simd,
            WORD_BITS,
            #[inline(always)]
            |step, result| results[step] = result,
        );
        for (lane, out) in out.chunks_mut(recurrence.steps).take(V::LEN).enumerate() {
            for (out, result) in out.get_mut(done..).unwrap_or_default().iter_mut().zip(&results) {
                *out = result[lane];
            }
        }
    }
}

/// Steps between moves of the inner sums back to the start of their buffers, which keep those in the first cache.
const RUN: usize = 256;

/// Three short loops over up to 64 steps each keep their weights in registers, where one long loop could not.
struct State<'a, V> {
    recurrence: &'a Recurrence<'a>,
    step: usize,
    /// Each side's inner sums: those in its outer window, then the `filled` newer ones.
    inner: [Vec<V>; 2],
    filled: usize,
    /// The sum of the inner sums in both outer windows.
    windowed: V,
    result: V,
}

impl<'a, V> State<'a, V> {
    #[inline(always)]
    fn warm<S: Simd, const TERMS: usize>(simd: S, recurrence: &'a Recurrence) -> Self
    where
        V: SimdFloat<S, Element = f64>,
    {
        let (zero, [first, second]) = (V::splat(simd, 0.0), recurrence.sides);
        let run = RUN.max(2 * first.outer.max(second.outer));
        let inner = [vec![zero; first.outer + run], vec![zero; second.outer + run]];
        let mut state = Self {
            recurrence,
            step: 0,
            inner,
            filled: 0,
            windowed: zero,
            result: load(simd, recurrence.origin, 0),
        };
        while state.step < recurrence.warm_up {
            state.advance::<S, TERMS>(simd, WORD_BITS.min(recurrence.warm_up - state.step), |_, _| ());
        }
        state
    }

    /// A WMA gains `length` times its newest value and loses one of each value in its previous window.
    #[inline(always)]
    fn advance<S: Simd, const TERMS: usize>(&mut self, simd: S, steps: usize, mut emit: impl FnMut(usize, V))
    where
        V: SimdFloat<S, Element = f64>,
    {
        let ([first, second], [first_inner, second_inner]) = (&self.recurrence.sides, &mut self.inner);
        if first.outer + self.filled + steps > first_inner.len() {
            first_inner.copy_within(self.filled..self.filled + first.outer, 0);
            second_inner.copy_within(self.filled..self.filled + second.outer, 0);
            self.filled = 0;
        }
        let (first_inner, second_inner) = (&mut first_inner[self.filled..], &mut second_inner[self.filled..]);
        inner_sums::<S, V, TERMS>(
            simd,
            self.recurrence,
            first,
            self.step,
            &mut first_inner[first.outer..][..steps],
        );
        inner_sums::<S, V, 3>(
            simd,
            self.recurrence,
            second,
            self.step,
            &mut second_inner[second.outer..][..steps],
        );

        let entering = first_inner[first.outer..][..steps].iter().zip(&second_inner[second.outer..][..steps]);
        let leaving = first_inner[..steps].iter().zip(&second_inner[..steps]);
        let lengths = [V::splat(simd, first.outer as f64), V::splat(simd, second.outer as f64)];
        let (mut windowed, mut result) = (self.windowed, self.result);
        for (step, (entering, leaving)) in entering.zip(leaving).enumerate() {
            result += entering.1.mul_add(lengths[1], entering.0.mul_sub(lengths[0], windowed));
            windowed += (*entering.0 - *leaving.0) + (*entering.1 - *leaving.1);
            emit(step, result);
        }
        (self.windowed, self.result) = (windowed, result);
        self.step += steps;
        self.filled += steps;
    }
}

#[inline(always)]
fn inner_sums<S: Simd, V: SimdFloat<S, Element = f64>, const TERMS: usize>(
    simd: S,
    recurrence: &Recurrence,
    side: &Side,
    step: usize,
    out: &mut [V],
) {
    let (Side { current, lagged, .. }, size) = (*side, out.len() * V::LEN);
    let rows = |row: usize| recurrence.table[(row + step) * V::LEN..][..size].chunks_exact(V::LEN);
    let current_rows = rows(recurrence.current_rows[0]).zip(rows(recurrence.current_rows[1]));
    let lagged_rows = rows(lagged[0].1).zip(rows(lagged[1].1)).zip(rows(lagged[2].1));
    for ((out, (firsts, seconds)), ((a, b), c)) in out.iter_mut().zip(current_rows).zip(lagged_rows) {
        let mut sum =
            V::from_slice(simd, firsts).mul_add(current[0], V::from_slice(simd, seconds) * current[1]);
        for (row, (weight, _)) in [a, b, c].into_iter().zip(lagged).take(TERMS) {
            sum = V::from_slice(simd, row).mul_add(weight, sum);
        }
        *out = sum;
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{f64x2, f64x4, f64x8};

    use super::*;
    use crate::market::random::Random;

    /// Small whole numbers, so that every sum is exact.
    fn assert_width<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S) {
        let (mut random, steps) = (Random::new(1), 640);
        let table: Vec<f64> = (0..800 * V::LEN).map(|_| random.below(19) as f64 - 9.0).collect();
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
            terms.map(|(weight, row)| weight * table[(row + step) * V::LEN + lane]).sum()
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
        let expected: Vec<f64> = (0..steps * V::LEN).map(plain).collect();
        let (mut found, mut words, mut doubts) =
            (vec![0.0; expected.len()], vec![0; expected.len() / WORD_BITS], Vec::new());
        values::<S, V>(simd, &recurrence, &mut found);
        assert_eq!(found, expected);
        bits::<S, V, 3>(simd, &recurrence, &[100.0; 8], &mut words, &mut doubts);
        for (index, (word, results)) in words.into_iter().zip(expected.chunks(WORD_BITS)).enumerate() {
            assert!(set_bits(word).eq((0..WORD_BITS).filter(|&bit| results[bit] < 0.0)));
            assert_eq!(doubts.contains(&index), results.iter().any(|result| result.abs() <= 100.0));
        }
    }

    #[test]
    fn the_widths_of_neon_avx2_and_avx512_all_match_plain_sums() {
        fn every_width<S: Simd>(simd: S) {
            assert_width::<S, f64x2<S>>(simd);
            assert_width::<S, f64x4<S>>(simd);
            assert_width::<S, f64x8<S>>(simd);
        }
        dispatch!(Level::baseline(), simd => every_width(simd));
    }
}
