//! Where one stop closes a position, for every entry bar and side.
//!
//! That does not depend on the rule, and several stops combine by taking the earliest, so one table for each
//! value serves every signal. `exits.wgsl` makes the same tables on the device.

use std::cell::Cell;

use super::prices::{Moment, Prices};
use super::stops::{Exit, Trigger};
use crate::strategy::Stop;

/// In place of the bar of a best price.
const AT_ENTRY: u32 = u32::MAX;
/// The records that are looked through before a search of all.
const NEARBY: usize = 16;

pub struct ExitTable {
    stop: Stop,
    percent: f64,
    /// Long, then short.
    sides: [Exits; 2],
}

/// For each entry bar.
struct Exits {
    moments: Vec<Moment>,
    /// For a trailing stop that fills at its level: the bar whose best price it trails.
    anchors: Vec<u32>,
}

impl ExitTable {
    pub fn bytes(prices: &Prices, stop: Stop) -> usize {
        2 * size_of::<u32>() * prices.closes.len() * (1 + usize::from(has_anchors(prices, stop)))
    }

    pub fn new(prices: &Prices, stop: Stop, percent: f64) -> Self {
        let exits = |side| {
            let trigger = Trigger { stop, percent, side };
            if stop == Stop::Trailing { trailing(prices, trigger) } else { fixed(prices, trigger) }
        };
        Self { stop, percent, sides: rayon::join(|| exits(1.0), || exits(-1.0)).into() }
    }

    #[inline(always)]
    pub fn moment(&self, side: f64, entry: usize) -> Moment {
        self.sides[usize::from(side < 0.0)].moments[entry]
    }

    #[inline(always)]
    pub fn exit(&self, prices: &Prices, side: f64, entry: usize) -> Option<Exit> {
        let moment = Some(self.moment(side, entry)).filter(|&moment| moment != Moment::NEVER)?;
        let anchor = match self.sides[usize::from(side < 0.0)].anchors.get(entry) {
            None | Some(&AT_ENTRY) => prices.fills[entry],
            Some(&bar) => prices.extremes(side)[1][bar as usize],
        };
        Some(Trigger { stop: self.stop, percent: self.percent, side }.exit(prices, anchor, moment))
    }
}

fn has_anchors(prices: &Prices, stop: Stop) -> bool {
    stop == Stop::Trailing && prices.ranges.is_some()
}

/// From some bar on, each bar whose price times a sign is lower than all before it. The latest comes first.
struct Records<'a> {
    prices: &'a [f64],
    sign: f64,
    values: Vec<f64>,
    bars: Vec<u32>,
    /// The last answer of [`Self::count_reaching`], since the next one is seldom far from it.
    last_count: Cell<usize>,
}

impl<'a> Records<'a> {
    fn new(prices: &'a [f64], sign: f64) -> Self {
        Self { prices, sign, values: Vec::new(), bars: Vec::new(), last_count: Cell::new(0) }
    }

    /// Moves the start back to this bar, if the series has it.
    fn start_at(&mut self, bar: usize) {
        let Some(value) = self.prices.get(bar).map(|price| self.sign * price) else { return };
        let kept = self.values.iter().rposition(|&later| later < value).map_or(0, |last| last + 1);
        self.values.truncate(kept);
        self.bars.truncate(kept);
        self.values.push(value);
        self.bars.push(bar as u32);
    }

    fn count_reaching(&self, limit: f64) -> usize {
        let start =
            self.last_count.get().saturating_sub(NEARBY / 2).min(self.values.len().saturating_sub(NEARBY));
        let count = match self.values[start..].first_chunk::<NEARBY>() {
            Some(near)
                if (start == 0 || near[0] <= limit)
                    && (start + NEARBY == self.values.len() || near[NEARBY - 1] > limit) =>
            {
                start + near.iter().filter(|&&value| value <= limit).count()
            }
            _ => self.values.partition_point(|&value| value <= limit),
        };
        self.last_count.set(count);
        count
    }

    /// The bars at or below a limit, earliest first.
    fn reaching(&self, limit: f64) -> impl Iterator<Item = usize> {
        self.bars[..self.count_reaching(limit)].iter().rev().map(|&bar| bar as usize)
    }

    fn first_meeting(&self, trigger: Trigger, anchor: f64) -> Option<usize> {
        let limit = self.sign * trigger.side * anchor * trigger.loose_factor();
        self.reaching(limit).find(|&bar| trigger.is_met(anchor, self.prices[bar]))
    }
}

fn fixed(prices: &Prices, trigger: Trigger) -> Exits {
    let [worst, best] = prices.extremes(trigger.side);
    let mut records = if trigger.stop == Stop::Profit {
        Records::new(best, -trigger.side)
    } else {
        Records::new(worst, trigger.side)
    };
    let mut moments = vec![Moment::NEVER; worst.len()];
    for (entry, &anchor) in prices.fills.iter().enumerate().rev() {
        records.start_at(prices.first_test(entry));
        let moment =
            records.first_meeting(trigger, anchor).and_then(|bar| trigger.moment(prices, anchor, bar));
        moments[entry] = moment.unwrap_or(Moment::NEVER);
    }
    Exits { moments, anchors: Vec::new() }
}

/// A position stops by the first bar with a better price than its anchor, or else shares the fate of that price.
fn trailing(prices: &Prices, trigger: Trigger) -> Exits {
    let ([worst, best], side) = (prices.extremes(trigger.side), trigger.side);
    let (mut falls, mut rises) = (Records::new(worst, side), Records::new(best, -side));
    let mut from_best = vec![(Moment::NEVER, AT_ENTRY); worst.len()];
    let mut from_entry = from_best.clone();
    let fate = |falls: &Records, rises: &Records, from_best: &[_], anchor: f64, anchor_bar: u32| {
        let better = rises.reaching((-side * anchor).next_down()).next();
        let first = falls.first_meeting(trigger, anchor).into_iter().chain(better).min();
        match first.and_then(|bar| trigger.moment(prices, anchor, bar)) {
            Some(moment) => (moment, anchor_bar),
            None => better.map_or((Moment::NEVER, AT_ENTRY), |better| from_best[better]),
        }
    };
    for bar in (0..worst.len()).rev() {
        from_best[bar] = fate(&falls, &rises, &from_best, best[bar], bar as u32);
        let is_tested_at_once = prices.first_test(bar) == bar;
        if !is_tested_at_once {
            let filled = prices.fills[bar];
            from_entry[bar] = if filled == best[bar] {
                from_best[bar]
            } else {
                fate(&falls, &rises, &from_best, filled, AT_ENTRY)
            };
        }
        falls.start_at(bar);
        rises.start_at(bar);
        if is_tested_at_once {
            from_entry[bar] = fate(&falls, &rises, &from_best, prices.fills[bar], AT_ENTRY);
        }
    }
    let (moments, anchors) = from_entry.into_iter().unzip();
    Exits { moments, anchors: if has_anchors(prices, trigger.stop) { anchors } else { Vec::new() } }
}
