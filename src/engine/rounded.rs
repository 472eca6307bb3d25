//! Rules in a number format, as people write them, for the precision lab. The device has those formats only for moving
//! averages, so the host computes any other rule in them, rounding as a device would. It is never timed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use rayon::prelude::*;

use super::contract::{Block, Effort, Engine, Sink};
use super::gpu::Formulation;
use crate::bits::WORD_BITS;
use crate::error::Result;
use crate::graph::{Arithmetic, Interpreter, Lowering, Method, Plain};
use crate::plan::{Entry, Workload};
use crate::statistics::evenly;
use crate::strategy::{Clause, Combo, Comparison, Indicator};

pub struct Rounded<'a> {
    workload: &'a Workload<'a>,
    arithmetic: Arithmetic,
    /// For each comparison, its clause and a combo that has it.
    uses: BTreeMap<Comparison, (Clause, usize)>,
}

impl<'a> Rounded<'a> {
    /// It can run only these combos. A certified formulation is plain fp64 here.
    pub fn new(workload: &'a Workload, formulation: Formulation, combos: &[usize]) -> Self {
        let (method, is_fp32) = match formulation {
            Formulation::Level => (Method::Levels, true),
            Formulation::Running => (Method::Running, true),
            Formulation::Prefix | Formulation::Fp64Prefix => {
                (Method::Prefix, formulation == Formulation::Prefix)
            }
            Formulation::Delta | Formulation::F16 => {
                (Method::Differences { in_f16: formulation == Formulation::F16 }, true)
            }
            _ => (Method::Differences { in_f16: false }, false),
        };
        let uses = combos.iter().flat_map(|&combo| {
            workload
                .circuit
                .clauses
                .iter()
                .map(move |clause| (workload.grid.combo(combo).comparison(clause), (*clause, combo)))
        });
        Self { workload, arithmetic: Arithmetic { method, is_fp32 }, uses: uses.collect() }
    }

    /// As many of these combos as come to about this many bars, since each window costs its length at every bar.
    pub fn sample(workload: &Workload, combos: &[usize], bars: usize) -> Vec<usize> {
        evenly(combos, (bars / workload.bars()).clamp(4, 256))
    }

    /// A comparison's left side and its right at every bar, with nothing taken for the tie band.
    pub fn sides(&self, comparison: Comparison) -> [Rc<Vec<f64>>; 2] {
        self.sides_by(&mut self.plain(), comparison)
    }

    fn sides_by(&self, plain: &mut Plain, comparison: Comparison) -> [Rc<Vec<f64>>; 2] {
        let (clause, combo) = self.uses[&comparison];
        match (clause.written, comparison.right.line.indicator) {
            (Some(nodes), _) => nodes.map(|node| plain.values(node, self.workload.grid.combo(combo))),
            (None, Indicator::Present(column)) => {
                let present = self
                    .workload
                    .column(column)
                    .to_vec()
                    .into_iter()
                    .map(|value| 2.0 * f64::from(!value.is_nan()));
                [vec![1.0; self.workload.bars()].into(), Rc::new(present.collect())]
            }
            _ => unreachable!("only the test for a gap is not written"),
        }
    }

    /// At every bar, how far its left side is past the edge of its band, and that band. It holds where the first is
    /// negative.
    pub fn margins(&self, plain: &mut Plain, comparison: Comparison) -> Vec<[f64; 2]> {
        let ((clause, combo), [left, right]) = (self.uses[&comparison], self.sides_by(plain, comparison));
        let bands = self.bands(clause, self.workload.grid.combo(combo));
        let margin = |(bar, &close): (usize, &f64)| {
            let usual = || clause.band().width(close, left[bar].abs().max(right[bar].abs()));
            let band = bands.as_ref().map_or_else(usual, |bands| bands[bar]);
            [left[bar] - right[bar] + band, band.abs()]
        };
        self.workload.series.closes().iter().enumerate().map(margin).collect()
    }

    /// Those of an inequality, which are negative if it takes ties.
    fn bands(&self, clause: Clause, combo: Combo) -> Option<Vec<f64>> {
        let mut lowering = Lowering::new(&self.workload.sources);
        let row = lowering.band(&self.workload.grid.inequalities()[clause.inequality()?], combo);
        Some(Interpreter::whole(&self.workload.sources, &lowering.program(&[row])))
    }

    pub fn plain(&self) -> Plain<'a> {
        Plain::new(&self.workload.sources, self.arithmetic)
    }
}

impl Engine for Rounded<'_> {
    fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort> {
        let words_of = |plain: &mut Plain, entry: &Entry| {
            let margins = self.workload.cancel.check().map(|()| self.margins(plain, entry.comparison))?;
            let word = |margins: &[[f64; 2]]| {
                margins.iter().rev().fold(0, |word, it| word << 1 | u64::from(it[0] < 0.0))
            };
            Ok(margins[bars.clone()].chunks(WORD_BITS).map(word).collect::<Vec<u64>>())
        };
        let words: Vec<_> = entries.par_iter().map_init(|| self.plain(), words_of).collect::<Result<_>>()?;
        let (first_bar, chunk_words) = (bars.start, bars.len().div_ceil(WORD_BITS));
        if !bars.is_empty() {
            sink.take(&Block { entries: 0..entries.len(), first_bar, chunk_words, words: &words.concat() })?;
        }
        Ok(Effort::default())
    }
}
