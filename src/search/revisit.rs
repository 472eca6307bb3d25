//! Works out more about a finished search, for a caller who asks only later.

use super::options::SearchOptions;
use super::record::BacktestRecord;
use super::run::Search;
use crate::engine::gpu::{DeviceHandle, Formulation, GpuEngine, no_adapter};
use crate::engine::{Engine, EngineKind, journal};
use crate::error::Result;
use crate::ledger::{Reason, Stake, Trade};
use crate::plan::{Work, Workload};

/// Every exact engine gives the same trades, so only an inexact mode needs its own again.
fn with_engine<T>(
    workload: &Workload,
    (options, device): (&SearchOptions, &DeviceHandle),
    work: impl FnOnce(&mut dyn Engine) -> Result<T>,
) -> Result<T> {
    if options.fp32 == Formulation::Certified {
        return work(
            &mut *EngineKind::cheapest(workload, &Work::of_search(workload)).0.build(workload, None)?,
        );
    }
    let gpu = device.open()?.ok_or_else(no_adapter)?;
    work(&mut GpuEngine::new(&gpu, workload, options.fp32)?)
}

/// Gives a record of one series what its table and charts need.
pub fn elaborate(
    workload: &Workload,
    options: &SearchOptions,
    device: &DeviceHandle,
    record: &mut BacktestRecord,
) -> Result<()> {
    let mut search = Search::resume(workload, options, record)?;
    let details =
        with_engine(workload, (options, device), |engine| search.details(engine, options.marked_rows))?;
    (record.combos, record.best_curves, record.walk_forward) =
        (search.results, details.curves, details.walk_forward);
    record.trades = details.trades;
    Ok(())
}

/// One combo, trade by trade and bar by bar.
pub struct History {
    /// With any position that is still open.
    pub trades: Vec<Trade>,
    pub stake: Stake,
    pub first_bar: usize,
}

impl History {
    /// The combo must warm up.
    pub fn new(
        workload: &Workload,
        options: &SearchOptions,
        device: &DeviceHandle,
        combo: usize,
    ) -> Result<Self> {
        let trades = with_engine(workload, (options, device), |engine| journal(engine, workload, combo))?;
        let terms = workload.terms(combo);
        Ok(Self { trades, stake: Stake::of(&terms), first_bar: terms.first_bar })
    }

    pub fn closed_trades(&self) -> usize {
        self.trades.iter().filter(|trade| trade.reason != Reason::StillOpen).count()
    }

    /// The side that is held and the return so far, in percent, at each close from the first bar.
    pub fn marks(&self, closes: &[f64]) -> (Vec<i64>, Vec<f64>) {
        let spans = self.stake.spans(self.first_bar..closes.len(), &self.trades, 1.0);
        let marks = spans.iter().flat_map(|(balance, span)| {
            closes[span.bars.clone()]
                .iter()
                .map(move |&close| (span.side as i64, 100.0 * (balance * span.factor(close) - 1.0)))
        });
        marks.unzip()
    }
}
