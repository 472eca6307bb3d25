//! What a device has booked of some combos, in a third of the room that their outcomes would take.

use rayon::prelude::*;

use crate::ledger::{BareFigures, Folds, Metric, Metrics, Outcome};

const THREAD_ROWS: usize = 2048;

/// What is asked of each combo besides its plain figures.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub folds: Option<&'a Folds>,
    /// It must be, where the folds choose by a mark-to-market figure.
    pub is_marked: bool,
}

/// A row holds a combo's figures, and then its score in each fold. NaN is absent.
pub struct Booked {
    figures: usize,
    row_length: usize,
    /// Each pass's, in the device's order, so that its accounts are read straight through.
    passes: Vec<Vec<f64>>,
    /// Each combo's pass and row. Until it has one, they are those of a row that stays absent.
    places: Vec<(u32, u32)>,
}

impl Booked {
    /// With every combo left to the host.
    pub fn none(combos: usize, wanted: Wanted) -> Self {
        let figures = if wanted.is_marked { Metric::ALL.len() } else { BareFigures::default().len() };
        let row_length = figures + wanted.folds.map_or(0, Folds::count);
        Self { figures, row_length, passes: vec![vec![f64::NAN; row_length]], places: vec![(0, 0); combos] }
    }

    /// Adds a pass's rows, for the combos at these places in the caller's list. `decode` writes a row's scores, and
    /// gives its figures unless it is left to the host.
    pub fn append(
        &mut self,
        slots: impl ExactSizeIterator<Item = u32>,
        decode: impl Fn(usize, &mut [f64]) -> Option<Metrics> + Sync,
    ) {
        let (mut cells, pass) = (vec![0.0; slots.len() * self.row_length], self.passes.len() as u32);
        slots.zip(0..).for_each(|(slot, row)| self.places[slot as usize] = (pass, row));
        cells.par_chunks_exact_mut(self.row_length).enumerate().with_min_len(THREAD_ROWS).for_each(
            |(row, cells)| {
                let (figures, scores) = cells.split_at_mut(self.figures);
                let all = decode(row, scores).map_or([f64::NAN; Metric::ALL.len()], |metrics| metrics.row());
                figures.copy_from_slice(&all[..self.figures]);
            },
        );
        self.passes.push(cells);
    }

    /// That of the combo at this place in the caller's list. `None` if it is left to the host.
    #[inline]
    pub fn row(&self, slot: usize) -> Option<BookedRow<'_>> {
        let (pass, row) = self.places[slot];
        let cells = &self.passes[pass as usize][row as usize * self.row_length..][..self.row_length];
        let (figures, scores) = cells.split_at(self.figures);
        (!figures[0].is_nan()).then_some(BookedRow { figures, scores })
    }

    /// In the caller's order.
    pub fn rows(&self) -> impl IndexedParallelIterator<Item = Option<BookedRow<'_>>> {
        (0..self.places.len()).into_par_iter().with_min_len(THREAD_ROWS).map(|slot| self.row(slot))
    }
}

pub struct BookedRow<'a> {
    pub figures: &'a [f64],
    scores: &'a [f64],
}

impl BookedRow<'_> {
    pub fn outcome(self) -> Outcome {
        let scores = self.scores.iter().map(|&score| (!score.is_nan()).then_some(score)).collect();
        Outcome { scores, metrics: Metrics::from_row(self.figures) }
    }
}
