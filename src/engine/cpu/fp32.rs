//! `cpu-fp32`: the GPU's certified convolution on CPU vectors, with the same bound and refiner.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use super::method::{Method, words_from_values};
use crate::bits::WORD_BITS;
use crate::engine::bound;
use crate::engine::fp64::{Convolution, Estimate, Evaluator, Refiner};
use crate::engine::simd::{self, SLACK};
use crate::plan::Workload;

pub struct Fp32 {
    scale: f64,
    /// For each timeframe.
    moves: Vec<Moves>,
    /// For each word: its scaled tie band, and a bound on all that this ignores.
    bands: Vec<f32>,
    band_errors: Vec<f32>,
}

/// The scaled differences between a timeframe's final closes, with whole words of zeros on both sides.
struct Moves {
    padded: Vec<f32>,
    padding: usize,
    /// The sum of the squares in each word of them.
    squares: Vec<f32>,
}

thread_local! {
    static SUMS: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
    static ERRORS: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

impl Fp32 {
    pub fn new(workload: &Workload) -> Self {
        let closes = workload.series.closes();
        let scale = bound::scale(simd::peak(closes), bound::PRICE_EXPONENT);
        let moves =
            |timeframe| Moves::new(workload.candles(timeframe).finals(), workload.reach(timeframe), scale);
        let words = closes.par_chunks(WORD_BITS).with_min_len(256);
        let (bands, band_errors) = words.map(|closes| bound::band(closes, scale)).unzip();
        Self { scale, moves: (0..workload.all_candles().len()).map(moves).collect(), bands, band_errors }
    }
}

impl Moves {
    fn new(finals: &[f64], reach: usize, scale: f64) -> Self {
        let padding = reach.next_multiple_of(WORD_BITS);
        let mut padded = vec![0.0; (padding + finals.len() + SLACK).next_multiple_of(WORD_BITS)];
        for (difference, pair) in padded[padding + 1..].iter_mut().zip(finals.windows(2)) {
            *difference = ((pair[1] - pair[0]) * scale) as f32;
        }
        let squares = padded.chunks(WORD_BITS).map(|word| word.iter().map(|it| it * it).sum()).collect();
        Self { padded, padding, squares }
    }

    /// Hands `read` each candle's sum over the oldest `weighed` taps, and a bound on the error in each word of candles
    /// that they touch.
    fn convolve<T>(
        &self,
        (convolution, weighed): (&Convolution, usize),
        candles: Range<usize>,
        read: impl FnOnce(&[f32], &mut [f32]) -> T,
    ) -> T {
        let ((taps, factor), start) = (convolution.narrowed(), self.padding + candles.start);
        let words = start / WORD_BITS..(start + candles.len()).div_ceil(WORD_BITS);
        SUMS.with_borrow_mut(|sums| {
            let sums = simd::at_least(sums, candles.len() + SLACK);
            simd::convolve(&taps[..weighed], &self.padded[start + 1 - taps.len()..], sums, candles.len());
            ERRORS.with_borrow_mut(|errors| {
                self.squares[words.clone()].clone_into(errors);
                for back in 1..=(taps.len() - 1).div_ceil(WORD_BITS) {
                    let earlier = &self.squares[words.start - back..];
                    errors.iter_mut().zip(earlier).for_each(|(sum, square)| *sum += square);
                }
                errors.iter_mut().for_each(|error| *error = factor * error.sqrt());
                read(sums, errors)
            })
        })
    }
}

impl Method for Fp32 {
    /// The same bytes as `cpu-collapsed` takes.
    fn chunk_bars(&self, shared: bool) -> usize {
        if shared { 7680 } else { 3072 }
    }

    fn is_narrow(&self) -> bool {
        true
    }

    fn values(&self, evaluator: &Evaluator, chunk: Range<usize>, rest: &mut [f64]) -> Estimate {
        let Some(convolution) = evaluator.convolution() else { return evaluator.values(chunk, rest) };
        let (moves, unit) = (&self.moves[evaluator.frame.timeframe], 1.0 / self.scale);
        let widened = |weighed, candles: Range<usize>, out: &mut [f64]| {
            moves.convolve((convolution, weighed), candles.clone(), |sums, errors| {
                simd::widen(&sums[..candles.len()], unit, out);
                (f64::from(errors.iter().copied().fold(0.0, f32::max)) + bound::FLUSHED) * unit
            })
        };
        convolution.values_by(evaluator.frame, chunk, rest, widened).into()
    }

    fn words(&self, refiner: &Refiner, member: usize, chunk: Range<usize>, words: &mut [u64]) -> u64 {
        let evaluator = &refiner.evaluators[member];
        // Two equal averages have no taps that are not zero, and their values need no sums.
        let is_direct = |it: &&Convolution| evaluator.frame.candles.are_bars() && it.gap.left != it.gap.right;
        let Some(convolution) = evaluator.convolution().filter(is_direct) else {
            return words_from_values(self, refiner, member, chunk, words);
        };
        let (first_word, mut rechecked) = (chunk.start / WORD_BITS, 0);
        let moves = &self.moves[evaluator.frame.timeframe];
        moves.convolve((convolution, convolution.taps.len()), chunk, |gaps, errors| {
            errors.iter_mut().zip(&self.band_errors[first_word..]).for_each(|(error, more)| *error += more);
            simd::narrow_gaps_below(
                gaps,
                &self.bands[first_word..],
                errors,
                words,
                |index, uncertain, word| {
                    rechecked += refiner.recheck(member, first_word + index, uncertain, word);
                },
            );
        });
        rechecked
    }
}
