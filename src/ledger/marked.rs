//! The equity at every close: the PnL so far, plus the open position's gain.

use std::ops::Range;

use super::metrics::Metrics;
use super::prices::EXTENT_BARS;
use super::tally::{Stats, Summary, Tally};
use super::terms::Terms;
use super::trade::{Reason, Trade};
use crate::market::time::DAY;
use crate::statistics::{larger, smaller};

const YEAR: f64 = 365.25 * DAY as f64;
const SAMPLED_SPANS: usize = 4;

/// Bars over which the equity is `base + slope · (close − entry_price)`.
pub struct Span {
    pub bars: Range<usize>,
    base: f64,
    slope: f64,
    entry_price: f64,
}

impl Span {
    #[inline(always)]
    pub fn equity(&self, close: f64) -> f64 {
        self.base + self.slope * (close - self.entry_price)
    }
}

/// Turns trades, which come in order, into spans.
#[derive(Clone, Copy)]
pub struct Marking {
    next_bar: usize,
    gross: f64,
    fees: f64,
    trades: f64,
}

impl Marking {
    pub fn from_bar(next_bar: usize) -> Self {
        Self { next_bar, gross: 0.0, fees: 0.0, trades: 0.0 }
    }

    /// The flat bars from the last trade up to this bar.
    pub fn flat_until(&self, bar: usize) -> Span {
        Span { bars: self.next_bar..bar, base: self.gross - self.fees, slope: 0.0, entry_price: 0.0 }
    }

    /// The flat bars before a trade, and then its own.
    #[inline(always)]
    pub fn spans(&mut self, trade: &Trade, fee: f64) -> [Span; 2] {
        let flat = self.flat_until(trade.entry_bar);
        let slope = 100.0 * trade.side / trade.entry_price;
        let held = Span {
            bars: trade.entry_bar..trade.exit_bar,
            base: flat.base,
            slope,
            entry_price: trade.entry_price,
        };
        self.next_bar = trade.exit_bar;
        if trade.reason != Reason::StillOpen {
            (self.gross, self.trades) = (self.gross + trade.gain_pct(), self.trades + 1.0);
            self.fees = fee * self.trades;
        }
        [flat, held]
    }
}

/// [`Stats`], and the figures that take a pass over the bars.
#[derive(Clone)]
pub struct Marked {
    stats: Stats,
    bars: Range<usize>,
    marking: Marking,
    held_closes: usize,
    peak: f64,
    drawdown: f64,
    /// A place in [`Prices::day_ends`](super::Prices::day_ends), and the bar that it holds.
    next_day: (usize, usize),
    daily: Changes,
}

/// Welford's running mean and scatter of a level's changes.
#[derive(Clone, Copy, Default)]
struct Changes {
    level: f64,
    count: f64,
    mean: f64,
    scatter: f64,
}

impl Changes {
    fn add(&mut self, level: f64) {
        let change = level - std::mem::replace(&mut self.level, level);
        let surprise = change - self.mean;
        self.count += 1.0;
        self.mean += surprise / self.count;
        self.scatter += surprise * (change - self.mean);
    }
}

impl Marked {
    /// The figures of a long position held from the first bar's close.
    pub fn holding(terms: &Terms) -> Metrics {
        let (closes, entry_bar) = (terms.prices.closes, terms.first_bar);
        let (entry_price, exit_bar, exit_price) = (closes[entry_bar], closes.len(), closes[closes.len() - 1]);
        let mut marked = Self::new(terms, entry_bar..exit_bar);
        marked.note(
            &[Trade { side: 1.0, entry_bar, entry_price, exit_bar, exit_price, reason: Reason::StillOpen }],
            terms,
        );
        marked.metrics(terms)
    }

    /// A window that ends within a day ends that day.
    fn day(&self, place: usize, terms: &Terms) -> (usize, usize) {
        let end = terms.prices.day_ends().get(place).map_or(usize::MAX, |&end| end as usize);
        (place, end.min(self.bars.end - 1))
    }

    #[inline(always)]
    fn take(&mut self, equities: impl Iterator<Item = f64>) {
        let (mut peak, mut drawdown) = (self.peak, self.drawdown);
        for equity in equities {
            peak = larger(peak, equity);
            drawdown = larger(drawdown, peak - equity);
        }
        (self.peak, self.drawdown) = (peak, drawdown);
    }

    #[inline(always)]
    fn observe(&mut self, span: &Span, terms: &Terms) {
        let closes = terms.prices.closes;
        let end = if span.slope == 0.0 { span.bars.end.min(span.bars.start + 1) } else { span.bars.end };
        let (mut start, extents) = (span.bars.start, terms.prices.extents());
        while start < end {
            let (block_end, (low, high)) =
                ((start / EXTENT_BARS + 1) * EXTENT_BARS, extents[start / EXTENT_BARS]);
            let (one, other) = (span.equity(low), span.equity(high));
            // Most closes can make neither a peak nor the deepest fall.
            if (larger(one, other) > self.peak) | (self.peak - smaller(one, other) > self.drawdown) {
                self.take(closes[start..end.min(block_end)].iter().map(|&close| span.equity(close)));
            }
            start = block_end;
        }
        while let (place, end) = self.next_day
            && end < span.bars.end
        {
            self.daily.add(span.equity(closes[end]));
            self.next_day =
                if end + 1 == self.bars.end { (place, usize::MAX) } else { self.day(place + 1, terms) };
        }
    }
}

impl Tally for Marked {
    const ITEMISED: bool = true;

    fn new(terms: &Terms, bars: Range<usize>) -> Self {
        let first_day = terms.prices.day_ends().partition_point(|&end| (end as usize) < bars.start);
        let mut marked = Self {
            stats: Stats::new(terms, bars.clone()),
            marking: Marking::from_bar(bars.start),
            bars,
            held_closes: 0,
            peak: 0.0,
            drawdown: 0.0,
            next_day: (0, 0),
            daily: Changes::default(),
        };
        marked.next_day = marked.day(first_day, terms);
        marked
    }

    fn add(&mut self, gains: &[f64]) {
        self.stats.add(gains);
    }

    fn note(&mut self, trades: &[Trade], terms: &Terms) {
        self.stats.note(trades, terms);
        let (mut spans, mut marking) = (Vec::with_capacity(2 * trades.len()), self.marking);
        for trade in trades {
            self.held_closes += trade.exit_bar - trade.entry_bar;
            let [flat, held] = marking.spans(trade, terms.fee);
            if !flat.bars.is_empty() {
                spans.push(flat);
            }
            if !held.bars.is_empty() {
                spans.push(held);
            }
        }
        // The drawdown is at least that of some of the closes, and knowing so early spares a look at most others.
        let peak = self.peak;
        self.take(
            spans.iter().step_by(SAMPLED_SPANS).map(|span| span.equity(terms.prices.closes[span.bars.start])),
        );
        (self.peak, self.marking) = (peak, marking);
        spans.iter().for_each(|span| self.observe(span, terms));
    }
}

impl Summary for Marked {
    fn metrics(&self, terms: &Terms) -> Metrics {
        let (mut whole, series, bars) = (self.clone(), terms.prices.series, &self.bars);
        whole.observe(&self.marking.flat_until(bars.end), terms);
        let duration = series.times()[bars.end - 1].abs_diff(series.times()[bars.start]) as f64;
        let years = (duration + series.interval() as f64) / YEAR;
        let Changes { count, mean, scatter, .. } = whole.daily;
        // Equal days leave only rounding in the scatter.
        let varies = count >= 2.0 && scatter > 1e-24 * count * (1.0 + mean * mean);
        Metrics {
            exposure: Some(self.held_closes as f64 / bars.len() as f64),
            equity_drawdown_pct: Some(whole.drawdown),
            annual_sharpe: varies.then(|| mean / (scatter / (count - 1.0)).sqrt() * (count / years).sqrt()),
            ..self.stats.figures()
        }
    }
}
