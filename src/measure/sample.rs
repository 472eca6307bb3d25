//! Which combos are timed, and how they are dealt into calls.

use crate::plan::{Work, Workload};
use crate::statistics::evenly;

/// A grid is timed whole up to this many combos × bars, which is 256 combos on the default series.
const MOST_COMBO_BARS: usize = 256 * 150_000;
const LEAST_COMBOS: usize = 16;

pub struct Sample {
    /// In the order in which they are dealt.
    pub combos: Vec<usize>,
}

impl Sample {
    /// The whole grid or, if that is too large, at least `block` combos of it.
    ///
    /// Where combos share work, they stay in the grid's order, in whole blocks, as a real search would run them.
    /// Otherwise any run of them is a fair mix of cheap and costly ones, so that calls are alike.
    pub fn new(workload: &Workload, block: usize) -> Self {
        let warm = &workload.warm;
        let size =
            (MOST_COMBO_BARS / workload.bars()).clamp(LEAST_COMBOS, 1 << 12).max(block).min(warm.len());
        if workload.shares_work() {
            let (blocks, block) = if size == warm.len() { (1, size) } else { (size / block, block) };
            let start = |index: usize| (2 * index + 1) * (warm.len() - block) / (2 * blocks);
            return Self {
                combos: (0..blocks).flat_map(|index| &warm[start(index)..][..block]).copied().collect(),
            };
        }
        let mut by_cost = evenly(warm, size);
        // Positive floats order as their bits do.
        by_cost.sort_by_cached_key(|&combo| Work::of_call(workload, &[combo]).convolved.to_bits());
        // The golden ratio's multiples spread evenly, however many are taken.
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by_key(|&rank| (rank as u32).wrapping_mul(0x9e37_79b9).wrapping_add(1 << 31));
        Self { combos: order.into_iter().map(|rank| by_cost[rank]).collect() }
    }

    /// Every combo, in calls of `batch`. The last call wraps around to the start.
    pub fn calls(&self, batch: usize) -> Vec<Vec<usize>> {
        let mut dealt = self.combos.iter().copied().cycle();
        (0..self.combos.len().div_ceil(batch)).map(|_| dealt.by_ref().take(batch).collect()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Grid, Series};

    #[test]
    fn calls_are_alike_and_cover_the_grid() {
        let (series, grid) = (Series::synthetic(5000, 1).unwrap(), Grid::builder().build().unwrap());
        let workload = Workload::new(&series, &grid).unwrap();
        let sample = Sample::new(&workload, 64);
        let mut dealt = sample.calls(16).concat();
        for call in sample.calls(16) {
            let mean_rank = call.iter().sum::<usize>() as f64 / 16.0;
            assert!((mean_rank - 39.5).abs() < 5.0, "{call:?}");
        }
        dealt.sort_unstable();
        assert_eq!(dealt, workload.warm);
        assert_eq!(sample.calls(64).concat()[80..], sample.combos[..48]);
    }

    #[test]
    fn a_two_length_grid_is_sampled_in_contiguous_blocks() {
        let series = Series::synthetic(150_000, 1).unwrap();
        let grid = Grid::builder().long_when("sma(2..199) > sma(2..199)").build().unwrap();
        let calls = Sample::new(&Workload::new(&series, &grid).unwrap(), 64).calls(64);
        assert_eq!(calls.len(), 4);
        assert!(calls.iter().all(|call| call.windows(2).all(|pair| pair[1] == pair[0] + 1)));
    }
}
