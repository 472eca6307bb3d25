//! Each combo over all symbols: the median of each figure, and the share of symbols in profit.

use rayon::prelude::*;

use super::figures::Figures;
use super::results::Results;
use crate::ledger::{DECISIVE, Metric};

/// Neighbouring combos are gathered together, since their figures share cache lines.
const RUN_COMBOS: usize = 32;

#[derive(Clone, Debug)]
pub struct Pooled {
    pub medians: Results,
    /// For each combo: the symbols on which it warms up, and those on which it makes money.
    counts: Vec<[u32; 2]>,
}

impl Pooled {
    pub fn new(results: &Results) -> Self {
        let mut counts = vec![[0; 2]; results.combos()];
        for symbol in results.figures.column(Metric::PnlPct).chunks(results.combos().max(1)) {
            for ([warm, winning], pnl) in counts.iter_mut().zip(symbol) {
                (*warm, *winning) = (*warm + u32::from(!pnl.is_nan()), *winning + u32::from(*pnl > DECISIVE));
            }
        }
        Self { medians: results.with_figures(medians(&results.figures, results.combos())), counts }
    }

    pub fn symbols(&self, combo: usize) -> u32 {
        self.counts[combo][0]
    }

    pub fn share_in_profit(&self, combo: usize) -> Option<f64> {
        let [warm, winning] = self.counts[combo].map(f64::from);
        (warm > 0.0).then(|| winning / warm)
    }
}

/// Each figure's, over the symbols on which it is defined.
pub fn medians(figures: &Figures, combos: usize) -> Figures {
    let pool = |metric: Metric| {
        let mut medians = vec![f64::NAN; combos.min(figures.column(metric).len())];
        let runs = medians.par_chunks_mut(RUN_COMBOS).enumerate();
        runs.for_each_init(<[Vec<f64>; RUN_COMBOS]>::default, |gathered, (run, medians)| {
            gathered.iter_mut().for_each(Vec::clear);
            for symbol in figures.column(metric).chunks(combos) {
                let values = gathered.iter_mut().zip(&symbol[run * RUN_COMBOS..]);
                values
                    .filter(|(_, value)| !value.is_nan())
                    .for_each(|(gathered, &value)| gathered.push(value));
            }
            medians.iter_mut().zip(gathered).for_each(|(median, values)| *median = middle(values));
        });
        (metric, medians)
    };
    Figures::from_columns(combos, Metric::ALL.map(pool))
}

fn middle(values: &mut [f64]) -> f64 {
    let count = values.len();
    if count == 0 {
        return f64::NAN;
    }
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { upper } else { upper.midpoint(below.iter().copied().fold(f64::MIN, f64::max)) }
}
