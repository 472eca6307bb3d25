//! Chooses a combo on each window, and scores it on the next.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::curves::Curves;
use super::options::FoldOptions;
use crate::engine::{Engine, positions};
use crate::error::{Error, Result};
use crate::ledger::{
    Account, DECISIVE, Folds, Journal, Marked, Metrics, Outcome, Positions, Ranking, Stats, Terms, Trade,
};
use crate::market::time::time_text;
use crate::plan::Workload;
use crate::setting::setting;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WalkForward {
    pub anchored: bool,
    pub folds: Vec<Fold>,
    /// The folds' out-of-sample blocks, one after another.
    #[serde(default)]
    pub stitched: Option<Curves>,
}

/// One step of a walk-forward test.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fold {
    /// The chosen combo, in words.
    pub combo: String,
    /// Its position among the grid's results. It means nothing where the fold stayed flat.
    pub combo_index: usize,
    /// No combo had enough trades in sample, so none was chosen and nothing was traded.
    #[serde(default)]
    pub stayed_flat: bool,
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

/// The best combo so far in each fold, with its score.
pub struct Selection {
    pub folds: Folds,
    leaders: Vec<Option<(usize, f64)>>,
}

impl Selection {
    pub fn new(workload: &Workload, options: FoldOptions, ranking: Ranking) -> Result<Self> {
        let first_fill = |&combo: &usize| {
            let combo = workload.grid.combo(combo);
            workload.first_bar(combo) + combo.lag()
        };
        let bars =
            workload.warm.par_iter().with_min_len(1024).map(first_fill).max().unwrap_or(0)..workload.bars();
        let folds = Folds::new(bars.clone(), options.count, options.anchored, ranking).ok_or_else(|| {
            let (count, has) = (options.count, bars.len());
            let needs = 2 * (count + 1);
            Error::input(format!(
                "{} {count} needs {needs} bars on which every combo is defined, and the series has {has} after the longest warm-up",
                setting("folds")
            ))
        })?;
        Ok(Self { leaders: vec![None; folds.count()], folds })
    }

    /// Of combos that are equal but for rounding, the first in the grid stays, on any engine.
    pub fn consider(&mut self, combos: &[usize], outcomes: &[Outcome]) {
        self.leaders.par_iter_mut().enumerate().for_each(|(fold, leader)| {
            for (&combo, score) in
                combos.iter().zip(outcomes).filter_map(|(combo, it)| Some((combo, it.scores[fold]?)))
            {
                if leader.is_none_or(|(_, best)| score > best + DECISIVE) {
                    *leader = Some((combo, score));
                }
            }
        });
    }

    /// Makes the same choices as a test that has run.
    pub fn recall(&mut self, walk: &WalkForward) {
        self.leaders =
            walk.folds.iter().map(|fold| (!fold.stayed_flat).then_some((fold.combo_index, 0.0))).collect();
    }

    /// Books each fold's two windows from its combo's positions.
    pub fn finish(&self, engine: &mut dyn Engine, workload: &Workload, traces: bool) -> Result<WalkForward> {
        let mut chosen: Vec<usize> = self.leaders.iter().flatten().map(|leader| leader.0).collect();
        chosen.sort_unstable();
        chosen.dedup();
        let mut booked: Vec<_> =
            (0..self.folds.count()).map(|fold| self.book(workload, fold, None, false)).collect();
        for combos in chosen.chunks(workload.combos_held_at_once()) {
            let (positions, _) = positions(engine, workload, combos)?;
            booked.par_iter_mut().enumerate().for_each(|(fold, booked)| {
                if let Some(place) =
                    self.leaders[fold].and_then(|leader| combos.binary_search(&leader.0).ok())
                {
                    *booked = self.book(workload, fold, Some((combos[place], &positions[place])), traces);
                }
            });
        }
        let blocks = booked
            .iter()
            .enumerate()
            .map(|(fold, (_, trades, fee))| (self.folds.out_of_sample(fold), &trades[..], *fee));
        let stitched = traces.then(|| Curves::trace(workload.series, &blocks.collect::<Vec<_>>()));
        Ok(WalkForward {
            anchored: self.folds.anchored,
            folds: booked.into_iter().map(|it| it.0).collect(),
            stitched,
        })
    }

    /// The fold, and if they are traced, its trades out of sample and their fee.
    fn book(
        &self,
        workload: &Workload,
        fold: usize,
        chosen: Option<(usize, &Positions)>,
        traces: bool,
    ) -> (Fold, Vec<Trade>, f64) {
        let traded: Option<(Terms, &Positions)> =
            chosen.map(|(combo, positions)| (workload.terms(combo), positions));
        let window = |bars: Range<usize>| FoldWindow {
            first_bar: bars.start,
            bars: bars.len(),
            first_time: time_text(workload.series.times()[bars.start]),
            metrics: match traded {
                None => Metrics { open_pct: None, ..Stats::default().figures() },
                Some((terms, held)) if self.folds.ranking.sort.is_marked() => {
                    held.replay(Account::<Marked>::over(terms, bars)).window_metrics().0
                }
                Some((terms, held)) => held.replay(Account::<Stats>::over(terms, bars)).window_metrics().0,
            },
        };
        let journal = |(terms, held): (Terms, &Positions)| {
            held.replay(Account::<Journal>::over(terms, self.folds.out_of_sample(fold))).close_out().0.0
        };
        let booked = Fold {
            combo: chosen.map_or("none: flat".into(), |(combo, _)| workload.grid.combo(combo).describe()),
            combo_index: chosen.map_or(workload.warm[0], |chosen| chosen.0),
            stayed_flat: chosen.is_none(),
            in_sample: window(self.folds.in_sample(fold)),
            out_of_sample: window(self.folds.out_of_sample(fold)),
        };
        (
            booked,
            traded.filter(|_| traces).map(journal).unwrap_or_default(),
            traded.map_or(0.0, |it| it.0.fee),
        )
    }
}
