//! How one combo trades its signal.

use super::exits::ExitTable;
use super::prices::{Moment, Prices};
use super::stops::{Exit, scan};
use crate::strategy::Stops;

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub prices: &'a Prices<'a>,
    /// The first bar whose wanted position is acted on.
    pub first_bar: usize,
    /// The bars from a signal to its fill.
    pub lag: usize,
    pub fee: f64,
    pub stops: Stops,
    /// A table for each stop that is set, where the workload has them.
    pub tables: Option<[Option<&'a ExitTable>; 3]>,
}

impl Terms<'_> {
    /// Where a stop closes a position that filled at the bar `entry`, if it does before a moment.
    #[inline(always)]
    pub(super) fn stop_before(&self, side: f64, entry: usize, before: Moment) -> Option<Exit> {
        let Some(tables) = &self.tables else {
            return (self.stops != Stops::NONE)
                .then(|| scan(self.prices, self.stops, side, entry, before))?;
        };
        let moment =
            |table: Option<&ExitTable>| table.map_or(Moment::NEVER, |table| table.moment(side, entry));
        let moments = [moment(tables[0]), moment(tables[1]), moment(tables[2])];
        let first = Some(moments[0].min(moments[1]).min(moments[2])).filter(|&first| first < before)?;
        let earliest = tables.iter().zip(moments).filter(|(_, moment)| *moment == first);
        Exit::first(side, earliest.filter_map(|(table, _)| table.as_ref()?.exit(self.prices, side, entry)))
    }
}
