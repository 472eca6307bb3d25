//! Times several subjects fairly on a noisy machine.

use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};
use crate::market::random::Random;
use crate::progress::Progress;
use crate::statistics::{median, median_error};

const LEAST_ROUNDS: usize = 3;
/// There are fewer only where those would take this many times the budget, and these seconds.
const OVERRUN: f64 = 1.5;
const FREE_SECONDS: f64 = 1.0;
/// A budget is spread over this many, which leaves room for sizing the samplers.
pub const PLANNED_ROUNDS: f64 = 4.0;
const SETTLED_ROUNDS: usize = 7;
const MOST_ROUNDS: usize = 40;
/// The standard error of a median, relative to it, at which more rounds are not worth their time.
const PRECISION: f64 = 0.01;
/// Shorter work is repeated, so that waking the threads does not count for much.
pub const LEAST_SECONDS: f64 = 0.02;

/// Takes a sample of every subject in each round, in shuffled order, until all are precise or `budget`
/// seconds are spent. `sample` returns its measurement and the seconds that it spent.
pub fn interleave(
    subjects: usize,
    budget: f64,
    progress: Progress,
    mut sample: impl FnMut(usize) -> Result<(f64, f64)>,
) -> Result<Vec<Vec<f64>>> {
    let mut samples = vec![Vec::new(); subjects];
    let (mut order, mut random, mut spent): (Vec<_>, _, _) = ((0..subjects).collect(), Random::new(0), 0.0);
    for round in 1..=MOST_ROUNDS {
        random.shuffle(&mut order);
        for (done, &subject) in order.iter().enumerate() {
            let rounds_done = (round - 1) as f64 + done as f64 / subjects as f64;
            progress(
                &format!("timing, round {round}"),
                f64::min(spent / budget, rounds_done / LEAST_ROUNDS as f64),
            );
            let (measurement, seconds) = sample(subject)?;
            samples[subject].push(measurement);
            spent += seconds;
        }
        let precise = samples.iter().all(|values| median_error(values) <= PRECISION * median(values));
        let next_round_ends = spent + spent / round as f64;
        let limit = if round >= LEAST_ROUNDS { budget } else { (OVERRUN * budget).max(FREE_SECONDS) };
        if next_round_ends > limit || round >= SETTLED_ROUNDS && precise {
            break;
        }
    }
    Ok(samples)
}

pub fn seconds_of(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// The seconds that `work` takes, and the seconds spent finding out.
pub fn wall_clock(mut work: impl FnMut() -> Result<()>) -> Result<(f64, f64)> {
    repeated(LEAST_SECONDS, || seconds_of(&mut work))
}

/// The same for work that returns its own time, which is repeated for at least this many seconds.
pub fn repeated(least: f64, mut work: impl FnMut() -> Result<f64>) -> Result<(f64, f64)> {
    let (mut seconds, mut repeats) = (work()?, 1.0);
    while seconds < least {
        (seconds, repeats) = (seconds + work()?, repeats + 1.0);
    }
    Ok((seconds / repeats, seconds))
}

pub fn one_thread() -> Result<ThreadPool> {
    ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .map_err(|error| Error::input(format!("a thread would not start: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::model::{Model, Point, Roles};

    #[test]
    fn a_fake_clock_gives_back_its_own_model() {
        let (batches, mut noise) = ([1, 2, 4, 8, 16, 32, 64], Random::new(3));
        let samples = interleave(14, 1e9, &|_, _| (), |subject| {
            let batch = batches[subject / 2] as f64;
            let seconds = if subject % 2 == 0 { 1e-5 + 4e-3 * batch } else { 5e-3 + 1e-3 * batch };
            Ok((seconds * (1.0 + 0.002 * noise.normal()), seconds))
        });
        let samples = samples.unwrap();
        assert_eq!(samples[0].len(), SETTLED_ROUNDS);
        let point = |(batch, pair): (usize, &[Vec<f64>])| {
            Point::new(batch, [("cpu".into(), pair[0].clone()), ("gpu".into(), pair[1].clone())].into())
        };
        let model = Model::new(batches.into_iter().zip(samples.chunks(2)).map(point).collect(), Roles::TABLE);
        let fit = model.summary();
        let found = [fit.overhead, fit.a, fit.b, fit.ceiling, fit.ridge, fit.break_even];
        for (found, truth) in found.into_iter().zip([5e-3, 4e-3, 1e-3, 4.0, 5.0, 4.99e-3 / 3e-3]) {
            assert!((found.unwrap().value / truth - 1.0).abs() < 0.005, "{found:?} for {truth}");
        }
    }

    #[test]
    fn noisy_subjects_stop_at_the_budget() {
        let mut noise = Random::new(3);
        let samples = interleave(2, 11.0, &|_, _| (), |_| Ok((noise.uniform(), 1.0))).unwrap();
        assert_eq!(samples[1].len(), 5);
        for (budget, seconds, rounds) in [(0.0, 0.01, 3), (4.0, 1.0, 3), (3.0, 1.0, 2), (0.0, 1.0, 1)] {
            assert_eq!(interleave(2, budget, &|_, _| (), |_| Ok((1.0, seconds))).unwrap()[0].len(), rounds);
        }
    }
}
