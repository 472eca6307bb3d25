//! The ledger against a bar-by-bar reading of its rules.

use std::ops::Range;

use super::*;
use crate::market::random::Random;
use crate::strategy::Stops;

fn directions(long: &[bool], first_bar: usize) -> Directions {
    let mut directions = Directions::new(first_bar..long.len());
    directions.store(0, &packed(long));
    directions
}

fn packed(long: &[bool]) -> Vec<u64> {
    long.chunks(WORD_BITS)
        .map(|bits| bits.iter().rev().fold(0, |word, &bit| word << 1 | u64::from(bit)))
        .collect()
}

fn bar_by_bar(long: &[bool], terms: &Terms, window: Range<usize>, close_out: bool) -> Vec<Trade> {
    let mut trades = Vec::new();
    let mut open = Some((window.start, terms.prices[window.start]));
    let trade = |entry: usize, exit: usize| {
        let side = if long[entry] { 1.0 } else { -1.0 };
        let gain_pct = side * (terms.prices[exit] / terms.prices[entry] - 1.0) * 100.0;
        Trade { long: long[entry], entry, exit, gain_pct }
    };
    for bar in window.start + 1..window.end {
        let price = terms.prices[bar];
        if long[bar] != long[bar - 1] {
            trades.extend(open.map(|(entry, _)| trade(entry, bar)));
            open = Some((bar, price));
        } else if let Some((entry, best)) = open {
            let (side, best) = if long[bar] { (1.0, best.max(price)) } else { (-1.0, best.min(price)) };
            let now = trade(entry, bar);
            let stopped = terms.stops.loss.is_some_and(|loss| now.gain_pct <= -loss)
                || terms.stops.profit.is_some_and(|profit| now.gain_pct >= profit)
                || terms.stops.trailing.is_some_and(|trail| side * (price / best - 1.0) * 100.0 <= -trail);
            trades.extend(stopped.then_some(now));
            open = (!stopped).then_some((entry, best));
        }
    }
    trades.extend(open.filter(|_| close_out).map(|(entry, _)| trade(entry, window.end - 1)));
    trades
}

/// Whole-number prices near 100, so that gains land exactly on the stops.
fn scenario(seed: u64) -> (Vec<bool>, Vec<f64>, Stops, usize) {
    let mut random = Random::new(seed);
    let bars = [60, 64, 129, 12_288, 12_289, 30_000][random.below(6)];
    let turn_rate = [0.001, 0.05, 0.5, 1.0][random.below(4)];
    let mut side = false;
    let mut turn = || {
        side ^= random.uniform() < turn_rate;
        side
    };
    let long = (0..bars).map(|_| turn()).collect();
    let prices = (0..bars).map(|_| 97.0 + random.below(7) as f64).collect();
    let mut stop = || [None, None, Some(1.0), Some(3.0), Some(150.0)][random.below(5)];
    let stops = Stops { loss: stop(), profit: stop(), trailing: stop() };
    (long, prices, stops, random.below(bars / 3))
}

#[test]
fn trades_match_with_and_without_stops() {
    for seed in 0..300 {
        let (long, prices, stops, first_bar) = scenario(seed);
        let terms = Terms { prices: &prices, first_bar, fee: 0.1, stops };
        let trades = directions(&long, first_bar).book::<TradeList>(terms).0;
        assert_eq!(trades, bar_by_bar(&long, &terms, first_bar..long.len(), false), "seed {seed}");
    }
}

#[test]
fn a_mirror_image_and_a_near_one_book_their_own_trades() {
    let mut random = Random::new(1);
    let mut long: Vec<bool> = (0..640).map(|_| random.below(2) == 0).collect();
    let prices: Vec<f64> = (0..640).map(|_| 1.0 + random.uniform()).collect();
    let terms = Terms { prices: &prices, first_bar: 0, fee: 0.0, stops: Stops::default() };
    for spared in [None, None, Some(300), None, Some(64), Some(63)] {
        long.iter_mut().enumerate().for_each(|(bar, side)| *side ^= Some(bar) != spared);
        let words = packed(&long);
        // Each signal's first word is followed on another thread, so that only its rest is remembered here.
        let mut follower = Follower::new(vec![Account::<TradeList>::new(terms)]);
        std::thread::scope(|scope| scope.spawn(|| follower.follow(0, &words[..1])).join().unwrap());
        follower.follow(WORD_BITS, &words[1..]);
        assert_eq!(follower.books.remove(0).finish().0, bar_by_bar(&long, &terms, 0..640, false));
    }
}

#[test]
fn each_fold_window_opens_at_its_first_bar_and_books_at_its_last() {
    for seed in 0..200 {
        let (long, prices, stops, first_bar) = scenario(seed);
        let terms = Terms { prices: &prices, first_bar, fee: 0.1, stops };
        let folds = Folds::new(first_bar + 2..long.len(), 1 + seed as usize % 12, seed % 5 < 2).unwrap();
        let mut follower = Follower::new(vec![FoldBooks::new(terms, &folds)]);
        for (piece, words) in packed(&long).chunks(3).enumerate() {
            follower.follow(piece * 3 * WORD_BITS, words);
        }
        let books = &follower.books[0];
        for fold in 0..folds.count() {
            let windows = [
                (books.in_sample(fold), folds.in_sample(fold)),
                (books.out_of_sample(fold), folds.out_of_sample(fold)),
            ];
            for (metrics, window) in windows {
                assert_metrics(metrics, &bar_by_bar(&long, &terms, window, true), seed);
            }
        }
        assert_metrics(books.whole(), &bar_by_bar(&long, &terms, first_bar..long.len(), false), seed);
    }
}

fn assert_metrics(found: Metrics, trades: &[Trade], seed: u64) {
    let (mut equity, mut peak, mut drawdown, mut wins) = (0.0, 0.0f64, 0.0f64, 0.0);
    for net in trades.iter().map(|trade| trade.gain_pct - 0.1) {
        equity += net;
        peak = peak.max(equity);
        drawdown = drawdown.max(peak - equity);
        wins += f64::from(net > 0.0);
    }
    assert_eq!(found.trades as usize, trades.len(), "seed {seed}");
    assert_eq!(found.win_rate, (!trades.is_empty()).then(|| wins / trades.len() as f64), "seed {seed}");
    assert!(
        (found.pnl_pct - equity).abs() < 1e-7 && (found.max_drawdown_pct - drawdown).abs() < 1e-7,
        "seed {seed}"
    );
}

#[test]
fn divergence_by_hand() {
    let bits = |text: &str| directions(&text.bytes().map(|side| side == b'L').collect::<Vec<_>>(), 1);
    let (reference, candidate) = (bits("LsssLLLsssss"), bits("ssssssLssLLs"));
    let prices: Vec<f64> = (100..112).map(f64::from).collect();
    let terms = Terms { prices: &prices, first_bar: 1, fee: 0.0, stops: Stops::default() };
    let combo = ComboDivergence::new(&reference, &candidate, terms);
    assert!(!combo.passes_gate());
    assert!(ComboDivergence::new(&reference, &reference, terms).passes_gate());
    let found = Divergence::new(&[combo], 0.0);
    assert_eq!((found.fills, found.moved, found.extra, found.most_bars_moved), (2, 1, 3, 2));
    assert_eq!((found.count_shift, found.moved_bp), (2, 5000.0));
}
