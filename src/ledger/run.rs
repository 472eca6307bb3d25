//! Consecutive trades, of which only those that are asked for are made in full.

use std::ops::Range;

use super::holdings::Holding;
use super::trade::Trade;

pub struct Run<'a> {
    /// In percent, before the fee.
    pub gains: &'a [f64],
    pub(super) fills: &'a [f64],
    pub(super) legs: Legs<'a>,
}

pub(super) enum Legs<'a> {
    /// Each trade ends where the next begins, on the other side. There is one more change than there are trades.
    Reversals {
        changes: &'a [u32],
        lag: usize,
        first_side: f64,
    },
    Holdings(&'a [Holding]),
    Stopped(&'a [Trade]),
}

impl Run<'_> {
    /// The closes through which some trades, at least one, are held, with any flat ones between them.
    #[inline(always)]
    pub fn bars(&self, places: Range<usize>) -> Range<usize> {
        let (first, last) = (places.start, places.end - 1);
        match self.legs {
            Legs::Reversals { changes, lag, .. } => {
                changes[first] as usize + lag..changes[last + 1] as usize + lag
            }
            Legs::Holdings(holdings) => holdings[first].entry as usize..holdings[last].exit as usize,
            Legs::Stopped(trades) => trades[first].entry_bar..trades[last].exit_bar,
        }
    }

    #[inline(always)]
    pub fn trade(&self, place: usize) -> Trade {
        let side = match self.legs {
            Legs::Reversals { first_side, .. } => [first_side, -first_side][place % 2],
            Legs::Holdings(holdings) => holdings[place].side,
            Legs::Stopped(trades) => return trades[place],
        };
        Trade::by_signal(side, self.bars(place..place + 1), self.fills)
    }

    /// How many closes its trades are held through.
    pub fn held_closes(&self) -> usize {
        match self.legs {
            Legs::Reversals { changes, .. } => (changes[changes.len() - 1] - changes[0]) as usize,
            Legs::Holdings(holdings) => holdings.iter().map(|it| it.exit - it.entry).sum::<u32>() as usize,
            Legs::Stopped(trades) => trades.iter().map(|trade| trade.exit_bar - trade.entry_bar).sum(),
        }
    }
}
