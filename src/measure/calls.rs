//! The calls that something would make, and ever smaller samples of them.

use std::sync::OnceLock;

use super::sample::Sample;
use crate::plan::{PlacedCombo, Work, Workload, placed_combos};
use crate::statistics::mean;
use crate::statistics::spread;

/// Each sample has about this many times fewer combos than the one before.
const THINNING: usize = 3;
const LEAST_COMBOS: usize = 8;
/// A search of more calls is judged by this many, spread over it.
const MOST_CALLS: usize = 4;
/// Signals that share lines are sampled in runs: eight lengths by eight, with their mirror images.
const RUN_SIGNALS: usize = 128;
const MOST_RUN_COMBOS: usize = 1024;
const RUNS: usize = 8;

pub struct Calls {
    /// The fullest first.
    pub levels: Vec<Level>,
    /// How often the fullest level goes into the job.
    pub repeats: f64,
    /// Whether fewer bars distort it less than fewer combos do.
    pub keeps_combos: bool,
}

pub struct Level {
    pub calls: Vec<Vec<usize>>,
    work: OnceLock<Vec<Work>>,
}

impl Level {
    fn new(calls: Vec<Vec<usize>>) -> Self {
        Self { calls, work: OnceLock::new() }
    }

    /// Each call's, on the CPU.
    pub fn work(&self, workload: &Workload) -> &[Work] {
        self.work.get_or_init(|| self.calls.iter().map(|call| Work::of_call(workload, call)).collect())
    }

    pub fn combos(&self) -> usize {
        self.calls.iter().map(Vec::len).sum()
    }
}

impl Calls {
    /// One average call of `batch` combos.
    pub fn call(workload: &Workload, sample: &Sample, batch: usize) -> Self {
        let (all, least) = (Level::new(sample.calls(batch)), LEAST_COMBOS.div_ceil(batch));
        let mean = |work: &[Work]| mean(work.iter().map(|work| work.convolved));
        let (total, usual) = (all.calls.len(), mean(all.work(workload)));
        let fewer = |&count: &usize| (count > least).then(|| (count / THINNING).max(least));
        // The run of calls that is most like all of them.
        let typical = |count: usize| {
            let distance = |first: &usize| (mean(&all.work(workload)[*first..][..count]) - usual).abs();
            let first = (0..=total - count).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
            Level {
                calls: all.calls[first..][..count].to_vec(),
                work: all.work(workload)[first..][..count].to_vec().into(),
            }
        };
        let levels = std::iter::successors(Some(total), fewer).map(typical).collect();
        Self { levels, repeats: 1.0 / total as f64, keeps_combos: false }
    }

    /// The whole grid in calls of `batch`, as `backtest` makes them.
    pub fn search(workload: &Workload, batch: usize) -> Self {
        Self::of(workload, &workload.warm, batch)
    }

    pub fn of(workload: &Workload, all: &[usize], batch: usize) -> Self {
        let calls: Vec<Vec<usize>> = {
            let real = workload.calls(all, batch);
            spread(&real.iter().collect::<Vec<_>>(), MOST_CALLS)
                .into_iter()
                .map(|call| call.to_vec())
                .collect()
        };
        let signals = if workload.shares_lines() { RUN_SIGNALS } else { 1 };
        let run = (signals * workload.grid.combos_per_signal()).min(MOST_RUN_COMBOS);
        let ordered: Vec<_> = calls.iter().map(|call| placed_combos(workload, call)).collect();
        let most = calls.iter().map(Vec::len).max().unwrap_or(0);
        let fewer = |&combos: &usize| {
            (combos > run.max(LEAST_COMBOS)).then(|| (combos / THINNING).max(run.max(LEAST_COMBOS)))
        };
        let thinned = std::iter::successors(fewer(&most), fewer).map(|kept| {
            // A few large squares share their lines much as the whole grid does.
            let run = if workload.shares_lines() { (kept / RUNS / run).max(1) * run } else { run };
            let thin = |all: &Vec<PlacedCombo>| {
                let runs: Vec<_> = all.chunks(run).collect();
                let runs = spread(&runs, (kept * runs.len() / most).max(1));
                let mut combos: Vec<usize> =
                    runs.concat().iter().map(|placed| placed.combo as usize).collect();
                combos.sort_unstable();
                combos
            };
            ordered.iter().map(thin).collect()
        });
        let mut levels: Vec<_> = [calls].into_iter().chain(thinned).map(Level::new).collect();
        levels.dedup_by_key(|level| level.combos());
        Self { repeats: all.len() as f64 / levels[0].combos() as f64, levels, keeps_combos: true }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Grid, Series};

    #[test]
    fn a_search_keeps_its_real_calls_and_its_samples_keep_mirror_images() {
        let series = Series::synthetic(5000, 1).unwrap();
        let grid = Grid::builder().long_when("sma(2..199) > sma(2..199)").build().unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        let job = Calls::search(&workload, 1 << 16);
        assert!(job.levels[0].calls == [workload.warm.clone()] && job.repeats == 1.0);
        assert!(
            job.levels.is_sorted_by(|more, fewer| more.combos() > fewer.combos())
                && job.levels.last().unwrap().combos() <= 128
        );
        let sample = &job.levels[2].calls[0];
        let is_mirrored = |&&combo: &&usize| sample.contains(&(combo % 198 * 198 + combo / 198));
        assert!(sample.iter().filter(is_mirrored).count() > sample.len() * 95 / 100);
        let long = Calls::search(&workload, 1000);
        let real = workload.calls(&workload.warm, 1000);
        assert!(
            long.levels[0].calls.len() == 4
                && long.levels[0].calls.iter().all(|call| real.contains(&call.into()))
        );
        assert_eq!(long.repeats, 39_204.0 / long.levels[0].combos() as f64);
    }
}
