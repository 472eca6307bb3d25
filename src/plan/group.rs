//! Splits a call's comparisons into groups, each with the lines that it must compute.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::call::Entry;
use super::family::Family;
use super::workload::Workload;
use crate::strategy::{Gap, Line, Operand};

/// Bounds the memory of recursive lines' checkpoints on very long series.
const RECURSIVE_BARS_PER_GROUP: usize = 1 << 32;

/// Consecutive comparisons of one family and timeframe.
#[derive(Clone)]
pub struct Group {
    /// Places among the call's entries. A member is counted from the start of this range.
    pub members: Range<usize>,
    pub family: Family,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    /// Each member is one convolution on this timeframe.
    Collapsed(usize, Vec<Gap>),
    /// Each member compares a left row with a right one. Rows are in the order of their lines.
    Rows { lines: Vec<Line>, rows: Vec<Row>, pairs: Vec<[u32; 2]> },
    /// Its members compare expressions, which [`Part`](super::Part)s compute.
    Programs(usize),
}

/// A multiple of one of the group's lines.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub line: usize,
    pub multiple: f64,
}

#[derive(Clone, Copy)]
pub struct Grouping<'a> {
    workload: &'a Workload<'a>,
    most_gaps: usize,
    most_rows: usize,
}

impl<'a> Grouping<'a> {
    pub fn new(workload: &'a Workload, most_gaps: usize, most_rows: usize) -> Self {
        assert!(most_gaps >= 1 && most_rows >= 2, "a group has room for one comparison");
        Self { workload, most_gaps, most_rows }
    }

    /// All that its groups owe to the engine and the series.
    pub(super) fn limits(self) -> [usize; 3] {
        [self.most_gaps, self.most_rows, self.most_recursive_rows()]
    }

    fn most_recursive_rows(self) -> usize {
        self.most_rows.min(RECURSIVE_BARS_PER_GROUP / self.workload.bars())
    }

    pub fn groups(self, entries: &[Entry]) -> impl Iterator<Item = Group> {
        let group_at = move |start: usize| (start < entries.len()).then(|| self.group_at(entries, start));
        std::iter::successors(group_at(0), move |last| group_at(last.members.end))
    }

    fn group_at(self, entries: &[Entry], start: usize) -> Group {
        let first = entries[start];
        let family = self.workload.families[usize::from(first.family)];
        let run = entries[start..]
            .iter()
            .take_while(|it| (it.family, it.timeframe) == (first.family, first.timeframe));
        if family.inequality.is_some() {
            let count = entries[start..].partition_point(|it| it.family == first.family);
            return Group { members: start..start + count, family, form: Form::Programs(count) };
        }
        let collapsed = first.comparison.collapsed().filter(|_| family.collapses);
        let paired = (collapsed.is_none() || family.shares).then(|| self.pair_up(run.clone(), family));
        let is_cheaper =
            |form: &Form| matches!(form, Form::Rows { rows, pairs, .. } if pairs.len() + 1 >= rows.len());
        let form = match (paired, collapsed) {
            (Some(form), _) if collapsed.is_none() || is_cheaper(&form) && form.members() > 1 => form,
            (_, collapsed) => {
                let timeframe = collapsed.map_or(0, |collapsed| collapsed.0);
                let gaps = run.map_while(|entry| entry.comparison.collapsed().filter(|it| it.0 == timeframe));
                Form::Collapsed(timeframe, gaps.map(|it| it.1).take(self.most_gaps).collect())
            }
        };
        Group { members: start..start + form.members(), family, form }
    }

    /// Takes comparisons for as long as their rows fit.
    fn pair_up<'e>(self, entries: impl Iterator<Item = &'e Entry>, family: Family) -> Form {
        let most_rows = if family.collapses { self.most_rows } else { self.most_recursive_rows() };
        let (mut keys, mut pairs) = (Vec::<(u32, &Operand)>::new(), Vec::new());
        let mut known = FxHashMap::default();
        for entry in entries {
            let before = keys.len();
            let mut place = |key: (u32, &'e Operand)| {
                *known.entry(key).or_insert_with(|| {
                    keys.push(key);
                    keys.len() as u32 - 1
                })
            };
            let Entry { lap, comparison, .. } = entry;
            let pair = [place((*lap, &comparison.left)), place((*lap, &comparison.right))];
            if keys.len() > most_rows {
                keys.truncate(before);
                break;
            }
            pairs.push(pair);
        }
        let mut order: Vec<usize> = (0..keys.len()).collect();
        order.sort_unstable_by_key(|&key| keys[key]);
        let (mut lines, mut rows, mut places) = (Vec::new(), Vec::new(), vec![0; keys.len()]);
        for same_line in order.chunk_by(|&a, &b| (keys[a].0, keys[a].1.line) == (keys[b].0, keys[b].1.line)) {
            for &key in same_line {
                places[key] = rows.len() as u32;
                rows.push(Row { line: lines.len(), multiple: keys[key].1.multiple() });
            }
            lines.push(keys[same_line[0]].1.line);
        }
        pairs.iter_mut().flatten().for_each(|row| *row = places[*row as usize]);
        Form::Rows { lines, rows, pairs }
    }
}

impl Form {
    fn members(&self) -> usize {
        match self {
            Self::Collapsed(_, gaps) => gaps.len(),
            Self::Rows { pairs, .. } => pairs.len(),
            Self::Programs(count) => *count,
        }
    }

    /// Each with its timeframe. A line's is its offset from the close.
    pub fn convolutions(&self) -> Vec<(usize, Gap)> {
        match self {
            Self::Collapsed(timeframe, gaps) => gaps.iter().map(|&gap| (*timeframe, gap)).collect(),
            Self::Programs(_) => Vec::new(),
            Self::Rows { lines, .. } => lines
                .iter()
                .filter_map(|line| Some((line.timeframe, Gap::offset(line.indicator.convolution()?))))
                .collect(),
        }
    }
}
