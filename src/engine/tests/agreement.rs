//! Generated jobs on every engine. `ROOFLINE_JOBS` sets how many, and `ROOFLINE_FIRST_JOB` the first one's seed.

use std::ops::Range;

use super::jobs::{Job, with_columns};
use super::scenarios::{Style, all_positions, assert_same};
use crate::bits::WORD_BITS;
use crate::engine::gpu::tests::{test_gpu, varied_gpus};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, Rounded, Wanted, bitmasks, outcomes, positions, totals};
use crate::ledger::tests::{plain, some_folds};
use crate::ledger::{Folds, Metric, Metrics, Outcome, Reason, gain};
use crate::market::Series;
use crate::market::random::Random;
use crate::plan::{Averaging, Call, Workload, placed_combos};
use crate::strategy::{Indicator, Rule, Side, Stop};

pub fn seeds(usual: u64) -> Range<u64> {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = setting("ROOFLINE_FIRST_JOB", 0);
    first..first + setting("ROOFLINE_JOBS", usual)
}

/// Each bar's wanted side and whether it meets that side's entry condition, from the rules' own trees and `cpu-per-bar`'s bits.
fn wanted_sides(per_bar: &mut dyn Engine, workload: &Workload, combo: usize) -> (Vec<f64>, Vec<bool>) {
    let placed_combos = placed_combos(workload, &[combo]);
    let (entries, combo) = (Call::new(workload, &placed_combos).entries, workload.grid.combo(combo));
    let bits = bitmasks(per_bar, workload, &entries).unwrap();
    let clause = |clause, is_opposite: bool| {
        let comparison = combo.comparison(&clause);
        let bitmask = &bits[entries.iter().position(|entry| entry.comparison == comparison).unwrap()];
        let is_gap = |indicator, bar: usize| matches!(indicator, Indicator::Column(column) if workload.column(column).at(bar).is_nan());
        let holds = |bar: usize| {
            (bitmask[bar / WORD_BITS] >> (bar % WORD_BITS) & 1 == 1) != is_opposite
                && !comparison.sides().iter().any(|side| is_gap(side.line.indicator, bar))
        };
        ((0..workload.bars()).map(holds).collect(), workload.defined(comparison).start)
    };
    let [long, short] =
        workload.grid.rules().each_ref().map(|rule| rule.as_ref().map(|rule| evaluate(rule, &clause).0));
    let side = |bar: usize| {
        let is_long = long.as_ref().is_some_and(|long| long[bar]);
        let side = f64::from(is_long) - f64::from(short.as_ref().map_or(!is_long, |short| short[bar]));
        match workload.grid.text().side {
            Side::Both => side,
            Side::Long => side.max(0.0),
            Side::Short => side.min(0.0),
        }
    };
    let conditions = workload.grid.rules().each_ref().map(|rule| match rule {
        Some(Rule::Until(parts)) => Some(evaluate(&parts[0], &clause).0),
        _ => None,
    });
    let is_met = |bar: usize| conditions[usize::from(side(bar) < 0.0)].as_ref().is_none_or(|met| met[bar]);
    (0..workload.bars()).map(|bar| (side(bar), is_met(bar))).unzip()
}

/// Whether it holds at each bar, and where it is first defined.
fn evaluate(
    rule: &Rule,
    clause: &impl Fn(crate::strategy::Clause, bool) -> (Vec<bool>, usize),
) -> (Vec<bool>, usize) {
    let (rules, join): (_, fn(bool, bool, bool) -> bool) = match rule {
        Rule::Below(below) => return clause(*below, false),
        Rule::NotBelow(below) => return clause(*below, true),
        Rule::Rise(rule) => {
            let (holds, start) = evaluate(rule, clause);
            return (
                (0..holds.len()).map(|bar| bar > start && holds[bar] && !holds[bar - 1]).collect(),
                start + 1,
            );
        }
        Rule::Not(rule) => {
            let (holds, start) = evaluate(rule, clause);
            return (holds.into_iter().map(|holds| !holds).collect(), start);
        }
        Rule::And(rules) => (rules, |_, a, b| a && b),
        Rule::Or(rules) => (rules, |_, a, b| a || b),
        Rule::Until(rules) => (rules, |before, a, b| !b && (a || before)),
    };
    let [first, second] = rules.each_ref().map(|rule| evaluate(rule, clause));
    let (start, mut state) = (first.1.max(second.1), false);
    let step = |bar: usize| {
        state = bar >= start && join(state, first.0[bar], second.0[bar]);
        state
    };
    ((0..first.0.len()).map(step).collect(), start)
}

fn plain_outcome(
    per_bar: &mut dyn Engine,
    workload: &Workload,
    combo: usize,
    folds: Option<&Folds>,
) -> Outcome {
    let ((wanted, entries), terms) = (wanted_sides(per_bar, workload, combo), workload.terms(combo));
    let score = |folds: &Folds, fold| {
        let window = plain::book_entering((&wanted, &entries), &terms, Some(folds.in_sample(fold)));
        folds.ranking.window_score(
            &window.metrics,
            window.trades.last().is_some_and(|last| last.reason == Reason::WindowEnd),
        )
    };
    let scores = folds.into_iter().flat_map(|folds| (0..folds.count()).map(move |fold| score(folds, fold)));
    Outcome {
        scores: scores.collect(),
        ..plain::book_entering((&wanted, &entries), &terms, None).metrics.into()
    }
}

/// Beside a bad tick, figures reach the billions, of which fp64 itself holds no millionths.
fn scaled_down(outcome: &Outcome, expected: &Outcome) -> Outcome {
    let size = expected.metrics.gross_pct.abs();
    let scaled = |value: f64, expected: Option<f64>| {
        let own = expected.filter(|it| it.is_finite()).unwrap_or(0.0).abs();
        value / (size.max(own) / 1e4).max(1.0)
    };
    let figure = |metric: Metric| {
        let found = metric.of(&outcome.metrics)?;
        Some(if metric.compounds() { found } else { scaled(found, metric.of(&expected.metrics)) })
    };
    Outcome {
        metrics: Metrics { trades: outcome.metrics.trades, ..Metrics::from_figures(figure).unwrap() },
        scores: outcome
            .scores
            .iter()
            .zip(&expected.scores)
            .map(|(score, expected)| Some(scaled((*score)?, *expected)))
            .collect(),
    }
}

/// Holds each comparison of expressions to a plain fp64 reading, wherever that is not at the edge of its band.
fn assert_programs_read_as_written(per_bar: &mut dyn Engine, workload: &Workload, seed: u64) {
    let mut entries = Call::new(workload, &placed_combos(workload, &workload.warm)).entries;
    entries.retain(|entry| entry.comparison.variants().is_some());
    let rounded = Rounded::new(workload, Formulation::Fp64, &workload.warm);
    for (entry, bits) in entries.iter().zip(bitmasks(per_bar, workload, &entries).unwrap()) {
        let (margins, defined) =
            (rounded.margins(&mut rounded.plain(), entry.comparison), workload.defined(entry.comparison));
        let case = format!("job {seed} ({:?}), {entry:?}", workload.grid.text());
        assert!(margins[..defined.start].iter().all(|[margin, _]| margin.is_nan()), "{case} starts late");
        for bar in defined {
            let ([margin, band], holds) = (margins[bar], bits[bar / WORD_BITS] >> (bar % WORD_BITS) & 1 == 1);
            assert!(
                holds == (margin < 0.0) || margin.abs() < band / 2.0,
                "{case} at bar {bar}: {margin} and {band}"
            );
        }
    }
}

/// Returns the combos that the device booked, and those that it left to the host. `None` if none warms up.
fn assert_agreement(seed: u64, job: Job, gpus: &[Gpu]) -> Option<[usize; 2]> {
    let Job { style, series, grid, folds, ranking, is_delicate } = job;
    let series = Workload::clip(&series, &grid).unwrap();
    let workload = &Workload::new(&series, &grid).ok()?;
    // The second device's bindings hold no long window, and few rows of expressions.
    let is_refused = |gpu: &Gpu| {
        let engine = GpuEngine::new(gpu, workload, Formulation::Certified);
        let found = engine.and_then(|mut engine| {
            positions(&mut engine, workload, &workload.warm).and(totals(
                &mut engine,
                workload,
                &workload.warm,
            ))
        });
        found.is_err_and(|error| error.to_string().contains("too small for these expressions"))
    };
    let is_long = (0..workload.all_candles().len()).any(|timeframe| workload.reach(timeframe) > 200)
        || seed % 3 == 1 && !workload.starts.is_empty() && gpus.get(1).is_some_and(is_refused);
    let gpu = gpus.get(if is_long { seed % 2 * 2 } else { seed % 3 } as usize);
    let first_fill = workload
        .warm
        .iter()
        .map(|&combo| workload.terms(combo))
        .map(|terms| terms.first_bar + terms.lag)
        .max()?;
    let folds = folds.and_then(|(count, anchored)| {
        some_folds(first_fill..workload.bars(), count, if anchored { 0 } else { 2 + seed % 5 }, ranking)
    });
    let per_bar = &mut *EngineKind::CpuPerBar.build(workload, None).unwrap();
    if style == Style::Walk && !is_delicate {
        assert_programs_read_as_written(per_bar, workload, seed);
    }
    let expected: Vec<_> =
        workload.warm.iter().map(|&combo| plain_outcome(per_bar, workload, combo, folds.as_ref())).collect();
    let is_ordinary = [Style::Walk, Style::CoarseTicks, Style::FlatRuns].contains(&style);
    let sort = folds.as_ref().map(|folds| folds.ranking.sort);
    let (expected_positions, mut booked) = (all_positions(per_bar, workload), [0; 2]);
    let on_cpu = EngineKind::able(workload, false).filter(|&kind| kind != EngineKind::CpuPerBar);
    let mut engines: Vec<_> = on_cpu.map(|kind| (kind, kind.build(workload, None).unwrap())).collect();
    // Small jobs are mostly cheapest by convolution, so the other methods take turns.
    let other =
        [Averaging::Sums, Averaging::Convolution, Averaging::Sums, Averaging::Apart][seed as usize % 4];
    for (gpu, averaging) in gpu.into_iter().flat_map(|gpu| [(gpu, other), (gpu, Averaging::Cheapest)]) {
        let engine = GpuEngine::averaging(gpu, workload, Formulation::Certified, averaging).unwrap();
        engines.push((EngineKind::Gpu, Box::new(engine)));
    }
    for (kind, mut engine) in engines {
        let case =
            format!("job {seed} ({style:?}, {:?}) on {}, {:?}", grid.text(), kind.name(), engine.averaging());
        let engine = &mut *engine;
        assert_same(&expected_positions, &all_positions(engine, workload), workload, &case);
        let marked = sort.is_some_and(|sort| sort.is_marked())
            || kind == EngineKind::CpuCollapsed
            || kind == EngineKind::Gpu && (engine.averaging() == Some(other)) == seed.is_multiple_of(3);
        let (found, effort) = outcomes(
            engine,
            workload,
            &workload.warm,
            Wanted { folds: folds.as_ref(), is_marked: marked },
            None,
        )
        .unwrap();
        for ((found, expected), &combo) in found.iter().zip(&expected).zip(&workload.warm) {
            let difference = scaled_down(found, expected).difference(&scaled_down(expected, expected));
            assert_eq!(
                (found.scores.len(), difference),
                (expected.scores.len(), None),
                "{case} at {}",
                grid.combo(combo).describe()
            );
            // A short series would hide within the gate an error that grows with the trades.
            let [found, expected] = [found, expected].map(|outcome| outcome.metrics);
            let each = (found.gross_pct - expected.gross_pct).abs() / (1 + expected.trades) as f64;
            assert!(!is_ordinary || each < 2e-12, "{case}: each trade is off by {each:e}");
        }
        if engine.books().is_some() && is_ordinary {
            booked = [booked[0] + found.len() - effort.left_to_host, booked[1] + effort.left_to_host];
        }
    }
    Some(booked)
}

#[test]
fn every_engine_agrees_with_the_plain_reading_of_generated_jobs() {
    let (gpus, seeds) = (varied_gpus(), seeds(200));
    let booked: Vec<[usize; 2]> =
        seeds.clone().filter_map(|seed| assert_agreement(seed, Job::new(seed), &gpus)).collect();
    let [on_device, on_host] = [0, 1].map(|place| booked.iter().map(|booked| booked[place]).sum::<usize>());
    println!(
        "{} jobs agreed; on ordinary prices the device booked {on_device} combos, and left {on_host}",
        booked.len()
    );
    assert!(2 * booked.len() >= seeds.count() && (booked.len() < 100 || on_device >= 4 * on_host));
}

#[test]
fn every_engine_agrees_on_generated_jobs_with_given_signals() {
    let (gpus, seeds) = (varied_gpus(), seeds(60));
    let agreed =
        seeds.clone().filter_map(|seed| assert_agreement(seed, Job::new(seed).with_signals(seed)?, &gpus));
    assert!(2 * agreed.count() >= seeds.count());
}

#[test]
fn generated_jobs_touch_stops_exactly_and_cross_changes_of_offset() {
    let (mut touches, mut changes) = (0, 0);
    for Job { series, grid, .. } in (0..200).map(Job::new) {
        let offset = |bar: usize| series.local().wall(series.times()[bar]) - i128::from(series.times()[bar]);
        changes += usize::from(offset(0) != offset(series.bars() - 1));
        let [opens, _, lows] = series.ranges().unwrap();
        let is_touch = |(&open, &low): (&f64, &f64)| (gain(1.0, open, low) + 0.2).abs() < 1e-9;
        let has_stop = grid.tests_intrabar() && grid.stop_values(Stop::Loss).contains(&0.2);
        touches += usize::from(has_stop && opens.iter().zip(lows).any(is_touch));
    }
    assert!(touches > 0 && changes > 5, "{touches} and {changes}");
}

#[test]
fn changing_later_bars_never_changes_earlier_positions() {
    let gpu = test_gpu();
    let lines = Indicator::names().flat_map(|name| [format!("{name}(n)"), format!("{name}(9)@1h")]).chain(
        ["open", "volume", "high@1h", "sma(low, 3)[1]@1h", "open + atr(n)", "rma(high, n)@5m"]
            .map(Into::into),
    );
    let each_line = lines.map(|line| {
        let level = [("rsi", "50"), ("zscore", "0.5"), ("volume", "1")]
            .iter()
            .find(|it| line.starts_with(it.0))
            .map_or("close", |it| it.1);
        let grid =
            crate::Grid::builder().long_when(&format!("{line} > {level}")).lengths("2,7").timeframes("1x,7m");
        (Series::synthetic(3000, 1).unwrap(), grid.build().unwrap())
    });
    let generated = (5000..5030).map(Job::new).map(|job| (job.series, job.grid));
    for (seed, (series, grid)) in each_line.chain(generated).enumerate() {
        let random = &mut Random::new(seed as u64);
        let cut = series.bars() / 2 + random.below(series.bars() / 2);
        let mut closes = series.closes().to_vec();
        closes[cut..].iter_mut().for_each(|close| *close *= 0.5 + 20.0 * random.uniform());
        let [before, mut after] = [series.closes().to_vec(), closes].map(|closes| {
            with_columns(
                Series::new("changed", series.times().to_vec(), closes).unwrap(),
                &mut Random::new(1),
            )
        });
        let volume = after
            .column("volume")
            .unwrap()
            .iter()
            .enumerate()
            .map(|(bar, volume)| if bar < cut { *volume } else { 3.0 - volume });
        after = after.clone().with_column("volume", volume.collect()).unwrap();
        let (Ok(before), Ok(after)) = (Workload::new(&before, &grid), Workload::new(&after, &grid)) else {
            continue;
        };
        let check = |name: &str, run: &dyn Fn(&Workload) -> Vec<_>| {
            for (before, after) in run(&before).iter().zip(run(&after)) {
                assert_eq!(
                    crate::ledger::Positions::first_difference(before, &after, &(0..cut)),
                    None,
                    "{:?} on {name}",
                    grid.text()
                );
            }
        };
        for kind in EngineKind::able(&before, gpu.is_some()) {
            check(kind.name(), &|workload| {
                all_positions(&mut *kind.build(workload, gpu.as_ref()).unwrap(), workload)
            });
        }
        // An inexact mode refines nothing, and a price under a billionth of the highest has too few bits for it.
        let (low, high) = crate::statistics::extent(series.closes().iter().copied());
        for (gpu, mode) in gpu
            .iter()
            .filter(|_| low > 1e-9 * high)
            .flat_map(|gpu| [(gpu, Formulation::Level), (gpu, Formulation::Delta)])
        {
            check(mode.name(), &|workload| {
                all_positions(&mut GpuEngine::new(gpu, workload, mode).unwrap(), workload)
            });
        }
    }
}
