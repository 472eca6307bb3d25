//! Lists the bars at which a signal's position changes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};
use fearless_simd_macros::simd;

use super::book::PIECE_BARS;
use crate::bits::{WORD_BITS, nonzero_words_with, set_bits};

/// The changes in the piece that was listed last, and that piece if it was never flat.
#[derive(Default)]
pub struct Changes {
    bars: Vec<u32>,
    count: usize,
    words: Vec<u64>,
    first_bar: usize,
    bit_before: u64,
}

impl Changes {
    pub fn of(&mut self, long: &[u64], short: Option<&[u64]>, first_bar: usize, before: [u64; 2]) -> &[u32] {
        // Ties apart, `a < b` turns on the same bars as `b < a`, which a two-length grid runs just before it.
        let is_mirror_image = short.is_none()
            && (first_bar, long.len(), before[0] ^ 1) == (self.first_bar, self.words.len(), self.bit_before)
            && long[0] == !self.words[0]
            && long
                .iter()
                .zip(&self.words)
                .fold(u64::MAX, |opposite, (ours, theirs)| opposite & (ours ^ theirs))
                == u64::MAX;
        if !is_mirror_image {
            self.bars.resize(PIECE_BARS + 2 * WORD_BITS, 0);
            self.count = dispatch!(Level::new(), simd => list_changes(simd, (long, short), first_bar, before, &mut self.bars));
            (self.first_bar, self.bit_before) = (first_bar, before[0]);
            self.words.clear();
            self.words.extend_from_slice(if short.is_none() { long } else { &[] });
        }
        &self.bars[..self.count]
    }
}

/// Bars are written this many at a time, wanted or not, since a branch per change would mispredict.
const BURST: usize = 4;
/// From this many changes in a word, on average, a table lookup for each byte is faster.
const DENSE_CHANGES: usize = 6;

/// The positions of each byte's set bits, then filler.
static BYTE_BITS: [[u32; 8]; 256] = {
    let (mut table, mut cell) = ([[0; 8]; 256], 0);
    while cell < 256 * 8 {
        let (byte, bit) = (cell / 8, cell % 8);
        table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
        cell += 1;
    }
    table
};

/// `changes` needs room for two words more than there are bars.
#[simd]
fn list_changes<S: Simd>(
    simd: S,
    (long, short): (&[u64], Option<&[u64]>),
    first_bar: usize,
    mut last_bits: [u64; 2],
    changes: &mut [u32],
) -> usize {
    let mut count = 0;
    for first in (0..long.len()).step_by(WORD_BITS) {
        let (start, part) =
            ((first_bar + first * WORD_BITS) as u32, first..long.len().min(first + WORD_BITS));
        let mut turned = [0; WORD_BITS];
        mark_turns(&long[part.clone()], &mut last_bits[0], &mut turned);
        if let Some(short) = short {
            mark_turns(&short[part], &mut last_bits[1], &mut turned);
        }
        let dense =
            turned[..8].iter().map(|word| word.count_ones() as usize).sum::<usize>() >= 8 * DENSE_CHANGES;
        for index in set_bits(nonzero_words_with(simd, &turned)) {
            let (bar, out) = (start + (index * WORD_BITS) as u32, &mut changes[count..count + WORD_BITS + 8]);
            if dense {
                list_by_bytes(simd, turned[index], bar, out)
            } else {
                list_in_bursts(turned[index], bar, out)
            }
            count += turned[index].count_ones() as usize;
        }
    }
    count
}

#[inline(always)]
fn mark_turns(words: &[u64], last_bit: &mut u64, turned: &mut [u64; WORD_BITS]) {
    turned[0] |= words[0] ^ (words[0] << 1 | *last_bit);
    for ((turned, word), before) in turned[1..].iter_mut().zip(&words[1..]).zip(words) {
        *turned |= word ^ (word << 1 | before >> 63);
    }
    *last_bit = words[words.len() - 1] >> 63;
}

#[inline(always)]
fn list_in_bursts(mut turned: u64, bar: u32, out: &mut [u32]) {
    for burst in out.as_chunks_mut::<BURST>().0 {
        for change in burst {
            *change = bar + turned.trailing_zeros();
            turned &= turned.wrapping_sub(1);
        }
        if turned == 0 {
            break;
        }
    }
}

#[inline(always)]
fn list_by_bytes<S: Simd>(simd: S, turned: u64, bar: u32, out: &mut [u32]) {
    let (mut count, mut start) = (0, u32x8::splat(simd, bar));
    for byte in turned.to_le_bytes() {
        (u32x8::load_array(simd, BYTE_BITS[usize::from(byte)]) + start)
            .store_slice(&mut out[count..count + 8]);
        count += byte.count_ones() as usize;
        start += 8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::at_every_level;
    use crate::market::random::Random;

    #[test]
    fn sparse_and_dense_changes_are_listed_at_every_width() {
        let mut random = Random::new(1);
        for rate in [0.002, 0.05, 0.5, 1.0] {
            let mut word =
                |_| (0..WORD_BITS).fold(0, |word, bit| word | u64::from(random.uniform() < rate) << bit);
            let planes: [Vec<u64>; 2] = [(); 2].map(|()| (0..70).map(&mut word).collect());
            let state =
                |bar: usize| planes.each_ref().map(|words| words[bar / WORD_BITS] >> (bar % WORD_BITS) & 1);
            let changed = |&bar: &usize| state(bar) != bar.checked_sub(1).map_or([1, 0], state);
            let expected: Vec<u32> =
                (0..70 * WORD_BITS).filter(changed).map(|bar| 128 + bar as u32).collect();
            at_every_level(|level| {
                let (mut found, words) = (vec![0; PIECE_BARS], (&planes[0][..], Some(&planes[1][..])));
                let count = dispatch!(level, simd => list_changes(simd, words, 128, [1, 0], &mut found));
                assert_eq!(found[..count], expected);
            });
        }
    }
}
