//! Comparisons of expressions on the CPU. Each core runs a whole program, and compares its rows while they are in the
//! cache.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use crate::bits::WORD_BITS;
use crate::engine::contract::{Batches, Sink};
use crate::error::Result;
use crate::graph::Interpreter;
use crate::plan::{Entry, Part, PartLimits, Workload};
use crate::runs::runs;

/// The ledger follows after each block, and finds its prices still in the cache.
const BLOCK_BARS: usize = 12_288;
/// The parts that go over the series together, for each thread. More would only take more memory.
const THREAD_PARTS: usize = 8;
/// Smaller parts share less, and are made only to give every core one.
const LEAST_PAIRS: usize = 4;

/// Hands `sink` the bits of these members of a call, which are of one family.
pub fn run(
    workload: &Workload,
    entries: &[Entry],
    members: Range<usize>,
    bars: Range<usize>,
    sink: Sink,
) -> Result<()> {
    let threads = rayon::current_num_threads();
    let pairs = members.len().div_ceil(threads).clamp(LEAST_PAIRS, PartLimits::HOST.pairs);
    let parts =
        Part::of_entries(workload, &entries[members.clone()], PartLimits { pairs, ..PartLimits::HOST });
    for parts in
        parts.chunk_by(|a, b| a.bars == b.bars).flat_map(|parts| parts.chunks(THREAD_PARTS * threads))
    {
        let (own, first) = (&parts[0].bars, parts[0].members.start);
        let wanted = bars.start.max(own.start)..bars.end.min(own.end);
        let interpreters: Vec<_> = parts.iter().map(|_| Mutex::new(None)).collect();
        let batches: Vec<_> =
            parts.iter().map(|part| part.members.start - first..part.members.end - first).collect();
        for block in runs(wanted, BLOCK_BARS) {
            let fill = &|batch: usize, words: &mut [u64]| {
                let (part, mut run) =
                    (&parts[batch], interpreters[batch].lock().unwrap_or_else(PoisonError::into_inner));
                let run = run.get_or_insert_with(|| Interpreter::new(&workload.sources, &part.program));
                while workload.cancel.check().is_ok() && run.advance(block.start) {}
                while workload.cancel.check().is_ok() && run.advance(block.end) {
                    let first_word = (run.bars.start - block.start) / WORD_BITS;
                    dispatch!(Level::new(), simd => compare(simd, run, &part.pairs, first_word, words));
                }
                0
            };
            sink.take_batches(&Batches {
                entries: members.start + first..members.start + parts[parts.len() - 1].members.end,
                members: &batches,
                first_bar: block.start,
                chunk_words: block.len().div_ceil(WORD_BITS),
                fill,
            })?;
        }
    }
    workload.cancel.check()
}

/// Writes each pair's words for the bars that were run last.
#[simd]
fn compare<S: Simd>(simd: S, run: &Interpreter, pairs: &[[u32; 2]], first_word: usize, words: &mut [u64]) {
    for (&[left, right], words) in pairs.iter().zip(words.chunks_mut(words.len() / pairs.len())) {
        let ((left, left_rest), (right, right_rest)) = (
            run.output(left as usize).as_chunks::<WORD_BITS>(),
            run.output(right as usize).as_chunks::<WORD_BITS>(),
        );
        for (word, (left, right)) in words[first_word..].iter_mut().zip(left.iter().zip(right)) {
            let mut bits = 0;
            for (place, (&left, &right)) in left.as_chunks().0.iter().zip(right.as_chunks().0).enumerate() {
                bits |= f64x8::load_array(simd, left).simd_lt(f64x8::load_array(simd, right)).to_bitmask()
                    << (8 * place);
            }
            *word = bits;
        }
        if !left_rest.is_empty() {
            let rest = left_rest.iter().zip(right_rest).rev();
            words[first_word + left.len()] =
                rest.fold(0, |bits, (left, right)| bits << 1 | u64::from(left < right));
        }
    }
}
