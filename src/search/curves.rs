//! Equity against time, thinned to what a chart can show.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ledger::{Span, Stake, Trade, gain};
use crate::market::Series;
use crate::market::time::SECOND;
use crate::statistics::{larger, slice_extent};

/// A curve keeps the lowest and the highest point in each of this many runs of bars, and its two ends.
const RUNS: usize = 500;
/// JSON has no infinity.
const HIGHEST_EQUITY: f64 = 1e300;

/// A place on the [`TimeAxis`], and a percentage.
pub type Curve = Vec<(f64, f64)>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TimeAxis {
    /// Seconds since the Unix epoch.
    #[default]
    Utc,
    /// The same, by the local clock.
    Local,
    Bars,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Curves {
    pub axis: TimeAxis,
    /// The return so far, marked at every close.
    pub equity: Curve,
    /// The equity's fall from its peak so far.
    pub drawdown: Curve,
    /// The gain of a long position held over the same bars, without a fee.
    pub buy_and_hold: Curve,
}

/// The first bar, then [`RUNS`] runs at most, then the last bar.
fn runs(bars: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (run_bars, last) = (bars.len().div_ceil(RUNS), bars.end - 1);
    let next = move |run: &Range<usize>| {
        (run.end <= last).then(|| run.end..(run.end + run_bars).min(last).max(run.end + 1))
    };
    std::iter::successors(Some(bars.start..bars.start + 1), next)
}

/// Keeps the lowest and the highest of a run's values, each where it first comes.
fn keep_extremes(curve: &mut Curve, time: impl Fn(usize) -> f64, values: &[f64]) {
    let (low, high) = slice_extent(values);
    let [lowest, highest] =
        [low, high].map(|extreme| values.iter().position(|&value| value == extreme).unwrap_or(0));
    let places = [lowest.min(highest), lowest.max(highest)];
    let point = |&place: &usize| (time(place), values[place]);
    curve.extend(places[usize::from(lowest == highest)..].iter().map(point));
}

impl Curves {
    /// Over consecutive windows, each with its trades and their terms. The equity goes on from one to the next.
    pub(super) fn trace(series: &Series, windows: &[(Range<usize>, &[Trade], Stake)]) -> Self {
        let (closes, bars) = (series.closes(), windows[0].0.start..windows[windows.len() - 1].0.end);
        let (mut spans, mut balance) = (Vec::new(), 1.0);
        for (window, trades, stake) in windows {
            // A fold that a gap in the series left out is flat.
            let covered = spans.last().map_or(window.start, |(_, span): &(f64, Span)| span.bars.end);
            spans.extend(stake.spans(covered..window.start, &[], balance));
            spans.extend(stake.spans(window.clone(), trades, balance));
            balance = spans
                .last()
                .map_or(balance, |(balance, span)| balance * span.factor(closes[span.bars.end - 1]));
        }
        let local = series.local();
        let axis = match (local.is_dated(), local.is_utc()) {
            (false, _) => TimeAxis::Bars,
            (true, true) => TimeAxis::Utc,
            (true, false) => TimeAxis::Local,
        };
        let (mut curves, mut peak) = (Self { axis, ..Self::default() }, 1.0);
        let (mut values, mut falls) = (Vec::new(), Vec::new());
        for run in runs(bars.clone()) {
            let (start, first) = (run.start, spans.partition_point(|(_, span)| span.bars.end <= run.start));
            let times = |place: usize| match axis {
                TimeAxis::Bars => (start + place) as f64,
                _ => local.wall(series.times()[start + place]) as f64 / SECOND as f64,
            };
            values.clear();
            falls.clear();
            for (balance, span) in spans[first..].iter().take_while(|(_, span)| span.bars.start < run.end) {
                for &close in &closes[span.bars.start.max(run.start)..span.bars.end.min(run.end)] {
                    let equity = (balance * span.factor(close)).min(HIGHEST_EQUITY);
                    peak = larger(peak, equity);
                    values.push(100.0 * (equity - 1.0));
                    falls.push(100.0 * (1.0 - equity / peak));
                }
            }
            keep_extremes(&mut curves.equity, times, &values);
            keep_extremes(&mut curves.drawdown, times, &falls);
            values
                .iter_mut()
                .zip(&closes[run])
                .for_each(|(value, &close)| *value = gain(1.0, closes[bars.start], close));
            keep_extremes(&mut curves.buy_and_hold, times, &values);
        }
        curves
    }
}
