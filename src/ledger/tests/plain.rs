//! The ledger's rules read bar by bar, with nothing shared or skipped.

use std::ops::Range;

use crate::ledger::prices::Phase;
use crate::ledger::{Days, MarkedFigures, Metrics, Reason, Scatter, Terms, Trade, gain};
use crate::market::time::DAY;
use crate::strategy::Stop;

pub struct Plain {
    /// With any position that is still open last.
    pub trades: Vec<Trade>,
    pub metrics: Metrics,
}

struct Open {
    side: f64,
    bar: usize,
    price: f64,
    best: f64,
    stops: [f64; 3],
    scale: f64,
}

/// `wanted` is each bar's side. Without a window of fill bars, it trades wherever the signal is defined.
pub fn book(wanted: &[f64], terms: &Terms, window: Option<Range<usize>>) -> Plain {
    book_entering((wanted, &vec![true; wanted.len()]), terms, window)
}

/// The same, with the bars that meet the entry condition.
pub fn book_entering(
    (wanted, entries): (&[f64], &[bool]),
    terms: &Terms,
    window: Option<Range<usize>>,
) -> Plain {
    let exits = terms.rules.map(|(rules, combo)| rules.of(combo as usize));
    let (prices, at_open) = (terms.prices, terms.prices.fill_phase == Phase::Open);
    let bars = window.clone().unwrap_or(terms.first_bar..wanted.len());
    let first_fill = window.as_ref().map_or(terms.first_bar + terms.lag, |window| window.start);
    let (mut trades, mut open, mut last_wanted) = (Vec::new(), None::<Open>, 0.0);
    let (mut equities, mut held) = (Vec::new(), 0.0);
    let trade = |open: Open, exit_bar, exit_price, reason| Trade {
        side: open.side,
        entry_bar: open.bar,
        entry_price: open.price,
        exit_bar,
        exit_price,
        reason,
        scale: open.scale,
    };
    // In logarithms, which the ledger does not use.
    let growth = |gain: f64, scale: f64| (1.0 + 0.01 * terms.size * scale * gain).max(0.0).ln();
    let (mut booked, mut gross, mut balances) = (0, 0.0, vec![0.0]);
    for bar in bars.clone() {
        let side = if bar >= first_fill { wanted[bar - terms.lag] } else { 0.0 };
        let changes = side != std::mem::replace(&mut last_wanted, side);
        let may_reenter = open.is_none() && exits.is_some_and(|exits| exits.reenters);
        let fill = |open: &mut Option<Open>, trades: &mut Vec<Trade>| {
            let (price, signal) = (prices.fills[bar], bar.saturating_sub(terms.lag));
            let is_due = |open: &mut Open| exits.is_some_and(|exits| exits.max_hold == Some(bar - open.bar));
            let reason = if changes { Reason::Signal } else { Reason::MaxHold };
            trades.extend(
                open.take_if(|open| changes || is_due(open)).map(|open| trade(open, bar, price, reason)),
            );
            if side != 0.0 && (changes || may_reenter && entries[signal]) {
                let (stops, scale) =
                    exits.map_or((terms.stops.0, 1.0), |it| (it.percents(signal), it.scale(signal)));
                *open = Some(Open { side, bar, price, best: price, stops, scale });
            }
        };
        if at_open {
            fill(&mut open, &mut trades);
        }
        if let Some((price, stop)) = open
            .as_mut()
            .filter(|_| at_open || !changes || prices.ranges.is_some())
            .and_then(|open| stop(open, bar, terms))
        {
            trades.extend(open.take().map(|open| trade(open, bar, price, Reason::Stop(stop))));
        }
        if !at_open {
            fill(&mut open, &mut trades);
        }
        if window.is_some() && bar + 1 == bars.end {
            trades.extend(open.take().map(|open| trade(open, bar, prices.closes[bar], Reason::WindowEnd)));
        }
        gross += trades[booked..].iter().map(Trade::gain_pct).sum::<f64>();
        for trade in &trades[booked..] {
            balances.push(balances[balances.len() - 1] + growth(trade.gain_pct() - terms.fee, trade.scale));
        }
        booked = trades.len();
        held += f64::from(open.is_some());
        let open_gain = open.as_ref().map_or(0.0, |it| gain(it.side, it.price, prices.closes[bar]));
        equities.push(balances[booked] + growth(open_gain, open.as_ref().map_or(0.0, |it| it.scale)));
    }
    let nets: Vec<f64> = trades.iter().map(|trade| trade.gain_pct() - terms.fee).collect();
    let left_open = open.map(|open| trade(open, bars.end, prices.closes[bars.end - 1], Reason::StillOpen));
    let total = |sign: f64| nets.iter().map(|net| sign * net).filter(|&size| size > 1e-9).sum::<f64>();
    let times = &prices.series.times()[bars];
    let dated: Vec<(i128, f64)> =
        times.iter().map(|&time| prices.series.local().date(time)).zip(equities.iter().copied()).collect();
    let daily: Vec<f64> = dated
        .chunk_by(|a, b| a.0 == b.0)
        .map(|day| day[day.len() - 1].1)
        .scan(0.0, |before, equity| Some((equity - std::mem::replace(before, equity)).exp_m1()))
        .collect();
    let years = (times[times.len() - 1] - times[0] + prices.series.interval()) as f64 / (365.25 * DAY as f64);
    let gains: Vec<f64> = trades.iter().map(Trade::gain_pct).collect();
    let (mut days, last) = (Days::default(), equities[equities.len() - 1]);
    daily.iter().for_each(|&change| days.add(change));
    let downside = (daily.iter().map(|change| change.min(0.0).powi(2)).sum::<f64>() / days.count).sqrt();
    let Scatter { count, mean, scatter: spread } = scatter(&daily);
    // The ledger says only where rounding would decide a ratio.
    let annual = |place: usize, risk: f64| {
        days.ratios(years)[place]
            .filter(|_| !equities.contains(&f64::NEG_INFINITY))
            .map(|_| mean / risk * (count / years).sqrt())
    };
    let marks = MarkedFigures {
        exposure: held / equities.len() as f64,
        drawdown_pct: drawdown(&equities),
        ratios: [annual(0, (spread / (count - 1.0)).sqrt()), annual(1, downside)],
    };
    let metrics = Metrics {
        trades: booked as u64,
        pnl_pct: gross - terms.fee * booked as f64,
        gross_pct: gross,
        win_rate: (booked > 0).then(|| nets.iter().filter(|&&net| net > 1e-9).count() as f64 / booked as f64),
        profit_factor: (total(-1.0) > 0.0).then(|| total(1.0) / total(-1.0)),
        max_drawdown_pct: drawdown(&balances),
        sharpe: scatter(&nets).of_trades(gains.iter().map(|gain| gain * gain).sum()),
        open_pct: window.is_none().then(|| left_open.map_or(0.0, |trade| trade.gain_pct())),
        return_pct: 100.0 * last.exp_m1(),
        cagr_pct: Some(100.0 * (last / years).exp_m1()),
        log_return: last,
        ..Metrics::NO_TRADE
    }
    .with_marks(marks);
    trades.extend(left_open);
    Plain { trades, metrics }
}

/// The price at which a stop closes the position within this bar, if one does.
fn stop(open: &mut Open, bar: usize, terms: &Terms) -> Option<(f64, Stop)> {
    let (side, entry, [loss, profit, trail]) = (open.side, open.price, open.stops);
    let met = |price: f64, best: f64| {
        [
            gain(side, entry, price) <= 1e-9 - loss,
            gain(side, entry, price) >= profit - 1e-9,
            gain(side, best, price) <= 1e-9 - trail,
        ]
    };
    let any = |price: f64, best: f64| {
        met(price, best).iter().position(|&met| met).map(|stop| (price, Stop::ALL[stop]))
    };
    let better = |one: f64, other: f64| if side * other > side * one { other } else { one };
    let (close, [worst, most]) =
        (terms.prices.closes[bar], terms.prices.extremes(side).map(|prices| prices[bar]));
    let before = open.best;
    open.best = better(before, most);
    let Some([opens, ..]) = terms.prices.ranges else { return any(close, open.best) };
    let trailed = |best: f64| (best * (1.0 - side * trail / 100.0), Stop::Trailing);
    let (lost, best) = ((entry * (1.0 - side * loss / 100.0), Stop::Loss), better(before, opens[bar]));
    any(opens[bar], before).or(match met(worst, best) {
        [true, _, true] if side * trailed(best).0 > side * lost.0 => Some(trailed(best)),
        [true, ..] => Some(lost),
        [.., true] => Some(trailed(best)),
        _ if met(most, best)[1] => Some((entry * (1.0 + side * profit / 100.0), Stop::Profit)),
        _ => met(close, open.best)[2].then(|| trailed(open.best)),
    })
}

fn drawdown(logarithms: &[f64]) -> f64 {
    let step = |(peak, deepest): (f64, f64), &level: &f64| (peak.max(level), deepest.max(peak - level));
    -100.0 * (-logarithms.iter().fold((0.0, 0.0), step).1).exp_m1()
}

fn scatter(values: &[f64]) -> Scatter {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    Scatter { count, mean, scatter: values.iter().map(|value| (value - mean).powi(2)).sum() }
}
