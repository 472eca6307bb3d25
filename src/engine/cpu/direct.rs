//! `cpu-direct`: a windowed pass over the closes for each WMA, seven for the default rule.
//!
//! This is the published method, on the same vector kernel as `cpu-collapsed`, so the two differ by algorithm alone.

use std::cell::RefCell;
use std::ops::Range;

use super::cells::{BLOCK_SIGNALS, Cells};
use crate::engine::simd::{self, SLACK};
use crate::engine::{Block, Effort, Engine, Workload};
use crate::error::Result;
use crate::strategy::{Average, Signal, Window};

const STRETCH_BARS: usize = 3072;

pub struct Direct<'a> {
    closes: &'a [f64],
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
        let (closes, reach) = (workload.series.closes(), workload.reach(0));
        let padded = [&vec![closes[0]; reach], closes, &[0.0; SLACK]].concat();
        // Each stretch recomputes the inner sums that its first outer window holds.
        Self { closes, padded, reach, cells: Cells::new((4 * reach).next_multiple_of(STRETCH_BARS)) }
    }
}

impl Engine for Direct<'_> {
    fn directions(&mut self, signals: &[Signal], sink: &mut dyn FnMut(&Block)) -> Result<Effort> {
        let Self { closes, padded, reach, cells } = self;
        for (start, group) in (0..).step_by(BLOCK_SIGNALS).zip(signals.chunks(BLOCK_SIGNALS)) {
            let plan =
                |signal: &Signal| [Passes::new(signal.gap.left, 1.0), Passes::new(signal.gap.right, -1.0)];
            let passes: Vec<_> = group.iter().map(plan).collect();
            cells.run(start..start + group.len(), 0..closes.len(), sink, |member, bars, words| {
                SCRATCH.with_borrow_mut(|[gaps, inner, pass]| {
                    let gaps = simd::at_least(gaps, bars.len() + SLACK);
                    gaps.fill(0.0);
                    for side in &passes[member] {
                        side.add_to(gaps, padded, bars.start + *reach..bars.end + *reach, inner, pass);
                    }
                    simd::long_bits(gaps, 0.0, &closes[bars], None, words, |_, _| ());
                });
                0
            });
        }
        Ok(Effort::default())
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
