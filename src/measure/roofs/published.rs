//! A workload's arithmetic intensity, counted the published way.

use super::record::PublishedCount;
use crate::plan::Workload;

/// All zero for a rule with no pair of WMA stacks.
pub fn published_count(workload: &Workload) -> PublishedCount {
    let (mut all, mut shared) = ([0.0; 2], [0.0; 2]);
    let signals = workload.warm.iter().map(|&combo| workload.grid.combo(combo));
    for (timeframe, gap) in
        signals.flat_map(|combo| workload.comparisons(combo)).filter_map(|it| it.collapsed())
    {
        let (Some(left), Some(right)) = (gap.left.stack(), gap.right.stack()) else { continue };
        let candles = workload.candles(timeframe).count() as f64;
        let count = |total: &mut [f64; 2], length: usize| {
            *total = [total[0] + 2.0 * length as f64 * candles, total[1] + 8.0 * candles];
        };
        left.passes().chain(right.passes()).for_each(|length| count(&mut all, length));
        let mut inner = left.terms().map(|term| term.1.length());
        if let Some(length) = inner.find(|&length| right.terms().any(|term| term.1.length() == length)) {
            count(&mut shared, length);
        }
    }
    PublishedCount {
        flops: all[0] - shared[0],
        bytes: all[1] - shared[1],
        intensity_over_all_passes: all[0] / all[1].max(1.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Grid, Series};

    #[test]
    fn the_single_grid_gives_the_published_count() {
        let (series, grid) = (Series::synthetic(150_000, 42).unwrap(), Grid::builder().build().unwrap());
        let count = published_count(&Workload::new(&series, &grid).unwrap());
        let found = format!(
            "{:.2} {} {:.2} {:.2}",
            count.flops / 1e9,
            count.bytes / 1e6,
            count.flops / count.bytes,
            count.intensity_over_all_passes
        );
        assert_eq!(found, "6.21 576 10.78 11.07");
    }
}
