//! What is worked out once for each variant of a row: where it is first defined and, for stops and sizes, its values.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::interpreter::Interpreter;
use super::lowering::Lowering;
use super::sources::Sources;
use crate::bits::WORD_BITS;
use crate::strategy::expression::{Inequality, Row};

/// The variants that one thread lowers together, and so the most that it holds the steps of.
const THREAD_VARIANTS: usize = 1024;

pub struct Starts {
    /// For each side and variant, the bar from which it is defined.
    pub bars: [Vec<u32>; 2],
    /// From this bar on, the inequality's rows may stand for its written sides. It starts a word.
    pub settled: usize,
}

impl Starts {
    pub fn new(sources: &Sources, inequality: &Inequality) -> Self {
        let [(left, mut smoothed), (right, more)] =
            inequality.rows.each_ref().map(|row| of_row(sources, row));
        smoothed.extend(more);
        let bars = sources.series.bars();
        let latest =
            left.iter().chain(&right).map(|&bar| bar as usize).filter(|&bar| bar < bars).max().unwrap_or(0);
        let settled = |timeframe: Option<u8>| match timeframe.map(|it| &sources.candles[usize::from(it)]) {
            Some(candles) => candles.first_bar_from(candles.candle_of(latest) + inequality.settling),
            None => latest + inequality.settling,
        };
        let settled =
            smoothed.into_iter().filter(|_| inequality.settling > 0).map(settled).max().unwrap_or(0);
        Self { bars: [left, right], settled: settled.next_multiple_of(WORD_BITS) }
    }
}

/// Also returns the timeframes of its recurrences.
fn of_row(sources: &Sources, row: &Row) -> (Vec<u32>, BTreeSet<Option<u8>>) {
    let mut starts = vec![0; row.variants];
    let smoothed = starts.par_chunks_mut(THREAD_VARIANTS).enumerate().flat_map_iter(|(chunk, starts)| {
        let mut lowering = Lowering::new(sources);
        for (start, index) in starts.iter_mut().zip((chunk * THREAD_VARIANTS) as u32..) {
            *start = lowering.start(row.root, sources.grid.combo_with(&[(row, index)])) as u32;
        }
        lowering.smoothed().collect::<BTreeSet<_>>()
    });
    let smoothed = smoothed.collect();
    (starts, smoothed)
}

/// Each variant's values, and the bar from which it is defined.
pub fn amount_rows(sources: &Sources, row: &Row) -> Vec<(Vec<f64>, usize)> {
    let of_variant = |index: usize| {
        let mut lowering = Lowering::new(sources);
        let (output, start) = lowering.row(row.root, sources.grid.combo_with(&[(row, index as u32)]));
        (Interpreter::whole(sources, &lowering.program(&[output])), start)
    };
    (0..row.variants).into_par_iter().map(of_variant).collect()
}
