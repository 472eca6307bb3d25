//! On prices with nothing to find, a p-value must be uniform, whatever the rule reads and however many symbols run.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, TimestampSecondArray};
use rayon::prelude::*;

use crate::market::random::Random;
use crate::{Backtest, Data, Grid, Input, ReadOptions};

const BARS: usize = 500;
const OWN_RULE: &str = "sma(2..10:2) > sma(15..45:10)";
/// The column is a mean of the closes, which a shuffle cannot work out again.
const COLUMN_RULE: &str = "sma(1,2,4) > mean";

/// Each bar's move. A volatility that clusters has a memory of some fifty bars.
fn moves(random: &mut Random, clusters: bool) -> Vec<f64> {
    let mut level = 0.0;
    let step = |_| {
        level = if clusters { 0.98 * level + 0.1 * random.normal() } else { 0.0 };
        0.001 * f64::exp(level) * random.normal()
    };
    (0..BARS).map(step).collect()
}

/// The walk of these moves, at the bars that are kept.
fn table(name: &str, moves: &[f64], is_kept: impl Fn(usize) -> bool) -> Input {
    let walk =
        moves.iter().scan(100.0, |close, step| Some(*close * (1.0 + step)).inspect(|next| *close = *next));
    let (times, closes): (Vec<i64>, Vec<f64>) =
        walk.enumerate().filter(|it| is_kept(it.0)).map(|(bar, close)| (60 * bar as i64, close)).unzip();
    let mean = |bar: usize| {
        bar.checked_sub(9).map_or(f64::NAN, |first| closes[first..=bar].iter().sum::<f64>() / 10.0)
    };
    let columns: [(_, ArrayRef); 3] = [
        ("mean", Arc::new(Float64Array::from_iter_values((0..closes.len()).map(mean)))),
        ("time", Arc::new(TimestampSecondArray::from(times))),
        ("close", Arc::new(Float64Array::from(closes))),
    ];
    Input::table(name, vec![RecordBatch::try_from_iter(columns).unwrap()])
}

fn p_value(inputs: Vec<Input>, rule: &str, seed: u64) -> f64 {
    let grid = &Grid::builder().long_when(rule).fee(0.0).build().unwrap();
    let data = Data::new(inputs, ReadOptions::default()).seed(seed);
    Backtest::new(data, grid).null(19).run().unwrap().luck().unwrap().p_value
}

/// No p-value may be much more common than its own size, nor small ones absent.
fn assert_calibrated(case: &str, walks: u64, inputs: impl Fn(&mut Random) -> Vec<Input> + Sync, rule: &str) {
    let values: Vec<f64> = (0..walks)
        .into_par_iter()
        .map(|seed| p_value(inputs(&mut Random::new(seed)), rule, 1000 + seed))
        .collect();
    for level in [0.05, 0.1, 0.25, 0.5] {
        let share = values.iter().filter(|&&p_value| p_value <= level + 1e-9).count() as f64 / walks as f64;
        let error = (level * (1.0 - level) / walks as f64).sqrt();
        assert!(
            (level / 3.0 - error..level + 3.3 * error).contains(&share),
            "{case}, {rule}: {share} of them are at most {level}"
        );
    }
}

#[test]
fn p_is_uniform_on_random_walks() {
    for (clusters, rule) in [false, true].into_iter().flat_map(|it| [(it, OWN_RULE), (it, COLUMN_RULE)]) {
        let walk = |random: &mut Random| vec![table("walk", &moves(random, clusters), |_| true)];
        assert_calibrated(if clusters { "clustered" } else { "plain" }, 300, walk, rule);
    }
}

#[test]
fn p_is_uniform_on_correlated_symbols_of_different_lengths() {
    for (late, rule) in [1, 40].into_iter().flat_map(|it| [(it, OWN_RULE), (it, COLUMN_RULE)]) {
        let symbols = |random: &mut Random| {
            let market = moves(random, late > 1);
            let symbol = |number: usize| {
                let own: Vec<f64> = market.iter().map(|step| step + 0.0002 * random.normal()).collect();
                table(&format!("S{number}"), &own, |bar| bar >= late * number && bar != 300 + 7 * number)
            };
            (0..6).map(symbol).collect()
        };
        assert_calibrated(&format!("each {late} bars later"), 150, symbols, rule);
    }
}

#[test]
fn p_is_small_on_a_planted_trend() {
    for (seed, rule) in (0..4).flat_map(|it| [(it, OWN_RULE), (it, COLUMN_RULE)]) {
        let noise = moves(&mut Random::new(seed), false);
        let trend: Vec<f64> =
            noise.iter().enumerate().map(|(bar, step)| step + 0.001 * (bar as f64 / 20.0).sin()).collect();
        for symbols in [1, 2] {
            let inputs = (0..symbols)
                .map(|number| table(&format!("S{number}"), &trend, |bar| bar >= number))
                .collect();
            assert_eq!(p_value(inputs, rule, seed), 0.05, "{rule}");
        }
    }
}
