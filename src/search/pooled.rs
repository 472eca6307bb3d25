//! Each combo over all symbols: the median of each figure, and the share of symbols in profit.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::figures::Figures;
use super::results::Results;
use crate::ledger::{DECISIVE, Metric, Ranking, WIPED_OUT_PCT};

/// Neighbouring combos are gathered together, since their figures share cache lines. A power of two would put a
/// combo's in few of the cache's sets.
const RUN_COMBOS: usize = 120;
/// Few enough that the threads finish together.
const RUNS_PER_TASK: usize = 8;

#[derive(Clone, Debug)]
pub struct Pooled {
    /// The medians that it takes to rank the combos.
    pub ranked: Results,
    /// For each combo: the symbols on which it warms up, and those on which it makes money.
    counts: Vec<[u32; 2]>,
    /// Every median of every combo, once they have been asked for.
    whole: OnceLock<Figures>,
}

impl Pooled {
    pub fn new(results: &Results, ranking: Ranking) -> Self {
        let mut counts = vec![[0; 2]; results.combos()];
        for symbol in results.figures.column(results.gain()).chunks(results.combos().max(1)) {
            for ([warm, winning], pnl) in counts.iter_mut().zip(symbol) {
                (*warm, *winning) = (*warm + u32::from(!pnl.is_nan()), *winning + u32::from(*pnl > DECISIVE));
            }
        }
        let figures = medians(&results.figures, results.combos(), ranking.metrics(), None);
        Self { ranked: results.with_figures(figures), counts, whole: OnceLock::new() }
    }

    /// Every median of the same results, for all combos or at least for `some`.
    pub fn every_median(&self, results: &Results, some: Option<&[usize]>) -> Figures {
        if let Some(whole) = self.whole.get() {
            return whole.clone();
        }
        let (combos, ranked) = (results.combos(), &self.ranked.figures);
        let only = some.filter(|some| 2 * some.len() < combos);
        let missing = Metric::ALL.into_iter().filter(|&metric| ranked.column(metric).is_empty());
        let figures = medians(&results.figures, combos, missing, only).or(ranked);
        if only.is_none() {
            self.whole.set(figures.clone()).ok();
        }
        figures
    }

    pub fn symbols(&self, combo: usize) -> u32 {
        self.counts[combo][0]
    }

    pub fn share_in_profit(&self, combo: usize) -> Option<f64> {
        let [warm, winning] = self.counts[combo].map(f64::from);
        (warm > 0.0).then(|| winning / warm)
    }
}

/// Those of some figures, each over the symbols on which it is defined, for all combos or `only` for some.
pub fn medians(
    figures: &Figures,
    combos: usize,
    metrics: impl Iterator<Item = Metric>,
    only: Option<&[usize]>,
) -> Figures {
    let symbols = figures.rows() / combos.max(1);
    let mut is_wanted = vec![only.is_none(); combos];
    only.into_iter().flatten().for_each(|&combo| is_wanted[combo] = true);
    let pool = |metric: Metric| {
        let mut medians = vec![f64::NAN; combos.min(figures.column(metric).len())];
        let runs = medians.par_chunks_mut(RUN_COMBOS).zip(is_wanted.par_chunks(RUN_COMBOS)).enumerate();
        runs.with_max_len(RUNS_PER_TASK).for_each_init(
            || (vec![[0.0; RUN_COMBOS]; symbols], vec![0; symbols]),
            |(gathered, keys), (run, (medians, is_wanted))| {
                let wanted = (0..is_wanted.len()).filter(|&combo| is_wanted[combo]);
                let Some((first, last)) = wanted.clone().min().zip(wanted.clone().max()) else { return };
                // A plain copy waits for many cache lines at once.
                for (row, values) in gathered.iter_mut().zip(figures.column(metric).chunks(combos)) {
                    row[first..=last].copy_from_slice(&values[run * RUN_COMBOS..][first..=last]);
                }
                wanted.for_each(|combo| medians[combo] = middle(gathered.iter().map(|row| row[combo]), keys));
            },
        );
        (metric, medians)
    };
    let mut columns: Vec<_> = metrics.map(pool).collect();
    // Between two symbols, the middle logarithm would rank otherwise than the middle return that is shown.
    let returns =
        columns.iter().find(|it| it.0 == Metric::ReturnPct).map(|it| it.1.clone()).unwrap_or_default();
    let logarithms = columns.iter_mut().filter(|it| it.0 == Metric::LogReturn).flat_map(|it| &mut it.1);
    for (logarithm, shown) in
        logarithms.zip(returns).filter(|it| (WIPED_OUT_PCT..f64::INFINITY).contains(&it.1))
    {
        *logarithm = (0.01 * shown).ln_1p();
    }
    Figures::from_columns(combos, columns)
}

/// Whole numbers are selected twice as fast as floats. This is its own inverse.
fn in_order(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

/// Of the values that are not NaN. `keys` has room for all.
fn middle(values: impl Iterator<Item = f64>, keys: &mut [i64]) -> f64 {
    let mut count = 0;
    for value in values.filter(|value| !value.is_nan()) {
        (keys[count], count) = (in_order(value.to_bits() as i64), count + 1);
    }
    if count == 0 {
        return f64::NAN;
    }
    let (below, &mut upper, _) = keys[..count].select_nth_unstable(count / 2);
    let lower = if count % 2 == 1 { None } else { below.iter().copied().max() };
    let [lower, upper] = [lower.unwrap_or(upper), upper].map(|key| f64::from_bits(in_order(key) as u64));
    lower.midpoint(upper)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians_leave_out_absent_figures_and_combos_that_are_not_wanted() {
        let combos = 2 * RUN_COMBOS + 7;
        let symbols = [5.0, f64::NAN, -3.0, 1.0, -8.0];
        let pnl = symbols.iter().flat_map(|base| (0..combos).map(move |combo| base + combo as f64));
        let figures = Figures::from_columns(symbols.len() * combos, [(Metric::PnlPct, pnl.collect())]);
        for only in [None, Some(&[combos - 1, 3][..])] {
            let found = medians(&figures, combos, Metric::ALL.into_iter(), only);
            for combo in 0..combos {
                let expected = only.is_none_or(|only| only.contains(&combo)).then_some(combo as f64 - 1.0);
                assert_eq!([Metric::PnlPct, Metric::Sharpe].map(|it| found.get(it, combo)), [expected, None]);
            }
        }
    }
}
