//! The windows of a walk-forward test, all booked from one pass over the directions.

use std::ops::Range;

use super::account::{Account, Book, Terms, Workspace};
use super::tally::{Metrics, Stats};
use super::turns::Turns;

/// `folds + 1` blocks of bars. Fold `j` chooses on block `j`, or on all up to it, and scores on block `j + 1`.
#[derive(Clone, Debug)]
pub struct Folds {
    edges: Vec<usize>,
    anchored: bool,
}

impl Folds {
    /// Blocks differ in size by one bar at most. `None` if one would have fewer than two.
    pub fn new(bars: Range<usize>, folds: usize, anchored: bool) -> Option<Self> {
        let blocks = folds + 1;
        let edges = (0..=blocks).map(|edge| bars.start + edge * bars.len() / blocks).collect();
        (bars.len() >= 2 * blocks).then_some(Self { edges, anchored })
    }

    pub fn count(&self) -> usize {
        self.edges.len() - 2
    }

    pub fn is_anchored(&self) -> bool {
        self.anchored
    }

    pub fn in_sample(&self, fold: usize) -> Range<usize> {
        self.edges[if self.anchored { 0 } else { fold }]..self.edges[fold + 1]
    }

    pub fn out_of_sample(&self, fold: usize) -> Range<usize> {
        self.block(fold + 1)
    }

    fn block(&self, block: usize) -> Range<usize> {
        self.edges[block]..self.edges[block + 1]
    }
}

/// One combo's accounts: the whole series, the current block and, if anchored, all blocks so far.
pub struct FoldBooks<'a> {
    folds: &'a Folds,
    terms: Terms<'a>,
    whole: Account<'a, Stats>,
    block: Account<'a, Stats>,
    growing: Option<Account<'a, Stats>>,
    closed_blocks: Vec<Stats>,
    closed_growing: Vec<Stats>,
}

impl<'a> FoldBooks<'a> {
    pub fn new(terms: Terms<'a>, folds: &'a Folds) -> Self {
        let block = Account::over(terms, folds.block(0));
        Self {
            folds,
            terms,
            whole: Account::new(terms),
            growing: folds.anchored.then(|| block.clone()),
            block,
            closed_blocks: Vec::with_capacity(folds.count() + 1),
            closed_growing: Vec::with_capacity(if folds.anchored { folds.count() + 1 } else { 0 }),
        }
    }

    pub fn whole(&self) -> Metrics {
        self.whole.clone().finish().metrics()
    }

    pub fn in_sample(&self, fold: usize) -> Metrics {
        (if self.folds.anchored { &self.closed_growing } else { &self.closed_blocks })[fold].metrics()
    }

    pub fn out_of_sample(&self, fold: usize) -> Metrics {
        self.closed_blocks[fold + 1].metrics()
    }

    fn accounts(&mut self) -> impl Iterator<Item = &mut Account<'a, Stats>> {
        [&mut self.whole, &mut self.block].into_iter().chain(&mut self.growing)
    }
}

impl Book for FoldBooks<'_> {
    fn follow(&mut self, turns: &Turns, workspace: &mut Workspace) {
        while self.closed_blocks.len() <= self.folds.count() {
            let bars = self.folds.block(self.closed_blocks.len());
            if turns.bars.start <= bars.start {
                for account in self.accounts() {
                    account.end_at(bars.start + 1);
                    account.follow(turns, workspace);
                    account.end_at(bars.end);
                }
            }
            // From the first change within the block, every account makes the same trades, so they are booked once.
            if let Some(&change) = turns.changes_in(bars.start + 1..bars.end).first() {
                let mut common = Account::over(self.terms, change as usize..bars.end);
                common.follow(turns, workspace);
                self.accounts().for_each(|account| account.continue_as(change as usize, &common));
            }
            if turns.bars.end < bars.end {
                return;
            }
            self.closed_blocks.push(self.block.clone().close_out());
            self.closed_growing.extend(self.growing.clone().map(Account::close_out));
            self.block = Account::over(self.terms, bars.end..bars.end);
        }
    }
}
