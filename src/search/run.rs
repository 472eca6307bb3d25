//! A search in progress. Any engine can take it further, so losing one wastes no work.

use super::audit::Audit;
use super::options::SearchOptions;
use super::record::BacktestRecord;
use super::results::Results;
use super::walk_forward::Selection;
use crate::engine::gpu::Formulation;
use crate::engine::{Booked, Engine, bare_figures, outcomes, plain_outcomes};
use crate::error::Result;
use crate::ledger::Folds;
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
        Self::filling(Results::new(workload.grid), workload, options, progress)
    }

    /// The results must be of the workload's grid.
    pub fn filling(
        results: Results,
        workload: &'a Workload,
        options: &'a SearchOptions,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let selection =
            options.folds.map(|folds| Selection::new(workload, folds, options.ranking)).transpose()?;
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
        let mut search = Self::filling(record.combos.clone(), workload, options, &|_, _| ())?;
        search.done = workload.warm.len();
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
        self.run(engine, combos, None)
    }

    /// Takes what the device has booked of all its combos, and has the host book the rest.
    pub fn take_booked(&mut self, engine: &mut dyn Engine, booked: Booked) -> Result<()> {
        self.run(engine, &self.workload.warm, Some(booked))
    }

    fn run(&mut self, engine: &mut dyn Engine, combos: &[usize], booked: Option<Booked>) -> Result<()> {
        let workload = self.workload;
        let is_audited = engine.books().is_some() && self.options.fp32 == Formulation::Certified;
        let effort = if self.selection.is_none() && !self.marks_all() {
            let figures = &mut self.results.figures;
            let effort =
                bare_figures(engine, workload, combos, booked, |combo, bare| figures.set_bare(combo, bare))?;
            if is_audited {
                let found = |place| self.results.metrics(combos[place]).expect("the combo has run").into();
                self.audit.consider(workload, combos, found);
            }
            effort
        } else {
            let (found, effort) = match booked {
                Some(_) => plain_outcomes(engine, workload, combos, self.folds(), booked)?,
                None => outcomes(engine, workload, combos, self.folds(), self.marks_all())?,
            };
            self.results.figures.set(combos, found.iter().map(|outcome| &outcome.metrics));
            if let Some(selection) = &mut self.selection {
                selection.consider(combos, &found);
            }
            if is_audited {
                self.audit.consider(workload, combos, |place| found[place].clone());
            }
            effort
        };
        self.left_to_host += effort.left_to_host;
        self.done += combos.len();
        Ok(())
    }

    /// Checks the results that await their audit, with this `cpu-collapsed` where that is the cheapest.
    pub fn check_audit(&mut self, reference: Option<&mut dyn Engine>) -> Result<()> {
        self.audit.check(self.workload, self.selection.as_ref().map(|selection| &selection.folds), reference)
    }

    pub fn run_the_rest(&mut self, engine: &mut dyn Engine) -> Result<()> {
        while self.remaining() > 0 {
            self.advance(engine, self.largest_batch())?;
        }
        Ok(())
    }
}
