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

    /// In and out of sample.
    pub fn windows(&self, fold: usize) -> [Range<usize>; 2] {
        [self.in_sample(fold), self.out_of_sample(fold)]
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
    /// Each fold's figures in and out of sample, if they were kept.
    pub windows: Vec<[Metrics; 2]>,
}

impl From<Metrics> for Outcome {
    fn from(metrics: Metrics) -> Self {
        Self { metrics, scores: Vec::new(), windows: Vec::new() }
    }
}

/// One combo's accounts: the whole series, and the window that the next fold chooses on.
pub struct FoldBooks<'a> {
    folds: &'a Folds,
    terms: Terms<'a>,
    whole: Account<'a, Stats>,
    window: Account<'a, Stats>,
    /// For each block so far. The last has one too, which no fold uses.
    scores: Vec<Option<f64>>,
    kept: Option<Box<Kept<'a>>>,
}

/// What a fold would report, if it chose this combo.
struct Kept<'a> {
    block: Account<'a, Stats>,
    /// For each block so far: the figures of the window that ends with it, and its own.
    figures: Vec<[Metrics; 2]>,
}

impl<'a> FoldBooks<'a> {
    pub fn new(terms: Terms<'a>, folds: &'a Folds, keeps_windows: bool) -> Self {
        let (whole, window) = (Account::new(terms), Account::over(terms, folds.block(0)));
        let kept = keeps_windows.then(|| Box::new(Kept { block: window.clone(), figures: Vec::new() }));
        Self { folds, terms, whole, window, scores: Vec::with_capacity(folds.count() + 1), kept }
    }

    pub fn finish(mut self) -> Outcome {
        self.scores.truncate(self.folds.count());
        let blocks = self.kept.iter().flat_map(|kept| kept.figures.windows(2));
        let windows = blocks.map(|pair| [pair[0][0], pair[1][1]]).collect();
        Outcome { metrics: self.whole.metrics(), scores: self.scores, windows }
    }

    fn close_block(&mut self, end: usize) {
        let (in_sample, next) = (self.window.clone().window_metrics(), Account::over(self.terms, end..end));
        self.scores.push(self.folds.score(in_sample));
        if let Some(kept) = &mut self.kept {
            let block = std::mem::replace(&mut kept.block, next.clone());
            kept.figures.push([in_sample.0, block.window_metrics().0]);
        }
        if !self.folds.anchored {
            self.window = next;
        }
    }
}

impl Book for FoldBooks<'_> {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        while self.scores.len() <= self.folds.count() {
            let fills = self.folds.block(self.scores.len());
            let bars = fills.start - self.terms.lag..fills.end - self.terms.lag;
            let windows: &mut [_] = match &mut self.kept {
                Some(kept) => &mut [&mut self.window, &mut kept.block],
                None => &mut [&mut self.window],
            };
            if piece.bars.start <= bars.start {
                self.whole.enter(&bars, piece, workspace);
                windows.iter_mut().for_each(|window| window.enter(&bars, piece, workspace));
            }
            self.whole.follow_with(windows, piece, workspace);
            if piece.bars.end < bars.end {
                return;
            }
            self.close_block(fills.end);
        }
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
        Outcome { scores: scores.collect(), ..whole.metrics().into() }
    }
}

impl Book for WindowBooks<'_> {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        self.accounts.follow(piece, workspace);
    }
}
