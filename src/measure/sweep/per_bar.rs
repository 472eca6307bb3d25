//! Times `cpu-per-bar`, which is too slow for even one chunk of bars, on the last few.

use crate::engine::{OnBars, PerBar, totals};
use crate::error::Result;
use crate::measure::rounds::seconds_of;
use crate::measure::sample::Sample;
use crate::plan::Workload;

pub struct PerBarTimer<'a> {
    workload: &'a Workload<'a>,
    sample: Sample,
    engine: PerBar<'a>,
    first_bar: usize,
    /// The whole series' multiply-adds over those of the bars that are timed.
    scale: f64,
    /// Those of a usual combo over those of one that is timed.
    mix: f64,
}

impl<'a> PerBarTimer<'a> {
    /// It runs the sample's first `count` combos, from `first_bar` on.
    pub fn new(workload: &'a Workload, sample: &Sample, count: usize, first_bar: usize) -> Self {
        let mean_cost = |combos: &[usize], first_bar: usize| {
            let comparisons =
                combos.iter().flat_map(|&combo| workload.comparisons(workload.grid.combo(combo)));
            let bars = |comparison| workload.bars() - workload.defined(comparison).start.max(first_bar);
            let costs = comparisons.map(|it| it.multiply_adds_by_definition() as f64 * bars(it) as f64);
            costs.sum::<f64>() / combos.len() as f64
        };
        let combos = sample.combos[..count].to_vec();
        let whole = mean_cost(&combos, 0);
        let (scale, mix) = (whole / mean_cost(&combos, first_bar), mean_cost(&sample.combos, 0) / whole);
        Self {
            workload,
            sample: Sample { combos },
            engine: PerBar::new(workload, first_bar),
            first_bar,
            scale,
            mix,
        }
    }

    /// Seconds per call over one pass of the sample, and the seconds spent.
    pub fn time(&mut self, batch: usize) -> Result<(f64, f64)> {
        let (workload, mut calls, size) = (self.workload, self.sample.calls(batch), self.sample.combos.len());
        // A batch past the sample only repeats it, and this engine's cost is too high to pay again.
        let repeats = (batch as f64 / size as f64).max(1.0);
        calls[0].truncate(size);
        let mut pass = |bars| {
            let engine = &mut OnBars(&mut self.engine, bars);
            seconds_of(|| calls.iter().try_for_each(|call| totals(engine, workload, call).map(drop)))
        };
        let sampled = pass(0..workload.bars())?;
        // A call over no bars shows the fixed cost, which must not be scaled with the rest.
        let fixed = if self.first_bar > 0 { pass(0..0)? } else { 0.0 };
        let scaled = sampled + (self.scale - 1.0) * (sampled - fixed).max(0.0);
        Ok((self.mix * repeats * scaled / calls.len() as f64, sampled + fixed))
    }
}
