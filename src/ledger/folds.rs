//! The windows of a walk-forward test.

use std::ops::Range;

use super::ranking::Ranking;

/// Each fold chooses on one window of the bars at which fills happen, and scores on the bars after it.
#[derive(Clone, Debug)]
pub struct Folds {
    /// In and out of sample. No window starts before the last one did, and each ends later.
    windows: Vec<[Range<usize>; 2]>,
    periods: Vec<Period>,
    pub ranking: Ranking,
}

/// Bars within which no window that a fold chooses on starts or ends.
#[derive(Clone, Debug)]
pub struct Period {
    pub fills: Range<usize>,
    /// The folds whose windows hold it, and whether the first of those ends with it.
    pub open: Range<usize>,
    pub closes_window: bool,
}

impl Folds {
    /// `count + 1` blocks, which differ in size by one bar at most. Fold `j` chooses on block `j`, or on all up to it,
    /// and scores on the next. `None` if one would have fewer than two bars.
    pub fn of_blocks(bars: Range<usize>, count: usize, anchored: bool, ranking: Ranking) -> Option<Self> {
        let edge = |edge: usize| bars.start + edge * bars.len() / (count + 1);
        let fold =
            |fold| [edge(if anchored { 0 } else { fold })..edge(fold + 1), edge(fold + 1)..edge(fold + 2)];
        (bars.len() >= 2 * (count + 1)).then(|| Self::new((0..count).map(fold).collect(), bars.end, ranking))
    }

    /// There must be one at least, and none empty. The series has this many bars.
    pub fn new(windows: Vec<[Range<usize>; 2]>, bars: usize, ranking: Ranking) -> Self {
        let edges = windows.iter().flat_map(|[chosen_on, _]| [chosen_on.start, chosen_on.end]);
        let mut edges: Vec<usize> = edges.chain([bars]).collect();
        edges.sort_unstable();
        edges.dedup();
        let period = |edges: &[usize]| {
            let open = windows.partition_point(|it| it[0].end <= edges[0])
                ..windows.partition_point(|it| it[0].start <= edges[0]);
            let closes_window = !open.is_empty() && windows[open.start][0].end == edges[1];
            Period { fills: edges[0]..edges[1], open, closes_window }
        };
        Self { periods: edges.windows(2).map(period).collect(), windows, ranking }
    }

    pub fn count(&self) -> usize {
        self.windows.len()
    }

    pub fn in_sample(&self, fold: usize) -> Range<usize> {
        self.windows[fold][0].clone()
    }

    pub fn out_of_sample(&self, fold: usize) -> Range<usize> {
        self.windows[fold][1].clone()
    }

    /// In and out of sample.
    pub fn windows(&self, fold: usize) -> [Range<usize>; 2] {
        self.windows[fold].clone()
    }

    /// From the first window's start to the end of the series.
    pub fn periods(&self) -> &[Period] {
        &self.periods
    }

    /// Whether a fold's window goes on from the one before, so that one account serves both.
    pub fn extends(&self, fold: usize) -> bool {
        (1..self.count()).contains(&fold) && self.windows[fold][0].start == self.windows[fold - 1][0].start
    }

    /// The most accounts that the windows need at once.
    pub fn most_open(&self) -> usize {
        let accounts =
            |period: &Period| 1 + period.open.clone().skip(1).filter(|&fold| !self.extends(fold)).count();
        self.periods.iter().map(accounts).max().unwrap_or(0)
    }
}
