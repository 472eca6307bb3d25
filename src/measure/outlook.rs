//! What a whole search of any size would take on each engine, from its sample run.

use std::collections::BTreeMap;

use super::model::{Advice, Forecast, GPU, Interval, Line, Model};
use super::sample_run::{SampleRun, Sampled, WholeJob};
use crate::limits::{SEARCH_BATCH, TABLE_ROWS};
use crate::statistics::{median, median_error};

/// A forecast's range is this many standard errors of its rounds' median, and no less than this share.
const ERRORS: f64 = 3.0;
const LEAST_SPREAD: f64 = 0.4;
/// The least where combos that share work were thinned, a few symbols stand for all, or other cores are assumed.
const ROUGH_SPREAD: f64 = 0.6;
/// Starting and ending the program, printing its table, and touching its memory for the first time.
const PROCESS_SECONDS: f64 = 0.008;
/// The share of its cores that a search was measured to keep busy, on 16.
const BUSY_CORES: f64 = 0.76;

#[derive(Clone)]
pub struct Outlook {
    /// Of the search that is forecast, and of the grid that was sampled.
    pub combos: usize,
    pub measured: usize,
    pub engines: BTreeMap<String, SearchLine>,
}

/// Seconds by the number of combos, start-up included.
#[derive(Clone, Copy)]
pub struct SearchLine {
    pub line: Line,
    startup_seconds: f64,
    /// The share by which it may be off.
    spread: f64,
}

/// How many times as long the work of some threads takes on this many cores of the same kind.
pub fn slowness(threads: usize, cores: usize) -> f64 {
    threads as f64
        / if cores > threads { (threads as f64).max(BUSY_CORES * cores as f64) } else { cores as f64 }
}

impl SearchLine {
    fn scaled(self, direction: f64) -> Line {
        let factor = (1.0 + self.spread).powf(direction);
        Line { intercept: factor * self.line.intercept, slope: factor * self.line.slope }
    }

    pub fn seconds(self, combos: usize) -> Interval {
        let [low, value, high] = [-1.0, 0.0, 1.0].map(|direction| self.scaled(direction).at(combos as f64));
        Interval { value, low, high }
    }
}

impl Outlook {
    /// `startup` holds each engine's one-off cost in seconds.
    pub fn new(
        sample_run: &SampleRun,
        model: &Model,
        startup: &BTreeMap<String, f64>,
        combos: usize,
    ) -> Self {
        let measured = sample_run.combos as f64;
        let line = |(name, found): (&String, &Sampled)| {
            let (seconds, calls) = (median(&found.samples), model.fits.get(name).map(|fit| fit.line));
            // Only the part that grows with the combos is scaled to another size of search.
            let fixed = match calls {
                Some(calls) if !sample_run.shares_work && sample_run.combos <= model.largest_batch() => {
                    calls.intercept / calls.at(measured) * seconds
                }
                _ => calls.map_or(0.0, |calls| calls.intercept).min(seconds / 2.0),
            };
            let startup_seconds = sample_run.preparation_seconds + startup.get(name).unwrap_or(&0.0);
            // A search that fits the table gets its mark-to-market figures in the one pass.
            let spared = if combos.max(sample_run.combos) <= TABLE_ROWS { seconds } else { 0.0 };
            let intercept =
                PROCESS_SECONDS + startup_seconds + (median(&found.table_samples) - spared).max(0.0) + fixed;
            let is_thinned =
                sample_run.shares_work && found.combo_share < 1.0f64.min(SEARCH_BATCH as f64 / measured);
            let least = if is_thinned { ROUGH_SPREAD } else { LEAST_SPREAD };
            let spread = (ERRORS * median_error(&found.samples) / seconds).max(least);
            let line = Line { intercept, slope: (seconds - fixed) / measured };
            (name.clone(), SearchLine { line, startup_seconds, spread })
        };
        Self { combos, measured: sample_run.combos, engines: sample_run.engines.iter().map(line).collect() }
    }

    /// Makes it that of a job of many searches, each of which loads a series and sets its engine up.
    pub fn repeated(mut self, job: &WholeJob, sample_run: &SampleRun, device_seconds: f64) -> Self {
        for (name, search) in &mut self.engines {
            let once = if name == GPU { device_seconds } else { 0.0 };
            let alone = search.startup_seconds - once + median(&sample_run.engines[name].samples);
            let each = job.samples.get(name).map_or(alone, |samples| median(samples));
            let line = Line { intercept: PROCESS_SECONDS + once, slope: each / self.measured as f64 };
            *search = SearchLine { line, startup_seconds: once, spread: search.spread.max(ROUGH_SPREAD) };
        }
        self
    }

    /// The CPU alone, on a machine whose search takes this many times as long.
    pub fn on_host(&self, slowness: f64) -> Self {
        let scaled = |(name, search): (&str, SearchLine)| {
            let line = Line { slope: slowness * search.line.slope, ..search.line };
            (name.into(), SearchLine { line, spread: search.spread.max(ROUGH_SPREAD), ..search })
        };
        Self { engines: self.cpus().map(scaled).collect(), ..*self }
    }

    pub fn cpus(&self) -> impl Iterator<Item = (&str, SearchLine)> {
        self.engines.iter().filter(|(name, _)| *name != GPU).map(|(name, &search)| (&name[..], search))
    }

    /// The CPU engine that finishes first.
    pub fn best_cpu(&self) -> (&str, SearchLine) {
        self.best_cpu_at(self.combos as f64)
    }

    pub fn best_cpu_at(&self, combos: f64) -> (&str, SearchLine) {
        let best = self.cpus().min_by(|a, b| a.1.line.at(combos).total_cmp(&b.1.line.at(combos)));
        best.expect("a CPU engine was sampled")
    }

    /// The size of search from which the GPU beats every CPU engine.
    pub fn gpu_wins_from(&self) -> Option<Interval> {
        let gpu = self.engines.get(GPU)?;
        let size = |luck: f64| gpu.scaled(-luck).wins_from(self.cpus().map(|(_, cpu)| cpu.scaled(luck)));
        let [low, value, high] = [1.0, 0.0, -1.0].map(size);
        Some(Interval { value, low, high })
    }

    /// Corrects what small calls alone would advise.
    pub fn correct(&self, mut advice: Advice) -> Advice {
        advice.engines.retain(|forecast| !self.engines.contains_key(&forecast.engine));
        advice.engines.extend(self.engines.iter().map(|(name, search)| Forecast {
            engine: name.clone(),
            batch: self.combos.min(SEARCH_BATCH),
            startup_seconds: search.startup_seconds,
            seconds: search.seconds(self.combos),
        }));
        advice.engines.sort_by(|a, b| a.engine.cmp(&b.engine));
        Advice { gpu_wins_from: self.gpu_wins_from(), ..advice }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::model::{Point, Roles};

    #[test]
    fn the_gpu_must_also_beat_the_engine_that_is_best_only_for_larger_searches() {
        let engine = |(name, intercept, slope): (&str, f64, f64)| {
            (name.into(), SearchLine { line: Line { intercept, slope }, startup_seconds: 0.0, spread: 0.0 })
        };
        let engines = [("nimble", 0.0, 4.0), ("steady", 20.0, 2.0), (GPU, 120.0, 1.0)].map(engine).into();
        let outlook = Outlook { combos: 5, measured: 5, engines };
        assert_eq!((outlook.best_cpu().0, outlook.gpu_wins_from().unwrap().value), ("nimble", 100.0));
    }

    #[test]
    fn the_sample_run_overrules_small_calls_and_a_small_grid_keeps_its_cost_per_call() {
        let point = |batch: usize| {
            let (cpu, gpu) = (0.008 * batch as f64, 0.09 + 0.001 * batch as f64);
            Point::new(batch, [("cpu".into(), vec![cpu]), ("gpu".into(), vec![gpu])].into())
        };
        let model = Model::new([1, 4, 16].map(point).into(), Roles::TABLE);
        let advice = |measured, shares_work, seconds: [f64; 2], combos| {
            let sampled = |seconds| Sampled {
                samples: vec![seconds],
                combo_share: 1.0,
                bar_share: 1.0,
                table_samples: vec![0.25],
            };
            let engines = [("cpu".into(), sampled(seconds[0])), ("gpu".into(), sampled(seconds[1]))].into();
            let sample_run = SampleRun {
                whole_job: None,
                combos: measured,
                shares_work,
                preparation_seconds: 0.25,
                engines,
            };
            let startup = [("gpu".into(), 3.0)].into();
            Outlook::new(&sample_run, &model, &startup, combos).correct(model.advice(combos, &startup))
        };
        for (advice, expected) in [
            (advice(1000, true, [1.0, 2.0], 1000), [1.508, 5.508, f64::INFINITY]),
            (advice(10, false, [0.08, 0.1], 1000), [8.508, 4.598, 3.09 / 0.007]),
        ] {
            let found = [advice.engines[0].seconds, advice.engines[1].seconds, advice.gpu_wins_from.unwrap()];
            for (found, expected) in found.into_iter().zip(expected) {
                assert!(found.value == expected || (found.value - expected).abs() < 1e-6, "{found:?}");
                assert!([found.low, found.value, found.high].is_sorted());
            }
        }
    }
}
