//! Checks that the device really wrote a step's output, and settles its doubtful bars in fp64.

use std::ops::Range;

use rayon::prelude::*;

use super::layout::{ENTRY_SIZE, HEADER_SIZE, STAMP_WORDS, TILE_WORDS, WORD};
use super::submission::{Output, Step};
use crate::engine::group::Group;
use crate::ledger::{WORD_BITS, word_mask};

/// Writes the step's final bits, signal after signal, and returns how many bars were rechecked.
/// `None` if any of its output is missing or damaged.
pub fn receive(step: &Step, layout: &Output, output: &[u32], words: &mut Vec<u64>) -> Option<u64> {
    let (group, segment) = (&*step.job.group, step.job.segment);
    let (task_words, first_word) = (segment.words(), segment.bars.start / WORD_BITS);
    let header_size = HEADER_SIZE * task_words.div_ceil(TILE_WORDS);
    words.resize(step.indices.len() * task_words / 2, 0);
    let bits = output[layout.bits + step.bits..].par_chunks(task_words);
    let headers = output[Output::HEADERS + step.headers..].par_chunks(header_size);
    let tasks = (words.par_chunks_mut(task_words / 2), bits, headers, step.indices.clone()).into_par_iter();
    tasks
        .with_min_len(4)
        .map(|(words, bits, headers, member)| {
            bytemuck::cast_slice_mut(words).copy_from_slice(bits);
            let mut rechecked = 0;
            let mut recheck = |word: usize, doubts: u64| {
                rechecked += group.recheck(member, first_word + word, doubts, &mut words[word]);
            };
            for (tile, &[stamps, head, overflowed]) in headers.as_chunks().0.iter().enumerate() {
                let tile = tile * TILE_WORDS..task_words.min((tile + 1) * TILE_WORDS);
                if stamps != layout.stamp.wrapping_mul(tile.len().div_ceil(STAMP_WORDS) as u32) {
                    return None;
                }
                if overflowed == 0 {
                    follow_list(output, layout, head, &tile, &mut recheck)?;
                } else {
                    (tile.start / 2..tile.end / 2).for_each(|word| recheck(word, u64::MAX));
                }
            }
            let seed = seed_bars(group, member);
            for word in seed.start.max(segment.bars.start) / WORD_BITS
                ..seed.end.min(segment.bars.end).div_ceil(WORD_BITS)
            {
                recheck(word - first_word, word_mask(word, &seed));
            }
            Some(rechecked)
        })
        .sum()
}

fn follow_list(
    output: &[u32],
    layout: &Output,
    head: u32,
    tile: &Range<usize>,
    recheck: &mut impl FnMut(usize, u64),
) -> Option<()> {
    let mut next = head as usize;
    // A word is listed once at most, so a longer list is damaged.
    for _ in 0..=tile.len() {
        if next == 0 {
            return Some(());
        }
        let entry = output[layout.list..layout.bits].get(next.checked_sub(layout.list)?..)?;
        let &[word, doubts, following] = entry.first_chunk::<ENTRY_SIZE>()?;
        let word = Some(word as usize).filter(|word| tile.contains(word))?;
        recheck(word / 2, u64::from(doubts) << (word % 2 * WORD));
        next = following as usize;
    }
    None
}

/// On a coarser timeframe, an EMA weighs the running candle differently in its first candle, and the kernel
/// knows only the usual weight.
fn seed_bars(group: &Group, member: usize) -> Range<usize> {
    let (candles, (left, right)) = (group.frame.candles, group.lines_of(member));
    if candles.are_bars() || !(left.gap.is_recursive() || right.is_some_and(|line| line.gap.is_recursive())) {
        return 0..0;
    }
    candles.bars_of(candles.candle_of(group.first_bar(member)))
}
