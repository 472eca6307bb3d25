//! The equity at every close: the balance times what the open position would make of it.

use std::ops::Range;

use super::growth::factor;
use super::terms::Terms;
use super::trade::{Reason, Trade, gain};

/// Under this, a factor is worked out as a trade's is, so that both tell ruin alike.
const NEAR_RUIN: f64 = 1e-6;

/// Closes through which one position is held, or none.
pub struct Span {
    pub bars: Range<usize>,
    /// 1, −1 or 0.
    pub side: f64,
    rate: f64,
    slope: f64,
    entry_price: f64,
}

impl Span {
    #[inline(always)]
    pub fn flat(bars: Range<usize>) -> Self {
        Self { bars, side: 0.0, rate: 0.0, slope: 0.0, entry_price: 0.0 }
    }

    #[inline(always)]
    pub fn held(trade: &Trade, size: f64) -> Self {
        let &Trade { side, entry_bar, entry_price, exit_bar, scale, .. } = trade;
        let size = size * scale;
        Self {
            bars: entry_bar..exit_bar,
            side,
            rate: 0.01 * size,
            slope: size * side / entry_price,
            entry_price,
        }
    }

    /// The equity over the balance.
    #[inline(always)]
    pub fn factor(&self, close: f64) -> f64 {
        match 1.0 + self.slope * (close - self.entry_price) {
            ..NEAR_RUIN => factor(self.rate, gain(self.side, self.entry_price, close)),
            factor => factor,
        }
    }
}

/// What a combo pays for a trade, and the share of its balance that it puts into one.
#[derive(Clone, Copy, Debug)]
pub struct Stake {
    pub fee: f64,
    pub size: f64,
}

impl Stake {
    pub const WHOLE: Self = Self { fee: 0.0, size: 1.0 };

    pub fn of(terms: &Terms) -> Self {
        Self { fee: terms.fee, size: terms.size }
    }

    /// What a trade with this gain multiplies the balance by.
    #[inline(always)]
    pub fn factor(self, gain: f64) -> f64 {
        factor(0.01 * self.size, gain - self.fee)
    }

    /// The same for a trade that may have a size of its own.
    #[inline(always)]
    pub fn of_trade(self, trade: &Trade) -> f64 {
        Self { size: self.size * trade.scale, ..self }.factor(trade.gain_pct())
    }

    /// Spans that cover these bars, each with the balance during it. The trades are in order.
    pub fn spans(self, bars: Range<usize>, trades: &[Trade], mut balance: f64) -> Vec<(f64, Span)> {
        let (mut spans, mut next_bar) = (Vec::new(), bars.start);
        for trade in trades {
            spans.extend(
                [Span::flat(next_bar..trade.entry_bar), Span::held(trade, self.size)].map(|it| (balance, it)),
            );
            next_bar = trade.exit_bar;
            if trade.reason != Reason::StillOpen {
                balance *= self.of_trade(trade);
            }
        }
        spans.push((balance, Span::flat(next_bar..bars.end)));
        spans.retain(|(_, span)| !span.bars.is_empty());
        spans
    }
}
