//! The mark-to-market figures. Their cost follows the trades and the days, since few closes could matter.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::days::Days;
use super::equity::{Span, Stake};
use super::metrics::{MarkedFigures, Metrics};
use super::prices::EXTENT_BARS;
use super::run::Run;
use super::tally::{Stats, Summary, Tally};
use super::terms::Terms;
use super::trade::{Reason, Trade};
use crate::statistics::{larger, slice_extent, smaller};

/// Trades whose equity is bounded together.
const BUNDLE: usize = 8;
/// After a fall to this share of the peak, the drawdown is 100% to the last digit.
const WIPED_OUT: f64 = 1e-20;
/// Keeps the share of the peak clear of the numbers that are slow to multiply.
const LEAST_SHARE: f64 = 1e-200;

/// The equity against its peak so far.
#[derive(Clone, Copy)]
struct Fall {
    balance_of_peak: f64,
    least_of_peak: f64,
    is_ruined: bool,
}

impl Fall {
    /// Whether the balance times a factor within these bounds could be a peak, ruin, or the end of the deepest fall.
    #[inline(always)]
    fn could_matter(&self, lowest: f64, highest: f64) -> bool {
        (self.balance_of_peak * highest > 1.0) | (self.balance_of_peak * lowest <= self.least_of_peak)
    }

    #[inline(always)]
    fn take(&mut self, factors: impl Iterator<Item = f64>) {
        let (mut peak, mut least) = (1.0, self.least_of_peak);
        for factor in factors {
            let level = self.balance_of_peak * factor;
            peak = larger(peak, level);
            if level <= least * peak {
                (least, self.is_ruined) = (level / peak, self.is_ruined | (factor == 0.0));
            }
        }
        if peak > 1.0 {
            self.balance_of_peak /= peak;
        }
        self.least_of_peak = if least < WIPED_OUT { 0.0 } else { least };
    }

    /// Their order matters only if they hold a new peak, and also span more than the deepest fall.
    #[inline(always)]
    fn take_closes(&mut self, closes: &[f64], span: &Span) {
        let (low, high) = slice_extent(closes);
        let (one, other) = (span.factor(low), span.factor(high));
        let (lowest, highest) = (smaller(one, other), larger(one, other));
        if self.balance_of_peak * highest > 1.0 && lowest < self.least_of_peak * highest {
            self.take(closes.iter().map(|&close| span.factor(close)));
        } else {
            self.take([highest, lowest].into_iter());
        }
    }

    #[inline(always)]
    fn book(&mut self, factor: f64) {
        self.balance_of_peak = larger(self.balance_of_peak * factor, LEAST_SHARE);
        self.is_ruined |= factor == 0.0;
    }
}

/// What those figures are made from.
#[derive(Clone)]
pub struct Marks {
    bars: Range<usize>,
    /// The bar after the last trade.
    next_bar: usize,
    held_closes: usize,
    fall: Fall,
    /// A place in [`Prices::day_ends`](super::Prices::day_ends), and the bar that it holds.
    next_day: (usize, usize),
    /// The balance over the equity at the end of the day before.
    today: f64,
    days: Days,
}

impl Marks {
    /// A window that ends within a day ends that day.
    fn day(&self, place: usize, terms: &Terms) -> (usize, usize) {
        let end = terms.prices.day_ends().get(place).map_or(usize::MAX, |&end| end as usize);
        (place, end.min(self.bars.end - 1))
    }

    #[inline(always)]
    fn book(&mut self, factor: f64) {
        self.fall.book(factor);
        self.today *= factor;
    }

    #[inline(always)]
    fn mark(&mut self, trade: &Trade, terms: &Terms) {
        if self.next_bar < trade.entry_bar {
            self.observe(&Span::flat(self.next_bar..trade.entry_bar), terms);
        }
        self.observe(&Span::held(trade, terms.size), terms);
        self.next_bar = trade.exit_bar;
        if trade.reason != Reason::StillOpen {
            self.book(Stake::of(terms).of_trade(trade));
        }
    }

    /// Marks a bundle of a run's trades, one by one only if some close could matter.
    #[inline(always)]
    fn mark_bundle(&mut self, run: &Run, first: usize, factors: [f64; BUNDLE], terms: &Terms) {
        let bars = run.bars(first..first + BUNDLE);
        let blocks = &terms.prices.extents()
            [bars.start / EXTENT_BARS..=(bars.end.max(bars.start + 1) - 1) / EXTENT_BARS];
        let (low, high) =
            blocks.iter().fold(blocks[0], |all, block| (smaller(block.0, all.0), larger(block.1, all.1)));
        // The balance rises by no more than its wins and falls by no more than its losses. An open gain is within the range.
        let (wins, losses) =
            (product(factors.map(|it| larger(it, 1.0))), product(factors.map(|it| smaller(it, 1.0))));
        let reach = terms.size * (high - low) / low;
        if self.fall.could_matter(losses * (1.0 - reach), wins * (1.0 + reach)) {
            for place in first..first + BUNDLE {
                self.mark(&run.trade(place), terms);
            }
            return;
        }
        self.fall.book(wins * losses);
        self.next_bar = bars.end;
        if self.next_day.1 >= bars.end {
            self.today *= wins * losses;
            return;
        }
        for (place, factor) in (first..).zip(factors) {
            while self.next_day.1 < run.bars(place..place + 1).end {
                let held = Span::held(&run.trade(place), terms.size);
                self.end_day(&if self.next_day.1 < held.bars.start { Span::flat(0..0) } else { held }, terms);
            }
            self.today *= factor;
        }
    }

    /// The drawdown is at least that of some of a run's closes, and knowing so early spares a look at most others.
    #[inline(always)]
    fn sample(&mut self, run: &Run, terms: &Terms) {
        let (mut fall, stake) = (self.fall, Stake::of(terms));
        for (gains, next) in
            run.gains.as_chunks::<BUNDLE>().0.iter().zip((BUNDLE..run.gains.len()).step_by(BUNDLE))
        {
            fall.book(product(gains.map(|gain| stake.factor(gain))));
            // The balance tells when that close is worth fetching.
            if fall.could_matter(1.0, 1.0) {
                let held = Span::held(&run.trade(next), terms.size);
                fall.take(
                    terms.prices.closes[held.bars.clone()].first().map(|&it| held.factor(it)).into_iter(),
                );
            }
        }
        self.fall.least_of_peak = fall.least_of_peak;
    }

    #[inline(always)]
    fn observe(&mut self, span: &Span, terms: &Terms) {
        let closes = terms.prices.closes;
        let end = if span.side == 0.0 { span.bars.end.min(span.bars.start + 1) } else { span.bars.end };
        let (mut start, extents) = (span.bars.start, terms.prices.extents());
        while start < end {
            let (block_end, (low, high)) =
                ((start / EXTENT_BARS + 1) * EXTENT_BARS, extents[start / EXTENT_BARS]);
            let (one, other) = (span.factor(low), span.factor(high));
            if self.fall.could_matter(smaller(one, other), larger(one, other)) {
                self.fall.take_closes(&closes[start..end.min(block_end)], span);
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
        let factor = span.factor(terms.prices.closes[end]);
        self.days.add(self.today * factor - 1.0);
        self.today = 1.0 / factor;
        self.next_day =
            if end + 1 == self.bars.end { (place, usize::MAX) } else { self.day(place + 1, terms) };
    }

    pub fn figures(&self, terms: &Terms) -> MarkedFigures {
        let mut whole = self.clone();
        whole.observe(&Span::flat(self.next_bar..self.bars.end), terms);
        let (exposure, years) =
            (self.held_closes as f64 / self.bars.len() as f64, terms.prices.years(&self.bars));
        match whole.fall {
            Fall { is_ruined: true, .. } => MarkedFigures::ruined(exposure),
            Fall { least_of_peak, .. } => MarkedFigures {
                exposure,
                drawdown_pct: 100.0 * (1.0 - least_of_peak),
                ratios: whole.days.ratios(years),
            },
        }
    }
}

impl Tally for Marks {
    const ITEMISED: bool = true;

    fn new(terms: &Terms, bars: Range<usize>) -> Self {
        let first_day = terms.prices.day_ends().partition_point(|&end| (end as usize) < bars.start);
        let mut marks = Self {
            next_bar: bars.start,
            bars,
            held_closes: 0,
            fall: Fall { balance_of_peak: 1.0, least_of_peak: 1.0, is_ruined: false },
            next_day: (0, 0),
            today: 1.0,
            days: Days::default(),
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
        if self.fall.is_ruined {
            // Nothing else can change, so the days are passed over.
            self.next_day.1 = usize::MAX;
            return;
        }
        dispatch!(Level::new(), simd => mark_run(simd, self, run, terms));
    }
}

#[simd]
fn mark_run<S: Simd>(_: S, marks: &mut Marks, run: &Run, terms: &Terms) {
    marks.sample(run, terms);
    let (bundles, stake) = (run.gains.as_chunks().0, Stake::of(terms));
    for (bundle, gains) in bundles.iter().enumerate() {
        marks.mark_bundle(run, bundle * BUNDLE, gains.map(|gain| stake.factor(gain)), terms);
    }
    for place in bundles.len() * BUNDLE..run.gains.len() {
        marks.mark(&run.trade(place), terms);
    }
}

/// In pairs, so that the steps need not wait for each other.
#[inline(always)]
fn product([a, b, c, d, e, f, g, h]: [f64; BUNDLE]) -> f64 {
    ((a * e) * (c * g)) * ((b * f) * (d * h))
}

/// All the figures.
#[derive(Clone)]
pub struct Marked(Stats, Marks);

impl Marked {
    /// The figures of the whole balance held long from the first bar's close.
    pub fn holding(terms: &Terms) -> Metrics {
        let (closes, entry_bar, terms) =
            (terms.prices.closes, terms.first_bar, &Terms { size: 1.0, ..*terms });
        let (entry_price, exit_bar, exit_price) = (closes[entry_bar], closes.len(), closes[closes.len() - 1]);
        let mut marked = Self::new(terms, entry_bar..exit_bar);
        marked.note(
            &Trade {
                side: 1.0,
                entry_bar,
                entry_price,
                exit_bar,
                exit_price,
                reason: Reason::StillOpen,
                scale: 1.0,
            },
            terms,
        );
        marked.metrics(terms, entry_bar..exit_bar)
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

    fn resize(&mut self, size: f64) {
        self.0.resize(size);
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
    fn metrics(&self, terms: &Terms, bars: Range<usize>) -> Metrics {
        self.0.metrics(terms, bars).with_marks(self.1.figures(terms))
    }
}
