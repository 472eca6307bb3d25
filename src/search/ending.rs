//! A search's last steps, and its record.

use std::sync::Arc;

use super::details::Details;
use super::record::BacktestRecord;
use super::run::Search;
use crate::engine::gpu::{Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind};
use crate::error::Result;
use crate::measure::Context;

pub struct Ending {
    pub engine: EngineKind,
    /// If it ended there, and why the host booked for it, if the host did.
    pub gpu: Option<(Arc<Gpu>, Option<String>)>,
    pub details: Details,
}

pub fn finish_on(search: &mut Search, gpu: &Arc<Gpu>, mut engine: GpuEngine) -> Result<Ending> {
    let gpu = Some((Arc::clone(gpu), engine.books().and_then(Result::err)));
    let details = search.finish(&mut engine)?;
    search.check_audit(Some(&mut engine.reference()))?;
    Ok(Ending { engine: EngineKind::Gpu, gpu, details })
}

pub fn conclude(
    mut search: Search,
    Ending { engine, gpu, details }: Ending,
    reason: Option<String>,
) -> Result<BacktestRecord> {
    let (workload, options) = (search.workload, search.options);
    // A GPU that failed on the way leaves the results that it had given.
    search.check_audit(None)?;
    Ok(BacktestRecord {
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
        plateau: options.ranking.plateau,
        combos: search.results,
        trades: details.trades,
        best_curves: details.curves,
        buy_and_hold: Some(details.holding),
        walk_forward: details.walk_forward,
        symbols: Vec::new(),
        skipped: Vec::new(),
        luck: None,
        caveats: Vec::new(),
        pooled: Default::default(),
    })
}

fn host_booking(search: &Search, obstacle: Option<String>) -> Option<String> {
    let (left, all) = (search.left_to_host, search.workload.warm.len());
    match obstacle {
        Some(obstacle) => Some(format!("the host booked this job from the device's bits, since {obstacle}")),
        None if !search.asking().suits_a_device() => Some("the host booked this job from the device's bits, which is quicker for marking so few combos to market on so many bars".into()),
        None => (left > 0).then(|| {
            format!("the host booked {left} of {all} combos, whose figures the device could not prove exact")
        }),
    }
}
