//! A way for the CPU to find a line's values.

use std::cell::RefCell;
use std::ops::Range;

use super::formula::Formula;
use crate::bits::WORD_BITS;
use crate::engine::fp64::{Estimate, Evaluator, Refiner};
use crate::engine::simd::{self, SLACK};

pub trait Method: Send + Sync {
    /// The bars that it is asked for at a time, where lines are `shared` between comparisons or not.
    fn chunk_bars(&self, shared: bool) -> usize;

    /// Whether its error is so wide that a line which several comparisons share is better taken in fp64.
    fn is_narrow(&self) -> bool {
        false
    }

    /// `rest` has [`SLACK`] spare entries.
    fn values(&self, evaluator: &Evaluator, chunk: Range<usize>, rest: &mut [f64]) -> Estimate;

    /// The same values at the chunk's bars, where they are quicker to work out again than to fetch from memory.
    fn formula(&self, _evaluator: &Evaluator, _chunk: &Range<usize>) -> Option<(Formula, Estimate)> {
        None
    }

    /// The bits of a member of a collapsed group. Returns how many bars were rechecked.
    fn words(&self, refiner: &Refiner, member: usize, chunk: Range<usize>, words: &mut [u64]) -> u64 {
        words_from_values(self, refiner, member, chunk, words)
    }
}

thread_local! {
    static VALUES: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

pub fn words_from_values(
    method: &(impl Method + ?Sized),
    refiner: &Refiner,
    member: usize,
    chunk: Range<usize>,
    words: &mut [u64],
) -> u64 {
    VALUES.with_borrow_mut(|rest| {
        let rest = simd::at_least(rest, chunk.len() + SLACK);
        let estimate = method.values(&refiner.evaluators[member], chunk.clone(), rest);
        words_from_gaps(refiner, member, chunk, (rest, estimate), words)
    })
}

/// Returns how many bars were rechecked.
pub fn words_from_gaps(
    refiner: &Refiner,
    member: usize,
    chunk: Range<usize>,
    (rest, Estimate { lead, error }): (&[f64], Estimate),
    words: &mut [u64],
) -> u64 {
    let (first_word, mut rechecked) = (chunk.start / WORD_BITS, 0);
    simd::gaps_below(rest, lead, &refiner.workload.series.closes()[chunk], error, words, |index, word| {
        rechecked += refiner.recheck(member, first_word + index, u64::MAX, word);
    });
    rechecked
}

pub struct Collapsed;

impl Method for Collapsed {
    /// Whole register tiles at every vector width. The shorter keeps its input and output in the first cache.
    fn chunk_bars(&self, shared: bool) -> usize {
        if shared { 7680 } else { 1536 }
    }

    fn values(&self, evaluator: &Evaluator, chunk: Range<usize>, rest: &mut [f64]) -> Estimate {
        evaluator.values(chunk, rest)
    }
}
