//! A series cut into the candles of one timeframe.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::{Series, Timeframe};

pub struct Candles<'a> {
    finals: Cow<'a, [f64]>,
    /// Each candle's first bar, then the number of bars. `None` where each bar is its own candle.
    starts: Option<Vec<u32>>,
    repeats: usize,
    longest_repeat: OnceLock<usize>,
}

impl<'a> Candles<'a> {
    pub fn new(series: &'a Series, timeframe: &Timeframe) -> Self {
        let starts =
            timeframe.span(series.interval()).map(|span| series.local().candle_starts(series.times(), span));
        let starts = starts.filter(|starts| starts.len() <= series.bars());
        let finals: Cow<[f64]> = match &starts {
            None => series.closes().into(),
            Some(starts) => starts[1..].iter().map(|&end| series.closes()[end as usize - 1]).collect(),
        };
        let repeats = finals.windows(2).filter(|pair| pair[0] == pair[1]).count();
        Self { repeats, longest_repeat: OnceLock::new(), finals, starts }
    }

    /// How many close at the price of the one before.
    pub fn repeats(&self) -> usize {
        self.repeats
    }

    /// The most in a row that close at one price.
    pub fn longest_repeat(&self) -> usize {
        *self
            .longest_repeat
            .get_or_init(|| self.finals.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0))
    }

    pub fn count(&self) -> usize {
        self.finals.len()
    }

    /// The close of each candle's last bar.
    pub fn finals(&self) -> &[f64] {
        &self.finals
    }

    /// The final close of the candle before this one. The first candle has no earlier price than its own.
    pub fn final_before(&self, candle: usize) -> f64 {
        self.finals[candle.saturating_sub(1)]
    }

    /// Each candle's first bar, then the number of bars; `None` where each bar is its own candle.
    pub fn starts(&self) -> Option<&[u32]> {
        self.starts.as_deref()
    }

    pub fn are_bars(&self) -> bool {
        self.starts.is_none()
    }

    pub fn bars_of(&self, candle: usize) -> Range<usize> {
        self.starts()
            .map_or(candle..candle + 1, |starts| starts[candle] as usize..starts[candle + 1] as usize)
    }

    /// The first bar of this candle, or the number of bars if there is no such candle.
    pub fn first_bar_from(&self, candle: usize) -> usize {
        self.starts().map_or(candle.min(self.count()), |starts| starts[candle.min(self.count())] as usize)
    }

    pub fn candle_of(&self, bar: usize) -> usize {
        self.starts().map_or(bar, |starts| starts.partition_point(|&start| start as usize <= bar) - 1)
    }

    /// The candles that hold any of these bars.
    pub fn covering(&self, bars: &Range<usize>) -> Range<usize> {
        self.candle_of(bars.start)..self.candle_of(bars.end - 1) + 1
    }

    /// Each of these bars with its candle.
    pub fn walk(&self, bars: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
        self.covering(&bars).flat_map(move |candle| {
            let own = self.bars_of(candle);
            (own.start.max(bars.start)..own.end.min(bars.end)).map(move |bar| (bar, candle))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::time::MINUTE;

    #[test]
    fn candles_follow_the_clock_across_gaps_and_before_1970() {
        let times = [-6, -5, -1, 0, 4, 5, 21].map(|minute| minute * MINUTE).to_vec();
        let series = Series::new("s", times, (1..=7).map(f64::from).collect()).unwrap();
        let candles = Candles::new(&series, &"5m".parse().unwrap());
        assert_eq!(candles.starts(), Some(&[0, 1, 3, 5, 6, 7][..]));
        assert_eq!(candles.finals(), [1.0, 3.0, 5.0, 6.0, 7.0]);
        assert_eq!(candles.walk(2..5).collect::<Vec<_>>(), [(2, 1), (3, 2), (4, 2)]);
        assert!(Candles::new(&series, &"1m".parse().unwrap()).are_bars());
    }
}
