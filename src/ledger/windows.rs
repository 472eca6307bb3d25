//! The windows on which a walk-forward test chooses, all booked from one pass over the positions.

use std::ops::Range;

use super::account::Account;
use super::book::Book;
use super::chunk::Chunk;
use super::marked::Marked;
use super::metrics::{Metrics, Ranking};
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
    /// The current block, where the windows are kept and it is not the window itself.
    block: Option<Box<Account<'a, Stats>>>,
    blocks_closed: usize,
    scores: Vec<Option<f64>>,
    windows: Option<Vec<[Metrics; 2]>>,
}

impl<'a> FoldBooks<'a> {
    pub fn new(terms: Terms<'a>, folds: &'a Folds, keeps_windows: bool) -> Self {
        let window = Account::over(terms, folds.block(0));
        Self {
            folds,
            terms,
            whole: Account::new(terms),
            block: (keeps_windows && folds.anchored).then(|| Box::new(window.clone())),
            window,
            blocks_closed: 0,
            scores: Vec::with_capacity(folds.count()),
            windows: keeps_windows.then(|| Vec::with_capacity(folds.count())),
        }
    }

    pub fn finish(self) -> Outcome {
        Outcome {
            metrics: self.whole.metrics(),
            scores: self.scores,
            windows: self.windows.unwrap_or_default(),
        }
    }

    /// A block ends one fold's sample, and is what the fold before scores on.
    fn close_block(&mut self, end: usize) {
        let (sample, next) = (self.window.clone().window_metrics(), || Account::over(self.terms, end..end));
        if let Some(before) = self.windows.as_mut().and_then(|windows| windows.last_mut()) {
            before[1] = self.block.as_deref().map_or(sample, |block| block.clone().window_metrics()).0;
        }
        if self.blocks_closed < self.folds.count() {
            self.scores.push(self.folds.score(sample));
            self.windows.iter_mut().for_each(|windows| windows.push([sample.0; 2]));
        }
        match &mut self.block {
            Some(block) => **block = next(),
            None if !self.folds.anchored => self.window = next(),
            None => {}
        }
        self.blocks_closed += 1;
    }
}

impl Book for FoldBooks<'_> {
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace) {
        while self.blocks_closed <= self.folds.count() {
            let fills = self.folds.block(self.blocks_closed);
            let bars = fills.start - self.terms.lag..fills.end - self.terms.lag;
            let accounts: &mut [_] = match &mut self.block {
                Some(block) => &mut [&mut self.whole, &mut self.window, block],
                None => &mut [&mut self.whole, &mut self.window],
            };
            Account::follow_together(accounts, &bars, chunk, workspace);
            if chunk.bars.end < bars.end {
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
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace) {
        self.accounts.follow(chunk, workspace);
    }
}
