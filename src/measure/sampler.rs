//! Times some calls within an allowance: all of them if that fits, and else a part, which is scaled to the whole.

#[cfg(test)]
mod tests;

use std::ops::Range;

use super::calls::{Calls, Level};
use super::rounds::{LEAST_SECONDS, repeated};
use crate::engine::gpu::instructions;
use crate::engine::{Engine, EngineKind};
use crate::error::Result;
use crate::plan::{Averaging, Workload};

/// Anything quicker is mostly the cost of waking threads.
const LEAST_ALLOWANCE: f64 = 0.005;
const BAR_GROWTH: usize = 3;
/// Eight strips. No device runs fewer invocations together, so fewer bars would cost as much.
const DEVICE_LEAST_BARS: usize = 256;
const HOST_BARS: usize = 1 << 21;
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// Makes some calls on some bars, and returns the seconds that they took, or another amount that grows as those do.
pub type Run<'r> = &'r mut dyn FnMut(&[Vec<usize>], Range<usize>) -> Result<f64>;

#[derive(Clone, Copy)]
struct Size {
    level: usize,
    /// `None` is every bar.
    chunks: Option<usize>,
}

pub struct Sampler<'a> {
    workload: &'a Workload<'a>,
    job: &'a Calls,
    /// Each level's counted cost.
    weights: Vec<f64>,
    chunk_bars: usize,
    /// The bars of the runs that show the fixed costs. On a device they are a few, so that every kernel is launched.
    least_bars: usize,
    size: Size,
    least_seconds: f64,
    turns: usize,
}

impl<'a> Sampler<'a> {
    pub fn on(workload: &'a Workload, job: &'a Calls, kind: EngineKind, engine: &dyn Engine) -> Self {
        Self::new(workload, job, (kind, engine.averaging()), engine.chunk_bars())
    }

    /// It starts as small as it can be. An engine on a device has an averaging.
    pub fn new(
        workload: &'a Workload,
        job: &'a Calls,
        (kind, averaging): (EngineKind, Option<Averaging>),
        chunk_bars: usize,
    ) -> Self {
        let weight = |level: &Level| match averaging {
            Some(averaging) => level.calls.iter().map(|call| instructions(workload, averaging, call)).sum(),
            None => level.work(workload).iter().map(|work| kind.cost(work)).sum(),
        };
        let weights = job.levels.iter().map(weight).collect();
        let least_bars = if averaging.is_some() { DEVICE_LEAST_BARS } else { 0 };
        let size = Size { level: job.levels.len() - 1, chunks: worth_scaling(1, workload, chunk_bars) };
        Self { workload, job, weights, chunk_bars, least_bars, size, least_seconds: 0.0, turns: 0 }
    }

    /// For the host's part in a device's work. That hardly grows with the bars, so scaling a few would scale only noise.
    pub fn of_host(self) -> Self {
        let chunks = worth_scaling(HOST_BARS / self.chunk_bars, self.workload, self.chunk_bars);
        Self { least_bars: DEVICE_LEAST_BARS, size: Size { chunks, ..self.size }, ..self }
    }

    /// A search keeps its combos at the cost of its bars, since they share work. A small call does the reverse.
    fn larger(&self) -> Option<Size> {
        let Size { level, chunks } = self.size;
        let more_combos = level.checked_sub(1).map(|level| Size { level, chunks });
        let more_bars = chunks.map(|chunks| Size {
            level,
            chunks: worth_scaling(BAR_GROWTH * chunks, self.workload, self.chunk_bars),
        });
        if self.job.keeps_combos { more_combos.or(more_bars) } else { more_bars.or(more_combos) }
    }

    fn bars(&self, size: Size) -> f64 {
        size.chunks.map_or(self.workload.bars(), |chunks| chunks * self.chunk_bars) as f64
    }

    /// How many times as much work another size is.
    fn growth(&self, to: Size) -> f64 {
        let (from, combos) =
            (self.size, self.job.levels[to.level].combos() as f64 / self.level().combos() as f64);
        (self.weights[to.level] / self.weights[from.level]).max(combos) * self.bars(to) / self.bars(from)
    }

    pub fn level(&self) -> &'a Level {
        &self.job.levels[self.size.level]
    }

    /// The share of the series that it runs.
    pub fn bar_share(&self) -> f64 {
        self.bars(self.size) / self.workload.bars() as f64
    }

    /// The job's combos over those that it runs.
    pub fn combo_scale(&self) -> f64 {
        self.job.repeats * self.job.levels[0].combos() as f64 / self.level().combos() as f64
    }

    /// What an amount comes to over the whole job. It has a part for each call, a part for each combo, and a part
    /// for each bar, which follows the counted work of the lines and the combos.
    pub fn whole(&mut self, run: Run) -> Result<f64> {
        let (calls, all_bars, mut per_call) = (&self.level().calls, self.workload.bars(), 0.0);
        let bars = self.size.chunks.map_or(0..all_bars, |chunks| {
            let last = self.workload.bar_range_limit() / self.chunk_bars - chunks;
            let first = match self.workload.recurrences_start() {
                // Further in, running them over the bars before would be most of the sample.
                Some(start) => start.saturating_sub(self.chunk_bars / 8).div_ceil(self.chunk_bars).min(last),
                // The middle of the series first, and then places that spread evenly over it.
                None => ((last + 1) as f64 * (0.5 + self.turns as f64 * GOLDEN_RATIO).fract()) as usize,
            };
            first * self.chunk_bars..(first + chunks) * self.chunk_bars
        });
        self.turns += 1;
        let (sample, few_bars) = (run(calls, bars.clone())?, bars.start..bars.start + self.least_bars);
        let fixed = if self.size.chunks.is_some() { run(calls, few_bars.clone())?.min(sample) } else { 0.0 };
        if self.size.chunks.is_some() && self.size.level > 0 && self.job.keeps_combos {
            per_call =
                run(&calls.iter().map(|call| call[..1].to_vec()).collect::<Vec<_>>(), few_bars)?.min(fixed);
        }
        let bar_scale = match self.size.chunks {
            Some(_) => (all_bars - self.least_bars) as f64 / (bars.len() - self.least_bars) as f64,
            None => 1.0,
        };
        let work_scale = self.job.repeats * self.weights[0] / self.weights[self.size.level];
        Ok(self.job.repeats * per_call
            + self.combo_scale() * (fixed - per_call)
            + work_scale * bar_scale * (sample - fixed))
    }

    /// The seconds that the job would take, and those spent finding out.
    pub fn time(&mut self, run: Run) -> Result<(f64, f64)> {
        let (least, mut spent) = (self.least_seconds, 0.0);
        let seconds = self.whole(&mut |calls, bars| {
            let (seconds, taken) = repeated(least, || run(calls, bars.clone()))?;
            spent += taken;
            Ok(seconds)
        })?;
        Ok((seconds, spent))
    }
}

/// More than half the series is not.
fn worth_scaling(chunks: usize, workload: &Workload, chunk_bars: usize) -> Option<usize> {
    Some(chunks).filter(|&chunks| chunks <= workload.bar_range_limit() / chunk_bars / 2)
}

/// Grows the samples, always the quickest, until timing each once would take more than `seconds` in all. A small sample
/// on a large card is nearly all fixed cost, so no rate is taken from one: it grows until it fills its time.
/// `run` is told which sampler it serves. Returns the seconds that timing each once will take.
pub fn share_out(
    samplers: &mut [Sampler],
    seconds: f64,
    mut run: impl FnMut(usize, &[Vec<usize>], Range<usize>) -> Result<f64>,
) -> Result<f64> {
    let allowance = (seconds / samplers.len() as f64).max(LEAST_ALLOWANCE);
    let mut time =
        |index: usize, sampler: &mut Sampler| Ok(sampler.time(&mut |calls, bars| run(index, calls, bars))?.1);
    // The first run also warms the engine up.
    let warmed =
        |(index, sampler): (usize, &mut Sampler)| time(index, sampler).and_then(|_| time(index, sampler));
    let mut costs: Vec<f64> = samplers.iter_mut().enumerate().map(warmed).collect::<Result<_>>()?;
    let overruns: Vec<f64> = costs.iter().map(|cost| (cost - allowance).max(0.0)).collect();
    loop {
        let grown = |(index, sampler): (usize, &Sampler)| {
            sampler.larger().map(|size| (index, size, costs[index] * sampler.growth(size)))
        };
        let Some((index, size, most)) =
            samplers.iter().enumerate().filter_map(grown).min_by(|a, b| a.2.total_cmp(&b.2))
        else {
            break;
        };
        // One whose smallest sample overruns its share must not starve the others.
        let taken =
            |(other, &cost): (usize, &f64)| if other == index { most } else { cost - overruns[other] };
        if costs.iter().enumerate().map(taken).sum::<f64>() > allowance * samplers.len() as f64 {
            break;
        }
        samplers[index].size = size;
        // A kernel that is compiled on the way, or another program, must not stop it growing.
        costs[index] = time(index, &mut samplers[index])?.min(most);
    }
    let least = LEAST_SECONDS.min(allowance / 3.0);
    samplers.iter_mut().for_each(|sampler| (sampler.turns, sampler.least_seconds) = (0, least));
    Ok(costs.iter().map(|cost| cost.max(least)).sum())
}
