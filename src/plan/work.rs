//! Counts what a call or a whole search has to do, for any engine's cost to be worked out from.

use super::call::{Call, Entry, placed_combos};
use super::group::{Form, Grouping};
use super::part::{Part, PartLimits, host_cost};
use super::workload::Workload;
use crate::strategy::{Average, Gap, Line};

/// As many rows as the engines hold at once on a usual machine.
const USUAL_ROWS: usize = 512;
/// A search's expressions are counted on this many of its combos.
const SAMPLED_COMBOS: usize = 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Multiply-adds with each gap or line as one convolution: every tap for each candle, the first for each bar.
    pub convolved: f64,
    /// With a windowed pass for each WMA of each comparison.
    pub passed: f64,
    /// With both sides of each comparison from their definitions at every bar.
    pub by_definition: f64,
    /// With running sums: the FLOPs, the candles of each recurrence, and those of its tables.
    pub slide_flops: f64,
    pub slid_candles: f64,
    pub table_candles: f64,
    /// A guess at the candles on which a gap is exactly zero, which fp32 cannot decide.
    pub tied_candles: f64,
    /// The bars of lines that are not convolutions, of comparisons between rows, and of combos.
    pub other_line_bars: f64,
    pub compared_bars: f64,
    pub booked_bars: f64,
    /// The bars of the rows that are compared.
    pub row_bars: f64,
    /// The values that the steps of expressions compute, each weighed by its cost, and the bars that they compare.
    pub step_values: f64,
    pub expression_bars: f64,
}

impl Work {
    pub fn of_call(workload: &Workload, combos: &[usize]) -> Self {
        let placed_combos = placed_combos(workload, combos);
        let (call, mut work) = (Call::new(workload, &placed_combos), Self::new(workload, combos.len()));
        for group in Grouping::new(workload, usize::MAX, USUAL_ROWS).groups(&call.entries) {
            let convolutions = group.form.convolutions();
            if let Form::Programs(_) = group.form {
                work.add_programs(workload, &call.entries[group.members.clone()], 1.0);
            }
            if let Form::Rows { lines, rows, pairs } = &group.form {
                work.row_bars += (rows.len() * workload.bars()) as f64;
                work.other_line_bars += ((lines.len() - convolutions.len()) * workload.bars()) as f64;
                work.compared_bars += (pairs.len() * workload.bars()) as f64;
            }
            convolutions.into_iter().for_each(|(timeframe, gap)| work.add(workload, timeframe, gap, 1.0));
        }
        for entry in &call.entries {
            let bars = workload.defined(entry.comparison).len() as f64;
            let stacks = entry
                .comparison
                .sides()
                .into_iter()
                .filter_map(|side| side.line.indicator.average()?.stack());
            work.passed += bars * stacks.flat_map(|stack| stack.passes()).sum::<usize>() as f64;
            work.by_definition += bars * entry.comparison.multiply_adds_by_definition() as f64;
        }
        work
    }

    /// From the distinct lines alone, so that it takes no time for each combo. It counts no passes or definitions.
    pub fn of_search(workload: &Workload) -> Self {
        let mut work = Self::new(workload, workload.warm.len());
        // Unless they are shared, a comparison's two averages collapse into one convolution.
        let is_paired =
            workload.families.iter().any(|it| it.inequality.is_none() && (it.shares || !it.collapses));
        for &Line { timeframe, indicator } in
            (0..workload.all_candles().len()).flat_map(|it| workload.lines(it))
        {
            work.row_bars += f64::from(is_paired) * workload.bars() as f64;
            match indicator.convolution() {
                Some(average) => {
                    work.add(workload, timeframe, Gap::offset(average), if is_paired { 1.0 } else { 0.5 })
                }
                None => work.other_line_bars += workload.bars() as f64,
            }
        }
        if !workload.starts.is_empty() {
            let sample = &workload.warm[workload.warm.len().saturating_sub(SAMPLED_COMBOS)..];
            let entries = Call::new(workload, &placed_combos(workload, sample)).entries;
            for family in entries.chunk_by(|a, b| a.family == b.family) {
                work.add_programs(workload, family, workload.warm.len() as f64 / sample.len() as f64);
            }
        }
        work.compared_bars =
            f64::from(is_paired) * work.booked_bars / workload.grid.combos_per_signal() as f64;
        work
    }

    fn new(workload: &Workload, combos: usize) -> Self {
        let table_candles = workload.all_candles().iter().map(|candles| candles.count() as f64).sum();
        Self { booked_bars: (combos * workload.bars()) as f64, table_candles, ..Self::default() }
    }

    /// The entries are of one family.
    fn add_programs(&mut self, workload: &Workload, entries: &[Entry], share: f64) {
        for part in Part::of_entries(workload, entries, PartLimits::HOST) {
            let bars = share * part.bars.len() as f64;
            self.step_values += bars * part.cost(workload, host_cost);
            self.expression_bars += bars * part.members.len() as f64;
        }
    }

    fn add(&mut self, workload: &Workload, timeframe: usize, gap: Gap, share: f64) {
        let (candles, window) = (workload.candles(timeframe), gap.window());
        let bars = (workload.bars() - candles.bars_of(window - 1).start) as f64;
        let stacks = || gap.sides().into_iter().filter_map(Average::stack);
        // Each side has an inner sum of 2 + terms products, and four operations to slide its outer WMA.
        let slide_flops: usize = stacks().map(|stack| 2 * (2 + stack.terms().count()) - 1 + 4).sum();
        self.convolved += share * (bars + (window.saturating_sub(2) * (candles.count() + 1 - window)) as f64);
        self.slide_flops +=
            share * ((slide_flops * candles.count()) as f64 + f64::from(!candles.are_bars()) * 2.0 * bars);
        self.slid_candles += share * candles.count() as f64;
        // Closes that repeat show a coarse tick, and a longer window's sum has more values to land on.
        self.tied_candles += share * candles.repeats() as f64 / (window as f64).powf(1.5);
    }
}
