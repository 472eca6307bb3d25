//! The windows on which a walk-forward test chooses, all booked from one pass over the positions.

use std::ops::Range;

use super::account::Account;
use super::book::Book;
use super::marked::Marked;
use super::metrics::{Metrics, Ranking};
use super::piece::Piece;
use super::tally::Stats;
use super::terms::Terms;
use super::workspace::Workspace;

/// `folds + 1` blocks of the bars at which fills happen. Fold `j` chooses on block `j`, or on all up to it, and
/// scores on block `j + 1`.
#[derive(Clone, Debug)]
pub struct Folds {
    edges: Vec<usize>,
    pub anchored: bool,
    pub ranking: Ranking,
}

impl Folds {
    /// Blocks differ in size by one bar at most. `None` if one would have fewer than two.
    pub fn new(bars: Range<usize>, folds: usize, anchored: bool, ranking: Ranking) -> Option<Self> {
        let blocks = folds + 1;
        let edges = (0..=blocks).map(|edge| bars.start + edge * bars.len() / blocks).collect();
        (bars.len() >= 2 * blocks).then_some(Self { edges, anchored, ranking })
    }

    pub fn count(&self) -> usize {
        self.edges.len() - 2
    }

    pub fn in_sample(&self, fold: usize) -> Range<usize> {
        self.edges[if self.anchored { 0 } else { fold }]..self.edges[fold + 1]
    }

    pub fn out_of_sample(&self, fold: usize) -> Range<usize> {
        self.block(fold + 1)
    }

    pub fn block(&self, block: usize) -> Range<usize> {
        self.edges[block]..self.edges[block + 1]
    }

    fn score(&self, (metrics, was_forced): (Metrics, bool)) -> Option<f64> {
        self.ranking.window_score(&metrics, was_forced)
    }
}

/// What a search needs of a combo.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub metrics: Metrics,
    /// For each fold, where it has enough trades in sample.
    pub scores: Vec<Option<f64>>,
}

impl From<Metrics> for Outcome {
    fn from(metrics: Metrics) -> Self {
        Self { metrics, scores: Vec::new() }
    }
}

/// One combo's accounts: the whole series, and the window that the next fold chooses on.
pub struct FoldBooks<'a> {
    folds: &'a Folds,
    terms: Terms<'a>,
    whole: Account<'a, Stats>,
    window: Account<'a, Stats>,
    scores: Vec<Option<f64>>,
}

impl<'a> FoldBooks<'a> {
    pub fn new(terms: Terms<'a>, folds: &'a Folds) -> Self {
        let (whole, window) = (Account::new(terms), Account::over(terms, folds.block(0)));
        Self { folds, terms, whole, window, scores: Vec::with_capacity(folds.count()) }
    }

    pub fn finish(self) -> Outcome {
        Outcome { metrics: self.whole.metrics(), scores: self.scores }
    }
}

impl Book for FoldBooks<'_> {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        let lag = self.terms.lag;
        while self.scores.len() < self.folds.count() {
            let fills = self.folds.block(self.scores.len());
            let bars = fills.start - lag..fills.end - lag;
            if piece.bars.start <= bars.start {
                for account in [&mut self.whole, &mut self.window] {
                    account.end_at(bars.start + 1);
                    account.follow(piece, workspace);
                    account.end_at(bars.end);
                }
            }
            self.whole.follow_with(&mut self.window, piece, workspace);
            if piece.bars.end < bars.end {
                return;
            }
            self.scores.push(self.folds.score(self.window.clone().window_metrics()));
            if !self.folds.anchored {
                self.window = Account::over(self.terms, fills.end..fills.end);
            }
        }
        self.whole.end_at(self.terms.prices.closes.len() - lag);
        self.whole.follow(piece, workspace);
    }
}

/// As [`FoldBooks`], where the folds choose by a marked figure, which the windows cannot share.
pub struct WindowBooks<'a> {
    folds: &'a Folds,
    accounts: (Account<'a, Marked>, Vec<Account<'a, Marked>>),
}

impl<'a> WindowBooks<'a> {
    pub fn new(terms: Terms<'a>, folds: &'a Folds) -> Self {
        let windows = (0..folds.count()).map(|fold| Account::over(terms, folds.in_sample(fold)));
        Self { folds, accounts: (Account::new(terms), windows.collect()) }
    }

    pub fn finish(self) -> Outcome {
        let (whole, windows) = self.accounts;
        let scores = windows.into_iter().map(|window| self.folds.score(window.window_metrics()));
        Outcome { metrics: whole.metrics(), scores: scores.collect() }
    }
}

impl Book for WindowBooks<'_> {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        self.accounts.follow(piece, workspace);
    }
}
