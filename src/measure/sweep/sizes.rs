//! Times every engine at every batch size.

use std::collections::BTreeMap;
use std::ops::Range;

use super::per_bar::PerBarTimer;
use crate::engine::{EngineKind, timed};
use crate::error::Result;
use crate::limits::SEARCH_BATCH;
use crate::measure::calls::Calls;
use crate::measure::demand::{Demand, HostShare};
use crate::measure::model::Point;
use crate::measure::rounds::{PLANNED_ROUNDS, interleave, seconds_of};
use crate::measure::sample::Sample;
use crate::measure::sample_run::Engines;
use crate::measure::sampler::{Sampler, share_out};
use crate::plan::Workload;
use crate::progress::Progress;

pub const USUAL_BATCHES: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];
/// A call that takes this many times as long as one of a single combo lies well past the ridge.
const RESOLVING_GROWTH: f64 = 8.0;
/// Of each round, what `cpu-per-bar` leaves to the others.
const OTHERS_SHARE: f64 = 0.8;

/// Makes one call on an engine.
pub type Run<'r, 'a> = &'r dyn Fn(&mut Engines<'a>, usize, &[usize], Range<usize>) -> Result<()>;

pub struct Sizes<'a> {
    pub workload: &'a Workload<'a>,
    pub sample: &'a Sample,
    /// The one that is left out of the fit comes last.
    pub batches: &'a [usize],
    pub per_bar_combos: usize,
    pub per_bar_start: usize,
    pub budget_seconds: f64,
}

pub struct Timings {
    pub points: Vec<Point>,
    pub scaled: BTreeMap<String, Vec<usize>>,
    /// Of a call of the largest fitted size.
    pub demand: Option<Demand>,
}

/// Doubles the usual sizes until the device's ceiling shows, or a call takes `longest` seconds.
pub fn resolving(mut seconds: impl FnMut(usize) -> Result<f64>, longest: f64) -> Result<Vec<usize>> {
    let (mut batches, enough) = (USUAL_BATCHES.to_vec(), longest.min(RESOLVING_GROWTH * seconds(1)?));
    while let Some(&largest @ ..SEARCH_BATCH) = batches.last() {
        if seconds(largest)? >= enough {
            break;
        }
        batches.push(2 * largest);
    }
    Ok(batches)
}

impl Sizes<'_> {
    pub fn time<'e>(
        &self,
        engines: &mut Engines<'e>,
        run: Run<'_, 'e>,
        host: Option<&HostShare>,
        progress: Progress,
    ) -> Result<Timings> {
        let Self { workload, sample, batches, .. } = *self;
        let jobs: Vec<Calls> = batches.iter().map(|&batch| Calls::call(workload, sample, batch)).collect();
        let of_job = |job| engines.iter().map(move |(kind, it)| Sampler::on(workload, job, *kind, &**it));
        let mut samplers: Vec<Sampler> = jobs.iter().flat_map(of_job).collect();
        let (count, on_engines, largest) = (engines.len(), samplers.len(), batches.len() - 2);
        samplers.extend(host.map(|host| host.sampler(workload, &jobs[largest])));
        let mut run = |sampler: usize, calls: &[Vec<usize>], bars: Range<usize>| match host
            .filter(|_| sampler == on_engines)
        {
            Some(host) => host.time(calls, bars),
            None => seconds_of(|| {
                calls.iter().try_for_each(|call| run(engines, sampler % count, call, bars.clone()))
            }),
        };
        let (mut per_bar, mut spent) =
            (PerBarTimer::new(workload, sample, self.per_bar_combos, self.per_bar_start), 0.0);
        timed(&mut spent, || {
            share_out(&mut samplers, OTHERS_SHARE * self.budget_seconds / PLANNED_ROUNDS, &mut run)
        })?;
        let first_per_bar = samplers.len();
        let samples =
            interleave(first_per_bar + batches.len(), self.budget_seconds - spent, progress, |subject| {
                match samplers.get_mut(subject) {
                    Some(sampler) => sampler.time(&mut |calls, bars| run(subject, calls, bars)),
                    None => per_bar.time(batches[subject - first_per_bar]),
                }
            })?;

        let name = |sampler: usize| engines[sampler % count].0.name().to_owned();
        let point = |(size, &batch): (usize, &usize)| {
            let per_bar = (EngineKind::CpuPerBar.name().to_owned(), samples[first_per_bar + size].clone());
            let others =
                (size * count..(size + 1) * count).map(|sampler| (name(sampler), samples[sampler].clone()));
            Point::new(batch, others.chain([per_bar]).collect())
        };
        let (points, mut scaled) =
            (batches.iter().enumerate().map(point).collect(), BTreeMap::<_, Vec<_>>::new());
        for sampler in (0..(largest + 1) * count).filter(|&sampler| samplers[sampler].bar_share() < 1.0) {
            scaled.entry(name(sampler)).or_default().push(batches[sampler / count]);
        }
        let demand = host.map(|host| {
            let (cpu_samplers, host_sampler) = samplers.split_at_mut(on_engines);
            let cpu = (&mut cpu_samplers[largest * count], &mut *engines[0].1 as _);
            host.demand(workload, &jobs[largest], cpu, (&mut host_sampler[0], &samples[on_engines]))
        });
        Ok(Timings { points, scaled, demand: demand.transpose()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_widen_past_the_ridge_but_not_past_the_time() {
        let largest = |overhead: f64, longest| {
            *resolving(|batch| Ok(overhead + 1e-6 * batch as f64), longest).unwrap().last().unwrap()
        };
        assert_eq!(
            [largest(1e-6, 1.0), largest(3e-4, 1.0), largest(3e-4, 1e-3), largest(0.5, 9.0)],
            [64, 4096, 1024, 65_536]
        );
    }
}
