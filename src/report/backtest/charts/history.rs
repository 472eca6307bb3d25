//! Equity and buy-and-hold against dates, over a panel of the equity's drawdown.

use crate::report::chart::colour::{BLUE, GREY, RED};
use crate::report::chart::{Caption, Key, Mark, Plot, Scale, Stroke};
use crate::report::units::{count, short, times, two_places};
use crate::search::{BacktestRecord, Curves, TimeAxis};
use crate::statistics::extent;

/// Where the equity's highest is this many times its lowest, a straight scale would hide most of its story.
const WIDE_RANGE: f64 = 5.0;
/// A curve's percentages hold no smaller equity.
const LEAST_EQUITY: f64 = 1e-13;

pub fn method(record: &BacktestRecord, curves: &Curves) -> &'static str {
    match (record.is_summed(), curves.buy_and_hold.is_empty()) {
        (false, _) => {
            "The account compounds after fees, and its open position is valued at each close. Buy and hold pays no fee."
        }
        (true, true) => "Equity is the sum of the closed trades after fees, not compounded.",
        (true, false) => {
            "Equity is the sum of the closed trades after fees, not compounded, plus the open position's \
    gain at each close. Buy and hold pays no fee."
        }
    }
}

/// `backdrop` gives what lies behind the curves in a panel, from its upright scale.
pub fn plot(
    caption: Caption,
    (record, curves): (&BacktestRecord, &Curves),
    backdrop: impl Fn(&Scale) -> Vec<Mark>,
) -> Plot {
    let both = || curves.equity.iter().chain(&curves.buy_and_hold);
    let places = both().map(|point| point.0);
    let x = match curves.axis {
        TimeAxis::Utc => Scale::dates(places, "UTC"),
        TimeAxis::Local => Scale::dates(places, "local time"),
        TimeAxis::Bars => Scale::linear("bar", places, count),
    };
    let equity =
        |percent: f64| Some(1.0 + 0.01 * percent).filter(|&equity| equity > LEAST_EQUITY).unwrap_or(0.0);
    let (low, high) = extent(both().map(|point| equity(point.1)).chain([1.0]));
    let is_logarithmic = !record.is_summed() && high > WIDE_RANGE * low;
    let height = |percent: f64| if is_logarithmic { equity(percent) } else { percent };
    let heights = both().map(|point| point.1).chain([0.0]).map(height);
    let y = match is_logarithmic {
        true => Scale::log("equity over its start (log scale)", heights, times),
        false => Scale::linear(if record.is_summed() { "summed gain %" } else { "return %" }, heights, short),
    };
    let mut plot = Plot::new(caption, x, y.with_headroom());
    plot.marks = backdrop(&plot.y);
    plot.baseline(height(0.0));
    let lines = [("buy and hold", &curves.buy_and_hold, GREY, 1.0), ("equity", &curves.equity, BLUE, 1.75)];
    for (name, curve, colour, width) in lines {
        let Some(&(_, end)) = curve.last() else { continue };
        plot.keys.insert(0, Key(colour, format!("{name}, ending at {}%", two_places(end))));
        plot.marks.push(Mark::Line(
            curve.iter().map(|&(time, percent)| (time, height(percent))).collect(),
            Stroke { width, ..Stroke::solid(colour) },
        ));
    }

    let deepest = curves.drawdown.iter().map(|point| point.1).fold(0.0, f64::max);
    plot.keys.push(Key(RED, format!("the equity's drawdown, at most {}%", two_places(deepest))));
    let mut depth = Scale::linear("drawdown %", [if deepest > 0.0 { -deepest } else { -1.0 }, 0.0], short);
    // The panel is short, so it keeps every other tick down from zero.
    if depth.ticks.len() > 5 {
        depth.ticks = depth.ticks.into_iter().rev().step_by(2).collect();
    }
    let mut marks = backdrop(&depth);
    marks.push(Mark::Band(curves.drawdown.iter().map(|&(time, fall)| (time, -fall, 0.0)).collect(), RED));
    marks.push(Mark::Line(
        curves.drawdown.iter().map(|&(time, fall)| (time, -fall)).collect(),
        Stroke::thin(RED),
    ));
    Plot { lower: Some((depth, marks)), ..plot }
}
