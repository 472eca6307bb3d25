//! Two-length grids: each distinct average is computed once per stretch, and pairs are compared from that.

mod tile;

use std::ops::Range;

use rayon::prelude::*;

use self::tile::{Scratch, Tile};
use super::vectorised::Method;
use crate::engine::Block;
use crate::engine::group::Group;
use crate::engine::simd::{self, CoarseWord, SLACK};
use crate::ledger::WORD_BITS;
use crate::statistics::extent;
use crate::strategy::TIE_BAND;

/// Bars that share one 16-bit scale.
const PIECE_BARS: usize = 128;
/// Neighbours on the Z curve, whose rows fit in the second cache together.
const TILE_PAIRS: usize = 32;
const ROW_BYTES: usize = 64 << 20;
const BLOCK_WORDS: usize = 1 << 18;

/// One average's offsets from the close over a stretch.
struct Row {
    fine: Vec<f64>,
    error: Option<f64>,
    peaks: Vec<f64>,
    coarse: Vec<CoarseWord>,
}

pub struct SharedRows {
    /// A multiple of [`PIECE_BARS`].
    stretch_bars: usize,
    rows: Vec<Row>,
    words: Vec<u64>,
}

impl SharedRows {
    pub fn new(stretch_bars: usize) -> Self {
        Self { stretch_bars, rows: Vec::new(), words: Vec::new() }
    }

    pub fn most_rows(&self) -> usize {
        (ROW_BYTES / (self.stretch_bars * (size_of::<f64>() + size_of::<i16>()))).max(2)
    }

    /// Returns how many bars were rechecked.
    pub fn run(
        &mut self,
        method: &impl Method,
        group: &Group,
        pairs: &[[u32; 2]],
        sink: &mut dyn FnMut(&Block),
    ) -> u64 {
        let (bars, stretch_bars) = (group.frame.closes.len(), self.stretch_bars);
        let stretch_words = stretch_bars / WORD_BITS;
        let block_pairs = BLOCK_WORDS / stretch_words;
        let mut rechecked = 0;
        for first_bar in (0..bars).step_by(stretch_bars) {
            let stretch = first_bar..bars.min(first_bar + stretch_bars);
            self.fill_rows(method, group, &stretch);
            for (first, pairs) in (0..).step_by(block_pairs).zip(pairs.chunks(block_pairs)) {
                self.words.resize(pairs.len() * stretch_words, 0);
                let tiles =
                    self.words.par_chunks_mut(TILE_PAIRS * stretch_words).zip(pairs.par_chunks(TILE_PAIRS));
                rechecked += tiles
                    .enumerate()
                    .map_init(Scratch::default, |scratch, (tile, (words, pairs))| {
                        let tile = Tile {
                            group,
                            rows: &self.rows,
                            stretch: &stretch,
                            first_member: first + tile * TILE_PAIRS,
                            pairs,
                        };
                        tile.compare(words, scratch)
                    })
                    .sum::<u64>();
                let start = group.signals.start + first;
                sink(&Block {
                    signals: start..start + pairs.len(),
                    first_bar,
                    stretch_words,
                    words: &self.words,
                });
            }
        }
        rechecked
    }

    fn fill_rows(&mut self, method: &impl Method, group: &Group, stretch: &Range<usize>) {
        let size = self.stretch_bars;
        let new_row = || Row {
            fine: vec![0.0; size + SLACK],
            error: None,
            peaks: Vec::new(),
            coarse: vec![CoarseWord::ZERO; size / WORD_BITS],
        };
        self.rows.resize_with(self.rows.len().max(group.lines.len()), new_row);
        let (rows, closes) = (&mut self.rows[..group.lines.len()], &group.frame.closes[stretch.clone()]);
        rows.par_iter_mut().zip(&group.lines).for_each(|(row, line)| {
            let estimate = method.values(group, line, stretch.clone(), &mut row.fine);
            let pieces = row.fine.chunks_mut(PIECE_BARS).zip(closes.chunks(PIECE_BARS));
            row.error = estimate.error;
            row.peaks.clear();
            row.peaks.extend(pieces.map(|(values, closes)| simd::add_lead(values, estimate.lead, closes)));
        });
        // Values two steps apart once rounded were at least one step apart before. So a step must be wider than
        // the tie band and both rows' errors together.
        let error = rows.iter().filter_map(|row| row.error).fold(0.0, f64::max);
        let finest_step = 2.0 * (2.0 * error + TIE_BAND * extent(closes.iter().copied()).1);
        let step =
            |piece: usize| rows.iter().map(|row| row.peaks[piece] / 32_000.0).fold(finest_step, f64::max);
        let scales: Vec<f64> =
            (0..closes.len().div_ceil(PIECE_BARS)).map(|piece| 1.0 / step(piece)).collect();
        rows.par_iter_mut().for_each(|row| {
            let pieces = row.fine.chunks(PIECE_BARS).zip(row.coarse.chunks_mut(PIECE_BARS / WORD_BITS));
            pieces.zip(&scales).for_each(|((fine, coarse), &scale)| simd::coarsen(fine, scale, coarse));
        });
    }
}
