//! The windows on which a walk-forward test chooses, all booked from one pass over the positions.

use super::account::Account;
use super::book::Book;
use super::chunk::Chunk;
use super::folds::Folds;
use super::marked::Marked;
use super::metrics::Metrics;
use super::tally::{Stats, Summary};
use super::terms::Terms;
use super::workspace::Workspace;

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

fn score(folds: &Folds, window: Account<impl Summary>) -> Option<f64> {
    let (metrics, was_forced) = window.window_metrics();
    folds.ranking.window_score(&metrics, was_forced)
}

/// One combo's accounts.
pub struct FoldBooks<'a> {
    folds: &'a Folds,
    terms: Terms<'a>,
    /// The whole series', and then those of the windows that are open.
    accounts: Vec<Account<'a, Stats>>,
    period: usize,
    scores: Vec<Option<f64>>,
}

impl<'a> FoldBooks<'a> {
    pub fn new(terms: Terms<'a>, folds: &'a Folds) -> Self {
        let accounts = vec![Account::new(terms), Account::over(terms, folds.in_sample(0))];
        Self { folds, terms, accounts, period: 0, scores: Vec::with_capacity(folds.count()) }
    }

    pub fn finish(mut self) -> Outcome {
        Outcome { metrics: self.accounts.swap_remove(0).metrics(), scores: self.scores }
    }

    fn end_period(&mut self) {
        let (folds, ended) = (self.folds, &self.folds.periods()[self.period]);
        if ended.closes_window {
            let goes_on = folds.extends(ended.open.start + 1);
            self.scores
                .push(score(folds, if goes_on { self.accounts[1].clone() } else { self.accounts.remove(1) }));
        }
        self.period += 1;
        let opened = folds.periods().get(self.period).map_or(0..0, |next| ended.open.end..next.open.end);
        let fresh = opened.filter(|&fold| !folds.extends(fold));
        self.accounts.extend(fresh.map(|fold| Account::over(self.terms, folds.in_sample(fold))));
    }
}

impl Book for FoldBooks<'_> {
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace) {
        while let Some(period) = self.folds.periods().get(self.period) {
            let bars = period.fills.start - self.terms.lag..period.fills.end - self.terms.lag;
            Account::follow_together(&mut self.accounts, &bars, chunk, workspace);
            if chunk.bars.end < bars.end {
                return;
            }
            self.end_period();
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
        let scores = windows.into_iter().map(|window| score(self.folds, window));
        Outcome { scores: scores.collect(), ..whole.metrics().into() }
    }
}

impl Book for WindowBooks<'_> {
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace) {
        self.accounts.follow(chunk, workspace);
    }
}
