use super::*;
use crate::market::Series;
use crate::market::random::Random;
use crate::market::time::MINUTE;
use crate::strategy::{Average, Grid};

const GAP: f64 = f64::NAN;

fn series(closes: &[f64], columns: &[(&str, &[f64])]) -> Series {
    let series =
        Series::new("test", (0..closes.len() as i64).map(|bar| bar * MINUTE).collect(), closes.into());
    columns
        .iter()
        .fold(series.unwrap(), |series, (name, values)| series.with_column(name, values.to_vec()).unwrap())
}

/// An expression's values from the bar at which it is defined, with that bar.
fn values(text: &str, series: &Series) -> (usize, Vec<f64>) {
    let grid = Grid::builder().long_when(&format!("{text} < 0*close + 0")).build().unwrap();
    let sources = Sources::new(series, &grid).unwrap();
    let mut lowering = Lowering::new(&sources);
    let (row, start) = lowering.row(grid.inequalities()[0].written[0], grid.combo(0));
    (start, Interpreter::whole(&sources, &lowering.program(&[row])).split_off(start))
}

#[track_caller]
fn assert_values(text: &str, series: &Series, start: usize, expected: &[f64]) {
    let found = values(text, series);
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-12 || a.is_nan() && b.is_nan();
    assert!(
        (found.0, found.1.len()) == (start, expected.len()) && found.1.iter().zip(expected).all(is_near),
        "{text}: {found:?}"
    );
}

/// Whether a comparison holds at each bar from which it is defined.
fn holds(rule: &str, series: &Series) -> Vec<bool> {
    let grid = Grid::builder().long_when(rule).build().unwrap();
    let (sources, inequality) = (Sources::new(series, &grid).unwrap(), &grid.inequalities()[0]);
    let [left, right] = [0, 1].map(|side| {
        let mut lowering = Lowering::new(&sources);
        let row = lowering.side(inequality, (side, inequality.written[side]), grid.combo(0));
        Interpreter::whole(&sources, &lowering.program(&[row]))
    });
    let start = Starts::new(&sources, inequality).bars.concat().into_iter().max().unwrap() as usize;
    left.iter().zip(right).skip(start).map(|(left, right)| *left < right).collect()
}

#[test]
fn a_gap_passes_through_arithmetic_and_a_function_takes_the_last_value_before_it() {
    let series = series(&[1.0, 2.0, 4.0, 8.0, 16.0, 32.0], &[("x", &[GAP, 0.0, 2.0, GAP, 0.0, -4.0])]);
    assert_values("x + close", &series, 1, &[2.0, 6.0, GAP, 16.0, 28.0]);
    assert_values("close/x", &series, 1, &[GAP, 2.0, GAP, GAP, -8.0]);
    assert_values("sqrt(x) + min(x, 1)", &series, 1, &[0.0, 2f64.sqrt() + 1.0, GAP, 0.0, GAP]);
    assert_values("log(x)", &series, 1, &[GAP, 2f64.ln(), GAP, GAP, GAP]);
    assert_values("sum(x, 2)", &series, 2, &[2.0, 4.0, 2.0, -4.0]);
    assert_values("x[1]", &series, 2, &[0.0, 2.0, 2.0, 0.0]);
    // It starts on the first two values that there are.
    assert_values("rma(close/x, 2)", &series, 3, &[2.0, 2.0, -3.0]);
}

#[test]
fn a_function_sees_the_candle_so_far_and_a_bare_column_the_bar() {
    let closes = [5.0, 6.0, 4.0, 7.0, 8.0, 3.0, 9.0];
    let columns: [(_, &[f64]); 3] = [
        ("high", &[6.0, 9.0, 5.0, 7.0, 10.0, 4.0, 9.0]),
        ("volume", &[1.0, 2.0, 3.0, 4.0, GAP, 6.0, 7.0]),
        ("other", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]),
    ];
    let series = series(&closes, &columns);
    assert_values("high@3m", &series, 0, &[6.0, 9.0, 9.0, 7.0, 10.0, 10.0, 9.0]);
    assert_values("(volume + other)@3m", &series, 0, &[2.0, 5.0, 9.0, 8.0, 9.0, 16.0, 14.0]);
    assert_values("high[1]@3m - high", &series, 3, &[2.0, -1.0, 5.0, 1.0]);
    assert_values("sum(close, 2)@3m", &series, 3, &[11.0, 12.0, 7.0, 12.0]);
    assert_values("sum(close, 2)[1]@3m", &series, 6, &[7.0]);
    assert_values("clock + weekday + day + month", &series, 0, &[6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0]);
}

#[test]
fn a_column_wins_over_a_function_or_the_calendar_of_its_name() {
    let series = series(&[5.0, 6.0], &[("TR", &[1.0, 2.0]), ("day", &[30.0, 40.0])]);
    assert_values("tr + day", &series, 0, &[31.0, 42.0]);
}

#[test]
fn the_logarithm_is_within_a_few_roundings_at_any_size() {
    let mut random = Random::new(1);
    let numbers: Vec<f64> = (0..4000)
        .map(|at| {
            if at % 2 == 0 { (30.0 * random.normal()).clamp(-100.0, 100.0) } else { 1e-6 * random.normal() }
                .exp()
        })
        .collect();
    for (found, number) in values("log(close)", &series(&numbers, &[])).1.into_iter().zip(numbers) {
        assert!((found - number.ln()).abs() <= 4.0 * f64::EPSILON * number.ln().abs(), "{number}");
    }
}

#[test]
fn a_tie_in_exact_arithmetic_is_false_at_any_price_and_a_billionth_is_none() {
    let walk = Series::synthetic(3000, 1).unwrap();
    let volume: Vec<f64> = (0..3000).map(|bar| 0.1 * f64::from(1 + bar % 7)).collect();
    for scale in [1e-30, 1.0, 1e30] {
        let closes: Vec<f64> = walk.closes().iter().map(|close| scale * close).collect();
        let series = series(&closes, &[("volume", &volume)]);
        for [left, right] in [
            ["sum(21)/21", "sma(21)"],
            ["ema(close*volume/volume, 1500)", "ema(1500)"],
            ["macd(12, 26)*3", "3*ema(12) - 3*ema(26)"],
            ["stdev(2)*2", "abs(close - close[1])"],
            ["wma(volume, 2)*3", "volume + sum(volume, 2)"],
            ["sqrt(close*volume*close/volume)", "close"],
            ["log(close*volume)", "log(close) + log(volume)"],
            ["roc(5)/100 + 1", "close/close[5]"],
        ] {
            let all = |sign: &str, by: &str| holds(&format!("{left} {sign} {right}{by}"), &series);
            assert!(!all("<", "").contains(&true) && !all(">", "").contains(&true), "{left}");
            assert!(!all("<=", "").contains(&false) && !all(">=", "").contains(&false), "{left}");
            let terms =
                if left.starts_with(['m', 's', 'e']) { "close".into() } else { format!("abs({right})") };
            assert!(!all("<", &format!(" + 1e-9*{terms}")).contains(&false), "{left}");
        }
    }
}

#[test]
fn an_average_that_a_spike_turns_negative_keeps_its_band_and_its_gaps() {
    let spikes: Vec<f64> = (0..200).map(|bar| if bar % 23 == 0 { 70.1 } else { 0.0 }).collect();
    let closes: Vec<f64> = spikes.iter().map(|spike| spike + 0.1).collect();
    let series = series(&closes, &[("volume", &spikes)]);
    for (name, length) in Average::names().flat_map(|name| [6, 9, 12].map(|length| (name, length))) {
        for sign in ["<", ">"] {
            let rule = format!("3*{name}(volume, {length}) {sign} {name}(3*volume, {length})");
            assert!(!holds(&rule, &series).contains(&true), "{rule}");
        }
        let held = values(&format!("sma(sqrt({name}({length})), 2)"), &series).1;
        assert!(held.iter().all(|value| value.is_finite()), "{name}({length})");
    }
}

#[test]
fn values_that_are_equal_but_for_rounding_have_no_z_score() {
    let closes: Vec<f64> = (0..300).map(|bar| [0.1, 0.7, 0.3][bar % 3]).collect();
    assert_values("zscore(sma(3), 5) + rsi(sma(3), 2)", &series(&closes, &[]), 6, &[50.0; 294]);
}

#[test]
fn a_linear_comparison_has_far_fewer_rows_than_combos() {
    let rows = |rule: &str| {
        let grid = Grid::builder().long_when(rule).build().unwrap();
        (grid.combos(), grid.inequalities()[0].rows.iter().map(|row| row.variants).sum::<usize>())
    };
    assert_eq!(rows("macd(f=1..20, s=21..45) > macd_signal(f, s, g=1..20)"), (10_000, 900));
    assert_eq!(rows("close > ema(span=1..100) + k=1..10*atr(m=1..10)"), (10_000, 200));
    assert_eq!(rows("sma(a=1..100)/sma(b=1..100) > 1.01"), (10_000, 10_001));
}

#[test]
fn a_window_of_any_length_is_a_few_steps_which_other_lengths_share() {
    let series = Series::synthetic(30_000, 1).unwrap();
    let steps = |lengths: &str| {
        let grid = Grid::builder().long_when(&format!("sma(close*close, {lengths}) > 1")).build().unwrap();
        let sources = Sources::new(&series, &grid).unwrap();
        let (mut lowering, root) = (Lowering::new(&sources), grid.inequalities()[0].written[1]);
        let rows: Vec<u32> =
            (0..grid.combos()).map(|combo| lowering.row(root, grid.combo(combo)).0).collect();
        lowering.program(&rows).steps.len()
    };
    assert!(steps("16383") < 32 && steps("19001..20000") < 2100, "{}", steps("19001..20000"));
}
