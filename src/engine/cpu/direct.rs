//! `cpu-direct`: a windowed pass over the closes for each WMA, seven for the default rule.
//!
//! This is the published method, on the same vector kernel as `cpu-collapsed`, so the two differ by algorithm alone.

use std::cell::RefCell;
use std::ops::Range;

use super::cells::{BLOCK_COMPARISONS, Cells};
use super::method::words_from_gaps;
use crate::engine::contract::{Effort, Engine, Sink};
use crate::engine::fp64::{Estimate, Frame, ROUNDING, Refiner};
use crate::engine::simd::{self, SLACK};
use crate::error::Result;
use crate::plan::{Entry, Form, Group, Workload};
use crate::strategy::{Average, Gap, Window};

/// No gap's weights add up to more in size.
const MOST_WEIGHT: f64 = 10.0;
const CHUNK_BARS: usize = 3072;

pub struct Direct<'a> {
    workload: &'a Workload<'a>,
    frames: Vec<Frame<'a>>,
    /// The closes, with the first repeated `reach` times in front.
    padded: Vec<f64>,
    reach: usize,
    cells: Cells,
}

/// An average's weights, oldest first, with its sign and coefficients folded in.
struct Passes {
    outer: Vec<f64>,
    inner: Vec<Vec<f64>>,
}

thread_local! {
    static SCRATCH: RefCell<[Vec<f64>; 3]> = const { RefCell::new([Vec::new(), Vec::new(), Vec::new()]) };
}

impl<'a> Direct<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let frames = Frame::all(workload);
        let (closes, reach) =
            (workload.series.closes(), (0..frames.len()).map(|it| workload.reach(it)).fold(1, usize::max));
        let padded = [&vec![closes[0]; reach], closes, &[0.0; SLACK]].concat();
        // Each chunk recomputes the inner sums that its first outer window holds.
        Self { workload, frames, padded, reach, cells: Cells::new((4 * reach).next_multiple_of(CHUNK_BARS)) }
    }
}

impl Engine for Direct<'_> {
    fn chunk_bars(&self) -> usize {
        self.cells.chunk_bars
    }

    fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort> {
        let Self { workload, frames, padded, reach, cells } = self;
        // Every timeframe is the bars themselves, so the one that reaches furthest serves all.
        let timeframe = (0..frames.len()).max_by_key(|&timeframe| workload.reach(timeframe)).unwrap_or(0);
        let mut effort = Effort::default();
        for (start, members) in (0..).step_by(BLOCK_COMPARISONS).zip(entries.chunks(BLOCK_COMPARISONS)) {
            let gap = |entry: &Entry| {
                let [left, right] = entry
                    .comparison
                    .sides()
                    .map(|it| it.line.indicator.average().expect("cpu-direct accepts only averages"));
                Gap { left, right }
            };
            let gaps: Vec<Gap> = members.iter().map(gap).collect();
            let plan = |gap: &Gap| (gap.window(), [Passes::new(gap.left, 1.0), Passes::new(gap.right, -1.0)]);
            let passes: Vec<_> = gaps.iter().map(plan).collect();
            let family = workload.families[usize::from(members[0].family)];
            let group = Group {
                members: start..start + members.len(),
                family,
                form: Form::Collapsed(timeframe, gaps),
            };
            let refiner = Refiner::new(workload, frames, entries, group, workload.bars());
            effort.rechecked +=
                cells.run(refiner.group.members.clone(), bars.clone(), sink, |member, bars, words| {
                    SCRATCH.with_borrow_mut(|[gaps, inner, pass]| {
                        let ((window, sides), gaps) =
                            (&passes[member], simd::at_least(gaps, bars.len() + SLACK));
                        gaps.fill(0.0);
                        for side in sides {
                            side.add_to(gaps, padded, bars.start + *reach..bars.end + *reach, inner, pass);
                        }
                        let highest =
                            frames[timeframe].highest(&(bars.start.saturating_sub(*window)..bars.end));
                        let error = (window + 16) as f64 * ROUNDING * MOST_WEIGHT * highest;
                        words_from_gaps(&refiner, member, bars, (gaps, Estimate { lead: 0.0, error }), words)
                    })
                })?;
        }
        Ok(effort)
    }
}

impl Passes {
    fn new(average: Average, sign: f64) -> Self {
        let stack = average.stack().expect("cpu-direct accepts only stacks");
        let scaled =
            |(scale, window): (f64, Window)| window.weights().iter().map(|weight| scale * weight).collect();
        Self { outer: scaled((sign, Window::Ramp(stack.outer))), inner: stack.terms().map(scaled).collect() }
    }

    fn add_to(
        &self,
        gaps: &mut [f64],
        closes: &[f64],
        bars: Range<usize>,
        inner: &mut Vec<f64>,
        pass: &mut Vec<f64>,
    ) {
        let inner_bars = bars.start + 1 - self.outer.len()..bars.end;
        let inner = simd::at_least(inner, inner_bars.len() + SLACK);
        let pass = simd::at_least(pass, inner_bars.len() + SLACK);
        inner.fill(0.0);
        for weights in &self.inner {
            simd::convolve(weights, &closes[inner_bars.start + 1 - weights.len()..], pass, inner_bars.len());
            add(inner, &pass[..inner_bars.len()]);
        }
        simd::convolve(&self.outer, inner, pass, bars.len());
        add(gaps, &pass[..bars.len()]);
    }
}

fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
