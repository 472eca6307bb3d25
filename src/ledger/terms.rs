//! How one combo trades its signal.

use fearless_simd::{Level, dispatch};

use super::exit_rules::ExitRules;
use super::exits::ExitTable;
use super::prices::{Moment, Prices};
use super::stops::{Exit, Trigger};
use crate::strategy::{Stop, Stops};

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub prices: &'a Prices<'a>,
    /// The first bar whose wanted position is acted on.
    pub first_bar: usize,
    /// The bar after the last one whose wanted position is acted on.
    pub end: usize,
    /// The bars from a signal to its fill.
    pub lag: usize,
    pub fee: f64,
    /// The share of the balance that a position takes.
    pub size: f64,
    pub stops: Stops,
    /// A table for each stop that is set, where the workload has them.
    pub tables: Option<[Option<&'a ExitTable>; 3]>,
    /// With the combo's number, where its trades are booked singly. They hold its stops too.
    pub rules: Option<(&'a ExitRules<'a>, u32)>,
}

impl Terms<'_> {
    /// The stops that are set, each with its percentage and any table.
    #[inline(always)]
    pub(super) fn set_stops(&self) -> impl Iterator<Item = (Stop, f64, Option<&ExitTable>)> {
        let stops = Stop::ALL.into_iter().zip(self.stops.0).filter(|(_, percent)| percent.is_finite());
        stops.map(|(stop, percent)| (stop, percent, self.tables.and_then(|tables| tables[stop as usize])))
    }

    /// Where a stop closes a position that filled at the bar `entry`, if it does before a moment.
    #[inline(always)]
    pub(super) fn stop_before(&self, side: f64, entry: usize, before: Moment) -> Option<Exit> {
        if self.stops == Stops::NONE { None } else { self.first_stop(side, entry, before) }
    }

    fn first_stop(&self, side: f64, entry: usize, before: Moment) -> Option<Exit> {
        let (prices, start) = (self.prices, (self.prices.first_test(entry), self.prices.fills[entry]));
        let exit = |(stop, percent, table): (Stop, f64, Option<&ExitTable>)| match table {
            Some(table) => table.exit(prices, side, entry).filter(|exit| exit.moment < before),
            None => {
                let trigger = Trigger { stop, percent, side };
                Some(dispatch!(Level::new(), simd => trigger.scan(simd, prices, start, before))?.0)
            }
        };
        Exit::first(side, self.set_stops().filter_map(exit))
    }

    /// With only the signals of these bars.
    #[inline(always)]
    pub fn within(self, bars: &std::ops::Range<usize>) -> Self {
        Self { first_bar: self.first_bar.max(bars.start), end: self.end.min(bars.end), ..self }
    }
}
