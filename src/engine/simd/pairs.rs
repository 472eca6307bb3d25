//! Compares rows of 16 bits. Two values within a step of each other are too close to call.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::coarse::CoarseWord;
use super::slices::load;
use crate::bits::WORD_BITS;

/// The places of some words: a row's share of what the first cache holds for some neighbouring pairs.
pub type Chunk = [usize; RUN_WORDS];
pub const RUN_WORDS: usize = 8;

/// What one call of [`coarse_run`] takes.
pub const MOST_PAIRS: usize = 64;

/// The least and the greatest of some rows, over a word.
#[derive(Clone, Copy)]
pub struct Bounds([CoarseWord; 2]);

impl Bounds {
    pub const ZERO: Self = Self([CoarseWord::ZERO; 2]);
}

pub fn envelope(rows: &[&[CoarseWord]], out: &mut [Bounds]) {
    dispatch!(Level::new(), simd => envelope_native(simd, rows, out));
}

#[simd]
fn envelope_native<S: Simd>(simd: S, rows: &[&[CoarseWord]], out: &mut [Bounds]) {
    for (word, Bounds([least, greatest])) in out.iter_mut().enumerate() {
        for at in (0..WORD_BITS / S::i16s::LEN).map(|vector| vector * S::i16s::LEN) {
            let (mut low, mut high) = (S::i16s::splat(simd, i16::MAX), S::i16s::splat(simd, i16::MIN));
            for row in rows {
                let values: S::i16s = load(simd, &row[word].0, at);
                (low, high) = (low.min(values), high.max(values));
            }
            low.store_slice(&mut least.0[at..at + S::i16s::LEN]);
            high.store_slice(&mut greatest.0[at..at + S::i16s::LEN]);
        }
    }
}

/// Compares every left row with every right one at once, by their envelopes.
///
/// Where that decides a word, `common` gets a bit for each bar at which the left rows are below. The places of the
/// other words go to the start of `contested`, which must be as long, and their count is returned.
pub fn screen(sides: [&[Bounds]; 2], common: &mut [u64], contested: &mut [usize]) -> usize {
    dispatch!(Level::new(), simd => screen_native(simd, sides, common, contested))
}

#[simd]
fn screen_native<S: Simd>(
    simd: S,
    [lefts, rights]: [&[Bounds]; 2],
    common: &mut [u64],
    contested: &mut [usize],
) -> usize {
    let mut count = 0;
    for (word, (common, (left, right))) in common.iter_mut().zip(lefts.iter().zip(rights)).enumerate() {
        let (Bounds([left_low, left_high]), Bounds([right_low, right_high])) = (left, right);
        let (mut below, mut above) = (0, 0);
        for at in parts::<S>() {
            below |= narrow_gaps::<S>(part(simd, left_high, at), part(simd, right_low, at))
                .simd_lt(-1)
                .to_bitmask()
                << at;
            above |= narrow_gaps::<S>(part(simd, left_low, at), part(simd, right_high, at))
                .simd_gt(1)
                .to_bitmask()
                << at;
        }
        (*common, contested[count]) = (below, word);
        count += usize::from(below | above != u64::MAX);
    }
    count
}

/// As many bars as a vector of bytes holds.
type VectorPair<S> = [<S as Simd>::i16s; 2];

/// The first bar of each part of a word.
#[inline(always)]
fn parts<S: Simd>() -> impl Iterator<Item = usize> {
    (0..WORD_BITS / S::i8s::LEN).map(|part| part * S::i8s::LEN)
}

#[inline(always)]
fn part<S: Simd>(simd: S, CoarseWord(values): &CoarseWord, at: usize) -> VectorPair<S> {
    [load(simd, values, at), load(simd, values, at + S::i16s::LEN)]
}

#[inline(always)]
fn narrow_gaps<S: Simd>(left: VectorPair<S>, right: VectorPair<S>) -> S::i8s {
    left[0].saturating_sub(right[0]).saturating_narrow(left[1].saturating_sub(right[1]))
}

/// Unsigned, gaps of −1, 0 and 1 become the three least values.
#[inline(always)]
fn raised<S: Simd>(gaps: S::i8s) -> S::u8s {
    (gaps + 1).bitcast()
}

/// Compares up to [`MOST_PAIRS`] pairs of rows, of `length` words, over one run. Each pair has a place in `words`, which gets a
/// bit for each bar at which its left row is below its right. Returns a bit for each pair that is too close anywhere.
pub fn coarse_run(
    pairs: &[(usize, [&[CoarseWord]; 2])],
    length: usize,
    run: &Chunk,
    words: &mut [u64],
) -> u64 {
    dispatch!(Level::new(), simd => coarse_run_native(simd, pairs, length, run, words))
}

#[simd]
fn coarse_run_native<S: Simd>(
    simd: S,
    pairs: &[(usize, [&[CoarseWord]; 2])],
    length: usize,
    run: &Chunk,
    words: &mut [u64],
) -> u64 {
    let (run, mut close) = (*run, 0);
    // Spares each pair these checks.
    for word in run {
        assert!(word < length);
    }
    for &(place, [left, right]) in pairs.iter().rev() {
        let (left, right, out) = (&left[..length], &right[..length], &mut words[place..][..length]);
        let mut nearest = S::u8s::splat(simd, u8::MAX);
        for word in run {
            let mut below = 0;
            for at in parts::<S>() {
                let gaps = narrow_gaps::<S>(part(simd, &left[word], at), part(simd, &right[word], at));
                below |= gaps.simd_lt(0).to_bitmask() << at;
                nearest = nearest.min(raised::<S>(gaps));
            }
            out[word] = below;
        }
        close = close << 1 | u64::from(nearest.simd_le(2).any_true());
    }
    close
}

/// For each word of a run, the bars at which two rows are too close.
pub fn close_bars(rows: [&[CoarseWord]; 2], run: &Chunk) -> [u64; RUN_WORDS] {
    dispatch!(Level::new(), simd => close_bars_native(simd, rows, run))
}

#[simd]
fn close_bars_native<S: Simd>(simd: S, [left, right]: [&[CoarseWord]; 2], run: &Chunk) -> [u64; RUN_WORDS] {
    let mut close = [0; RUN_WORDS];
    for (close, &word) in close.iter_mut().zip(run) {
        for at in parts::<S>() {
            let gaps = narrow_gaps::<S>(part(simd, &left[word], at), part(simd, &right[word], at));
            *close |= raised::<S>(gaps).simd_le(2).to_bitmask() << at;
        }
    }
    close
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::{at_every_level, set_bits};
    use crate::market::random::Random;

    #[test]
    fn comparing_matches_plain_arithmetic_at_every_width() {
        let mut random = Random::new(1);
        let left: [i16; _] = std::array::from_fn(|_| (64_000.0 * random.uniform() - 32_000.0) as i16);
        let right: [i16; _] = std::array::from_fn(|bar| {
            if bar % 4 == 0 { -left[bar] } else { left[bar] + (3.0 * random.normal()) as i16 }
        });
        let bars = |test: fn(i32) -> bool| {
            (0..WORD_BITS)
                .filter(|&bar| test(i32::from(left[bar]) - i32::from(right[bar])))
                .collect::<Vec<_>>()
        };
        let (two, run) = (CoarseWord([2; _]), [1, 0, 0, 0, 0, 0, 0, 0]);
        let near = [&[two, CoarseWord(left)][..], &[CoarseWord::ZERO, CoarseWord(right)]];
        let far = [&[two; 2][..], &[CoarseWord::ZERO; 2]];
        at_every_level(|level| {
            let mut below = [u64::MAX; 4];
            let flagged = dispatch!(level, simd => coarse_run_native(simd, &[(0, near), (2, far)], 2, &run, &mut below));
            let close = dispatch!(level, simd => close_bars_native(simd, near, &run));
            assert!(
                flagged == 1
                    && set_bits(below[1]).eq(bars(|gap| gap < 0))
                    && below[0] | below[2] | below[3] == 0
            );
            assert!(set_bits(close[0]).eq(bars(|gap| gap.abs() <= 1)) && close[1..] == [0; 7]);
        });
    }

    #[test]
    fn a_word_is_contested_once_any_pair_is_too_close_or_out_of_order_at_any_bar() {
        let row = |usual: i16, at_bar_40: [i16; 6]| {
            at_bar_40
                .map(|value| CoarseWord(std::array::from_fn(|bar| if bar == 40 { value } else { usual })))
        };
        let lefts = [row(30_000, [12, 11, -12, -11, 99, -30_000]), row(12, [20, 20, -20, -20, -99, -20_000])];
        let rights = [row(10, [10, 10, 10, 10, 10, 30_000]), row(-30_000, [-10; 6])];
        let (lefts, rights) = (lefts.each_ref().map(|row| &row[..]), rights.each_ref().map(|row| &row[..]));
        at_every_level(|level| {
            let (mut common, mut contested) = ([0; 6], [0; 6]);
            let [lefts, rights] = [lefts, rights].map(|rows| {
                let mut bounds = [Bounds::ZERO; 6];
                dispatch!(level, simd => envelope_native(simd, &rows, &mut bounds));
                bounds
            });
            let count =
                dispatch!(level, simd => screen_native(simd, [&lefts, &rights], &mut common, &mut contested));
            assert_eq!(contested[..count], [1, 3, 4]);
            assert_eq!([common[0], common[2], common[5]], [0, 1 << 40, 1 << 40]);
        });
    }
}
