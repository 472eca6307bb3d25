//! What a whole search would cost on each engine.

use std::collections::BTreeMap;

use serde::Serialize;

use super::engines::{GPU, Model};
use super::line::{Interval, Line};
use crate::limits::MAX_BATCH;

/// A batch this many times the ridge spends 95% of its time on combos.
const RIDGES: f64 = 19.0;

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub combos: usize,
    pub engines: Vec<Forecast>,
    /// The size of search from which the GPU beats every CPU engine, start-up included.
    pub gpu_wins_from: Option<Interval>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Forecast {
    pub engine: String,
    pub batch: usize,
    pub startup_seconds: f64,
    pub seconds: Interval,
}

impl Line {
    /// The smallest power of two that makes the fixed cost negligible.
    pub fn ample_batch(self) -> usize {
        ((RIDGES * self.intercept / self.slope).min(MAX_BATCH.into()).ceil() as usize).next_power_of_two()
    }
}

impl Model {
    /// `startup` holds each engine's one-off cost in seconds.
    pub fn advice(&self, combos: usize, startup: &BTreeMap<String, f64>) -> Advice {
        let startup = |name: &str| startup.get(name).copied().unwrap_or(0.0);
        // Calls are never smaller than the largest that was timed: there the line is known to hold.
        let batch = |name: &str| self.fits[name].line.ample_batch().max(self.largest_batch());
        let is_known = |name: &str| name != GPU || !self.is_gpu_flat();
        let engines = self.fits.iter().filter(|(name, _)| is_known(name)).map(|(name, fit)| {
            let batch = batch(name).min(combos);
            let search = |line: Line| {
                startup(name) + combos.div_ceil(batch) as f64 * line.intercept + combos as f64 * line.slope
            };
            Forecast {
                engine: name.clone(),
                batch,
                startup_seconds: startup(name),
                seconds: fit.interval(search),
            }
        });
        let over_search = |name: &str, line: Line| Line {
            intercept: startup(name) + line.intercept,
            slope: line.slope + line.intercept / batch(name) as f64,
        };
        let against = |cpu: &String| {
            self.versus(cpu, GPU, |ours, theirs| over_search(cpu, ours).crossing(over_search(GPU, theirs)))
        };
        let gpu_wins_from =
            self.fits.keys().filter(|name| *name != GPU).filter_map(against).reduce(Interval::max);
        Advice { combos, engines: engines.collect(), gpu_wins_from: gpu_wins_from.filter(|_| is_known(GPU)) }
    }
}

#[cfg(test)]
mod tests {
    use crate::measure::model::{Model, Point, Roles};

    #[test]
    fn start_up_counts_towards_the_whole_search() {
        let point = |batch: usize| {
            let (cpu, gpu) = (0.004 * batch as f64, 0.005 + 0.001 * batch as f64);
            Point::new(batch, [("cpu".into(), vec![cpu]), ("gpu".into(), vec![gpu])].into())
        };
        let advice = Model::new([1, 4, 16].map(point).into(), Roles::TABLE)
            .advice(1280, &[("gpu".into(), 3.0)].into());
        let (cpu, gpu) = (&advice.engines[0], &advice.engines[1]);
        assert_eq!(gpu.batch, 128);
        assert!((cpu.seconds.value - 5.12).abs() < 1e-9 && (gpu.seconds.value - 4.33).abs() < 1e-9);
        assert!((advice.gpu_wins_from.unwrap().value - 3.005 / (0.003 - 0.005 / 128.0)).abs() < 1e-6);
    }

    #[test]
    fn the_gpu_must_beat_every_cpu_engine() {
        let point = |batch: usize| {
            let lines = [("cpu", 4.0), ("nimble", 5.0), ("gpu", 1.0)];
            let time = |(name, each): (&str, f64)| (name.into(), vec![each * batch as f64]);
            Point::new(batch, lines.map(time).into())
        };
        // The best on calls is beaten at 10 combos, since it is slow to start, and the other only at 20.
        let startup = [("cpu".into(), 50.0), ("gpu".into(), 80.0)].into();
        let advice = Model::new([1, 4, 16].map(point).into(), Roles::TABLE).advice(100, &startup);
        assert!((advice.gpu_wins_from.unwrap().value - 20.0).abs() < 1e-6);
    }
}
