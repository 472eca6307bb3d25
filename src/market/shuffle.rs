//! A series with its bars in another order, which keeps their sizes and destroys whatever a rule could learn.

use super::Series;
use super::column::Role;
use super::random::Random;
use crate::error::Result;

impl Series {
    /// The times stay, and so does the first bar. Every other moves as its prices relative to the close before it,
    /// with its other columns as they are. Series of one length get the same order, and so stay correlated.
    pub(crate) fn shuffled(&self, seed: u64, number: usize) -> Result<Self> {
        let (closes, mut order): (_, Vec<usize>) = (self.closes(), (0..self.bars()).collect());
        Random::new(seed ^ (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)).shuffle(&mut order[1..]);
        let relative = |prices: &[f64], bar: usize| prices[bar] / closes[bar - 1];
        let mut close = closes[0];
        let later = order[1..].iter().map(|&bar| (close *= relative(closes, bar), close).1);
        let mut shuffled =
            Self::new(self.name(), self.times().to_vec(), [closes[0]].into_iter().chain(later).collect())?;
        let moved = |values: &[f64]| order.iter().map(|&bar| values[bar]).collect();
        let repriced = |prices: &[f64]| {
            let later =
                order[1..].iter().zip(shuffled.closes()).map(|(&bar, before)| before * relative(prices, bar));
            [prices[0]].into_iter().chain(later).collect()
        };
        let columns = self.columns.iter().map(|column| match Role::named(&column.name) {
            Some(_) => column.mapped(repriced),
            None => column.mapped(moved),
        });
        shuffled.columns = columns.collect();
        Ok(shuffled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each bar's prices over the close before it, and its volume, by which they are sorted.
    fn bars(series: &Series) -> Vec<[f64; 5]> {
        let ([opens, highs, lows], closes) = (series.ranges().unwrap(), series.closes());
        let bar = |bar: usize| {
            let [open, high, low, close] = [opens, highs, lows, closes].map(|it| it[bar] / closes[bar - 1]);
            [series.column("volume").unwrap()[bar], open, high, low, close]
        };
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
        let series = series.with_column("volume", (0..500).map(f64::from).collect()).unwrap();
        let [first, again, second] = [0, 0, 1].map(|number| series.shuffled(7, number).unwrap());
        assert_eq!(first.times(), series.times());
        assert_eq!(first.closes(), again.closes());
        assert_ne!(first.closes(), second.closes());
        assert_ne!(first.closes(), series.closes());
        let (ours, theirs) = (bars(&first).concat(), bars(&series).concat());
        assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-12));
    }
}
