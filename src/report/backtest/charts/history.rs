//! Equity and buy-and-hold against dates, over a panel of the equity's drawdown.

use crate::report::chart::colour::{BLUE, GREY, RED};
use crate::report::chart::{Caption, Key, Mark, Plot, Scale, Stroke};
use crate::report::units::{count, short, two_places};
use crate::search::{Curves, TimeAxis};

pub fn method(curves: &Curves) -> &'static str {
    match curves.buy_and_hold.is_empty() {
        true => "Equity is the sum of the closed trades after fees, not compounded.",
        false => {
            "Equity is the sum of the closed trades after fees, not compounded, plus the open position's \
    gain at each close. Buy and hold pays no fee."
        }
    }
}

/// `backdrop` gives what lies behind the curves in a panel, from its upright scale.
pub fn plot(caption: Caption, curves: &Curves, backdrop: impl Fn(&Scale) -> Vec<Mark>) -> Plot {
    let both = || curves.equity.iter().chain(&curves.buy_and_hold);
    let times = both().map(|point| point.0);
    let x = match curves.axis {
        TimeAxis::Utc => Scale::dates(times, "UTC"),
        TimeAxis::Local => Scale::dates(times, "local time"),
        TimeAxis::Bars => Scale::linear("bar", times, count),
    };
    let y = Scale::linear("gain %", both().map(|point| point.1).chain([0.0]), short).with_headroom();
    let mut plot = Plot::new(caption, x, y);
    plot.marks = backdrop(&plot.y);
    plot.baseline(0.0);
    let lines = [("buy and hold", &curves.buy_and_hold, GREY, 1.0), ("equity", &curves.equity, BLUE, 1.75)];
    for (name, curve, colour, width) in lines {
        let Some(&(_, end)) = curve.last() else { continue };
        plot.keys.insert(0, Key(colour, format!("{name}, ending at {}%", two_places(end))));
        plot.marks.push(Mark::Line(curve.clone(), Stroke { width, ..Stroke::solid(colour) }));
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
