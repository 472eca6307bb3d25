//! Lists the bars at which a signal's position changes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64, u32x8};
use fearless_simd_macros::simd;

use super::chunk::{CHUNK_BARS, CHUNK_WORDS};
use crate::bits::WORD_BITS;

/// Bytes are listed in groups, each with room for all its bits.
const GROUP: usize = 4;
const SPARE: usize = 8 * GROUP;

/// Where a signal stands between two chunks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Standing {
    /// Whether the last bar was long, and short.
    pub bits: [u64; 2],
    pub last_change: u32,
}

/// The changes in the chunk that was listed last.
pub struct Changes {
    /// The last change before the chunk, and then its own.
    bars: Vec<u32>,
    count: usize,
    levels: Box<Levels>,
    /// Its own, if the next chunk may be its mirror image.
    words: Vec<u64>,
    first_bar: usize,
    before: Standing,
}

impl Default for Changes {
    fn default() -> Self {
        let (bars, levels, before) = (vec![0; 1 + CHUNK_BARS + SPARE], Box::default(), Standing::default());
        Self { bars, count: 0, levels, words: Vec::new(), first_bar: 0, before }
    }
}

impl Changes {
    /// Returns whether the chunk is the mirror image of the last one, whose list then serves.
    #[inline(always)]
    pub fn list(&mut self, long: &[u64], short: Option<&[u64]>, first_bar: usize, before: Standing) -> bool {
        // Ties apart, `a < b` turns on the same bars as `b < a`, which a two-length grid runs just before it.
        let opposite = Standing { bits: [before.bits[0] ^ 1, before.bits[1] ^ 1], ..before };
        let is_mirror_image = short.is_none()
            && (long.len(), first_bar, opposite) == (self.words.len(), self.first_bar, self.before)
            && long[0] == !self.words[0]
            && dispatch!(Level::new(), simd => are_opposite(simd, long, &self.words));
        self.words.clear();
        if !is_mirror_image {
            self.bars[0] = before.last_change;
            let (levels, out) = (&mut *self.levels, &mut self.bars[1..]);
            self.count = dispatch!(Level::new(), simd => list_changes(simd, (long, short), first_bar, before.bits, levels, out));
            // All signals stand alike before their first chunk.
            if short.is_none() && first_bar > 0 {
                (self.first_bar, self.before) = (first_bar, before);
                self.words.extend_from_slice(long);
            }
        }
        is_mirror_image
    }

    /// As [`Chunk::changes`](super::chunk::Chunk::changes).
    #[inline(always)]
    pub fn bars(&self) -> &[u32] {
        &self.bars[..=self.count]
    }
}

#[simd]
fn are_opposite<S: Simd>(_: S, ours: &[u64], theirs: &[u64]) -> bool {
    ours.iter().zip(theirs).fold(u64::MAX, |opposite, (ours, theirs)| opposite & (ours ^ theirs)) == u64::MAX
}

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

/// A bit for each bar that turns, for each byte of those that has any, and for each byte of those. Going down
/// from the top takes one table lookup for each such byte, and no branch that could be mispredicted.
#[repr(align(64))]
struct Levels {
    /// The last word of this and of the next stays zero.
    bars: [u64; 256],
    bytes: [u64; 32],
    words: [u64; 4],
    listed_bytes: [u32; CHUNK_BARS / 8 + SPARE],
    listed_words: [u32; CHUNK_WORDS + SPARE],
}

impl Default for Levels {
    fn default() -> Self {
        Self { bars: [0; _], bytes: [0; _], words: [0; _], listed_bytes: [0; _], listed_words: [0; _] }
    }
}

/// `changes` needs room for [`SPARE`] more than there are bars.
#[simd]
fn list_changes<S: Simd>(
    simd: S,
    (long, short): (&[u64], Option<&[u64]>),
    first_bar: usize,
    last_bits: [u64; 2],
    levels: &mut Levels,
    changes: &mut [u32],
) -> usize {
    let Levels { bars, bytes, words, listed_bytes, listed_words } = levels;
    mark_turns(long, last_bits[0], bars, |_, turns| turns);
    if let Some(short) = short {
        mark_turns(short, last_bits[1], bars, |known, turns| known | turns);
    }
    let whole = long.len().next_multiple_of(8);
    bars[long.len()..][..8].fill(0);
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return super::compressed::list_bits(
            avx512,
            &bars[..whole],
            first_bar as u32,
            bytemuck::cast_slice_mut(listed_bytes),
            changes,
        );
    }
    mark_nonzero_bytes(simd, &bars[..whole], bytes);
    bytes[whole / 8..][..GROUP].fill(0);
    mark_nonzero_bytes(simd, &bytes[..CHUNK_WORDS / 8], words);
    let all: &[u32; CHUNK_WORDS / 8] = &const {
        let (mut all, mut place) = ([0; _], 0);
        while place < CHUNK_WORDS / 8 {
            (all[place], place) = (place as u32, place + 1);
        }
        all
    };
    let count = list_bits(simd, words, &all[..(whole / 8).next_multiple_of(GROUP)], 0, listed_words);
    let count = list_bits(simd, bytes, padded(listed_words, count), 0, listed_bytes);
    list_bits(simd, bars, padded(listed_bytes, count), first_bar as u32, changes)
}

/// Fills the last group with the place of a byte that is zero.
#[inline(always)]
fn padded(places: &mut [u32], count: usize) -> &[u32] {
    places[count..][..GROUP].fill(u32::MAX);
    &places[..count.next_multiple_of(GROUP)]
}

#[inline(always)]
fn mark_turns(words: &[u64], last_bit: u64, out: &mut [u64], join: impl Fn(u64, u64) -> u64) {
    out[0] = join(out[0], (words[0] ^ (words[0] << 1 | last_bit)).to_le());
    for ((out, word), before) in out[1..].iter_mut().zip(&words[1..]).zip(words) {
        *out = join(*out, (word ^ (word << 1 | before >> (WORD_BITS - 1))).to_le());
    }
}

#[inline(always)]
fn mark_nonzero_bytes<S: Simd>(simd: S, words: &[u64], out: &mut [u64]) {
    for (out, &bytes) in out.iter_mut().zip(bytemuck::cast_slice(words).as_chunks().0) {
        *out = (!u8x64::load_array(simd, bytes).simd_eq(0).to_bitmask()).to_le();
    }
}

/// Writes the positions of the set bits in some of the words' bytes, and returns how many there are.
#[inline(always)]
fn list_bits<S: Simd, const WORDS: usize>(
    simd: S,
    words: &[u64; WORDS],
    places: &[u32],
    origin: u32,
    out: &mut [u32],
) -> usize {
    const { assert!(WORDS.is_power_of_two()) };
    let (bytes, mut total): (&[u8], _) = (bytemuck::cast_slice(words), 0);
    for group in places.as_chunks::<GROUP>().0 {
        // All loads come before the stores, whose addresses some cores would make a later load wait for.
        let (mut listed, mut count, out) =
            ([(0, u32x8::splat(simd, 0)); GROUP], 0, &mut out[total..][..SPARE]);
        for (listed, &place) in listed.iter_mut().zip(group) {
            let byte = usize::from(bytes[place as usize % (8 * WORDS)]);
            *listed = (count, u32x8::load_array(simd, BYTE_BITS[byte]) + origin.wrapping_add(place << 3));
            count += byte.count_ones() as usize;
        }
        for (at, positions) in listed {
            positions.store_slice(&mut out[at..at + 8]);
        }
        total += count;
    }
    total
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
            let bitmasks: [Vec<u64>; 2] = [(); 2].map(|()| (0..70).map(&mut word).collect());
            let state =
                |bar: usize| bitmasks.each_ref().map(|words| words[bar / WORD_BITS] >> (bar % WORD_BITS) & 1);
            let changed = |&bar: &usize| state(bar) != bar.checked_sub(1).map_or([1, 0], state);
            let expected: Vec<u32> =
                (0..70 * WORD_BITS).filter(changed).map(|bar| 128 + bar as u32).collect();
            at_every_level(|level| {
                let (mut found, words) =
                    (vec![0; CHUNK_BARS + SPARE], (&bitmasks[0][..], Some(&bitmasks[1][..])));
                let levels = &mut Levels::default();
                levels.bars[..CHUNK_WORDS].fill(u64::MAX);
                levels.bytes[..CHUNK_WORDS / 8].fill(u64::MAX);
                let count =
                    dispatch!(level, simd => list_changes(simd, words, 128, [1, 0], levels, &mut found));
                assert_eq!(found[..count], expected);
            });
        }
    }
}
