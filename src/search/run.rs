//! A search in progress, whose calls any engine may run.

use std::borrow::Cow;

use std::sync::{Mutex, PoisonError};

use super::audit::Audit;
use super::options::SearchOptions;
use super::record::BacktestRecord;
use super::results::Results;
use super::walk_forward::Selection;
use crate::engine::{
    Bare, Booked, Effort, Engine, Wanted, bare_figures, marks_on_device, outcomes, side_by_side,
};
use crate::error::{Error, Result};
use crate::ledger::{Folds, Outcome};
use crate::limits::SEARCH_BATCH;
use crate::market::Timing;
use crate::plan::Workload;
use crate::progress::Progress;
use crate::setting::setting;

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
    /// The most combos that the latest engine took in a call.
    pub batch: usize,
    /// Of the combos that warm up.
    done: usize,
    progress: Progress<'a>,
}

impl<'a> Search<'a> {
    /// The results must be of the workload's grid.
    pub fn new(
        results: Results,
        workload: &'a Workload,
        options: &'a SearchOptions,
        progress: Progress<'a>,
    ) -> Result<Self> {
        if options.ranking.sort.is_annual() && workload.series.local().timing == Timing::Unknown {
            return Err(Error::input(format!(
                "{} has no times, and so no annual figure to rank by; give the bars' spacing with {}",
                workload.series.name(),
                setting("interval")
            )));
        }
        let selection =
            options.folds.map(|folds| Selection::new(workload, folds, options.ranking)).transpose()?;
        Ok(Self {
            workload,
            options,
            results,
            selection,
            audit: Audit::default(),
            left_to_host: 0,
            batch: workload.warm.len(),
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
        let mut search = Self::new(record.combos.clone(), workload, options, &|_, _| ())?;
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
    pub fn is_one_call(&self, engine: &dyn Engine) -> bool {
        self.done == 0 && self.batch_for(engine) == self.workload.warm.len() && self.asking().suits_a_device()
    }

    pub fn wanted(&self) -> Wanted<'_> {
        Wanted { folds: self.folds(), is_marked: self.marks_all() }
    }

    /// Whether every combo gets its mark-to-market figures, in the same pass as the others.
    pub fn marks_all(&self) -> bool {
        self.options.ranking.sort.is_marked() || self.options.marked_rows >= self.workload.warm.len()
    }

    /// The largest call whose accounts the host can hold.
    pub fn largest_batch(&self) -> usize {
        let (folds, open) = self.folds().map_or((0, 1), |folds| (folds.count(), folds.most_open()));
        let accounts = 1 + open + if self.options.ranking.sort.is_marked() { 4 * folds } else { folds / 8 };
        (MOST_ACCOUNTS / accounts).min(SEARCH_BATCH).min(self.workload.warm.len())
    }

    /// A device that keeps the accounts itself takes more, so that it computes each line fewer times.
    pub fn batch_for(&self, engine: &dyn Engine) -> usize {
        let most = match self.folds() {
            _ if engine.books() != Some(Ok(())) => return self.largest_batch(),
            None if !self.marks_all() => usize::MAX,
            folds => MOST_ACCOUNTS / (2 + folds.map_or(0, Folds::count) / 8),
        };
        most.min(engine.most_combos()).min(self.workload.warm.len())
    }

    /// Takes what the device has booked of all its combos, and has the host book the rest.
    pub fn take_booked(&mut self, engine: &mut dyn Engine, booked: Booked) -> Result<()> {
        let combos = &self.workload.warm;
        let found = self.asking().ask(engine, combos, Some(booked))?;
        self.keep(combos, found);
        Ok(())
    }

    /// Checks the results that await their audit, with this `cpu-collapsed` where that is the cheapest.
    pub fn check_audit(&mut self, reference: Option<&mut dyn Engine>) -> Result<()> {
        let asking = self.asking();
        self.audit.check(self.workload, asking.wanted(), reference)
    }

    pub fn run_the_rest(&mut self, engine: &mut dyn Engine) -> Result<()> {
        if self.done == self.workload.warm.len() {
            return Ok(());
        }
        self.batch = self.batch_for(engine);
        self.run_calls(engine, &self.workload.calls(&self.workload.warm, self.batch))
    }

    /// Each call's combos are in order.
    pub(super) fn run_calls(&mut self, engine: &mut dyn Engine, calls: &[Cow<[usize]>]) -> Result<()> {
        let (asking, progress, all) = (self.asking(), self.progress, self.workload.warm.len());
        let search = Mutex::new(self);
        let lock = || search.lock().unwrap_or_else(PoisonError::into_inner);
        asking.prepare();
        side_by_side(engine, calls.len(), |engine, call| {
            let done = lock().done;
            progress("backtesting", done as f64 / all as f64);
            asking.ask(engine, &calls[call], None).map(|found| lock().keep(&calls[call], found))
        })
    }

    /// Where several engines have run it, a combo may have been kept twice.
    pub(super) fn count_all_as_done(&mut self) {
        (self.done, self.batch) = (self.workload.warm.len(), self.largest_batch());
    }

    pub(super) fn asking(&self) -> Asking<'a> {
        let (workload, is_exact) = (self.workload, self.options.fp32.is_certified());
        Asking { workload, folds: self.folds().cloned(), marks_all: self.marks_all(), is_exact }
    }

    /// What comes from a CPU engine is kept without the thread pool, since a lock is then held.
    pub(super) fn keep(&mut self, combos: &[usize], Found { figures, effort, is_audited }: Found) {
        match figures {
            FoundFigures::Bare(bare) => {
                self.results.figures.set_all(combos, &bare);
                if is_audited {
                    let found =
                        |place| self.results.metrics(combos[place]).expect("the combo has run").into();
                    self.audit.consider(self.workload, combos, found);
                }
            }
            FoundFigures::Outcomes(found) => {
                self.results.figures.set(combos, found.iter().map(|outcome| &outcome.metrics));
                if let Some(selection) = &mut self.selection {
                    selection.consider(combos, &found);
                }
                if is_audited {
                    self.audit.consider(self.workload, combos, |place| found[place].clone());
                }
            }
        }
        self.left_to_host += effort.left_to_host;
        self.done += combos.len();
    }
}

/// What each of a search's calls asks of an engine.
pub struct Asking<'a> {
    pub workload: &'a Workload<'a>,
    pub folds: Option<Folds>,
    pub marks_all: bool,
    is_exact: bool,
}

pub struct Found {
    figures: FoundFigures,
    effort: Effort,
    is_audited: bool,
}

enum FoundFigures {
    Bare(Bare),
    Outcomes(Vec<Outcome>),
}

impl Asking<'_> {
    pub fn wanted(&self) -> Wanted<'_> {
        Wanted { folds: self.folds.as_ref(), is_marked: self.marks_all }
    }

    pub fn suits_a_device(&self) -> bool {
        !self.marks_all || marks_on_device(self.workload)
    }

    /// Builds what the CPU's calls share, before they run side by side.
    pub fn prepare(&self) {
        if self.workload.exit_tables_pay {
            self.workload.build_exit_tables();
        }
    }

    pub fn ask(&self, engine: &mut dyn Engine, combos: &[usize], booked: Option<Booked>) -> Result<Found> {
        let (figures, effort) = if self.folds.is_some() || self.marks_all {
            let (found, effort) = outcomes(engine, self.workload, combos, self.wanted(), booked)?;
            (FoundFigures::Outcomes(found), effort)
        } else {
            let (bare, effort) = bare_figures(engine, self.workload, combos, booked)?;
            (FoundFigures::Bare(bare), effort)
        };
        Ok(Found { figures, effort, is_audited: self.is_exact && engine.books().is_some() })
    }
}
