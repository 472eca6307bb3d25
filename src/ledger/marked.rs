//! The equity at every close: the PnL so far, plus the open position's gain.

use std::ops::Range;

use super::metrics::Metrics;
use super::prices::EXTENT_BARS;
use super::rounding::Scatter;
use super::run::Run;
use super::tally::{Stats, Summary, Tally};
use super::terms::Terms;
use super::trade::{Reason, Trade};
use crate::market::Timing;
use crate::market::time::DAY;
use crate::statistics::{larger, smaller};

const YEAR: f64 = 365.25 * DAY as f64;
/// What a day's change may be off by, for each point of the equity's range, with room for annualising.
const EQUITY_ROUNDING: f64 = 2e-12;
/// Trades whose equity is bounded together.
const BUNDLE: usize = 8;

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

    fn pnl(&self) -> f64 {
        self.gross - self.fees
    }

    /// The flat bars from the last trade up to this bar.
    pub fn flat_until(&self, bar: usize) -> Span {
        Span { bars: self.next_bar..bar, base: self.pnl(), slope: 0.0, entry_price: 0.0 }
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
            self.book(trade.gain_pct(), 1, fee);
        }
        [flat, held]
    }

    #[inline(always)]
    fn book(&mut self, gross: f64, trades: usize, fee: f64) {
        (self.gross, self.trades) = (self.gross + gross, self.trades + trades as f64);
        self.fees = fee * self.trades;
    }
}

/// What the figures that take a pass over the bars are made from.
#[derive(Clone)]
pub struct Marks {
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

impl Marks {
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

    /// Whether an equity within these bounds could be a peak, or the end of the deepest fall. Most cannot.
    #[inline(always)]
    fn could_matter(&self, lowest: f64, highest: f64) -> bool {
        (highest > self.peak) | (self.peak - lowest > self.drawdown)
    }

    #[inline(always)]
    fn mark(&mut self, trade: &Trade, terms: &Terms) {
        let [flat, held] = self.marking.spans(trade, terms.fee);
        if !flat.bars.is_empty() {
            self.observe(&flat, terms);
        }
        self.observe(&held, terms);
    }

    /// Marks a bundle of a run's trades, one by one only if some close could matter.
    #[inline(always)]
    fn mark_bundle(&mut self, run: &Run, first: usize, gains: &[f64; BUNDLE], terms: &Terms) {
        let (bars, gross) = (run.bars(first..first + BUNDLE), sum(*gains));
        let blocks = &terms.prices.extents()
            [bars.start / EXTENT_BARS..=(bars.end.max(bars.start + 1) - 1) / EXTENT_BARS];
        let (low, high) =
            blocks.iter().fold(blocks[0], |all, block| (smaller(block.0, all.0), larger(block.1, all.1)));
        // The PnL rises by no more than its wins and falls by no more than its losses. An open gain is within the range.
        let (net, size) =
            (gross - BUNDLE as f64 * terms.fee, sum(gains.map(|gain| (gain - terms.fee).abs())));
        let (middle, reach) = (self.marking.pnl() + net / 2.0, size / 2.0 + 100.0 * (high - low) / low);
        if self.could_matter(middle - reach, middle + reach) {
            return (first..first + BUNDLE).for_each(|place| self.mark(&run.trade(place), terms));
        }
        let (mut marking, mut place) = (self.marking, first);
        while self.next_day.1 < bars.end {
            while run.bars(place..place + 1).end <= self.next_day.1 {
                marking.book(gains[place - first], 1, terms.fee);
                place += 1;
            }
            let [flat, held] = { marking }.spans(&run.trade(place), terms.fee);
            self.end_day(if self.next_day.1 < held.bars.start { &flat } else { &held }, terms);
        }
        self.marking.book(gross, BUNDLE, terms.fee);
        self.marking.next_bar = bars.end;
    }

    /// The drawdown is at least that of some of a run's closes, and knowing so early spares a look at most others.
    fn sample(&mut self, run: &Run, terms: &Terms) {
        let (peak, mut marking) = (self.peak, self.marking);
        let bundles = run.gains.as_chunks::<BUNDLE>().0;
        let pairs = bundles.iter().zip((BUNDLE..run.gains.len()).step_by(BUNDLE));
        self.take(pairs.filter_map(|(gains, next)| {
            marking.book(sum(*gains), BUNDLE, terms.fee);
            let [_, held] = { marking }.spans(&run.trade(next), terms.fee);
            (!held.bars.is_empty()).then(|| held.equity(terms.prices.closes[held.bars.start]))
        }));
        self.peak = peak;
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
            if self.could_matter(smaller(one, other), larger(one, other)) {
                self.take(closes[start..end.min(block_end)].iter().map(|&close| span.equity(close)));
            }
            start = block_end;
        }
        while self.next_day.1 < span.bars.end {
            self.end_day(span, terms);
        }
    }

    /// The span holds the day's last close.
    #[inline(always)]
    fn end_day(&mut self, span: &Span, terms: &Terms) {
        let (place, end) = self.next_day;
        self.daily.add(span.equity(terms.prices.closes[end]));
        self.next_day =
            if end + 1 == self.bars.end { (place, usize::MAX) } else { self.day(place + 1, terms) };
    }
}

impl Tally for Marks {
    const ITEMISED: bool = true;

    fn new(terms: &Terms, bars: Range<usize>) -> Self {
        let first_day = terms.prices.day_ends().partition_point(|&end| (end as usize) < bars.start);
        let mut marks = Self {
            marking: Marking::from_bar(bars.start),
            bars,
            held_closes: 0,
            peak: 0.0,
            drawdown: 0.0,
            next_day: (0, 0),
            daily: Changes::default(),
        };
        marks.next_day = marks.day(first_day, terms);
        marks
    }

    fn add(&mut self, _: &[f64]) {}

    fn note(&mut self, trade: &Trade, terms: &Terms) {
        self.held_closes += trade.exit_bar - trade.entry_bar;
        self.mark(trade, terms);
    }

    fn note_run(&mut self, run: &Run, terms: &Terms) {
        self.held_closes += run.held_closes();
        self.sample(run, terms);
        let (bundles, count) = (run.gains.as_chunks().0, run.gains.len());
        for (bundle, gains) in bundles.iter().enumerate() {
            self.mark_bundle(run, bundle * BUNDLE, gains, terms);
        }
        (bundles.len() * BUNDLE..count).for_each(|place| self.mark(&run.trade(place), terms));
    }
}

/// In pairs, so that the additions need not wait for each other.
#[inline(always)]
fn sum([a, b, c, d, e, f, g, h]: [f64; BUNDLE]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

impl Summary for Marks {
    /// The other figures are those of no trade.
    fn metrics(&self, terms: &Terms) -> Metrics {
        let (mut whole, series, bars) = (self.clone(), terms.prices.series, &self.bars);
        whole.observe(&self.marking.flat_until(bars.end), terms);
        let duration = series.times()[bars.end - 1].abs_diff(series.times()[bars.start]) as f64;
        let years = (duration + series.interval() as f64) / YEAR;
        let Changes { count, mean, scatter, .. } = whole.daily;
        let daily_ratio = Scatter { count, mean, scatter }
            .ratio(0.0, EQUITY_ROUNDING * (1.0 + whole.peak + whole.drawdown));
        Metrics {
            exposure: Some(self.held_closes as f64 / bars.len() as f64),
            equity_drawdown_pct: Some(whole.drawdown),
            annual_sharpe: daily_ratio
                .filter(|_| series.local().timing != Timing::Unknown)
                .map(|ratio| ratio * (count / years).sqrt()),
            ..Stats::default().figures()
        }
    }
}

/// All the figures.
#[derive(Clone)]
pub struct Marked(Stats, Marks);

impl Marked {
    /// The figures of a long position held from the first bar's close.
    pub fn holding(terms: &Terms) -> Metrics {
        let (closes, entry_bar) = (terms.prices.closes, terms.first_bar);
        let (entry_price, exit_bar, exit_price) = (closes[entry_bar], closes.len(), closes[closes.len() - 1]);
        let mut marked = Self::new(terms, entry_bar..exit_bar);
        marked.note(
            &Trade { side: 1.0, entry_bar, entry_price, exit_bar, exit_price, reason: Reason::StillOpen },
            terms,
        );
        marked.metrics(terms)
    }
}

impl Tally for Marked {
    const ITEMISED: bool = true;

    fn new(terms: &Terms, bars: Range<usize>) -> Self {
        Self(Stats::new(terms, bars.clone()), Marks::new(terms, bars))
    }

    fn add(&mut self, gains: &[f64]) {
        self.0.add(gains);
    }

    fn note(&mut self, trade: &Trade, terms: &Terms) {
        self.0.note(trade, terms);
        self.1.note(trade, terms);
    }

    fn note_run(&mut self, run: &Run, terms: &Terms) {
        self.1.note_run(run, terms);
    }
}

impl Summary for Marked {
    fn metrics(&self, terms: &Terms) -> Metrics {
        self.0.figures().with_marks_of(&self.1.metrics(terms))
    }
}
