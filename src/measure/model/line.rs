//! Fits `T(B) = intercept + slope · B` on relative error, and bootstraps it.

use serde::Serialize;

use crate::market::random::Random;
use crate::statistics::{mean, median, median_error, quantile};

const REPLICATES: usize = 2000;
const REWEIGHTINGS: usize = 8;

/// An estimate with its 95% interval. In JSON, an infinite end is `null`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Interval {
    /// The estimate.
    pub value: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end, which is infinite where the data set no limit.
    pub high: f64,
}

impl Interval {
    fn around(value: f64, replicates: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = replicates.filter(|value| !value.is_nan()).collect();
        Self { value, low: quantile(&values, 0.025).min(value), high: quantile(&values, 0.975).max(value) }
    }

    pub(super) fn max(self, other: Self) -> Self {
        Self {
            value: self.value.max(other.value),
            low: self.low.max(other.low),
            high: self.high.max(other.high),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub intercept: f64,
    pub slope: f64,
}

impl Line {
    pub fn at(self, batch: f64) -> f64 {
        self.intercept + self.slope * batch
    }

    /// The size from which `rival` stays below this line. Infinite if it never does.
    pub fn crossing(self, rival: Self) -> f64 {
        if self.slope <= rival.slope {
            return f64::INFINITY;
        }
        ((rival.intercept - self.intercept) / (self.slope - rival.slope)).max(0.0)
    }

    /// The size from which it stays below them all. The best for a small search is seldom the last to be beaten.
    pub fn wins_from(self, rivals: impl IntoIterator<Item = Self>) -> f64 {
        rivals.into_iter().map(|rival| rival.crossing(self)).fold(0.0, f64::max)
    }
}

/// Weighted least squares, with each error taken relative to `scales`.
struct Solver<'a> {
    batches: &'a [f64],
    scales: Vec<f64>,
}

impl Solver<'_> {
    fn weighted_mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        let weights = || self.scales.iter().map(|scale| (self.scales[0] / scale).powi(2));
        weights().enumerate().map(|(index, weight)| weight * value(index)).sum::<f64>()
            / weights().sum::<f64>()
    }

    fn solve(&self, times: &[f64]) -> Line {
        let (batch, time) = (self.weighted_mean(|at| self.batches[at]), self.weighted_mean(|at| times[at]));
        let spread = self.weighted_mean(|at| (self.batches[at] - batch).powi(2));
        let slope = self.weighted_mean(|at| (self.batches[at] - batch) * (times[at] - time)) / spread;
        Line { intercept: time - slope * batch, slope }
    }

    /// The nearest line on which neither cost is negative.
    fn constrain(&self, line: Line) -> Line {
        let (batch, squared) =
            (self.weighted_mean(|at| self.batches[at]), self.weighted_mean(|at| self.batches[at].powi(2)));
        if line.intercept < 0.0 {
            Line { intercept: 0.0, slope: (line.slope + line.intercept * batch / squared).max(0.0) }
        } else if line.slope < 0.0 {
            Line { intercept: line.at(batch).max(0.0), slope: 0.0 }
        } else {
            line
        }
    }
}

/// The best line, and the solver whose scales are that line's own values.
fn reweighted<'a>(batches: &'a [f64], times: &[f64]) -> (Line, Solver<'a>) {
    let mut solver = Solver { batches, scales: times.to_vec() };
    for _ in 0..REWEIGHTINGS {
        let line = solver.constrain(solver.solve(times));
        solver.scales = batches.iter().map(|&batch| line.at(batch)).collect();
    }
    (solver.constrain(solver.solve(times)), solver)
}

pub fn best_line(batches: &[f64], times: &[f64]) -> Line {
    reweighted(batches, times).0
}

pub struct LineFit {
    pub line: Line,
    pub batches: Vec<f64>,
    /// The median at each batch size.
    pub times: Vec<f64>,
    replicates: Vec<Line>,
}

impl LineFit {
    /// Takes each batch size with its samples. There must be two sizes or more.
    ///
    /// The bootstrap is parametric and studentised: with a handful of sizes, resampling their residuals gives
    /// intervals that are far too narrow.
    pub fn new(observations: &[(f64, &[f64])], seed: u64) -> Self {
        let batches: Vec<f64> = observations.iter().map(|observation| observation.0).collect();
        let times: Vec<f64> = observations.iter().map(|observation| median(observation.1)).collect();
        let (line, solver) = reweighted(&batches, &times);
        let free = solver.solve(&times);

        let freedom = batches.len() - 2;
        let squares =
            (0..batches.len()).map(|at| ((times[at] - free.at(batches[at])) / solver.scales[at]).powi(2));
        let from_residuals = squares.sum::<f64>() / freedom.max(1) as f64;
        let from_repeats =
            mean(observations.iter().zip(&times).map(|(seen, time)| (median_error(seen.1) / time).powi(2)));
        let noise = from_residuals.max(from_repeats).sqrt();
        let repeats = observations.iter().map(|observation| observation.1.len() - 1).sum::<usize>();
        let freedom = if freedom == 0 { repeats.max(1) } else { freedom }.min(100);

        let mut random = Random::new(seed);
        let replicates = (0..REPLICATES).map(|_| {
            // How far off the estimate of the noise may itself be.
            let studentised = noise / mean((0..freedom).map(|_| random.normal().powi(2))).sqrt();
            let errors: Vec<f64> =
                solver.scales.iter().map(|scale| scale * studentised * random.normal()).collect();
            let shift = solver.solve(&errors);
            solver.constrain(Line {
                intercept: free.intercept - shift.intercept,
                slope: free.slope - shift.slope,
            })
        });
        let replicates = replicates.collect();
        Self { line, batches, times, replicates }
    }

    pub fn interval(&self, figure: impl Fn(Line) -> f64) -> Interval {
        Interval::around(figure(self.line), self.replicates.iter().map(|&line| figure(line)))
    }

    /// For a figure of two independent fits.
    pub fn joint(&self, other: &Self, figure: impl Fn(Line, Line) -> f64) -> Interval {
        // Offset by one, in case both were drawn from the same seed.
        let pairs = self.replicates.iter().zip(other.replicates.iter().cycle().skip(1));
        Interval::around(figure(self.line, other.line), pairs.map(|(&ours, &theirs)| figure(ours, theirs)))
    }

    /// Each median over the line, less one.
    pub fn residuals(&self) -> impl Iterator<Item = (f64, f64)> {
        self.batches.iter().zip(&self.times).map(|(&batch, time)| (batch, time / self.line.at(batch) - 1.0))
    }

    /// The batch size that lies furthest from the line, with its residual.
    pub fn worst_residual(&self) -> (f64, f64) {
        self.residuals().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simulated(truth: Line, repeats: usize, random: &mut Random) -> LineFit {
        let batches = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
        let samples = batches.map(|batch| {
            (0..repeats).map(|_| truth.at(batch) * (1.0 + 0.05 * random.normal())).collect::<Vec<_>>()
        });
        LineFit::new(&batches.into_iter().zip(samples.iter().map(Vec::as_slice)).collect::<Vec<_>>(), 0)
    }

    #[test]
    fn with_five_percent_noise_the_intervals_cover_the_truth_and_are_not_idly_wide() {
        const TRIALS: usize = 300;
        let (gpu, cpu) = (Line { intercept: 5e-3, slope: 1e-3 }, Line { intercept: 0.0, slope: 4e-3 });
        for repeats in [1, 5] {
            let (mut random, mut covered, mut widths) = (Random::new(7), [0; 3], Vec::new());
            for _ in 0..TRIALS {
                let (gpu_fit, cpu_fit) =
                    (simulated(gpu, repeats, &mut random), simulated(cpu, repeats, &mut random));
                let found = [
                    gpu_fit.interval(|it| it.intercept),
                    cpu_fit.interval(|it| it.slope),
                    gpu_fit.interval(|it| it.slope),
                ];
                for ((count, found), truth) in
                    covered.iter_mut().zip(found).zip([gpu.intercept, cpu.slope, gpu.slope])
                {
                    *count += usize::from((found.low..=found.high).contains(&truth));
                }
                widths.push((found[2].high - found[2].low) / gpu.slope);
            }
            println!("{repeats} repeats: O, a and b covered {covered:?} times in {TRIALS}");
            assert!(covered.iter().all(|&count| count * 10 >= TRIALS * 9), "{covered:?}");
            assert!(median(&widths) < 0.2);
        }
    }

    #[test]
    fn neither_cost_goes_negative() {
        assert_eq!(best_line(&[1.0, 2.0, 4.0], &[1.0, 4.0, 16.0]).intercept, 0.0);
        let falling = best_line(&[1.0, 2.0, 4.0], &[1.1, 1.0, 0.9]);
        assert!(falling.slope == 0.0 && (falling.intercept - 1.0).abs() < 1e-9);
    }
}
