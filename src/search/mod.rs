//! Runs a search for its results, not for its timing.

mod auto;
mod record;
mod walk_forward;

use rayon::prelude::*;

pub use record::{BacktestRecord, ComboResult, TradeRow};
pub use walk_forward::{Fold, FoldOptions, FoldWindow, WalkForward};

use self::auto::Chooser;
use self::walk_forward::Selection;
use crate::engine::gpu::{AdapterChoice, Formulation, Gpu, GpuEngine, no_adapter};
use crate::engine::{Engine, EngineKind, Workload, call, collect};
use crate::error::{Error, Result};
use crate::ledger::{Account, FoldBooks, Metric, Metrics, Stats, TradeList};
use crate::measure::{Context, Progress};

/// Bounds the books in memory at once.
const MOST_BOOKS: usize = 1 << 21;
const MOST_BATCH: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct SearchOptions {
    /// `None` chooses one.
    pub engine: Option<EngineKind>,
    pub fp32: Formulation,
    pub adapter: AdapterChoice,
    pub sort: Metric,
    pub folds: Option<FoldOptions>,
    pub list_best_trades: bool,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            engine: None,
            fp32: Formulation::Certified,
            adapter: AdapterChoice::default(),
            sort: Metric::PnlPct,
            folds: None,
            list_best_trades: false,
        }
    }
}

/// A search in progress. Any engine can take it further, so measuring one wastes no work.
struct Search<'a> {
    workload: &'a Workload<'a>,
    /// For the first of the combos that warm up.
    metrics: Vec<Metrics>,
    selection: Option<Selection>,
    progress: Progress<'a>,
}

impl Search<'_> {
    fn remaining(&self) -> usize {
        self.workload.warm.len() - self.metrics.len()
    }

    /// The largest call that memory allows.
    fn largest_batch(&self) -> usize {
        let books = self.selection.as_ref().map_or(1, |selection| 2 * (selection.folds.count() + 2));
        (MOST_BOOKS / books).min(MOST_BATCH).min(self.workload.warm.len())
    }

    /// Runs the next combos in one call.
    fn advance(&mut self, engine: &mut dyn Engine, batch: usize) -> Result<()> {
        let (workload, done) = (self.workload, self.metrics.len());
        let combos = &workload.warm[done..done + batch.min(self.remaining())];
        (self.progress)("backtesting", done as f64 / workload.warm.len() as f64);
        if let Some(selection) = &mut self.selection {
            let folds = selection.folds.clone();
            // Boxed, since they are large and the call puts them in order.
            let (books, _) = call(engine, workload, combos, |terms| Box::new(FoldBooks::new(terms, &folds)))?;
            selection.consider(combos, &books);
            self.metrics.par_extend(books.into_par_iter().map(|books| books.whole()));
        } else {
            let (accounts, _) = call(engine, workload, combos, Account::<Stats>::new)?;
            self.metrics.extend(accounts.into_iter().map(|account| account.finish().metrics()));
        }
        Ok(())
    }

    /// Runs the rest. Returns the best combo's trades if they are wanted.
    fn finish(&mut self, engine: &mut dyn Engine, options: &SearchOptions) -> Result<Vec<TradeRow>> {
        while self.remaining() > 0 {
            self.advance(engine, self.largest_batch())?;
        }
        if !options.list_best_trades {
            return Ok(Vec::new());
        }
        let workload = self.workload;
        let score = |index: &usize| options.sort.score(&self.metrics[*index]);
        let best = (0..self.metrics.len()).min_by(|a, b| score(b).total_cmp(&score(a))).unwrap_or(0);
        let combo = workload.grid.combo(workload.warm[best]);
        let trades: TradeList = collect(engine, workload, &[combo.signal])?.0[0].book(workload.terms(&combo));
        Ok(TradeRow::list(workload, &trades.0))
    }
}

fn gpu_engine<'a>(gpu: &'a Gpu, workload: &'a Workload, mode: Formulation) -> Result<GpuEngine<'a>> {
    let mut engine = GpuEngine::new(gpu, workload, mode)?;
    engine.tune_if_worthwhile()?;
    Ok(engine)
}

/// Returns the results and, if they were asked for, the best combo's trades.
pub fn backtest(
    workload: &Workload,
    options: &SearchOptions,
    progress: Progress,
) -> Result<(BacktestRecord, Vec<TradeRow>)> {
    let inexact = options.fp32 != Formulation::Certified;
    if let Some(kind) = options.engine.filter(|&kind| inexact && kind != EngineKind::Gpu) {
        return Err(Error::usage(format!(
            "--fp32 {} needs --engine gpu: {} is fp64",
            options.fp32.name(),
            kind.name()
        )));
    }
    let selection = options.folds.map(|folds| Selection::new(workload, folds, options.sort)).transpose()?;
    let mut search = Search { workload, metrics: Vec::new(), selection, progress };
    let (engine, gpu, reason, trades): (_, Option<Gpu>, _, _) =
        match options.engine.or(inexact.then_some(EngineKind::Gpu)) {
            Some(EngineKind::Gpu) => {
                let gpu = options.adapter.open()?.ok_or_else(no_adapter)?;
                let trades = search.finish(&mut gpu_engine(&gpu, workload, options.fp32)?, options)?;
                (EngineKind::Gpu, Some(gpu), None, trades)
            }
            Some(kind) => (kind, None, None, search.finish(&mut *kind.build(workload, None)?, options)?),
            None => {
                let outcome = Chooser::new(workload).run(&mut search, options)?;
                (outcome.engine, outcome.gpu, Some(outcome.reason), outcome.trades)
            }
        };
    let record = BacktestRecord {
        context: Context::new(workload, workload.warm.len(), gpu.as_ref()),
        engine,
        fp32: (engine == EngineKind::Gpu).then_some(options.fp32),
        chosen_because: reason,
        batch: search.largest_batch(),
        sort: options.sort,
        combos: ComboResult::all(workload, search.metrics),
        best_equity: record::equity_curve(&trades),
        walk_forward: search.selection.map(|selection| selection.finish(workload)),
    };
    Ok((record, trades))
}
