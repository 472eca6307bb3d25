//! Each combo over all symbols: the median of each figure, and the share of symbols in profit.

use rayon::prelude::*;

use super::figures::Figures;
use super::results::Results;
use crate::ledger::{DECISIVE, Metric};

/// Neighbouring combos are gathered together, since their figures share cache lines.
const RUN_COMBOS: usize = 64;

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
        let symbols = figures.rows() / combos.max(1);
        runs.for_each_init(
            || vec![0; RUN_COMBOS * symbols],
            |gathered, (run, medians)| {
                for (symbol, values) in figures.column(metric).chunks(combos).enumerate() {
                    let places = gathered[symbol..].iter_mut().step_by(symbols);
                    places.zip(&values[run * RUN_COMBOS..]).for_each(|(key, &value)| *key = key_of(value));
                }
                medians
                    .iter_mut()
                    .zip(gathered.chunks_mut(symbols))
                    .for_each(|(median, keys)| *median = middle(keys));
            },
        );
        (metric, medians)
    };
    Figures::from_columns(combos, Metric::ALL.map(pool))
}

/// Whole numbers are selected twice as fast as floats. NaN comes last.
fn key_of(value: f64) -> i64 {
    if value.is_nan() { i64::MAX } else { in_order(value.to_bits() as i64) }
}

/// Its own inverse.
fn in_order(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

fn middle(keys: &mut [i64]) -> f64 {
    let count = keys.iter().filter(|&&key| key != i64::MAX).count();
    let (below, &mut upper, _) = keys.select_nth_unstable(count / 2);
    let lower = if count % 2 == 1 { None } else { below.iter().copied().max() };
    let [lower, upper] = [lower.unwrap_or(upper), upper].map(|key| f64::from_bits(in_order(key) as u64));
    lower.midpoint(upper)
}
