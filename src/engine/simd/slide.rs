//! The running-sum recurrence of `cpu-sliding`. Each vector lane works through its own run of candles.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::{at_least, load, store};
use crate::ledger::WORD_BITS;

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

thread_local! {
    static RINGS: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// Sets a bit for each negative result, lane after lane. A word with a result within its lane's `error`
/// of zero has its position added to `doubts`.
pub fn slide_bits(recurrence: &Recurrence, error: &[f64], words: &mut [u64], doubts: &mut Vec<usize>) {
    #[simd]
    fn native<S: Simd, const TERMS: usize>(
        simd: S,
        recurrence: &Recurrence,
        rings: &mut Vec<f64>,
        error: &[f64],
        (words, doubts): (&mut [u64], &mut Vec<usize>),
    ) {
        bits::<S, S::f64s, TERMS>(simd, recurrence, rings, error, words, doubts);
    }
    RINGS.with_borrow_mut(|rings| match recurrence.sides[0].lagged[2].0 {
        0.0 => dispatch!(Level::new(), simd => native::<_, 2>(simd, recurrence, rings, error, (words, doubts))),
        _ => dispatch!(Level::new(), simd => native::<_, 3>(simd, recurrence, rings, error, (words, doubts))),
    });
}

/// Writes the results, lane after lane, for as far as `out` reaches.
pub fn slide_values(recurrence: &Recurrence, out: &mut [f64]) {
    #[simd]
    fn native<S: Simd>(simd: S, recurrence: &Recurrence, rings: &mut Vec<f64>, out: &mut [f64]) {
        values::<S, S::f64s>(simd, recurrence, rings, out);
    }
    RINGS.with_borrow_mut(|rings| dispatch!(Level::new(), simd => native(simd, recurrence, rings, out)));
}

#[inline(always)]
fn bits<S: Simd, V: SimdFloat<S, Element = f64>, const TERMS: usize>(
    simd: S,
    recurrence: &Recurrence,
    rings: &mut Vec<f64>,
    error: &[f64],
    words: &mut [u64],
    doubts: &mut Vec<usize>,
) {
    let mut state = State::<V>::warm::<S, TERMS>(simd, recurrence, rings);
    let (error, sign): (V, _) = (load(simd, error, 0), V::splat(simd, -0.0).to_bits());
    let lane_words = recurrence.steps / WORD_BITS;
    for word in 0..lane_words {
        let (mut long, mut nearest) = (sign ^ sign, V::splat(simd, f64::INFINITY));
        state.advance::<S, TERMS>(
            simd,
            WORD_BITS,
            #[inline(always)]
            |_, result| {
                let negative = result.to_bits() & sign;
                long = long >> 1 | negative;
                nearest = nearest.min(V::from_bits(result.to_bits() ^ negative));
            },
        );
        let (long, doubtful) = (V::from_bits(long), nearest.simd_le(error).to_bitmask());
        for (lane, long) in long.as_slice().iter().enumerate() {
            words[lane * lane_words + word] = long.to_bits();
        }
        if doubtful != 0 {
            doubts.extend(crate::ledger::set_bits(doubtful).map(|lane| lane * lane_words + word));
        }
    }
}

#[inline(always)]
fn values<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, recurrence: &Recurrence, rings: &mut Vec<f64>, out: &mut [f64]) {
    let mut state = State::<V>::warm::<S, 3>(simd, recurrence, rings);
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

struct State<'a, V> {
    recurrence: &'a Recurrence<'a>,
    step: usize,
    /// The inner sums inside each side's outer window, and where the oldest is.
    rings: [&'a mut [f64]; 2],
    oldest: [usize; 2],
    /// The sum of everything in both rings.
    windowed: V,
    result: V,
}

impl<'a, V> State<'a, V> {
    #[inline(always)]
    fn warm<S: Simd, const TERMS: usize>(simd: S, recurrence: &'a Recurrence, rings: &'a mut Vec<f64>) -> Self
    where
        V: SimdFloat<S, Element = f64>,
    {
        let [first, second] = recurrence.sides.map(|side| side.outer * V::LEN);
        let rings = at_least(rings, first + second);
        rings.fill(0.0);
        let mut state = Self {
            recurrence,
            step: 0,
            rings: rings.split_at_mut(first).into(),
            oldest: [0; 2],
            windowed: V::splat(simd, 0.0),
            result: load(simd, recurrence.origin, 0),
        };
        state.advance::<S, TERMS>(simd, recurrence.warm_up, |_, _| ());
        state
    }

    /// A WMA gains `length` times its newest value and loses one of each value in its previous window.
    #[inline(always)]
    fn advance<S: Simd, const TERMS: usize>(&mut self, simd: S, steps: usize, mut emit: impl FnMut(usize, V))
    where
        V: SimdFloat<S, Element = f64>,
    {
        let Recurrence { table, current_rows, sides, .. } = self.recurrence;
        let rows = |row: usize| &table[(row + self.step) * V::LEN..][..steps * V::LEN];
        let current = [rows(current_rows[0]), rows(current_rows[1])];
        let lagged = [0, 1].map(|side| [0, 1, 2].map(|term| rows(sides[side].lagged[term].1)));
        let (mut windowed, mut result, mut oldest) = (self.windowed, self.result, self.oldest);
        for step in 0..steps {
            let sums: [V; 2] = [load(simd, current[0], step * V::LEN), load(simd, current[1], step * V::LEN)];
            let (mut gained, mut entered) = (-windowed, [windowed; 2]);
            for (index, side) in sides.iter().enumerate() {
                let mut inner = sums[0].mul_add(side.current[0], sums[1] * side.current[1]);
                for term in 0..[TERMS, 3][index] {
                    inner = load::<S, V>(simd, lagged[index][term], step * V::LEN).mul_add(side.lagged[term].0, inner);
                }
                let ring = &mut *self.rings[index];
                entered[index] = inner - load::<S, V>(simd, ring, oldest[index]);
                store(inner, ring, oldest[index]);
                oldest[index] = if oldest[index] + V::LEN == ring.len() { 0 } else { oldest[index] + V::LEN };
                gained = inner.mul_add(side.outer as f64, gained);
            }
            windowed += entered[0] + entered[1];
            result += gained;
            emit(step, result);
        }
        (self.windowed, self.result, self.oldest) = (windowed, result, oldest);
        self.step += steps;
    }
}
