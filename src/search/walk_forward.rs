//! Chooses a combo on each window, and scores it on the next.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::engine::Workload;
use crate::error::{Error, Result};
use crate::ledger::{FoldBooks, Folds, Metric, Metrics};
use crate::limits::MAX_FOLDS;
use crate::market::time::time_text;

#[derive(Clone, Copy, Debug)]
pub struct FoldOptions {
    pub count: usize,
    pub anchored: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WalkForward {
    pub anchored: bool,
    pub folds: Vec<Fold>,
}

/// One step of a walk-forward test.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fold {
    /// The chosen combo, in words.
    pub combo: String,
    /// Its position among the grid's results.
    pub combo_index: usize,
    /// Where it was the best.
    pub in_sample: FoldWindow,
    /// The next block, which its choice did not see.
    pub out_of_sample: FoldWindow,
}

/// A run of bars, traded from a position opened at the first to one booked at the last.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoldWindow {
    /// Counted from 0.
    pub first_bar: usize,
    /// How many it holds.
    pub bars: usize,
    /// In ISO 8601, UTC.
    pub first_time: String,
    /// How the chosen combo traded there.
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// The best combo so far in each fold. Of equals, the first in the grid stays.
pub struct Selection {
    pub folds: Folds,
    sort: Metric,
    leaders: Vec<Option<(usize, [Metrics; 2])>>,
}

impl Selection {
    pub fn new(workload: &Workload, options: FoldOptions, sort: Metric) -> Result<Self> {
        if !(1..=MAX_FOLDS).contains(&options.count) {
            return Err(Error::usage(format!(
                "--folds {} is outside the limit of 1 to {MAX_FOLDS}",
                options.count
            )));
        }
        let defined = |&combo: &usize| workload.defined(workload.grid.combo(combo).signal).start;
        let bars = workload.warm.iter().map(defined).max().unwrap_or(0)
            ..workload.bars() - workload.grid.text().delay;
        let folds = Folds::new(bars.clone(), options.count, options.anchored).ok_or_else(|| {
            Error::input(format!(
                "--folds {} needs {} bars on which every combo is defined, and the series has {}",
                options.count,
                2 * (options.count + 1),
                bars.len()
            ))
        })?;
        Ok(Self { leaders: vec![None; folds.count()], folds, sort })
    }

    pub fn consider(&mut self, combos: &[usize], books: &[Box<FoldBooks>]) {
        self.leaders.par_iter_mut().enumerate().for_each(|(fold, leader)| {
            for (&combo, books) in combos.iter().zip(books) {
                let in_sample = books.in_sample(fold);
                if leader.is_none_or(|(_, [best, _])| self.sort.score(&in_sample) > self.sort.score(&best)) {
                    *leader = Some((combo, [in_sample, books.out_of_sample(fold)]));
                }
            }
        });
    }

    pub fn finish(self, workload: &Workload) -> WalkForward {
        let window = |bars: Range<usize>, metrics| {
            let first_bar = bars.start + workload.grid.text().delay;
            FoldWindow {
                first_bar,
                bars: bars.len(),
                first_time: time_text(workload.series.times()[first_bar]),
                metrics,
            }
        };
        let folds =
            self.leaders.iter().flatten().enumerate().map(|(fold, &(combo, [chosen_on, scored_on]))| Fold {
                combo: workload.grid.describe(combo),
                combo_index: combo,
                in_sample: window(self.folds.in_sample(fold), chosen_on),
                out_of_sample: window(self.folds.out_of_sample(fold), scored_on),
            });
        WalkForward { anchored: self.folds.is_anchored(), folds: folds.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::{SearchOptions, backtest};
    use crate::{Grid, Series};

    #[test]
    fn no_choice_sees_a_later_bar() {
        let grid = Grid::builder()
            .long_when("sma(2..20:3) > ema(10..60:10)")
            .timeframes("1x,7m")
            .stop_loss("0.2,1")
            .delay(2);
        let (grid, series) = (grid.build().unwrap(), Series::synthetic(12_000, 1).unwrap());
        for anchored in [false, true] {
            let options =
                SearchOptions { folds: Some(FoldOptions { count: 5, anchored }), ..SearchOptions::default() };
            let folds = |series: &Series| {
                let (record, _) =
                    backtest(&Workload::new(series, &grid).unwrap(), &options, &|_, _| ()).unwrap();
                record.walk_forward.unwrap().folds
            };
            let before = folds(&series);
            for (index, fold) in before.iter().enumerate() {
                let (cut, other) = (fold.out_of_sample.first_bar, Series::synthetic(12_000, 2).unwrap());
                assert_eq!(fold.in_sample.first_bar + fold.in_sample.bars, cut);
                let closes = [&series.closes()[..cut], &other.closes()[cut..]].concat();
                let after = folds(&Series::new("changed", series.times().to_vec(), closes).unwrap());
                for (old, new) in before.iter().zip(&after).take(index + 1) {
                    assert_eq!((&old.combo, old.in_sample.metrics), (&new.combo, new.in_sample.metrics));
                }
                assert_ne!(fold.out_of_sample.metrics, after[index].out_of_sample.metrics);
            }
        }
    }
}
