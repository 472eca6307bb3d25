//! The engines' lines together, and the figures of the speedup.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::line::{Interval, Line, LineFit};
use crate::statistics::{extent, median};

/// Seconds per call at one batch size, by engine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub batch: usize,
    /// The samples' medians.
    pub seconds: BTreeMap<String, f64>,
    pub samples: BTreeMap<String, Vec<f64>>,
}

impl Point {
    pub fn new(batch: usize, samples: BTreeMap<String, Vec<f64>>) -> Self {
        Self {
            batch,
            seconds: samples.iter().map(|(name, values)| (name.clone(), median(values))).collect(),
            samples,
        }
    }
}

pub const GPU: &str = "gpu";

/// Which CPU engines the speedup is split over.
#[derive(Clone, Copy, Debug)]
pub struct Roles {
    pub naive: &'static str,
    /// It runs the same algorithm as the GPU.
    pub baseline: &'static str,
    /// The same in the GPU's precision.
    pub narrow: &'static str,
}

impl Roles {
    pub const SWEEP: Self = Self { naive: "cpu-per-bar", baseline: "cpu-collapsed", narrow: "cpu-fp32" };
    pub const TABLE: Self = Self { naive: "naive", baseline: "cpu", narrow: "cpu-fp32" };
}

/// The figures of `S(B) = aB / (O + bB)`, with times in seconds. Those of an engine that was not measured are absent.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct BatchFit {
    /// O, the GPU's cost per call.
    #[serde(rename = "O")]
    pub overhead: Option<Interval>,
    /// The CPU's cost per combo.
    pub a: Option<Interval>,
    /// The GPU's cost per combo.
    pub b: Option<Interval>,
    /// The CPU's cost per call.
    pub cpu_intercept: Option<Interval>,
    /// The speedup as the batch grows, a/b.
    pub ceiling: Option<Interval>,
    /// The batch size at half that speedup, O/b.
    pub ridge: Option<Interval>,
    /// The batch size at which the two fitted lines cross.
    pub break_even: Option<Interval>,
}

/// The speedup over the obvious loop, as factors.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Decomposition {
    /// The batch size at which they were measured.
    pub batch: usize,
    /// What the collapsed algorithm gains on the CPU.
    pub algorithm: f64,
    /// What the GPU gains over that.
    pub hardware: Option<f64>,
    /// `algorithm × hardware`.
    pub total: Option<f64>,
    /// The part of `hardware` that fp32 gains on the CPU.
    pub precision: Option<f64>,
    /// The rest of it.
    pub device: Option<f64>,
}

pub struct Model {
    /// In rising order of batch size.
    pub points: Vec<Point>,
    pub roles: Roles,
    pub fits: BTreeMap<String, LineFit>,
}

impl Model {
    /// Fits each engine that was timed at two batch sizes or more.
    pub fn new(points: Vec<Point>, roles: Roles) -> Self {
        let mut observed: BTreeMap<&String, Vec<(f64, &[f64])>> = BTreeMap::new();
        for point in &points {
            for (name, samples) in &point.samples {
                observed.entry(name).or_default().push((point.batch as f64, samples));
            }
        }
        let fittable = observed.into_iter().filter(|(_, observations)| observations.len() >= 2);
        let fits = fittable
            .zip(0..)
            .map(|((name, observations), seed)| (name.clone(), LineFit::new(&observations, seed)));
        Self { fits: fits.collect(), points, roles }
    }

    pub fn largest_batch(&self) -> usize {
        self.points.last().map_or(1, |point| point.batch)
    }

    /// The CPU engine that is fastest at the largest batch size.
    pub fn best_cpu(&self) -> &str {
        let time = |fit: &LineFit| fit.line.at(self.largest_batch() as f64);
        let cpus = self.fits.iter().filter(|(name, _)| *name != GPU);
        cpus.min_by(|a, b| time(a.1).total_cmp(&time(b.1))).map_or(self.roles.baseline, |(name, _)| name)
    }

    /// Naive, baseline and best, as far as they were measured and differ.
    pub fn rivals(&self) -> Vec<&str> {
        let mut rivals = vec![self.roles.naive, self.roles.baseline];
        rivals.extend(Some(self.best_cpu()).filter(|best| !rivals.contains(best)));
        rivals.retain(|name| self.fits.contains_key(*name));
        rivals
    }

    /// A figure of two engines' lines.
    pub fn versus(&self, slower: &str, faster: &str, figure: impl Fn(Line, Line) -> f64) -> Option<Interval> {
        Some(self.fits.get(slower)?.joint(self.fits.get(faster)?, figure))
    }

    pub fn ceiling(&self, cpu: &str) -> Option<Interval> {
        self.versus(cpu, GPU, |cpu, gpu| cpu.slope / gpu.slope)
    }

    /// Where the lines cross: zero if the GPU is ahead from the start, infinite if it never catches up.
    pub fn break_even(&self, cpu: &str) -> Option<Interval> {
        self.versus(cpu, GPU, Line::crossing)
    }

    pub fn ridge(&self) -> Option<Interval> {
        Some(self.fits.get(GPU)?.interval(|line| line.intercept / line.slope))
    }

    pub fn summary(&self) -> BatchFit {
        let of = |name: &str, figure: fn(Line) -> f64| self.fits.get(name).map(|fit| fit.interval(figure));
        let cpu = self.roles.baseline;
        BatchFit {
            overhead: of(GPU, |line| line.intercept),
            a: of(cpu, |line| line.slope),
            b: of(GPU, |line| line.slope),
            cpu_intercept: of(cpu, |line| line.intercept),
            ceiling: self.ceiling(cpu),
            ridge: self.ridge(),
            break_even: self.break_even(cpu),
        }
    }

    /// From the medians at the largest batch size at which the naive engine was timed.
    pub fn decomposition(&self) -> Option<Decomposition> {
        self.points.iter().rev().find_map(|point| {
            let (naive, baseline) =
                (point.seconds.get(self.roles.naive)?, point.seconds.get(self.roles.baseline)?);
            let (narrow, gpu) = (point.seconds.get(self.roles.narrow), point.seconds.get(GPU));
            Some(Decomposition {
                batch: point.batch,
                algorithm: naive / baseline,
                hardware: gpu.map(|gpu| baseline / gpu),
                total: gpu.map(|gpu| naive / gpu),
                precision: narrow.map(|narrow| baseline / narrow),
                device: narrow.zip(gpu).map(|(narrow, gpu)| narrow / gpu),
            })
        })
    }

    /// Whether the GPU's time hardly grows over the sizes timed, which then say nothing of its cost per combo.
    pub fn is_gpu_flat(&self) -> bool {
        const LEAST_GROWTH: f64 = 1.1;
        self.fits.get(GPU).is_some_and(|fit| {
            let (smallest, largest) = extent(fit.batches.iter().copied());
            // Sizes that lie close together could not show growth anyway.
            largest >= 2.0 * smallest && fit.line.at(largest) < LEAST_GROWTH * fit.line.at(smallest)
        })
    }

    /// Where the ridge lies beyond half the largest batch size, a largest size that would resolve the ceiling.
    pub fn wider_batch(&self) -> Option<usize> {
        let (ridge, largest) = (self.ridge()?.value, self.largest_batch() as f64);
        let wanted = (8.0 * ridge).min(256.0 * largest).min(crate::limits::MAX_BATCH.into());
        (ridge > largest / 2.0).then(|| (wanted as usize).next_power_of_two())
    }
}
