//! A series with its bars in another order, which keeps their sizes and destroys whatever a rule could learn.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Series;
use super::column::Role;
use super::random::Random;
use super::time::DAY;
use crate::error::Result;

/// Each period is at least this share of the whole, since a short one would keep the trends that a shuffle is to destroy.
const LEAST_PERIOD_SHARE: i128 = 16;

/// One order of the bars.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shuffle {
    pub seed: u64,
    pub number: usize,
    /// Where several symbols are shuffled together: the times that no bar crosses, from [`Self::cuts`].
    pub cuts: Option<Vec<i128>>,
}

impl Shuffle {
    /// Where symbols with these periods start or end. Between two cuts, they have nearly the same times.
    pub fn cuts(periods: &[Range<i128>]) -> Vec<i128> {
        let mut edges: Vec<i128> = periods.iter().flat_map(|period| [period.start, period.end]).collect();
        edges.sort_unstable();
        let [first, .., last] = edges[..] else { return Vec::new() };
        let (least, mut previous) = ((last - first) / LEAST_PERIOD_SHARE + 1, first);
        edges.retain(|&edge| {
            let is_apart = edge - previous >= least && last - edge >= least;
            previous = if is_apart { edge } else { previous };
            is_apart
        });
        edges
    }

    /// For each bar, the one that takes its place. The first stays.
    fn order(&self, series: &Series) -> Vec<usize> {
        let mut order: Vec<usize> = (0..series.bars()).collect();
        let mut random =
            Random::new(self.seed ^ (self.number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let Some(cuts) = &self.cuts else {
            random.shuffle(&mut order[1..]);
            return order;
        };
        // Each time draws the same lot in every symbol, and takes the bar with the next lot. A bar that one symbol
        // lacks then changes only one other, where in a plain shuffle it would change them all.
        let salt = random.uniform().to_bits();
        let lot = |bar: usize| {
            let time = series.shared_time(bar);
            (cuts.partition_point(|&cut| cut <= time), mixed(mixed(time as u64) ^ salt), bar)
        };
        let mut lots: Vec<_> = (1..series.bars()).map(lot).collect();
        lots.sort_unstable();
        for period in lots.chunk_by(|a, b| a.0 == b.0) {
            period
                .iter()
                .zip(period.iter().cycle().skip(1))
                .for_each(|(place, next)| order[place.2] = next.2);
        }
        order
    }
}

/// The finaliser of SplitMix64.
fn mixed(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

impl Series {
    /// What the bars of several symbols are matched by. Daily bars match by their date, whatever their zones.
    pub(crate) fn shared_time(&self, bar: usize) -> i128 {
        let time = self.times()[bar];
        if self.interval() >= DAY { self.local.date(time) } else { time.into() }
    }

    /// The times stay. Each bar moves as its prices relative to the close before it, and with its `other_columns` or without.
    pub(crate) fn shuffled(&self, shuffle: &Shuffle, other_columns: bool) -> Result<Self> {
        let (closes, order) = (self.closes(), shuffle.order(self));
        let relative = |prices: &[f64], bar: usize| prices[bar] / closes[bar - 1];
        let mut close = closes[0];
        let later = order[1..].iter().map(|&bar| (close *= relative(closes, bar), close).1);
        let mut shuffled =
            Self::new(self.name(), self.times().to_vec(), [closes[0]].into_iter().chain(later).collect())?;
        let repriced = |prices: &[f64]| {
            let later =
                order[1..].iter().zip(shuffled.closes()).map(|(&bar, before)| before * relative(prices, bar));
            [prices[0]].into_iter().chain(later).collect()
        };
        let prices = Role::ALL.into_iter().filter_map(|role| self.place_of(role));
        shuffled.columns = prices.map(|place| self.columns[place].mapped(repriced)).collect();
        let others =
            self.columns.iter().filter(|it| other_columns && !it.is_line && Role::named(&it.name).is_none());
        shuffled
            .columns
            .extend(others.map(|it| it.mapped(|values| order.iter().map(|&bar| values[bar]).collect())));
        shuffled.local = self.local.clone();
        Ok(shuffled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each bar's prices over the close before it, sorted by the close.
    fn bars(series: &Series) -> Vec<[f64; 4]> {
        let ([opens, highs, lows], closes) = (series.ranges().unwrap(), series.closes());
        let bar = |bar: usize| [closes, opens, highs, lows].map(|it| it[bar] / closes[bar - 1]);
        let mut bars: Vec<_> = (1..series.bars()).map(bar).collect();
        bars.sort_by(|a, b| a[0].total_cmp(&b[0]));
        bars
    }

    #[test]
    fn a_shuffle_keeps_the_times_and_each_bars_shape() {
        let mut series = Series::synthetic(500, 1).unwrap();
        for (name, factor) in [("open", 1.001), ("high", 1.01), ("low", 0.98)] {
            let prices = series.closes().iter().map(|close| close * factor).collect();
            series = series.with_column(name, prices).unwrap();
        }
        for cuts in [None, Some(vec![series.shared_time(200)])] {
            let shuffled =
                |number| series.shuffled(&Shuffle { seed: 7, number, cuts: cuts.clone() }, false).unwrap();
            let [first, again, second] = [0, 0, 1].map(shuffled);
            assert_eq!(first.times(), series.times());
            assert_eq!(first.closes(), again.closes());
            assert_ne!(first.closes(), second.closes());
            assert_ne!(first.closes(), series.closes());
            let (ours, theirs) = (bars(&first).concat(), bars(&series).concat());
            assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-12));
        }
    }

    #[test]
    fn symbols_of_any_length_get_the_same_bar_at_nearly_every_time() {
        let long = Series::synthetic(1000, 1).unwrap();
        let kept: Vec<i64> = (600..1000).filter(|bar| bar % 100 != 50).map(|bar| long.times()[bar]).collect();
        let short = Series::new("short", kept.clone(), vec![1.0; kept.len()]).unwrap();
        let periods = [&long, &short].map(|it| it.shared_time(0)..it.shared_time(it.bars() - 1) + 1);
        let shuffle = Shuffle { seed: 1, number: 0, cuts: Some(Shuffle::cuts(&periods)) };
        let (of_long, of_short) = (shuffle.order(&long), shuffle.order(&short));
        let agree = |&bar: &usize| {
            long.times()[of_long[long.times().binary_search(&kept[bar]).unwrap()]] == kept[of_short[bar]]
        };
        // Each of the four missing bars, and the first, may change one other.
        assert!((1..kept.len()).filter(agree).count() >= kept.len() - 1 - 5);
    }
}
