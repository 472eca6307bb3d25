//! What a device has booked of some combos, in a third of the room that their outcomes would take.

use rayon::prelude::*;

use crate::ledger::{BareFigures, Folds, Metrics, Outcome};

const FIGURES: usize = size_of::<BareFigures>() / size_of::<f64>();
const THREAD_ROWS: usize = 2048;

/// A row holds a combo's figures, and then its score in each fold. NaN is absent.
pub struct Booked {
    row_length: usize,
    /// Each pass's, in the device's order, so that its accounts are read straight through.
    passes: Vec<Vec<f64>>,
    /// Each combo's pass and row. Until it has one, they are those of a row that stays absent.
    places: Vec<(u32, u32)>,
}

impl Booked {
    /// With every combo left to the host.
    pub fn none(combos: usize, folds: Option<&Folds>) -> Self {
        let row_length = FIGURES + folds.map_or(0, Folds::count);
        Self { row_length, passes: vec![vec![f64::NAN; row_length]], places: vec![(0, 0); combos] }
    }

    /// Adds a pass's rows, for the combos at these places in the caller's list. `decode` writes a row's scores, and
    /// gives its figures unless it is left to the host.
    pub fn append(
        &mut self,
        slots: impl ExactSizeIterator<Item = u32>,
        decode: impl Fn(usize, &mut [f64]) -> Option<BareFigures> + Sync,
    ) {
        let (mut cells, pass) = (vec![0.0; slots.len() * self.row_length], self.passes.len() as u32);
        slots.zip(0..).for_each(|(slot, row)| self.places[slot as usize] = (pass, row));
        cells.par_chunks_exact_mut(self.row_length).enumerate().with_min_len(THREAD_ROWS).for_each(
            |(row, cells)| {
                let (figures, scores) = cells.split_first_chunk_mut().expect("a row starts with its figures");
                *figures = decode(row, scores).unwrap_or([f64::NAN; FIGURES]);
            },
        );
        self.passes.push(cells);
    }

    /// That of the combo at this place in the caller's list. `None` if it is left to the host.
    #[inline]
    pub fn row(&self, slot: usize) -> Option<BookedRow<'_>> {
        let (pass, row) = self.places[slot];
        let cells = &self.passes[pass as usize][row as usize * self.row_length..][..self.row_length];
        let (figures, scores) = cells.split_first_chunk().filter(|(figures, _)| !figures[0].is_nan())?;
        Some(BookedRow { figures, scores })
    }

    /// In the caller's order.
    pub fn rows(&self) -> impl IndexedParallelIterator<Item = Option<BookedRow<'_>>> {
        (0..self.places.len()).into_par_iter().with_min_len(THREAD_ROWS).map(|slot| self.row(slot))
    }
}

pub struct BookedRow<'a> {
    pub figures: &'a BareFigures,
    scores: &'a [f64],
}

impl BookedRow<'_> {
    pub fn outcome(self) -> Outcome {
        let scores = self.scores.iter().map(|&score| (!score.is_nan()).then_some(score)).collect();
        Outcome { scores, ..Metrics::from_bare(self.figures).into() }
    }
}
