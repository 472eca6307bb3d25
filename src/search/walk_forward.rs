//! Chooses a combo on each window, and scores it on the next.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::curves::Curves;
use super::options::{Cut, FoldOptions};
use super::results::Results;
use crate::engine::{Engine, positions};
use crate::error::{Error, Result};
use crate::ledger::{
    Account, Folds, Journal, Marked, Metrics, Outcome, Positions, Ranking, Stake, Stats, Terms,
};
use crate::plan::Workload;
use crate::setting::setting;

/// To choose plateaus, every combo's score in every fold is kept.
const MOST_KEPT_SCORES: usize = 1 << 28;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WalkForward {
    pub anchored: bool,
    pub folds: Vec<Fold>,
    /// The folds' out-of-sample blocks, one after another.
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
    /// In ISO 8601 with its offset, or as `bar 12` where the series has no times.
    pub first_time: String,
    /// How the chosen combo traded there.
    #[serde(flatten)]
    pub metrics: Metrics,
}

pub struct Selection {
    pub folds: Folds,
    anchored: bool,
    /// For each fold, those that may yet be chosen, in the grid's order. Their scores rise, but only by rounding.
    contenders: Vec<Vec<Leader>>,
    /// Each fold's of every combo, until plateaus are chosen. NaN is absent.
    scores: Vec<Vec<f64>>,
}

/// A combo that a fold may choose.
#[derive(Clone, Copy)]
struct Leader {
    combo: usize,
    score: f64,
    /// In and out of sample, if they are known.
    windows: Option<[Metrics; 2]>,
}

impl Selection {
    pub fn new(workload: &Workload, options: FoldOptions, ranking: Ranking) -> Result<Self> {
        let first_fill = |&combo: &usize| workload.first_bar(combo) + workload.grid.combo(combo).lag();
        let bars =
            workload.warm.par_iter().with_min_len(1024).map(first_fill).max().unwrap_or(0)..workload.bars();
        let folds = match options.cut {
            Cut::Calendar(calendar) => Folds::new(calendar.windows(workload.series, bars, options.anchored)?, workload.bars(), ranking),
            Cut::Blocks(count) => Folds::of_blocks(bars.clone(), count, options.anchored, ranking).ok_or_else(|| {
                let (has, needs) = (bars.len(), 2 * (count + 1));
                Error::input(format!(
                    "{} {count} needs {needs} bars on which every combo is defined, and the series has {has} after the longest warm-up",
                    setting("folds")
                ))
            })?,
        };
        let (kept, combos) = (if ranking.plateau { folds.count() } else { 0 }, workload.grid.combos());
        if kept * combos > MOST_KEPT_SCORES {
            return Err(Error::usage(format!(
                "with {}, combos times folds may be at most {MOST_KEPT_SCORES}",
                setting("plateau")
            )));
        }
        let (contenders, scores) =
            (vec![Vec::new(); folds.count()], (0..kept).map(|_| vec![f64::NAN; combos]).collect());
        Ok(Self { folds, anchored: options.anchored, contenders, scores })
    }

    pub fn consider(&mut self, combos: &[usize], outcomes: &[Outcome]) {
        for (&combo, outcome) in combos.iter().zip(outcomes) {
            for (fold, score) in outcome.scores.iter().enumerate() {
                match (*score, self.scores.get_mut(fold)) {
                    (Some(score), Some(kept)) => kept[combo] = score,
                    (Some(score), None) => self.contend(fold, combo, score),
                    (None, _) => {}
                }
            }
        }
    }

    /// Once every combo has been considered. It does nothing unless the ranking is by plateau.
    pub fn choose_plateaus(&mut self, combos: &Results) {
        for (fold, scores) in std::mem::take(&mut self.scores).iter().enumerate() {
            let score = |combo: usize| Some(scores[combo]).filter(|score| !score.is_nan());
            for combo in (0..scores.len()).filter(|&combo| score(combo).is_some()) {
                self.contend(fold, combo, combos.plateau_score(combo, score));
            }
        }
    }

    /// Of combos that equal the best but for rounding, the first in the grid leads, on any engine and in any order.
    #[inline]
    fn contend(&mut self, fold: usize, combo: usize, score: f64) {
        let contenders = &mut self.contenders[fold];
        let least = self
            .folds
            .ranking
            .sort
            .least_equal(contenders.last().map_or(score, |best| best.score.max(score)));
        if score >= least && !contenders.iter().any(|it| it.combo < combo && it.score >= score) {
            contenders.retain(|it| it.score >= least && (it.combo < combo || it.score > score));
            let place = contenders.partition_point(|it| it.combo < combo);
            contenders.insert(place, Leader { combo, score, windows: None });
        }
    }

    fn leaders(&self) -> impl Iterator<Item = Option<Leader>> {
        self.contenders.iter().map(|contenders| contenders.first().copied())
    }

    /// Makes the same choices, with the same figures, as a test that has run.
    pub fn recall(&mut self, walk: &WalkForward) {
        let leader = |fold: &Fold| {
            let windows = Some([fold.in_sample.metrics, fold.out_of_sample.metrics]);
            (!fold.stayed_flat).then_some(Leader { combo: fold.combo_index, score: 0.0, windows })
        };
        self.contenders = walk.folds.iter().map(|fold| Vec::from_iter(leader(fold))).collect();
    }

    /// Computes a chosen combo's positions again where its windows are not known, or its trades are traced.
    pub fn finish(&self, engine: &mut dyn Engine, workload: &Workload, traces: bool) -> Result<WalkForward> {
        let leaders = self.leaders().flatten().filter(|leader| traces || leader.windows.is_none());
        let mut chosen: Vec<usize> = leaders.map(|leader| leader.combo).collect();
        chosen.sort_unstable();
        chosen.dedup();
        let mut booked: Vec<_> = self.leaders().map(|leader| (leader, Vec::new())).collect();
        for combos in chosen.chunks(workload.combos_held_at_once()) {
            let (positions, _) = positions(engine, workload, combos)?;
            booked.par_iter_mut().enumerate().for_each(|(fold, (leader, trades))| {
                let Some(leader) = leader else { return };
                let Ok(place) = combos.binary_search(&leader.combo) else { return };
                let (held, terms) = (&positions[place], workload.terms(leader.combo));
                let [chosen_on, scored_on] = self.folds.windows(fold);
                if traces {
                    *trades = held.replay(Account::<Journal>::over(terms, scored_on.clone())).close_out().0.0;
                }
                leader
                    .windows
                    .get_or_insert_with(|| [chosen_on, scored_on].map(|bars| self.book(held, terms, bars)));
            });
        }
        let blocks = booked.iter().enumerate().map(|(fold, (leader, trades))| {
            let stake = leader.map_or(Stake::WHOLE, |leader| Stake::of(&workload.terms(leader.combo)));
            (self.folds.out_of_sample(fold), &trades[..], stake)
        });
        Ok(WalkForward {
            anchored: self.anchored,
            stitched: traces.then(|| Curves::trace(workload.series, &blocks.collect::<Vec<_>>())),
            folds: booked.iter().enumerate().map(|(fold, it)| self.report(workload, fold, it.0)).collect(),
        })
    }

    fn book(&self, held: &Positions, terms: Terms, bars: Range<usize>) -> Metrics {
        if self.folds.ranking.sort.is_marked() {
            held.replay(Account::<Marked>::over(terms, bars)).window_metrics().0
        } else {
            held.replay(Account::<Stats>::over(terms, bars)).window_metrics().0
        }
    }

    fn report(&self, workload: &Workload, fold: usize, leader: Option<Leader>) -> Fold {
        let (windows, figures) =
            (self.folds.windows(fold), leader.and_then(|it| it.windows).unwrap_or([Metrics::NO_TRADE; 2]));
        let [in_sample, out_of_sample] = [0, 1].map(|which| FoldWindow {
            first_bar: windows[which].start,
            bars: windows[which].len(),
            first_time: workload.series.time_text(windows[which].start),
            metrics: figures[which],
        });
        Fold {
            combo: leader.map_or("none: flat".into(), |leader| workload.grid.combo(leader.combo).describe()),
            combo_index: leader.map_or(workload.warm[0], |leader| leader.combo),
            stayed_flat: leader.is_none(),
            in_sample,
            out_of_sample,
        }
    }
}
