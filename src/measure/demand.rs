//! What a job asks of any card: counted on the device's side, and measured on the host's.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calls::Calls;
use super::rounds::seconds_of;
use super::sampler::Sampler;
use crate::engine::gpu::{Counts, GpuEngine, HostOnly, needs};
use crate::engine::{Engine, EngineKind, OnBars, timed, totals};
use crate::error::Result;
use crate::plan::{Averaging, Workload};
use crate::statistics::extent;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Demand {
    /// What the method needs, with a multiply-add as two.
    pub operations: f64,
    /// What the kernels take for those, by their machine code.
    pub instructions: f64,
    pub memory_bytes: f64,
    pub link_bytes: f64,
    /// On this machine's threads.
    pub host_seconds: f64,
    /// The host's work once for the series.
    pub setup_seconds: f64,
}

/// The host's part in the `gpu` engine, with no device.
pub struct HostShare<'a> {
    host: HostOnly<'a>,
    averaging: Averaging,
    setup_seconds: f64,
}

impl<'a> HostShare<'a> {
    /// `None` if the workload fits no card.
    pub fn new(workload: &'a Workload, averaging: Averaging) -> Option<Self> {
        let mut setup_seconds = 0.0;
        timed(&mut setup_seconds, || HostOnly::new(workload, averaging)).map(|host| Self {
            host,
            averaging,
            setup_seconds,
        })
    }

    pub fn sampler<'t>(&self, workload: &'t Workload, job: &'t Calls) -> Sampler<'t> {
        // Its cost follows the lines and the combos, as that of running sums does.
        Sampler::new(workload, job, (EngineKind::CpuSliding, None), GpuEngine::LEAST_RANGE_BARS).of_host()
    }

    pub fn time(&self, calls: &[Vec<usize>], bars: Range<usize>) -> Result<f64> {
        seconds_of(|| calls.iter().try_for_each(|call| self.host.call(call, bars.clone()).map(drop)))
    }

    /// From a CPU engine's sampler of the job, which counts the trades, and the host's own with its times.
    pub fn demand(
        &self,
        workload: &Workload,
        job: &Calls,
        (cpu_sampler, cpu): (&mut Sampler, &mut dyn Engine),
        (sampler, seconds): (&mut Sampler, &[f64]),
    ) -> Result<Demand> {
        let (mut trades, mut booking) = (0.0, 0.0);
        let share = cpu_sampler.bar_share() / cpu_sampler.combo_scale();
        cpu_sampler.whole(&mut |calls, bars| {
            for call in calls.iter().filter(|_| !bars.is_empty()) {
                let (found, effort) = totals(&mut OnBars(cpu, bars.clone()), workload, call)?;
                booking += effort.phases.ledger / share;
                trades += found.iter().map(|totals| totals.trades as f64).sum::<f64>() / share;
            }
            Ok(0.0)
        })?;
        let link_bytes = sampler.whole(&mut |calls, bars| {
            calls.iter().map(|call| Ok(self.host.call(call, bars.clone())? as f64)).sum()
        })?;
        let mut demand = Demand {
            link_bytes,
            host_seconds: extent(seconds.iter().copied()).0 + f64::from(self.host.host_books()) * booking,
            setup_seconds: self.setup_seconds,
            ..Demand::default()
        };
        let (fullest, books) = (&job.levels[0], !self.host.host_books());
        let trades_per_combo = trades / job.repeats / fullest.combos() as f64;
        for call in &fullest.calls {
            let counts = Counts { trades: Some(trades_per_combo * call.len() as f64), ..Counts::default() };
            let stages = needs(workload, self.averaging, call, counts);
            for needs in stages.iter().filter(|needs| books || !["gates", "book"].contains(&needs.stage)) {
                // The uncertain bars are a guess, so the least time does not count on them.
                let sure = f64::from(needs.stage != "refine") * job.repeats;
                demand.operations += sure * needs.operations;
                demand.instructions += job.repeats * needs.instructions;
                demand.memory_bytes += sure * needs.bytes;
            }
        }
        Ok(demand)
    }
}
