//! One combo's position over one window of bars.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::book::{Book, Piece, Workspace};
use super::metrics::Metrics;
use super::prices::{Moment, Phase};
use super::tally::{Stats, Summary, Tally};
use super::terms::Terms;
use super::trade::{Reason, Trade, gain};
use crate::strategy::Stops;

/// Its bars are the signal's, so each fill comes the lag later.
#[derive(Clone)]
pub struct Account<'a, T> {
    terms: Terms<'a>,
    end: usize,
    /// Where the wanted position last changed.
    entry: usize,
    /// 1 when long, −1 when short and 0 when flat. `None` until the window starts.
    side: Option<f64>,
    tally: T,
}

impl<'a, T: Tally> Account<'a, T> {
    /// Trades wherever the signal is defined.
    pub fn new(terms: Terms<'a>) -> Self {
        let bars = terms.prices.closes.len();
        let tally = T::new(&terms, terms.first_bar..bars);
        Self { terms, end: bars - terms.lag, entry: terms.first_bar, side: None, tally }
    }

    /// Its first fill is at the first of these bars.
    pub fn over(terms: Terms<'a>, fills: Range<usize>) -> Self {
        let (entry, end) = (fills.start - terms.lag, fills.end - terms.lag);
        Self { terms, end, entry, side: None, tally: T::new(&terms, fills) }
    }

    pub(super) fn end_at(&mut self, end: usize) {
        self.end = end;
    }

    /// The result, in which the last position is a trade only if a stop closed it.
    pub fn finish(mut self) -> T {
        self.end_position(Reason::StillOpen);
        self.tally
    }

    /// The result, with the last position booked at the window's last close unless a stop closed it sooner.
    /// Also tells whether it was.
    pub fn close_out(mut self) -> (T, bool) {
        let was_forced = self.end_position(Reason::WindowEnd);
        (self.tally, was_forced)
    }

    /// Returns whether a position lasted to the end.
    fn end_position(&mut self, reason: Reason) -> bool {
        let end = self.end + self.terms.lag;
        let exit =
            (end - usize::from(reason == Reason::WindowEnd), self.terms.prices.closes[end - 1], reason);
        self.book(Moment::new(end, Phase::Open), exit) == Some(reason)
    }

    fn book(&mut self, before: Moment, exit: (usize, f64, Reason)) -> Option<Reason> {
        let trade = self.trade(self.side.filter(|&side| side != 0.0)?, self.entry, before, exit);
        if trade.reason != Reason::StillOpen {
            self.tally.add(&[trade.gain_pct()]);
        }
        self.tally.note(&[trade], &self.terms);
        Some(trade.reason)
    }

    /// It ends at this bar and price, for this reason, unless a stop comes before the moment.
    #[inline(always)]
    fn trade(&self, side: f64, entry: usize, before: Moment, exit: (usize, f64, Reason)) -> Trade {
        let entry_bar = entry + self.terms.lag;
        let stopped = self.terms.stop_before(side, entry_bar, before);
        let (exit_bar, exit_price, reason) =
            stopped.map_or(exit, |exit| (exit.moment.bar(), exit.price, Reason::Stop(exit.stop)));
        Trade {
            side,
            entry_bar,
            entry_price: self.terms.prices.fills[entry_bar],
            exit_bar,
            exit_price,
            reason,
        }
    }

    #[inline(always)]
    fn signal_exit(&self, change: usize) -> (Moment, (usize, f64, Reason)) {
        let (prices, bar) = (self.terms.prices, change + self.terms.lag);
        (prices.fill_moment(bar), (bar, prices.fills[bar], Reason::Signal))
    }

    /// Lists each trade's side and prices, and returns how many there are.
    fn list_with_stops(
        &mut self,
        piece: &Piece,
        changes: &[u32],
        mut side: f64,
        out: &mut Workspace,
    ) -> usize {
        let (mut entry, mut count) = (self.entry, 0);
        for change in changes.iter().map(|&change| change as usize) {
            if side != 0.0 {
                let (before, exit) = self.signal_exit(change);
                let trade = self.trade(side, entry, before, exit);
                if T::ITEMISED {
                    out.trades.push(trade);
                }
                (out.sides[count], out.entry_prices[count], out.exit_prices[count]) =
                    (side, trade.entry_price, trade.exit_price);
                count += 1;
            }
            (entry, side) = (change, piece.side(change));
        }
        self.tally.note(&out.trades, &self.terms);
        out.trades.clear();
        count
    }

    /// The same without stops, and with no branch on whether a position is held.
    fn list(&self, piece: &Piece, changes: &[u32], mut side: f64, out: &mut Workspace) -> usize {
        let fills = &self.terms.prices.fills[self.terms.lag..];
        let (mut entry_price, mut count) = (fills[self.entry], 0);
        for change in changes.iter().map(|&change| change as usize) {
            (out.sides[count], out.entry_prices[count], out.exit_prices[count]) =
                (side, entry_price, fills[change]);
            count += usize::from(side != 0.0);
            (entry_price, side) = (fills[change], piece.side(change));
        }
        count
    }
}

impl<T: Summary> Account<'_, T> {
    pub fn metrics(self) -> Metrics {
        let terms = self.terms;
        self.finish().metrics(&terms)
    }

    /// As [`Self::close_out`].
    pub fn window_metrics(self) -> (Metrics, bool) {
        let terms = self.terms;
        let (tally, was_forced) = self.close_out();
        (Metrics { open_pct: None, ..tally.metrics(&terms) }, was_forced)
    }
}

impl Account<'_, Stats> {
    /// Books the open position at the next change, then takes over all that `later`, which opened there, has done.
    pub(super) fn continue_as(&mut self, change: usize, later: &Self) {
        let (before, exit) = self.signal_exit(change);
        self.book(before, exit);
        self.tally.append(&later.tally);
        (self.entry, self.side) = (later.entry, later.side);
    }
}

impl<T: Tally> Book for Account<'_, T> {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        self.side = self.side.or_else(|| piece.bars.contains(&self.entry).then(|| piece.side(self.entry)));
        let changes = piece.changes_in(self.entry + 1..self.end);
        let (Some(side), Some(&last_change)) = (self.side, changes.last()) else { return };
        let is_plain = self.terms.stops == Stops::NONE && !T::ITEMISED;
        let count = if is_plain && piece.short.is_none() {
            let fills = &self.terms.prices.fills[self.terms.lag..];
            workspace.entry_prices[0] = fills[self.entry];
            dispatch!(Level::new(), simd => reversal_gains(simd, fills, changes, side, workspace));
            changes.len()
        } else {
            let count = match is_plain {
                true => self.list(piece, changes, side, workspace),
                false => self.list_with_stops(piece, changes, side, workspace),
            };
            dispatch!(Level::new(), simd => listed_gains(simd, count, workspace));
            count
        };
        self.tally.add(&workspace.gains[..count]);
        (self.entry, self.side) = (last_change as usize, Some(piece.side(last_change as usize)));
    }
}

/// Gathers the prices first, so that the divisions run as vectors.
#[simd]
fn reversal_gains<S: Simd>(_: S, fills: &[f64], changes: &[u32], side: f64, workspace: &mut Workspace) {
    let filled = &mut workspace.entry_prices[..=changes.len()];
    for (price, &bar) in filled[1..].iter_mut().zip(changes) {
        *price = fills[bar as usize];
    }
    for (trade, ((out, &entry), &exit)) in
        workspace.gains.iter_mut().zip(&*filled).zip(&filled[1..]).enumerate()
    {
        *out = gain(f64::from_bits(side.to_bits() ^ (trade as u64) << 63), entry, exit);
    }
}

#[simd]
fn listed_gains<S: Simd>(_: S, count: usize, workspace: &mut Workspace) {
    let prices = workspace.entry_prices.iter().zip(&workspace.exit_prices);
    for ((out, &side), (&entry, &exit)) in
        workspace.gains[..count].iter_mut().zip(&workspace.sides).zip(prices)
    {
        *out = gain(side, entry, exit);
    }
}
