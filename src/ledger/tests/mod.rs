//! The ledger against a bar-by-bar reading of its rules.

pub mod plain;

use super::*;
use crate::bits::WORD_BITS;
use crate::market::Series;
use crate::market::random::Random;
use crate::market::time::MINUTE;
use crate::strategy::{Fill, Stop, Stops};

fn packed(wanted: &[f64], side: f64) -> Vec<u64> {
    wanted
        .chunks(WORD_BITS)
        .map(|bars| bars.iter().rev().fold(0, |word, &bar| word << 1 | u64::from(bar == side)))
        .collect()
}

/// In runs of three words, and as one bitmask where it is never flat.
fn followed<B: Book>(wanted: &[f64], book: B) -> B {
    let (mut follower, [long, short]) = (Follower::new(book), [1.0, -1.0].map(|side| packed(wanted, side)));
    let run = if wanted.len().is_multiple_of(2) { 3 } else { long.len() };
    for (index, (long, short)) in long.chunks(run).zip(short.chunks(run)).enumerate() {
        follower.follow(index * run * WORD_BITS, (long, wanted.contains(&0.0).then_some(short), None));
    }
    follower.books
}

fn series(closes: Vec<f64>) -> Series {
    Series::new("test", (0..closes.len() as i64).map(|bar| 7 * bar * MINUTE).collect(), closes).unwrap()
}

fn plain_terms<'a>(prices: &'a Prices, first_bar: usize) -> Terms<'a> {
    Terms {
        prices,
        first_bar,
        end: prices.closes.len(),
        lag: 0,
        fee: 0.0,
        size: 1.0,
        stops: Stops::NONE,
        tables: None,
        rules: None,
    }
}

/// Whole-number prices near 100, so that gains land exactly on the stops. Every other one has tables of exits.
fn with_scenario(seed: u64, test: impl FnOnce(&[f64], Terms)) {
    let mut random = Random::new(seed);
    let bars = [60, 64, 129, 12_288, 12_289, 30_000][random.below(6)];
    let (turn_rate, sides, mut side) = ([0.001, 0.05, 0.5, 1.0][random.below(4)], 2 + random.below(2), 1.0);
    let mut turn = |_| {
        side = if random.uniform() < turn_rate { [1.0, -1.0, 0.0][random.below(sides)] } else { side };
        side
    };
    let wanted: Vec<f64> = (0..bars).map(&mut turn).collect();
    let [opens, closes] =
        [(); 2].map(|()| (0..bars).map(|_| 97.0 + random.below(7) as f64).collect::<Vec<_>>());
    let mut extreme = |sign: f64| {
        (0..bars)
            .map(|bar| sign * ((sign * opens[bar]).max(sign * closes[bar]) + random.below(2) as f64))
            .collect()
    };
    let columns = [("high", extreme(1.0)), ("low", extreme(-1.0)), ("open", opens.clone())];
    let series = columns
        .into_iter()
        .fold(series(closes), |series, (name, values)| series.with_column(name, values).unwrap());
    let fill = [Fill::Close, Fill::NextOpen][random.below(2)];
    let prices = Prices::new(&series, fill, random.below(2) == 0).unwrap();
    let stops =
        Stops([(); 3].map(|()| [f64::INFINITY, f64::INFINITY, 1.0, 3.0, 7.0, 150.0][random.below(6)]));
    let tables = Stop::ALL.map(|stop| {
        Some(stops.0[stop as usize]).filter(|it| it.is_finite()).map(|it| ExitTable::new(&prices, stop, it))
    });
    let (first_bar, lag) = (random.below(bars / 3), random.below(3) + usize::from(fill == Fill::NextOpen));
    let tables = seed.is_multiple_of(2).then(|| tables.each_ref().map(Option::as_ref));
    // At the largest size, a trade across the prices' whole range is ruin.
    let (fee, size) = [(0.1, 1.0), (-0.1, 1.0), (0.1, 0.3), (0.0, 0.05), (0.1, 16.5)][random.below(5)];
    test(
        &wanted,
        Terms { prices: &prices, first_bar, end: bars - lag, lag, fee, size, stops, tables, rules: None },
    );
}

/// By their kind: anchored, windows that overlap, windows with gaps between them, or else equal blocks.
pub fn some_folds(bars: std::ops::Range<usize>, count: usize, kind: u64, ranking: Ranking) -> Option<Folds> {
    let blocks = Folds::of_blocks(bars.clone(), count, kind < 2, ranking)?;
    let window = |fold: usize| {
        let [own, next] = blocks.windows(fold);
        let start = match kind {
            2 | 3 => blocks.in_sample(fold.saturating_sub(2)).start + 1,
            4 => own.start + own.len() / 2,
            _ => own.start,
        };
        [start..own.end, next]
    };
    Some(Folds::new((0..count).map(window).collect(), bars.end, ranking))
}

#[track_caller]
fn assert_same(found: Metrics, expected: Metrics, seed: u64) {
    assert_eq!(Outcome::from(found).difference(&expected.into()), None, "seed {seed}");
}

#[test]
fn trades_and_figures_match_with_every_fill_and_stop() {
    let mut reasons = std::collections::BTreeSet::new();
    for seed in 0..400 {
        with_scenario(seed, |wanted, terms| {
            let expected = plain::book(wanted, &terms, None);
            assert_eq!(
                followed(wanted, Account::<Journal>::new(terms)).finish().0,
                expected.trades,
                "seed {seed}"
            );
            assert_same(followed(wanted, Account::<Stats>::new(terms)).metrics(), expected.metrics, seed);
            assert_same(followed(wanted, Account::<Marked>::new(terms)).metrics(), expected.metrics, seed);
            reasons.extend(expected.trades.iter().map(|trade| trade.reason.name()));
        });
    }
    assert_eq!(reasons.len(), 5);
}

#[test]
fn books_that_share_a_signal_keep_their_own_stops_and_lags() {
    for seed in 0..120 {
        with_scenario(seed, |wanted, terms| {
            let mut random = Random::new(seed);
            let mut varied = |book: usize| Terms {
                end: terms.end - book / 9,
                stops: Stops([(); 3].map(|()| [f64::INFINITY, 1.0, 2.0, 3.0, 5.0][random.below(5)])),
                lag: terms.lag + book / 9,
                tables: None,
                ..terms
            };
            let all: Vec<Terms> = (0..12).map(&mut varied).collect();
            let both = |&terms| (Account::<Journal>::new(terms), Account::<Stats>::new(terms));
            for (terms, (journal, stats)) in
                all.iter().zip(followed(wanted, all.iter().map(both).collect::<Vec<_>>()))
            {
                let expected = plain::book(wanted, terms, None);
                assert_eq!(journal.finish().0, expected.trades, "seed {seed}");
                assert_same(stats.metrics(), expected.metrics, seed);
            }
        });
    }
}

#[test]
fn each_fold_window_opens_at_its_first_bar_and_books_at_its_last() {
    for seed in 0..200 {
        with_scenario(seed, |wanted, terms| {
            let sort = [
                Metric::CagrPct,
                Metric::MaxDrawdownPct,
                Metric::WinRate,
                Metric::AnnualSharpe,
                Metric::Exposure,
            ][seed as usize % 5];
            let (bars, ranking) = (
                terms.first_bar + terms.lag + 2..wanted.len(),
                Ranking { sort, min_trades: seed % 4, plateau: false },
            );
            let folds = some_folds(bars, 1 + seed as usize % 12, seed % 7, ranking).unwrap();
            let score = |fold| {
                let window = plain::book(wanted, &terms, Some(folds.in_sample(fold)));
                ranking.window_score(
                    &window.metrics,
                    window.trades.last().is_some_and(|last| last.reason == Reason::WindowEnd),
                )
            };
            let expected = Outcome {
                scores: (0..folds.count()).map(score).collect(),
                ..plain::book(wanted, &terms, None).metrics.into()
            };

            let found = match sort.is_marked() {
                true => followed(wanted, WindowBooks::new(terms, &folds)).finish(),
                false => followed(wanted, FoldBooks::new(terms, &folds)).finish(),
            };
            assert_eq!(
                (found.scores.len(), found.difference(&expected)),
                (folds.count(), None),
                "seed {seed}"
            );
        });
    }
}

#[test]
fn a_mirror_image_and_a_near_one_book_their_own_trades() {
    let mut random = Random::new(1);
    let mut wanted: Vec<f64> = (0..640).map(|_| [1.0, -1.0][random.below(2)]).collect();
    let series = series((0..640).map(|_| 1.0 + random.uniform()).collect());
    let prices = Prices::new(&series, Fill::Close, false).unwrap();
    let terms = plain_terms(&prices, 0);
    // Sparing every bar repeats the signal.
    for spared in [0..0, 0..0, 0..640, 0..0, 300..301, 0..0, 64..65, 63..64] {
        wanted
            .iter_mut()
            .enumerate()
            .filter(|(bar, _)| !spared.contains(bar))
            .for_each(|(_, side)| *side = -*side);
        let words = packed(&wanted, 1.0);
        // Each signal's first word is followed on another thread, so that only its rest is remembered here.
        let mut follower = Follower::new(Account::<Journal>::new(terms));
        std::thread::scope(|scope| {
            scope.spawn(|| follower.follow(0, (&words[..1], None, None))).join().unwrap()
        });
        follower.follow(WORD_BITS, (&words[1..], None, None));
        assert_eq!(follower.books.finish().0, plain::book(&wanted, &terms, None).trades);
    }
}

#[test]
fn divergence_by_hand() {
    let series = series((100..112).map(f64::from).collect());
    let prices = Prices::new(&series, Fill::Close, false).unwrap();
    let terms = plain_terms(&prices, 1);
    let side = |letter| f64::from(letter == b'L') - f64::from(letter == b's');
    let positions = |text: &str| followed(&text.bytes().map(side).collect::<Vec<_>>(), Positions::new(terms));
    let (reference, candidate) = (positions("LsssLLLsssss"), positions("ssssssLssLLs"));
    let combo = ComboDivergence::new(&reference, &candidate, terms);
    assert!(!combo.passes_gate());
    assert!(ComboDivergence::new(&reference, &reference, terms).passes_gate());
    let found = Divergence::new(&[combo], 0.0);
    assert_eq!((found.fills, found.moved, found.extra, found.most_bars_moved), (2, 1, 3, 2));
    assert_eq!((found.count_shift, found.moved_bp), (2, 5000.0));
    let flat = Divergence::new(
        &[ComboDivergence::new(&positions("LLL---LL----"), &positions("LLLL--LL----"), terms)],
        0.0,
    );
    assert_eq!((flat.fills, flat.moved, flat.extra), (3, 1, 1));
}
