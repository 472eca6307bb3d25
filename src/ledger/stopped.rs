//! What one stop, at one value, does to a chunk's holdings.
//!
//! Stops combine by taking the earliest, so a grid of them needs this once for each value, and not for each combo.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::exits::ExitTable;
use super::holdings::{Holding, Holdings};
use super::prices::{Moment, Prices};
use super::stops::{Exit, Trigger};
use super::trade::gain;
use crate::strategy::Stop;

/// A holding that the stop closes.
#[derive(Clone, Copy)]
pub struct Hit {
    pub holding: usize,
    pub exit: Exit,
    anchor: f64,
}

pub struct Stopped {
    pub stop: Stop,
    pub percent: f64,
    pub hits: Vec<Hit>,
    /// For each holding. One that is not hit keeps its gain, at [`Moment::NEVER`].
    moments: Vec<Moment>,
    pub gains: Vec<f64>,
    places: Vec<u32>,
}

impl Default for Stopped {
    fn default() -> Self {
        let (hits, moments, gains, places) = Default::default();
        Self { stop: Stop::Loss, percent: 0.0, hits, moments, gains, places }
    }
}

impl Stopped {
    /// A stop cannot be met before a `nearer` one of its kind is, so a scan goes on from where that one's ended.
    pub fn find(
        &mut self,
        prices: &Prices,
        holdings: &Holdings,
        (stop, percent, table): (Stop, f64, Option<&ExitTable>),
        nearer: Option<&Self>,
    ) {
        let listed = holdings.listed();
        (self.stop, self.percent) = (stop, percent);
        self.hits.clear();
        match table {
            Some(table) => self.look_up(prices, listed, table),
            None => dispatch!(Level::new(), simd => scan(simd, self, prices, listed, nearer)),
        }
        holdings.gains().clone_into(&mut self.gains);
        self.moments.clear();
        self.moments.resize(listed.len(), Moment::NEVER);
        for &Hit { holding, exit, .. } in &self.hits {
            let Holding { entry, side, .. } = listed[holding];
            self.moments[holding] = exit.moment;
            self.gains[holding] = gain(side, prices.fills[entry as usize], exit.price);
        }
    }

    fn look_up(&mut self, prices: &Prices, holdings: &[Holding], table: &ExitTable) {
        self.places.resize(holdings.len(), 0);
        let mut count = 0;
        for (place, &Holding { entry, exit, side }) in (0..).zip(holdings) {
            // Written even when it is not hit, and then overwritten, which spares a branch.
            self.places[count] = place;
            count += usize::from(table.moment(side, entry as usize) < prices.fill_moment(exit as usize));
        }
        self.hits.extend(self.places[..count].iter().filter_map(|&place| {
            let Holding { entry, side, .. } = holdings[place as usize];
            let exit = table.exit(prices, side, entry as usize)?;
            // No scan goes on from it: a workload has a table for every value or for none.
            Some(Hit { holding: place as usize, exit, anchor: f64::NAN })
        }));
    }
}

#[simd]
fn scan<S: Simd>(
    simd: S,
    out: &mut Stopped,
    prices: &Prices,
    holdings: &[Holding],
    nearer: Option<&Stopped>,
) {
    for place in 0..nearer.map_or(holdings.len(), |nearer| nearer.hits.len()) {
        let earlier = nearer.map(|nearer| nearer.hits[place]);
        let holding = earlier.map_or(place, |hit| hit.holding);
        let Holding { entry, exit, side } = holdings[holding];
        let start = match earlier {
            Some(hit) => (hit.exit.moment.bar(), hit.anchor),
            None => (prices.first_test(entry as usize), prices.fills[entry as usize]),
        };
        let trigger = Trigger { stop: out.stop, percent: out.percent, side };
        if let Some((exit, anchor)) = trigger.scan(simd, prices, start, prices.fill_moment(exit as usize)) {
            out.hits.push(Hit { holding, exit, anchor });
        }
    }
}

/// Each holding's gain under several stops, by the rule of [`Exit::first`].
pub fn earliest_gains<const STOPS: usize>(stops: [&Stopped; STOPS], first: usize, out: &mut [f64]) {
    #[simd]
    fn native<S: Simd, const STOPS: usize>(_: S, stops: [&Stopped; STOPS], first: usize, out: &mut [f64]) {
        let mut columns: [(&[Moment], &[f64]); STOPS] = [(&[], &[]); STOPS];
        for (column, stop) in columns.iter_mut().zip(stops) {
            *column = (&stop.moments[first..][..out.len()], &stop.gains[first..][..out.len()]);
        }
        for holding in 0..out.len() {
            let (mut earliest, mut best) = (columns[0].0[holding], columns[0].1[holding]);
            for (moments, gains) in &columns[1..] {
                let (moment, gain) = (moments[holding], gains[holding]);
                best = if (moment < earliest) | (moment == earliest) & (gain > best) { gain } else { best };
                earliest = earliest.min(moment);
            }
            out[holding] = best;
        }
    }
    dispatch!(Level::new(), simd => native(simd, stops, first, out));
}
