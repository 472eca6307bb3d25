//! What a device has booked of some combos, in a third of the room that their outcomes would take.

use rayon::prelude::*;

use crate::ledger::{BareFigures, Folds, Metrics, Outcome};

const FIGURES: usize = size_of::<BareFigures>() / size_of::<f64>();

/// A row for each combo: its figures, and then its score in each fold. NaN is absent.
pub struct Booked {
    row_length: usize,
    cells: Vec<f64>,
}

impl Booked {
    /// With every combo left to the host.
    pub fn none(combos: usize, folds: Option<&Folds>) -> Self {
        let row_length = FIGURES + folds.map_or(0, Folds::count);
        Self { row_length, cells: vec![f64::NAN; combos * row_length] }
    }

    pub fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = (&mut BareFigures, &mut [f64])> {
        let rows = self.cells.par_chunks_exact_mut(self.row_length);
        rows.map(|row| row.split_first_chunk_mut().expect("a row starts with its figures"))
    }

    /// `None` for a combo that is left to the host.
    pub fn rows(&self) -> impl Iterator<Item = Option<Row<'_>>> {
        self.cells.chunks_exact(self.row_length).map(|row| {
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
        Outcome { metrics: Metrics::from_bare(self.figures), scores }
    }
}
