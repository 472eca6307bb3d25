//! A search in progress. Any engine can take it further, so losing one wastes no work.

use super::audit::Audit;
use super::options::SearchOptions;
use super::record::BacktestRecord;
use super::results::Results;
use super::walk_forward::Selection;
use crate::engine::gpu::Formulation;
use crate::engine::{Effort, Engine, bare_figures, outcomes, plain_outcomes};
use crate::error::Result;
use crate::ledger::{Folds, Outcome};
use crate::limits::SEARCH_BATCH;
use crate::plan::Workload;
use crate::progress::Progress;

/// Bounds the accounts in memory at once.
const MOST_ACCOUNTS: usize = 1 << 21;

pub struct Search<'a> {
    pub workload: &'a Workload<'a>,
    pub options: &'a SearchOptions,
    pub results: Results,
    pub selection: Option<Selection>,
    pub audit: Audit,
    /// Combos that the host booked for an engine that books its own.
    pub left_to_host: usize,
    /// Of the combos that warm up.
    done: usize,
    progress: Progress<'a>,
}

impl<'a> Search<'a> {
    pub fn new(workload: &'a Workload, options: &'a SearchOptions, progress: Progress<'a>) -> Result<Self> {
        let selection =
            options.folds.map(|folds| Selection::new(workload, folds, options.ranking)).transpose()?;
        let results = Results::new(workload.grid);
        Ok(Self {
            workload,
            options,
            results,
            selection,
            audit: Audit::default(),
            left_to_host: 0,
            done: 0,
            progress,
        })
    }

    /// One that has run, from its record.
    pub fn resume(
        workload: &'a Workload,
        options: &'a SearchOptions,
        record: &BacktestRecord,
    ) -> Result<Self> {
        let mut search = Self::new(workload, options, &|_, _| ())?;
        (search.results, search.done) = (record.combos.clone(), workload.warm.len());
        search
            .selection
            .iter_mut()
            .zip(&record.walk_forward)
            .for_each(|(selection, walk)| selection.recall(walk));
        Ok(search)
    }

    pub fn folds(&self) -> Option<&Folds> {
        self.selection.as_ref().map(|selection| &selection.folds)
    }

    /// Whether a device could book all of it in one call.
    pub fn is_one_plain_call(&self) -> bool {
        self.largest_batch() == self.remaining() && !self.marks_all()
    }

    pub fn remaining(&self) -> usize {
        self.workload.warm.len() - self.done
    }

    /// Whether every combo gets its marked figures, in the same pass as the others.
    pub fn marks_all(&self) -> bool {
        self.options.ranking.sort.is_marked() || self.options.marked_rows >= self.workload.warm.len()
    }

    /// The largest call that memory allows.
    pub fn largest_batch(&self) -> usize {
        let folds = self.selection.as_ref().map_or(0, |selection| selection.folds.count());
        let accounts = 2 + if self.options.ranking.sort.is_marked() { 4 * folds } else { folds / 8 };
        (MOST_ACCOUNTS / accounts).min(SEARCH_BATCH).min(self.workload.warm.len())
    }

    /// Runs the next combos in one call. If that fails, the search is as it was.
    pub fn advance(&mut self, engine: &mut dyn Engine, batch: usize) -> Result<()> {
        let workload = self.workload;
        let combos = &workload.warm[self.done..][..batch.min(self.remaining())];
        (self.progress)("backtesting", self.done as f64 / workload.warm.len() as f64);
        if engine.books().is_none() && self.selection.is_none() && !self.marks_all() {
            self.results.figures.set_bare(combos, &bare_figures(engine, workload, combos)?);
            self.done += combos.len();
            return Ok(());
        }
        let found = outcomes(engine, workload, combos, self.folds(), self.marks_all())?;
        self.take(engine, combos, found);
        Ok(())
    }

    /// Takes what the device has booked of all its combos, and has the host book the rest.
    pub fn take_booked(&mut self, engine: &mut dyn Engine, booked: Vec<Option<Outcome>>) -> Result<()> {
        let workload = self.workload;
        let found = plain_outcomes(engine, workload, &workload.warm, self.folds(), Some(booked))?;
        self.take(engine, &workload.warm, found);
        Ok(())
    }

    fn take(&mut self, engine: &dyn Engine, combos: &[usize], (found, effort): (Vec<Outcome>, Effort)) {
        self.results.figures.set(combos, found.iter().map(|outcome| &outcome.metrics));
        if let Some(selection) = &mut self.selection {
            selection.consider(combos, &found);
        }
        if engine.books().is_some() && self.options.fp32 == Formulation::Certified {
            self.audit.consider(self.workload, combos, &found);
        }
        self.left_to_host += effort.left_to_host;
        self.done += combos.len();
    }

    pub fn run_the_rest(&mut self, engine: &mut dyn Engine) -> Result<()> {
        while self.remaining() > 0 {
            self.advance(engine, self.largest_batch())?;
        }
        Ok(())
    }
}
