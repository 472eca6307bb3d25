//! Cuts the comparisons of an inequality into parts, each with one program that computes the rows of its pairs.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::call::Entry;
use super::workload::Workload;
use crate::graph::{Kind, Lowering, Program, Step};
use crate::strategy::Variant;

pub struct Part {
    /// Places among the comparisons that were given.
    pub members: Range<usize>,
    /// The bars that it decides, from the start of a word. Its program must still be run from the first bar.
    pub bars: Range<usize>,
    pub program: Program,
    /// For each member, its two rows among the program's outputs.
    pub pairs: Vec<[u32; 2]>,
}

#[derive(Clone, Copy)]
pub struct PartLimits {
    pub pairs: usize,
    /// A part ends with the pair that takes it past this many.
    pub steps: usize,
}

impl PartLimits {
    /// Its rows fit a core's second cache.
    pub const HOST: Self = Self { pairs: 1024, steps: 1024 };
}

/// A comparison's lap and rows.
pub type Member = (u32, [Variant; 2]);

impl Part {
    /// Empty unless the entries, which are of one family, compare expressions.
    pub fn of_entries(workload: &Workload, entries: &[Entry], limits: PartLimits) -> Vec<Self> {
        let members: Vec<Member> =
            entries.iter().filter_map(|it| Some((it.lap, it.comparison.variants()?))).collect();
        Self::of(workload, &members, limits)
    }

    /// First those that decide the bars before the rows have settled, from the sides as they were written.
    pub fn of(workload: &Workload, members: &[Member], limits: PartLimits) -> Vec<Self> {
        let Some((_, [first, _])) = members.first() else { return Vec::new() };
        let settled = workload.starts[usize::from(first.inequality)].settled.min(workload.bars());
        let periods = [(true, 0..settled), (false, settled..workload.bars())];
        let runs = periods.into_par_iter().filter(|period| !period.1.is_empty()).flat_map(|period| {
            (0..members.len()).into_par_iter().step_by(limits.pairs).map(move |start| (period.clone(), start))
        });
        let parts = runs.flat_map_iter(|(period, start)| {
            let members = &members[..members.len().min(start + limits.pairs)];
            let from = move |start: usize| {
                (start < members.len())
                    .then(|| Self::new(workload, (members, start), period.clone(), limits.steps))
            };
            std::iter::successors(from(start), move |last: &Self| from(last.members.end))
        });
        parts.collect()
    }

    fn new(
        workload: &Workload,
        (members, start): (&[Member], usize),
        (as_written, bars): (bool, Range<usize>),
        most_steps: usize,
    ) -> Self {
        let (grid, mut lowering) = (workload.grid, Lowering::new(&workload.sources));
        let inequality = &grid.inequalities()[usize::from(members[start].1[0].inequality)];
        let roots =
            if as_written { inequality.written } else { inequality.rows.each_ref().map(|row| row.root) };
        let (mut outputs, mut known, mut pairs) = (Vec::new(), FxHashMap::default(), Vec::new());
        for (place, &(lap, variants)) in members.iter().enumerate().skip(start) {
            if place > start && lowering.steps() > most_steps {
                break;
            }
            if place > start && lap != members[place - 1].0 {
                lowering.forget();
            }
            let combo = || grid.combo_with(&variants.map(|variant| (grid.row(variant), variant.index)));
            pairs.push([0, 1].map(|side| {
                let index = if as_written {
                    combo().variant(grid.expressions().axes(roots[side]))
                } else {
                    variants[side].index
                };
                *known.entry((lap, side, index)).or_insert_with(|| {
                    outputs.push(lowering.side(inequality, (side, roots[side]), combo()));
                    outputs.len() as u32 - 1
                })
            }));
        }
        Self { members: start..start + pairs.len(), bars, program: lowering.program(&outputs), pairs }
    }

    /// Of its steps at one bar, from the cost of a step's value.
    pub fn cost(&self, workload: &Workload, of_value: fn(&Step) -> f64) -> f64 {
        let values = |step: &Step| step.timeframe.map_or(1.0, |it| workload.candles_per_bar(it.into()));
        self.program.steps.iter().map(|step| values(step) * of_value(step)).sum()
    }
}

/// In the host's cheapest steps.
pub fn host_cost(step: &Step) -> f64 {
    match step.kind {
        Kind::Weigh => step.length.into(),
        Kind::Smooth | Kind::Hold | Kind::Divide | Kind::Sqrt => 4.0,
        _ => 1.0,
    }
}
