//! What a device has booked of some combos, in a third of the room that their outcomes would take.

use rayon::prelude::*;

use crate::ledger::{BareFigures, Folds, Metrics, Outcome};

const FIGURES: usize = size_of::<BareFigures>() / size_of::<f64>();

/// A row holds a combo's figures, and then its score in each fold. NaN is absent.
pub struct Booked {
    row_length: usize,
    /// In the device's order, so that its accounts are read straight through.
    cells: Vec<f64>,
    /// Each combo's row, which until it has one is the first: that stays absent.
    places: Vec<u32>,
}

impl Booked {
    /// With every combo left to the host.
    pub fn none(combos: usize, folds: Option<&Folds>) -> Self {
        let row_length = FIGURES + folds.map_or(0, Folds::count);
        let mut cells = Vec::with_capacity((1 + combos) * row_length);
        cells.resize(row_length, f64::NAN);
        Self { row_length, cells, places: vec![0; combos] }
    }

    /// Absent rows for the combos at these places in the caller's list.
    pub fn append(
        &mut self,
        slots: impl ExactSizeIterator<Item = u32>,
    ) -> impl IndexedParallelIterator<Item = (&mut BareFigures, &mut [f64])> {
        let start = self.cells.len();
        self.cells.resize(start + slots.len() * self.row_length, f64::NAN);
        slots.zip(start / self.row_length..).for_each(|(slot, row)| self.places[slot as usize] = row as u32);
        let rows = self.cells[start..].par_chunks_exact_mut(self.row_length);
        rows.map(|row| row.split_first_chunk_mut().expect("a row starts with its figures"))
    }

    /// In the caller's order. `None` for a combo that is left to the host.
    pub fn rows(&self) -> impl Iterator<Item = Option<Row<'_>>> {
        self.places.iter().map(|&place| {
            let row = &self.cells[place as usize * self.row_length..][..self.row_length];
            let (figures, scores) = row.split_first_chunk().filter(|(figures, _)| !figures[0].is_nan())?;
            Some(Row { figures, scores })
        })
    }
}

pub struct Row<'a> {
    pub figures: &'a BareFigures,
    scores: &'a [f64],
}

impl Row<'_> {
    pub fn outcome(self) -> Outcome {
        let scores = self.scores.iter().map(|&score| (!score.is_nan()).then_some(score)).collect();
        Outcome { scores, ..Metrics::from_bare(self.figures).into() }
    }
}
