//! What `cpu-collapsed` and `cpu-sliding` share: all but the way in which a line's values are found.

use std::cell::RefCell;
use std::ops::Range;

use super::cells::{BLOCK_SIGNALS, Cells};
use super::shared::SharedRows;
use crate::engine::exact::{Frame, Line};
use crate::engine::group::{Group, Grouping};
use crate::engine::simd::{self, SLACK};
use crate::engine::{Block, Effort, Engine, Workload};
use crate::error::Result;
use crate::ledger::WORD_BITS;
use crate::strategy::Signal;

/// A line's value at a bar is `lead · close` plus what was written for that bar.
pub struct Estimate {
    pub lead: f64,
    /// A bound on how far off that is. `None` from the fp64 convolution, which is the referee.
    pub error: Option<f64>,
}

pub trait Method: Send + Sync {
    /// The bars that it is asked for at a time, where lines are `shared` between signals or not.
    fn stretch_bars(&self, shared: bool) -> usize;

    /// `rest` has [`SLACK`] spare entries.
    fn values(&self, group: &Group, line: &Line, stretch: Range<usize>, rest: &mut [f64]) -> Estimate;

    /// The directions of a member whose gap is one line. Returns how many bars were rechecked.
    fn words(&self, group: &Group, member: usize, stretch: Range<usize>, words: &mut [u64]) -> u64 {
        words_from_values(self, group, member, stretch, words)
    }
}

thread_local! {
    static VALUES: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

pub fn words_from_values(
    method: &(impl Method + ?Sized),
    group: &Group,
    member: usize,
    stretch: Range<usize>,
    words: &mut [u64],
) -> u64 {
    VALUES.with_borrow_mut(|rest| {
        let rest = simd::at_least(rest, stretch.len() + SLACK);
        let Estimate { lead, error } = method.values(group, &group.lines[member], stretch.clone(), rest);
        let (first_word, mut rechecked) = (stretch.start / WORD_BITS, 0);
        simd::long_bits(rest, lead, &group.frame.closes[stretch], error, words, |index, word| {
            rechecked += group.recheck(member, first_word + index, u64::MAX, word);
        });
        rechecked
    })
}

pub struct Collapsed;

impl Method for Collapsed {
    /// Whole tiles at every vector width. The shorter keeps a stretch's input and output in the first cache.
    fn stretch_bars(&self, shared: bool) -> usize {
        if shared { 7680 } else { 1536 }
    }

    fn values(&self, group: &Group, line: &Line, stretch: Range<usize>, rest: &mut [f64]) -> Estimate {
        Estimate { lead: group.frame.values(line, stretch, rest), error: None }
    }
}

pub struct Vectorised<'a, M> {
    workload: &'a Workload<'a>,
    frames: Vec<Frame<'a>>,
    method: M,
    cells: Cells,
    shared: SharedRows,
}

impl<'a, M: Method> Vectorised<'a, M> {
    pub fn new(workload: &'a Workload, method: M) -> Self {
        let (cells, shared) =
            (Cells::new(method.stretch_bars(false)), SharedRows::new(method.stretch_bars(true)));
        Self { workload, frames: Frame::all(workload), method, cells, shared }
    }
}

impl<M: Method> Engine for Vectorised<'_, M> {
    fn directions(&mut self, signals: &[Signal], sink: &mut dyn FnMut(&Block)) -> Result<Effort> {
        let grouping = Grouping { workload: self.workload, frames: &self.frames, always_pair: false };
        let sharing = self.workload.grid.shares_averages();
        let most_lines = self.shared.most_rows().min(if sharing { usize::MAX } else { BLOCK_SIGNALS });
        let (mut start, mut effort) = (0, Effort::default());
        while start < signals.len() {
            let group = grouping.group_at(signals, start, most_lines);
            effort.rechecked += match &group.pairs {
                Some(pairs) => self.shared.run(&self.method, &group, pairs, sink),
                None => self.cells.run(
                    group.signals.clone(),
                    0..self.workload.bars(),
                    sink,
                    |member, stretch, words| self.method.words(&group, member, stretch, words),
                ),
            };
            start = group.signals.end;
        }
        Ok(effort)
    }
}
