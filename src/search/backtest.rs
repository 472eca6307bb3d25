//! A whole search, from its options to its record.

use super::auto::{self, Ending};
use super::options::SearchOptions;
use super::record::{BacktestRecord, Trades, equity_curve};
use super::run::Search;
use crate::engine::gpu::{DeviceHandle, GpuEngine, no_adapter};
use crate::error::Result;
use crate::measure::Context;
use crate::plan::Workload;
use crate::progress::Progress;

/// Returns the results and, if they are traced, the best combo's trades.
pub fn backtest(
    workload: &Workload,
    options: &SearchOptions,
    device: &DeviceHandle,
    progress: Progress,
) -> Result<(BacktestRecord, Trades)> {
    options.check(workload.grid, None)?;
    let mut search = Search::new(workload, options, progress)?;
    let ending = match options.named_engine() {
        None => auto::run(&mut search, device)?,
        Some(kind) if kind.description().on_device => {
            let gpu = device.open()?.ok_or_else(no_adapter)?;
            auto::finish_on(&mut search, &gpu, GpuEngine::new(&gpu, workload, options.fp32)?)?
        }
        Some(kind) => Ending {
            engine: kind,
            gpu: None,
            reason: None,
            details: search.finish(&mut *kind.build(workload, None)?)?,
        },
    };
    conclude(search, ending)
}

pub(super) fn conclude(
    mut search: Search,
    Ending { engine, gpu, reason, details }: Ending,
) -> Result<(BacktestRecord, Trades)> {
    let (workload, options) = (search.workload, search.options);
    // A GPU that failed on the way leaves the results that it had given.
    search.check_audit(None)?;
    let record = BacktestRecord {
        context: Context::new(workload, workload.warm.len(), gpu.as_ref().map(|gpu| &*gpu.0)),
        engine,
        fp32: gpu.is_some().then_some(options.fp32),
        chosen_because: reason,
        host_work: gpu.and_then(|(_, obstacle)| host_booking(&search, obstacle)).into_iter().collect(),
        audited: search.audit.checked,
        audit_seconds: search.audit.seconds,
        batch: search.batch,
        sort: options.ranking.sort,
        min_trades: options.ranking.min_trades,
        combos: search.results,
        best_equity: equity_curve(&details.trades.rows),
        best_curves: details.curves,
        buy_and_hold: Some(details.holding),
        walk_forward: details.walk_forward,
        symbols: Vec::new(),
        skipped: Vec::new(),
        luck: None,
        pooled: Default::default(),
    };
    Ok((record, details.trades))
}

fn host_booking(search: &Search, obstacle: Option<String>) -> Option<String> {
    let (left, all) = (search.left_to_host, search.workload.warm.len());
    match obstacle {
        _ if search.marks_all() => Some(
            "the host booked every combo from the device's bits, since the table, or a flag, asks for the marked figures of all".into(),
        ),
        Some(obstacle) => Some(format!("the host booked this job from the device's bits, since {obstacle}")),
        None => (left > 0).then(|| {
            format!("the host booked {left} of {all} combos, whose figures the device could not prove exact")
        }),
    }
}
