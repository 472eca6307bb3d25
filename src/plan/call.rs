//! A call's combos, the signals that they share, and the comparisons that those share.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::workload::Workload;
use crate::limits::MAX_LENGTH;
use crate::strategy::{Comparison, Indicator, Operand, Term};

/// A combo's place in a call. Its fields lie as its order has them, so that two loads fetch that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct PlacedCombo {
    pub combo: u32,
    curve: u32,
    /// How often the call has asked for it before. A timed call may repeat a combo, and the repeat must cost as much.
    lap: u32,
    timeframe: u32,
    /// In the caller's list.
    pub slot: u32,
}

impl PlacedCombo {
    /// Whole numbers are compared with no branch.
    fn order(&self) -> u128 {
        let fields = [self.timeframe, self.lap, self.curve, self.combo];
        fields.into_iter().fold(0, |order, field| order << 32 | u128::from(field))
    }
}

/// In an order in which any run of them shares as much as it can.
pub fn placed_combos(workload: &Workload, combos: &[usize]) -> Vec<PlacedCombo> {
    let clause = &workload.circuit.clauses[workload.largest_clause()];
    let placed = |(slot, &number): (usize, &usize)| {
        let combo = workload.grid.combo(number);
        let curve = curve(&combo.comparison(clause));
        PlacedCombo {
            timeframe: combo.timeframe() as u32,
            lap: 0,
            curve,
            combo: number as u32,
            slot: slot as u32,
        }
    };
    let mut placed_combos: Vec<PlacedCombo> =
        combos.par_iter().enumerate().with_min_len(512).map(placed).collect();
    placed_combos.par_sort_unstable_by_key(PlacedCombo::order);
    if !combos.is_sorted_by(|earlier, later| earlier < later) {
        for repeats in placed_combos.chunk_by_mut(|a, b| a.combo == b.combo) {
            repeats.iter_mut().zip(0..).for_each(|(placed, lap)| placed.lap = lap);
        }
        placed_combos.par_sort_unstable_by_key(PlacedCombo::order);
    }
    placed_combos
}

/// A place along a Z curve over the two sides' windows. Any run of that curve holds many pairs for few lines,
/// and a pair's mirror image comes next to it.
#[inline(always)]
fn curve(comparison: &Comparison) -> u32 {
    let interleaved = |length: u32| {
        let masks = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
        masks.iter().fold(length, |bits, (shift, mask)| (bits | bits << shift) & mask)
    };
    let window = |side: &Operand| match side.line.indicator {
        Indicator::Column(column) => column as u32 % MAX_LENGTH,
        Indicator::Expression(variant) => variant.index % (1 << 15),
        indicator => indicator.length(),
    };
    let (left, right) = (window(&comparison.left), window(&comparison.right));
    interleaved(left.min(right)) << 2 | interleaved(left.max(right)) << 1 | u32::from(left < right)
}

/// A comparison that a call must make. The fields are in the order by which entries are sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub family: u8,
    /// The combo's, unless the comparison is the same on all.
    pub timeframe: u8,
    pub lap: u32,
    rank: u8,
    curve: u32,
    pub comparison: Comparison,
}

impl Entry {
    /// How large a square of the grid the curve leaves between two entries.
    pub fn leap_to(&self, next: &Self) -> u32 {
        u32::BITS - (self.curve ^ next.curve).leading_zeros()
    }
}

pub struct Call<'a> {
    pub placed_combos: Cow<'a, [PlacedCombo]>,
    /// Each signal's combos.
    pub signals: Vec<Range<usize>>,
    /// Distinct, and in order.
    pub entries: Vec<Entry>,
    /// For each signal and clause, a place among the entries.
    inputs: Vec<u32>,
    clauses: usize,
}

impl<'a> Call<'a> {
    /// There must be a combo.
    pub fn new(workload: &Workload, placed_combos: &'a [PlacedCombo]) -> Self {
        let (grid, clauses) = (workload.grid, &workload.circuit.clauses);
        let signal = |placed: &PlacedCombo| (placed.lap, grid.combo(placed.combo as usize).signal());
        let is_shared = grid.combos_per_signal() > 1;
        let mut signals = Vec::with_capacity(placed_combos.len() / grid.combos_per_signal());
        for run in placed_combos.chunk_by(|a, b| is_shared && signal(a) == signal(b)) {
            let start = signals.last().map_or(0, |last: &Range<usize>| last.end);
            signals.push(start..start + run.len());
        }
        let follows_combo = |term: Term| term.has_candles() && term.timeframe.is_none();
        let follow_combo: Vec<bool> =
            clauses.iter().map(|it| it.sides().into_iter().any(follows_combo)).collect();
        let entry = |input: usize| {
            // Spares the usual call a division.
            let (signal, place) =
                if clauses.len() == 1 { (input, 0) } else { (input / clauses.len(), input % clauses.len()) };
            let placed = placed_combos[signals[signal].start];
            let comparison = grid.combo(placed.combo as usize).comparison(&clauses[place]);
            let timeframe = if follow_combo[place] { placed.timeframe as u8 } else { 0 };
            let standing = workload.standings[place];
            let (family, rank) = (standing.family, standing.rank);
            Entry { family, timeframe, lap: placed.lap, rank, curve: curve(&comparison), comparison }
        };
        let uses = (0..signals.len() * clauses.len()).into_par_iter().with_min_len(512).map(entry);
        let (entries, inputs) = distinct(uses.collect());
        Self { placed_combos: placed_combos.into(), signals, entries, inputs, clauses: clauses.len() }
    }

    pub(super) fn into_owned(self) -> Call<'static> {
        let Self { placed_combos, signals, entries, inputs, clauses } = self;
        Call { placed_combos: placed_combos.into_owned().into(), signals, entries, inputs, clauses }
    }

    /// Halves the combos until each part's call fits, or has only one.
    pub fn cut(
        workload: &Workload,
        placed_combos: &'a [PlacedCombo],
        fits: &(impl Fn(&Self) -> bool + Sync),
    ) -> Vec<Self> {
        let call = Self::new(workload, placed_combos);
        if placed_combos.len() == 1 || fits(&call) {
            return vec![call];
        }
        let middle = if call.signals.len() > 1 {
            call.signals[call.signals.len() / 2].start
        } else {
            placed_combos.len() / 2
        };
        drop(call);
        let (first, second) = placed_combos.split_at(middle);
        let (mut calls, later) =
            rayon::join(|| Self::cut(workload, first, fits), || Self::cut(workload, second, fits));
        calls.extend(later);
        calls
    }

    /// A place among the entries for each clause.
    #[inline]
    pub fn inputs(&self, signal: usize) -> &[u32] {
        &self.inputs[signal * self.clauses..][..self.clauses]
    }

    /// The last of a signal's entries. Once its bits arrive, the signal's position is known.
    pub fn trigger(&self, signal: usize) -> usize {
        self.inputs(signal).iter().fold(0, |last, &input| last.max(input as usize))
    }

    /// For each entry, whether its bits must be kept for a signal that also needs a later one.
    pub fn held(&self) -> Vec<bool> {
        let mut held = vec![false; self.entries.len()];
        for signal in 0..self.signals.len() {
            let trigger = self.trigger(signal);
            self.inputs(signal).iter().for_each(|&input| held[input as usize] |= input as usize != trigger);
        }
        held
    }
}

/// The distinct entries in order, and each use's place among them.
fn distinct(uses: Vec<Entry>) -> (Vec<Entry>, Vec<u32>) {
    let mut order: Vec<u32> = (0..uses.len() as u32).collect();
    if uses.is_sorted_by(|earlier, later| earlier < later) {
        return (uses, order);
    }
    order.par_sort_unstable_by_key(|&input| &uses[input as usize]);
    let (mut entries, mut places) = (Vec::new(), vec![0; uses.len()]);
    for input in order.into_iter().map(|input| input as usize) {
        if entries.last() != Some(&uses[input]) {
            entries.push(uses[input]);
        }
        places[input] = entries.len() as u32 - 1;
    }
    (entries, places)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Form, Grouping};
    use crate::{Grid, Series};

    #[test]
    fn each_distinct_line_and_comparison_is_planned_once_but_a_repeat_is_planned_again() {
        let series = Series::synthetic(9000, 1).unwrap();
        let rule = "sma(fast=2..11) > sma(slow=21..40) and close > ema(20)@1h and close > 1,1.1*sma(slow)";
        let grid = Grid::builder().long_when(rule).stop_loss("1,2,3").build().unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        for laps in [1, 2] {
            let placed_combos = placed_combos(&workload, &workload.warm.repeat(laps));
            let call = Call::new(&workload, &placed_combos);
            assert_eq!((call.signals.len(), call.entries.len()), (laps * 400, laps * (200 + 1 + 40)));
            assert_eq!(call.held().iter().filter(|&&held| held).count(), laps * 41);
            let groups = Grouping::new(&workload, 500, 500).groups(&call.entries);
            let lines =
                groups.map(|group| if let Form::Rows { lines, .. } = group.form { lines.len() } else { 0 });
            // The averages, and the close once in each of two families.
            assert_eq!(lines.sum::<usize>(), laps * (10 + 20 + 1 + 2));
        }
    }
}
