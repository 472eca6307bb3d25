//! Splits a call's signals into groups, each with the lines that it must compute.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use super::Workload;
use super::exact::{Frame, Line};
use crate::ledger::{WORD_BITS, set_bits, word_mask};
use crate::strategy::{Average, Gap, Signal, is_long};

/// Above this many doubtful bars in a word, computing all 64 as vectors is cheaper than one at a time.
const SPARSE_DOUBTS: u32 = 6;
/// Bounds the memory of recursive averages' checkpoints on very long series.
const RECURSIVE_CANDLES_PER_GROUP: usize = 1 << 32;

/// Consecutive signals on one timeframe.
pub struct Group<'a> {
    pub frame: &'a Frame<'a>,
    pub timeframe: usize,
    /// Positions in the call's list of signals. A member is counted from the start of this range.
    pub signals: Range<usize>,
    pub lines: Vec<Line>,
    /// Each member's left and right line, where lines are single averages.
    /// `None` where each member's whole gap is its own line.
    pub pairs: Option<Vec<[u32; 2]>>,
    first_bars: Vec<usize>,
}

pub struct Grouping<'a> {
    pub workload: &'a Workload<'a>,
    pub frames: &'a [Frame<'a>],
    /// Keeps the two averages apart even where one line would be cheaper.
    pub always_pair: bool,
}

impl<'a> Grouping<'a> {
    /// The group that begins at `signals[start]`. `most_lines` must be two or more.
    pub fn group_at(&self, signals: &[Signal], start: usize, most_lines: usize) -> Group<'a> {
        let timeframe = signals[start].timeframe;
        let frame = &self.frames[timeframe];
        let gaps = signals[start..]
            .iter()
            .take_while(|signal| signal.timeframe == timeframe)
            .map(|signal| signal.gap);
        // A recursive average has no taps to collapse.
        let recursive = signals[start].gap.is_recursive();
        let must_pair = self.always_pair || recursive;
        let most_lines = if recursive {
            most_lines.min((RECURSIVE_CANDLES_PER_GROUP / frame.candles.count()).max(2))
        } else {
            most_lines
        };
        let paired = (must_pair || self.workload.grid.shares_averages())
            .then(|| pair_up(gaps.clone(), most_lines, self.workload.grid.shares_averages()))
            .filter(|(lines, pairs)| must_pair || pairs.len() + 1 >= lines.len());
        let (lines, pairs) = match paired {
            Some((lines, pairs)) => (lines, Some(pairs)),
            None => (gaps.take(most_lines).collect(), None),
        };
        let members = start..start + pairs.as_ref().map_or(lines.len(), Vec::len);
        let lines = lines.into_par_iter().with_min_len(if recursive { 1 } else { 16 });
        Group {
            frame,
            timeframe,
            first_bars: signals[members.clone()]
                .iter()
                .map(|&signal| self.workload.defined(signal).start)
                .collect(),
            signals: members,
            lines: lines.map(|gap| Line::new(gap, frame)).collect(),
            pairs,
        }
    }
}

/// Takes gaps for as long as their averages fit in `most_lines`.
fn pair_up(gaps: impl Iterator<Item = Gap>, most_lines: usize, share: bool) -> (Vec<Gap>, Vec<[u32; 2]>) {
    let (mut lines, mut pairs) = (Vec::new(), Vec::new());
    let mut known: HashMap<Average, u32> = HashMap::new();
    for gap in gaps {
        if !share {
            // A timed call may repeat a combo, and the repeat must cost as much.
            known.clear();
        }
        let before = lines.len();
        let pair = gap.sides().map(|average| {
            *known.entry(average).or_insert_with(|| {
                lines.push(Gap::offset(average));
                lines.len() as u32 - 1
            })
        });
        if lines.len() > most_lines {
            lines.truncate(before);
            break;
        }
        pairs.push(pair);
    }
    (lines, pairs)
}

impl<'a> Group<'a> {
    /// One line, with no members.
    pub fn of_line(frame: &'a Frame<'a>, timeframe: usize, gap: Gap) -> Self {
        Self {
            frame,
            timeframe,
            signals: 0..0,
            lines: vec![Line::new(gap, frame)],
            pairs: None,
            first_bars: Vec::new(),
        }
    }

    pub fn first_bar(&self, member: usize) -> usize {
        self.first_bars[member]
    }

    /// A member's gap is its first line less its second, if it has one.
    pub fn lines_of(&self, member: usize) -> (&Line, Option<&Line>) {
        match self.pairs.as_ref().map(|pairs| pairs[member].map(|line| &self.lines[line as usize])) {
            Some([left, right]) => (left, Some(right)),
            None => (&self.lines[member], None),
        }
    }

    /// Decides the doubtful bits of the series' word `index` in fp64, and returns how many there were.
    pub fn recheck(&self, member: usize, index: usize, doubts: u64, word: &mut u64) -> u64 {
        let frame = self.frame;
        let doubts = doubts & word_mask(index, &(self.first_bars[member]..frame.closes.len()));
        let first_bar = index * WORD_BITS;
        let (left, right) = self.lines_of(member);
        let long = if doubts.count_ones() <= SPARSE_DOUBTS {
            set_bits(doubts).fold(0, |long, bit| {
                let bar = first_bar + bit;
                let gap = frame.value_at(left, bar) - right.map_or(0.0, |right| frame.value_at(right, bar));
                long | u64::from(is_long(gap, frame.closes[bar])) << bit
            })
        } else {
            frame.long_word(left, right, first_bar)
        };
        *word = *word & !doubts | long & doubts;
        doubts.count_ones().into()
    }
}
