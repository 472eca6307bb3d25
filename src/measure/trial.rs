//! Times a job within an allowance: all of it if that fits, and else a part, which is scaled to the whole.

use std::ops::Range;

use super::calls::{Calls, Level};
use super::needs::instructions;
use super::rounds::{LEAST_SECONDS, wall_clock_for};
use crate::engine::{Engine, EngineKind};
use crate::error::Result;
use crate::plan::{Averaging, Workload};

/// Anything quicker is mostly the cost of waking threads.
const LEAST_ALLOWANCE: f64 = 0.005;
/// The share of its allowance with which a trial is tried, before its size is settled.
const PROBE_SHARE: f64 = 0.25;
/// A trial may run this far past its allowance to keep all of a search's combos, or all of a small call's bars.
const SLACK: f64 = 2.0;
/// Eight strips. No device runs fewer invocations together, so fewer bars would cost as much.
const DEVICE_LEAST_BARS: usize = 256;
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

pub struct Trial<'a> {
    workload: &'a Workload<'a>,
    job: &'a Calls,
    /// Each level's counted cost.
    weights: Vec<f64>,
    chunk_bars: usize,
    /// The bars of the run that shows the fixed cost. On a device they are a few, so that every kernel is launched.
    least_bars: usize,
    level: usize,
    /// The chunks in its bar range. `None` runs every bar.
    chunks: Option<usize>,
    /// The seconds that the latest run would take over no bars and for each bar, per unit of weight.
    rates: [f64; 2],
    least_seconds: f64,
    turns: usize,
}

impl<'a> Trial<'a> {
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
        let on_device = averaging.is_some();
        let weight = |level: &Level| match averaging {
            Some(averaging) => level.calls.iter().map(|call| instructions(workload, averaging, call)).sum(),
            None => level.work(workload).iter().map(|work| kind.cost(work)).sum(),
        };
        let weights = job.levels.iter().map(weight).collect();
        let (level, rates) = (job.levels.len() - 1, [0.0; 2]);
        let mut trial = Self {
            workload,
            job,
            weights,
            chunk_bars,
            least_bars: if on_device { DEVICE_LEAST_BARS } else { 0 },
            level,
            chunks: None,
            rates,
            least_seconds: 0.0,
            turns: 0,
        };
        trial.chunks = trial.bar_range_of(1);
        trial
    }

    /// For work that has a fixed cost only once it launches a kernel.
    pub fn launching(self) -> Self {
        Self { least_bars: DEVICE_LEAST_BARS, ..self }
    }

    fn most_chunks(&self) -> usize {
        self.workload.bar_range_limit() / self.chunk_bars
    }

    /// More than half the series is not worth scaling.
    fn bar_range_of(&self, chunks: usize) -> Option<usize> {
        Some(chunks.max(1)).filter(|&chunks| chunks <= self.most_chunks() / 2)
    }

    /// A bar range is also run for its fixed cost.
    fn cost(&self, level: usize, chunks: Option<usize>) -> f64 {
        let (runs, bars) = chunks.map_or((1.0, self.workload.bars()), |it| (2.0, it * self.chunk_bars));
        self.weights[level] * (runs * self.rates[0] + bars as f64 * self.rates[1])
    }

    fn fit(&mut self, allowance: f64) {
        let (least, last) = (self.bar_range_of(1).filter(|_| self.job.keeps_combos), self.weights.len() - 1);
        let [combo_slack, bar_slack] = if self.job.keeps_combos { [SLACK, 1.0] } else { [1.0, SLACK] };
        self.level =
            (0..last).find(|&level| self.cost(level, least) <= combo_slack * allowance).unwrap_or(last);
        let spare = allowance / self.weights[self.level] - 2.0 * self.rates[0];
        let chunks = (spare / self.rates[1] / self.chunk_bars as f64) as usize;
        let is_whole =
            self.cost(self.level, None) <= (bar_slack * allowance).max(self.cost(self.level, Some(1)));
        self.chunks = self.bar_range_of(chunks).filter(|_| !is_whole);
    }

    pub fn level(&self) -> &'a Level {
        &self.job.levels[self.level]
    }

    /// The share of the series that it runs.
    pub fn bar_share(&self) -> f64 {
        self.chunks.map_or(1.0, |it| (it * self.chunk_bars) as f64 / self.workload.bars() as f64)
    }

    /// The job's combos over those that it runs.
    pub fn combo_scale(&self) -> f64 {
        self.job.repeats * self.job.levels[0].combos() as f64 / self.level().combos() as f64
    }

    /// The same by their counted cost, which allows for what a sample shares less of.
    pub fn cost_scale(&self) -> f64 {
        self.job.repeats * self.weights[0] / self.weights[self.level]
    }

    /// The middle of the series first, and then places that spread evenly over it.
    fn next_bar_range(&mut self) -> Option<Range<usize>> {
        let (chunks, place) = (self.chunks?, (0.5 + self.turns as f64 * GOLDEN_RATIO).fract());
        let first = ((self.most_chunks() - chunks + 1) as f64 * place) as usize;
        self.turns += 1;
        Some(first * self.chunk_bars..(first + chunks) * self.chunk_bars)
    }

    /// What an amount that grows with the bars comes to over all of them, and the part of it that does not grow.
    pub fn over_all_bars(&mut self, mut amount: impl FnMut(&Level) -> Result<f64>) -> Result<[f64; 2]> {
        let (workload, level) = (self.workload, self.level());
        let Some(bars) = self.next_bar_range() else { return Ok([amount(level)?, 0.0]) };
        let within = workload.on_bar_range(bars.clone(), || amount(level))?;
        let fixed =
            workload.on_bar_range(bars.start..bars.start + self.least_bars, || amount(level))?.min(within);
        let scale = (workload.bars() - self.least_bars) as f64 / (bars.len() - self.least_bars) as f64;
        Ok([fixed + (within - fixed) * scale, fixed])
    }

    /// The seconds that the job would take, and those spent finding out.
    pub fn time(&mut self, mut run: impl FnMut(&[usize]) -> Result<()>) -> Result<(f64, f64)> {
        let (least, mut spent) = (self.least_seconds, 0.0);
        let [seconds, fixed] = self.over_all_bars(|level| {
            let (seconds, taken) =
                wall_clock_for(least, || level.calls.iter().try_for_each(|call| run(call)))?;
            spent += taken;
            Ok(seconds)
        })?;
        self.rates =
            [fixed, (seconds - fixed) / self.workload.bars() as f64].map(|it| it / self.weights[self.level]);
        Ok((seconds * self.cost_scale(), spent))
    }
}

/// Sizes the trials so that timing each once takes about `seconds` in all. `run` makes one trial's call.
/// Returns the seconds that this is planned to take, which are fewer if all fit whole.
pub fn share_out(
    trials: &mut [Trial],
    seconds: f64,
    mut run: impl FnMut(usize, &[usize]) -> Result<()>,
) -> Result<f64> {
    for share in [PROBE_SHARE, 1.0] {
        for (index, trial) in trials.iter_mut().enumerate() {
            trial.time(|call| run(index, call))?;
        }
        let wanted = trials.iter().map(|trial| trial.cost(0, None).max(LEAST_SECONDS)).collect();
        let allowance = fair_cap(wanted, seconds).max(LEAST_ALLOWANCE);
        for trial in &mut *trials {
            trial.fit(share * allowance);
            trial.least_seconds = if share < 1.0 { 0.0 } else { LEAST_SECONDS.min(allowance / 2.0) };
        }
    }
    trials.iter_mut().for_each(|trial| trial.turns = 0);
    Ok(trials.iter().map(|trial| trial.cost(trial.level, trial.chunks).max(trial.least_seconds)).sum())
}

/// The most that one may have, when the modest get all that they want and the others share the rest.
fn fair_cap(mut wanted: Vec<f64>, mut total: f64) -> f64 {
    wanted.sort_by(|a, b| b.total_cmp(a));
    while let Some(least) =
        wanted.last().filter(|&&least| wanted.len() > 1 && least * wanted.len() as f64 <= total)
    {
        total -= least;
        wanted.pop();
    }
    total / wanted.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::sample::Sample;
    use crate::{Grid, Series};

    #[test]
    fn the_modest_get_all_and_the_rest_share_what_is_left() {
        assert_eq!(fair_cap(vec![50.0, 1.0, 9.0, 2.0], 13.0), 5.0);
        assert_eq!(fair_cap(vec![1.0, 2.0], 13.0), 12.0);
    }

    #[test]
    fn a_search_gives_up_bars_first_and_a_call_combos_and_both_scale_back() {
        let (series, grid) = (Series::synthetic(100_001, 1).unwrap(), Grid::builder().build().unwrap());
        let workload = Workload::new(&series, &grid).unwrap();
        let jobs = [Calls::search(&workload, 1 << 16), Calls::call(&workload, &Sample::new(&workload, 1), 1)];
        for (job, allowance, expected) in [
            (&jobs[0], 1.01, (80, None)),
            (&jobs[0], 0.355, (80, Some(35))),
            (&jobs[0], 0.001, (8, Some(1))),
            (&jobs[1], 0.4, (26, None)),
        ] {
            let mut trial = Trial::new(&workload, job, (EngineKind::CpuSliding, None), 1000);
            // The whole job takes a second.
            trial.rates = [0.0, 1.0 / trial.weights[0] / 100_001.0];
            trial.fit(allowance);
            assert_eq!((trial.level().combos(), trial.chunks), expected);
            let amount = |level: &Level| Ok((level.combos() * (7 + workload.computed_bars().len())) as f64);
            let found = trial.over_all_bars(amount).unwrap()[0] * trial.combo_scale() / job.repeats;
            assert!((found / (80.0 * 100_008.0) - 1.0).abs() < 1e-12);
        }
    }
}
