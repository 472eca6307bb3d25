//! How the best combo compares with the best on shuffles of the series.

use serde::{Deserialize, Serialize};

use super::figures::Figures;
use super::results::Results;
use crate::ledger::Ranking;

/// How the best combo compares with the best on shuffled bars.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Luck {
    /// The share of searches, this one included, whose best was at least as good.
    pub p_value: f64,
    /// The top figure that combos are ranked by. `None` where no combo is ranked; JSON has an infinite one so too.
    pub best: Option<f64>,
    /// The same for each shuffle.
    pub null_best: Vec<Option<f64>>,
    /// Of the shuffles.
    pub seed: u64,
    /// The columns that cannot be worked out again. If there are any, each combo kept the positions that it had.
    pub outside_columns: Vec<String>,
}

/// The score of the best combo, if any has enough trades and a figure.
pub fn top_score(combos: &Results, figures: &Figures, ranking: Ranking) -> Option<f64> {
    let (has_enough, score) =
        combos.rank_in(figures, ranking, *combos.best_of(figures, ranking, 1).first()?)?;
    (has_enough && score > f64::NEG_INFINITY).then_some(score)
}

impl Luck {
    pub(super) fn new(
        ranking: Ranking,
        real: Option<f64>,
        shuffles: &[Option<f64>],
        seed: u64,
        outside_columns: Vec<String>,
    ) -> Self {
        // A shuffle that is as good but for rounding is as good, on any engine.
        let as_good = shuffles
            .iter()
            .filter(|&&score| score >= real.map(|real| ranking.sort.least_equal(real)))
            .count();
        let figure = |score: &Option<f64>| score.map(|score| ranking.sort.figure_of(score));
        Self {
            p_value: (1 + as_good) as f64 / (1 + shuffles.len()) as f64,
            best: figure(&real),
            null_best: shuffles.iter().map(figure).collect(),
            seed,
            outside_columns,
        }
    }

    /// The shuffles whose best was at least as good.
    pub fn as_good(&self) -> usize {
        ((self.p_value * (1 + self.null_best.len()) as f64).round() as usize).saturating_sub(1)
    }
}
