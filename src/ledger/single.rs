//! Books a combo trade by trade, where its [`ExitRules`](super::ExitRules) leave nothing to share with others.

use std::ops::Range;

use super::chunk::Chunk;
use super::exit_rules::OwnExits;
use super::prices::{Moment, Phase, Prices, RANGE_BARS};
use super::stops::{Exit, Trigger};
use super::tally::Tally;
use super::terms::Terms;
use super::trade::{Reason, Trade};
use crate::bits::{WORD_BITS, word_mask};
use crate::statistics::larger;
use crate::strategy::Stop;

/// A trade's last bar, price and reason.
type Ending = (usize, f64, Reason);

/// Its bars are the signal's.
#[derive(Clone)]
pub struct Single<'a> {
    exits: OwnExits<'a>,
    /// The first bar that it has not followed.
    next: usize,
    wanted: f64,
    open: Option<Open>,
}

/// Its bars are those of fills.
#[derive(Clone, Copy)]
struct Open {
    side: f64,
    entry_bar: usize,
    scale: f64,
    percents: [f64; 3],
    /// The first bar that its stops have not been tested on, and its best price before that.
    untested: usize,
    best: f64,
    /// When it has been held for the longest.
    deadline: Moment,
}

impl<'a> Single<'a> {
    pub fn new(exits: OwnExits<'a>, first_bar: usize) -> Self {
        Self { exits, next: first_bar, wanted: 0.0, open: None }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Up to the bar `end`.
    pub fn follow(&mut self, chunk: &Chunk, end: usize, terms: &Terms, tally: &mut impl Tally) {
        let (prices, end) = (terms.prices, end.min(chunk.bars.end));
        if self.next >= end {
            return;
        }
        let changes = &chunk.changes[chunk.changes_before(self.next + 1)..chunk.changes_before(end)];
        let first = Some(self.next).filter(|&bar| chunk.side(bar) != self.wanted);
        for bar in first.into_iter().chain(changes.iter().map(|&bar| bar as usize)) {
            let fill = bar + terms.lag;
            self.hold(chunk, (bar, prices.fill_moment(fill)), terms, tally);
            self.close((fill, prices.fills[fill], Reason::Signal), terms, tally);
            self.wanted = chunk.side(bar);
            self.enter(bar, terms);
        }
        self.hold(chunk, (end, Moment::new(end + terms.lag, Phase::Open)), terms, tally);
        self.next = end;
    }

    /// Returns whether a position was open.
    #[inline(always)]
    pub fn close(
        &mut self,
        (exit_bar, exit_price, reason): Ending,
        terms: &Terms,
        tally: &mut impl Tally,
    ) -> bool {
        let Some(Open { side, entry_bar, scale, .. }) = self.open.take() else { return false };
        let entry_price = terms.prices.fills[entry_bar];
        let trade = Trade { side, entry_bar, entry_price, exit_bar, exit_price, reason, scale };
        tally.resize(terms.size * scale);
        tally.add_trade(&trade, terms);
        true
    }

    #[inline(always)]
    fn enter(&mut self, bar: usize, Terms { prices, lag, .. }: &Terms) {
        let entry_bar = bar + lag;
        self.next = bar + 1;
        self.open = (self.wanted != 0.0).then(|| Open {
            side: self.wanted,
            entry_bar,
            scale: self.exits.scale(bar),
            percents: self.exits.percents(bar),
            untested: prices.first_test(entry_bar),
            best: prices.fills[entry_bar],
            deadline: self.exits.max_hold.map_or(Moment::NEVER, |bars| prices.fill_moment(entry_bar + bars)),
        });
    }

    /// Books the stops before a moment, and enters again before a bar, while the wanted position stays as it is.
    #[inline(always)]
    fn hold(&mut self, chunk: &Chunk, (end, before): (usize, Moment), terms: &Terms, tally: &mut impl Tally) {
        loop {
            if let Some(open) = &mut self.open {
                let Some(ending) = open.stop_before(terms.prices, before) else { return };
                self.next = ending.0 + 1 - terms.lag;
                self.close(ending, terms, tally);
            }
            let may_enter = self.exits.reenters && self.wanted != 0.0;
            let Some(bar) = may_enter.then(|| first_entry(chunk, self.next..end)).flatten() else { return };
            self.enter(bar, terms);
        }
    }
}

/// The first of these bars that meets the entry condition.
fn first_entry(chunk: &Chunk, bars: Range<usize>) -> Option<usize> {
    (bars.start / WORD_BITS..bars.end.div_ceil(WORD_BITS)).find_map(|word| {
        let entries = chunk.entries.map_or(u64::MAX, |entries| entries[word - chunk.bars.start / WORD_BITS]);
        let entries = entries & word_mask(word, &bars);
        (entries != 0).then(|| word * WORD_BITS + entries.trailing_zeros() as usize)
    })
}

impl Open {
    #[inline(always)]
    fn stop_before(&mut self, prices: &Prices, before: Moment) -> Option<Ending> {
        let until = Moment(before.0.min(self.deadline.0.saturating_add(1)));
        let stopped = self.first_exit(prices, (until.0 as usize).div_ceil(Moment::PER_BAR));
        stopped.filter(|exit| exit.moment < until).map(Exit::ending).or_else(|| {
            (self.deadline < before)
                .then(|| (self.deadline.bar(), prices.fills[self.deadline.bar()], Reason::MaxHold))
        })
    }

    /// Tests the bars before this one.
    #[inline(always)]
    fn first_exit(&mut self, prices: &Prices, end: usize) -> Option<Exit> {
        if self.percents == [f64::INFINITY; 3] {
            return None;
        }
        let (side, entry) = (self.side, prices.fills[self.entry_bar]);
        let triggers =
            [0, 1, 2].map(|stop| Trigger { stop: Stop::ALL[stop], percent: self.percents[stop], side });
        // Multiplied by the side, a higher price is always the better one.
        let [floor, ceiling] = [0, 1].map(|stop| entry * triggers[stop].loose_factor());
        let (trail, [worst, best]) = (side * triggers[2].loose_factor(), prices.extremes(side));
        let is_clear = |[worst, best]: [f64; 2], peak: f64| {
            (worst > larger(floor, larger(best, peak) * trail)) & (best < ceiling)
        };
        let (ranges, mut peak, mut bar) = (prices.signed_ranges(side), side * self.best, self.untested);
        while bar < end {
            let (range, run_end) = (ranges[bar / RANGE_BARS], (bar + 1).next_multiple_of(RANGE_BARS));
            if run_end - bar == RANGE_BARS && run_end <= end && is_clear(range, peak) {
                (peak, bar) = (larger(range[1], peak), run_end);
                continue;
            }
            for bar in bar..run_end.min(end) {
                if !is_clear([side * worst[bar], side * best[bar]], peak)
                    && let exit @ Some(_) = exit_within(triggers, [entry, entry, side * peak], prices, bar)
                {
                    return exit;
                }
                peak = larger(side * best[bar], peak);
            }
            bar = run_end;
        }
        (self.untested, self.best) = (end.max(self.untested), side * peak);
        None
    }
}

fn exit_within(triggers: [Trigger; 3], anchors: [f64; 3], prices: &Prices, bar: usize) -> Option<Exit> {
    let set = triggers.into_iter().zip(anchors).filter(|(trigger, _)| trigger.percent.is_finite());
    let exits = set.filter_map(|(trigger, anchor)| {
        Some(trigger.exit(prices, anchor, trigger.moment(prices, anchor, bar)?))
    });
    Exit::first(triggers[0].side, exits)
}
