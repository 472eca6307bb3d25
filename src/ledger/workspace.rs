//! What the books of one signal share while they follow a chunk. Each part is worked out by the first to ask.

use std::ops::Range;

use super::chunk::Chunk;
use super::holdings::{Holding, Holdings};
use super::run::{Legs, Run};
use super::stopped::{Stopped, earliest_gains};
use super::stops::Exit;
use super::terms::Terms;
use super::trade::Trade;
use crate::serial::Serial;
use crate::strategy::Stops;

#[derive(Default)]
pub struct Workspace {
    /// The prices' serial and the lag for which the holdings were found.
    found_for: Option<(Serial, usize)>,
    holdings: Holdings,
    /// The first `known` are of these holdings. The rest are kept for their room.
    stopped: Vec<Stopped>,
    known: usize,
    gains: Vec<f64>,
    exits: Vec<Option<Exit>>,
    trades: Vec<Trade>,
}

impl Workspace {
    #[inline(always)]
    pub(super) fn begin(&mut self, is_mirror_image: bool) {
        self.known = 0;
        self.found_for = self.found_for.filter(|_| is_mirror_image);
        if self.found_for.is_some() {
            self.holdings.reverse();
        }
    }

    /// The gains of the positions that some of the chunk's changes open. Each must end at a change too.
    #[inline(always)]
    pub(super) fn gains(&mut self, chunk: &Chunk, terms: &Terms, changes: Range<usize>) -> &[f64] {
        let opened = self.opened_by(chunk, terms, changes);
        if terms.stops == Stops::NONE {
            &self.holdings.gains()[opened]
        } else {
            self.stopped_gains(chunk, terms, opened)
        }
    }

    /// The same positions, with their bars and sides.
    #[inline(always)]
    pub(super) fn run<'a>(
        &'a mut self,
        chunk: &Chunk<'a>,
        terms: &Terms<'a>,
        changes: Range<usize>,
    ) -> Run<'a> {
        let (opened, fills) = (self.opened_by(chunk, terms, changes), terms.prices.fills);
        if terms.stops != Stops::NONE {
            self.list_stopped_trades(chunk, terms, opened);
            self.gains.clear();
            self.gains.extend(self.trades.iter().map(Trade::gain_pct));
            return Run { gains: &self.gains, fills, legs: Legs::Stopped(&self.trades) };
        }
        let legs = match chunk.short {
            Some(_) => Legs::Holdings(&self.holdings.listed()[opened.clone()]),
            None => Legs::Reversals {
                changes: &chunk.changes[opened.start..=opened.end],
                lag: terms.lag,
                first_side: [chunk.side_before, -chunk.side_before][opened.start % 2],
            },
        };
        Run { gains: &self.holdings.gains()[opened], fills, legs }
    }

    fn list_stopped_trades(&mut self, chunk: &Chunk, terms: &Terms, opened: Range<usize>) {
        let ((places, count), listed) = (self.stops(chunk, terms), self.holdings.listed());
        let unstopped =
            |it: &Holding| Trade::by_signal(it.side, it.entry as usize..it.exit as usize, terms.prices.fills);
        self.trades.clear();
        self.trades.extend(listed[opened.clone()].iter().map(unstopped));
        self.exits.clear();
        self.exits.resize(listed.len(), None);
        let hits = places[..count].iter().flat_map(|&place| &self.stopped[place].hits);
        for hit in hits.filter(|hit| opened.contains(&hit.holding)) {
            let (trade, known) = (&mut self.trades[hit.holding - opened.start], &mut self.exits[hit.holding]);
            let exit = Exit::first(trade.side, known.iter().copied().chain([hit.exit])).unwrap_or(hit.exit);
            (*known, (trade.exit_bar, trade.exit_price, trade.reason)) = (Some(exit), exit.ending());
        }
    }

    #[inline(always)]
    fn opened_by(&mut self, chunk: &Chunk, terms: &Terms, changes: Range<usize>) -> Range<usize> {
        let wanted = Some((terms.prices.serial, terms.lag));
        if self.found_for != wanted {
            (self.found_for, self.known) = (wanted, 0);
            self.holdings.find(chunk, terms);
        }
        self.holdings.opened_by(chunk, terms, changes)
    }

    fn stopped_gains(&mut self, chunk: &Chunk, terms: &Terms, opened: Range<usize>) -> &[f64] {
        let ((places, count), stopped) = (self.stops(chunk, terms), &self.stopped);
        self.gains.resize(self.gains.len().max(opened.len()), 0.0);
        let out = &mut self.gains[..opened.len()];
        match places[..count] {
            [only] => return &stopped[only].gains[opened],
            [first, second] => earliest_gains([&stopped[first], &stopped[second]], opened.start, out),
            _ => earliest_gains(places.map(|place| &stopped[place]), opened.start, out),
        }
        out
    }

    /// Lists the holdings. Returns a place in `stopped` for each stop that is set, and how many are.
    fn stops(&mut self, chunk: &Chunk, terms: &Terms) -> ([usize; 3], usize) {
        self.holdings.list(chunk, terms);
        let (mut places, mut count) = ([0; 3], 0);
        for wanted @ (stop, percent, _) in terms.set_stops() {
            let is_wanted = |known: &Stopped| known.percent == percent && known.stop == stop;
            places[count] = self.stopped[..self.known].iter().position(is_wanted).unwrap_or_else(|| {
                self.stopped.resize_with(self.stopped.len().max(self.known + 1), Stopped::default);
                let (known, spare) = self.stopped.split_at_mut(self.known);
                let nearer = known.iter().filter(|known| known.stop == stop && known.percent < percent);
                let nearest = nearer.max_by(|a, b| a.percent.total_cmp(&b.percent));
                spare[0].find(terms.prices, &self.holdings, wanted, nearest);
                self.known += 1;
                self.known - 1
            });
            count += 1;
        }
        (places, count)
    }
}
