//! Times `cpu-per-bar`, which is too slow for even one stretch of bars, on the last few.

use crate::engine::{PerBar, totals};
use crate::error::Result;
use crate::measure::rounds::wall_clock_for;
use crate::measure::sample::Sample;
use crate::plan::Workload;

pub struct PerBarTimer<'a> {
    workload: &'a Workload<'a>,
    sample: &'a Sample,
    engine: PerBar<'a>,
    first_bar: usize,
    /// The whole series' multiply-adds over those of the bars that are timed.
    scale: f64,
}

impl<'a> PerBarTimer<'a> {
    pub fn new(workload: &'a Workload, sample: &'a Sample, first_bar: usize) -> Self {
        let (mut whole, mut timed) = (0.0, 0.0);
        for comparison in
            sample.combos.iter().flat_map(|&combo| workload.comparisons(workload.grid.combo(combo)))
        {
            let (defined, cost) =
                (workload.defined(comparison), comparison.multiply_adds_by_definition() as f64);
            whole += cost * defined.len() as f64;
            timed += cost * (defined.end - defined.start.max(first_bar)) as f64;
        }
        Self { workload, sample, engine: PerBar::new(workload, first_bar), first_bar, scale: whole / timed }
    }

    /// Seconds per call over one pass of the sample, and the seconds spent.
    pub fn time(&mut self, batch: usize) -> Result<(f64, f64)> {
        let (workload, mut calls, size) = (self.workload, self.sample.calls(batch), self.sample.combos.len());
        // A batch past the sample only repeats it, and this engine's cost is too high to pay again.
        let repeats = (batch as f64 / size as f64).max(1.0);
        calls[0].truncate(size);
        let mut pass = || {
            wall_clock_for(0.0, || {
                calls.iter().try_for_each(|call| totals(&mut self.engine, workload, call).map(drop))
            })
        };
        let (sampled, spent) = pass()?;
        // A call over no bars shows the fixed cost, which must not be scaled with the rest.
        let (fixed, also_spent) =
            if self.first_bar > 0 { workload.on_excerpt(0..0, pass)? } else { (0.0, 0.0) };
        let scaled = sampled + (self.scale - 1.0) * (sampled - fixed).max(0.0);
        Ok((repeats * scaled / calls.len() as f64, spent + also_spent))
    }
}
