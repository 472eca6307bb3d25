//! Chooses a combo on each window, and scores it on the next.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::curves::Curves;
use super::options::FoldOptions;
use crate::engine::{Engine, positions};
use crate::error::{Error, Result};
use crate::ledger::{Account, Folds, Journal, Marked, Metrics, Outcome, Positions, Ranking, Stats, Terms};

use crate::plan::Workload;
use crate::setting::setting;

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
    /// For each fold, those that may yet be chosen, in the grid's order. Their scores rise, but only by rounding.
    contenders: Vec<Vec<Leader>>,
}

/// A combo that a fold may choose.
#[derive(Clone, Copy)]
struct Leader {
    combo: usize,
    score: f64,
    /// In and out of sample, if the search kept them.
    windows: Option<[Metrics; 2]>,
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
        Ok(Self { contenders: vec![Vec::new(); folds.count()], folds })
    }

    /// Of combos that equal the best but for rounding, the first in the grid leads, on any engine and in any order.
    pub fn consider(&mut self, combos: &[usize], outcomes: &[Outcome]) {
        let sort = self.folds.ranking.sort;
        for (&combo, outcome) in combos.iter().zip(outcomes) {
            for (fold, (contenders, score)) in self.contenders.iter_mut().zip(&outcome.scores).enumerate() {
                let Some(score) = *score else { continue };
                let least = sort.least_equal(contenders.last().map_or(score, |best| best.score.max(score)));
                if score < least || contenders.iter().any(|it| it.combo < combo && it.score >= score) {
                    continue;
                }
                contenders.retain(|it| it.score >= least && (it.combo < combo || it.score > score));
                let place = contenders.partition_point(|it| it.combo < combo);
                contenders
                    .insert(place, Leader { combo, score, windows: outcome.windows.get(fold).copied() });
            }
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

    /// Computes a chosen combo's positions again where its windows were not kept, or its trades are traced.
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
            let fee = leader.map_or(0.0, |leader| workload.terms(leader.combo).fee);
            (self.folds.out_of_sample(fold), &trades[..], fee)
        });
        Ok(WalkForward {
            anchored: self.folds.anchored,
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
        let flat = Metrics { open_pct: None, ..Stats::default().figures() };
        let (windows, figures) =
            (self.folds.windows(fold), leader.and_then(|it| it.windows).unwrap_or([flat; 2]));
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
