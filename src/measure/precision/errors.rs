//! How far a formulation's values are from fp64's, along the series.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

use crate::engine::gpu::{Formulation, GpuEngine};
use crate::engine::{Evaluator, Frame, Rounded};
use crate::error::Result;
use crate::plan::Workload;
use crate::strategy::{Comparison, Line};

const POSITIONS: usize = 60;

/// Errors, each by the last bar of its part of the series.
type Errors = Vec<(usize, f64)>;

/// The worst in each of several equal parts of the series.
fn by_part(defined: Range<usize>, error: impl Fn(usize) -> f64) -> Errors {
    let part_bars = defined.end.div_ceil(POSITIONS);
    let of_part = |part: usize| {
        let bars = defined.start.max(part * part_bars)..defined.end.min((part + 1) * part_bars);
        (bars.end, bars.map(&error).filter(|error| error.is_finite()).fold(0.0, f64::max))
    };
    (defined.start / part_bars..defined.end.div_ceil(part_bars)).map(of_part).collect()
}

fn worst(all: Vec<Errors>) -> Vec<(f64, f64)> {
    let mut worst = BTreeMap::new();
    for (bar, error) in all.into_iter().flatten() {
        worst.entry(bar).and_modify(|worst: &mut f64| *worst = worst.max(error)).or_insert(error);
    }
    worst.into_iter().map(|(bar, error)| (bar as f64, error)).collect()
}

/// Of what the device computes, as a share of each average.
pub fn errors_of_averages(
    engine: &mut GpuEngine,
    workload: &Workload,
    frames: &[Frame],
    averages: &[Line],
) -> Result<Vec<(f64, f64)>> {
    let of_line = |&line: &Line| {
        let (exact, found) =
            (Evaluator::of_line(workload, frames, line).offsets(1.0), engine.probe_offset(line)?);
        let closes = workload.series.closes();
        Ok(by_part(workload.line_defined(line), |bar| {
            ((found[bar] - exact[bar]) / (closes[bar] + exact[bar])).abs()
        }))
    };
    averages.iter().map(of_line).collect::<Result<_>>().map(worst)
}

/// Of what the host rounds, as a share of each side's largest value, since a side may pass through zero.
pub fn errors_of_sides(
    workload: &Workload,
    formulation: Formulation,
    combos: &[usize],
    comparisons: &[Comparison],
) -> Vec<(f64, f64)> {
    let engines = [Formulation::Fp64, formulation].map(|it| Rounded::new(workload, it, combos));
    let of_sides = |&comparison: &Comparison| {
        let ([exact, found], defined) =
            (engines.each_ref().map(|it| it.sides(comparison)), workload.defined(comparison));
        [0, 1].map(|side| {
            let (exact, found) = (&exact[side], &found[side]);
            let largest = exact[defined.clone()].iter().map(|value| value.abs()).fold(0.0, f64::max);
            by_part(defined.clone(), |bar| (found[bar] - exact[bar]).abs() / largest)
        })
    };
    worst(comparisons.par_iter().flat_map_iter(of_sides).collect())
}
