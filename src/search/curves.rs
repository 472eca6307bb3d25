//! Equity against time, thinned to what a chart can show.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ledger::{Marking, Trade};
use crate::market::Series;
use crate::market::time::SECOND;
use crate::statistics::larger;

/// A curve keeps the lowest and the highest point in each of this many runs of bars, and its two ends.
const RUNS: usize = 500;

/// Seconds since the Unix epoch, and percentage points.
pub type Curve = Vec<(f64, f64)>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Curves {
    /// Marked at every close.
    pub equity: Curve,
    /// Its fall from its peak so far.
    pub drawdown: Curve,
    /// The gain of a long position held over the same bars, without a fee.
    pub buy_and_hold: Curve,
}

struct Thinner<'a> {
    series: &'a Series,
    bars: Range<usize>,
    run_bars: usize,
    run_end: usize,
    /// The lowest and the highest in the run so far, each with its bar.
    extremes: [(usize, f64); 2],
    kept: Curve,
}

impl<'a> Thinner<'a> {
    const NO_EXTREMES: [(usize, f64); 2] = [(0, f64::INFINITY), (0, f64::NEG_INFINITY)];

    fn new(series: &'a Series, bars: Range<usize>) -> Self {
        let run_bars = bars.len().div_ceil(RUNS);
        Self {
            series,
            run_end: bars.start + 1,
            bars,
            run_bars,
            extremes: Self::NO_EXTREMES,
            kept: Vec::new(),
        }
    }

    fn add(&mut self, bar: usize, value: f64) {
        let [lowest, highest] = &mut self.extremes;
        *lowest = if value < lowest.1 { (bar, value) } else { *lowest };
        *highest = if value > highest.1 { (bar, value) } else { *highest };
        if bar + 1 == self.run_end {
            let mut points = std::mem::replace(&mut self.extremes, Self::NO_EXTREMES).to_vec();
            points.sort_by_key(|point| point.0);
            points.dedup();
            self.kept.extend(
                points.iter().map(|&(bar, value)| (self.series.times()[bar] as f64 / SECOND as f64, value)),
            );
            // The last bar is a run by itself.
            self.run_end = (self.run_end + self.run_bars).min(self.bars.end - 1).max(self.run_end + 1);
        }
    }
}

impl Curves {
    /// Over consecutive windows, each with its trades and their fee. The equity goes on from one to the next.
    pub(super) fn trace(series: &Series, windows: &[(Range<usize>, &[Trade], f64)]) -> Self {
        let (closes, bars) = (series.closes(), windows[0].0.start..windows[windows.len() - 1].0.end);
        let [mut equity, mut drawdown, mut held] = [(); 3].map(|()| Thinner::new(series, bars.clone()));
        let (mut base, mut level, mut peak) = (0.0, 0.0, 0.0);
        for (window, trades, fee) in windows {
            let mut marking = Marking::from_bar(window.start);
            let mut spans: Vec<_> = trades.iter().flat_map(|trade| marking.spans(trade, *fee)).collect();
            spans.push(marking.flat_until(window.end));
            for (span, bar) in spans.iter().flat_map(|span| span.bars.clone().map(move |bar| (span, bar))) {
                level = base + span.equity(closes[bar]);
                peak = larger(peak, level);
                equity.add(bar, level);
                drawdown.add(bar, peak - level);
                held.add(bar, crate::ledger::gain(1.0, closes[bars.start], closes[bar]));
            }
            base = level;
        }
        Self { equity: equity.kept, drawdown: drawdown.kept, buy_and_hold: held.kept }
    }
}
