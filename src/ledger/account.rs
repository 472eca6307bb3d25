//! One combo's position over one window of bars.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::stops::exit_bar;
use super::tally::{Stats, Tally, Trades};
use super::turns::{PIECE_BARS, Turns};
use crate::strategy::Stops;

/// Anything that keeps score from a signal's turns, which arrive in order.
pub trait Book: Send {
    fn follow(&mut self, turns: &Turns, workspace: &mut Workspace);
}

impl<B: Book> Book for Box<B> {
    fn follow(&mut self, turns: &Turns, workspace: &mut Workspace) {
        B::follow(self, turns, workspace);
    }
}

/// How a combo trades.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// The price at which a signal at each bar fills: the closes, advanced by the delay.
    pub prices: &'a [f64],
    /// The first bar at which the signal is defined.
    pub first_bar: usize,
    pub fee: f64,
    pub stops: Stops,
}

pub struct Workspace {
    /// The open position's entry, then each change.
    entries: Vec<u32>,
    exits: Vec<u32>,
    prices: Vec<f64>,
    gains: Vec<f64>,
}

impl Workspace {
    pub(super) fn new() -> Self {
        let size = PIECE_BARS + 1;
        Self { entries: vec![0; size], exits: vec![0; size], prices: vec![0.0; size], gains: vec![0.0; size] }
    }
}

#[derive(Clone)]
pub struct Account<'a, T> {
    terms: Terms<'a>,
    end: usize,
    entry: usize,
    /// 1 when long, −1 when short, and 0 until the first position opens.
    side: f64,
    tally: T,
}

impl<'a, T: Tally> Account<'a, T> {
    /// Trades wherever the signal is defined.
    pub fn new(terms: Terms<'a>) -> Self {
        Self::over(terms, terms.first_bar..terms.prices.len())
    }

    pub(super) fn over(terms: Terms<'a>, window: Range<usize>) -> Self {
        Self { terms, end: window.end, entry: window.start, side: 0.0, tally: T::new(terms.fee) }
    }

    pub(super) fn end_at(&mut self, end: usize) {
        self.end = end;
    }

    /// The result, in which the last position counts only if a stop closed it.
    pub fn finish(mut self) -> T {
        if let Some(exit) = self.stop_before(self.end) {
            self.book_exit(exit);
        }
        self.tally
    }

    /// The result, with the last position booked at the window's last bar unless a stop closed it sooner.
    pub(super) fn close_out(mut self) -> T {
        self.book_exit(self.stop_before(self.end).unwrap_or(self.end - 1));
        self.tally
    }

    fn stop_before(&self, bar: usize) -> Option<usize> {
        exit_bar(&self.terms, self.side, self.entry..bar)
    }

    fn book_exit(&mut self, exit: usize) {
        let gains = &[gain(self.side, self.terms.prices[self.entry], self.terms.prices[exit])];
        self.tally.book(&Trades {
            first_side: self.side,
            entries: &[self.entry as u32],
            exits: &[exit as u32],
            gains,
        });
    }
}

impl Account<'_, Stats> {
    /// Books the open position at the next change, then takes over all that `later`, which opened there, has done.
    pub(super) fn continue_as(&mut self, change: usize, later: &Self) {
        self.book_exit(self.stop_before(change).unwrap_or(change));
        self.tally.append(&later.tally);
        (self.entry, self.side) = (later.entry, later.side);
    }
}

impl<T: Tally> Book for Account<'_, T> {
    fn follow(&mut self, turns: &Turns, workspace: &mut Workspace) {
        if self.side == 0.0 {
            if !turns.bars.contains(&self.entry) {
                return;
            }
            self.side = if turns.is_long(self.entry) { 1.0 } else { -1.0 };
        }
        let changes = turns.changes_in(self.entry + 1..self.end);
        let Some(&last_change) = changes.last() else { return };
        let count = changes.len();
        let entries = &mut workspace.entries[..=count];
        entries[0] = self.entry as u32;
        entries[1..].copy_from_slice(changes);
        let gains = &mut workspace.gains[..count];
        let exits = if self.terms.stops == Stops::default() {
            let (prices, filled) = (self.terms.prices, &mut workspace.prices[..=count]);
            dispatch!(Level::new(), simd => reversal_gains(simd, prices, entries, self.side, filled, gains));
            changes
        } else {
            stopped_gains(&self.terms, entries, self.side, &mut workspace.exits, gains);
            &workspace.exits[..count]
        };
        self.tally.book(&Trades { first_side: self.side, entries: &entries[..count], exits, gains });
        self.entry = last_change as usize;
        if count % 2 == 1 {
            self.side = -self.side;
        }
    }
}

#[inline(always)]
pub(super) fn gain(side: f64, entry: f64, exit: f64) -> f64 {
    side * (exit / entry - 1.0) * 100.0
}

/// Gathers the prices first, so that the divisions run as vectors.
#[simd]
fn reversal_gains<S: Simd>(
    _: S,
    prices: &[f64],
    fills: &[u32],
    side: f64,
    filled: &mut [f64],
    gains: &mut [f64],
) {
    for (price, &bar) in filled.iter_mut().zip(fills) {
        *price = prices[bar as usize];
    }
    for (trade, ((out, &entry), &exit)) in gains.iter_mut().zip(&*filled).zip(&filled[1..]).enumerate() {
        *out = gain(f64::from_bits(side.to_bits() ^ (trade as u64) << 63), entry, exit);
    }
}

/// Every change opens a position, whether or not a stop closed the one before.
fn stopped_gains(terms: &Terms, fills: &[u32], mut side: f64, exits: &mut [u32], gains: &mut [f64]) {
    for ((held, exit_out), gain_out) in fills.windows(2).zip(exits).zip(gains) {
        let (entry, change) = (held[0] as usize, held[1] as usize);
        let exit = exit_bar(terms, side, entry..change).unwrap_or(change);
        (*exit_out, *gain_out) = (exit as u32, gain(side, terms.prices[entry], terms.prices[exit]));
        side = -side;
    }
}
