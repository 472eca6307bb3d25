use std::collections::HashMap;

use crate::{Ran, Scratch, in_project, number, prices, skips_gpu};

fn rows(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// The tables come from an independent implementation.
#[test]
fn every_engine_gives_the_expected_tables() {
    let cases = [
        ("gbm-short", "--bars 5001 --seed 7 --timeframes 1x,7m --lengths 2,3,6,9,10,33,61", "cpu-per-bar"),
        ("gbm-multi", "--timeframes 1x,5x,15x,60x --lengths 6..200/16", "auto"),
        (
            "stops",
            "--timeframes 1x,5m --lengths 20,100 --stop-loss 0.2,1 --take-profit 0.5,2 --trailing-stop 0.3,5",
            "auto",
        ),
    ];
    for (name, workload, also) in cases {
        let expected = rows(
            &std::fs::read_to_string(in_project(&format!("tests/fixtures/expected/{name}.csv"))).unwrap(),
        );
        for engine in [also, "cpu-collapsed", "cpu-sliding", "gpu"]
            .into_iter()
            .filter(|&engine| engine != "gpu" || !skips_gpu())
        {
            let found = rows(
                &Scratch::new()
                    .run(&format!("backtest {workload} --engine {engine} --format csv"))
                    .ok()
                    .stdout,
            );
            assert_eq!(found.len(), expected.len());
            for (found, (column, wanted)) in
                found.iter().zip(&expected).flat_map(|(found, row)| row.iter().map(move |cell| (found, cell)))
            {
                let close = |wanted: f64| (found[column].parse::<f64>().unwrap() - wanted).abs() <= 1e-6;
                assert!(
                    wanted.parse().map_or(found[column] == *wanted, close),
                    "{name} on {engine}: {found:?}"
                );
            }
        }
    }
}

#[test]
fn a_delay_fills_at_a_later_close() {
    let scratch = Scratch::new();
    // The close is above its two-bar mean when it rises: long at bars 1 and 2, short at 3, long from 4.
    scratch.write("closes.csv", "close\n100\n110\n120\n90\n100\n125\n150\n");
    let gross = |delay| {
        let found = scratch
            .run(&format!(
                "backtest --data closes.csv --long-when sma(1)>sma(2) --delay {delay} --format json"
            ))
            .json();
        number(&found["combos"][0]["gross_pct"])
    };
    assert!((gross(0) - 100.0 * ((90.0 / 110.0 - 1.0) - (100.0 / 90.0 - 1.0))).abs() < 1e-9);
    assert!((gross(1) - 100.0 * ((100.0 / 120.0 - 1.0) - (125.0 / 100.0 - 1.0))).abs() < 1e-9);
}

#[test]
fn a_combo_that_never_warms_up_has_no_pnl() {
    let run =
        |format| Scratch::new().run(&format!("backtest --bars 100 --lengths 6,200 --format {format}")).ok();
    let cold = &rows(&run("csv").stdout)[1];
    assert_eq!([&cold["trades"], &cold["pnl_pct"], &cold["note"]], ["", "", "never warms up"]);
    run("table").says("never warms up");
    let cold = &run("json").json()["combos"][1];
    assert!(cold["warmed_up"] == false && cold["pnl_pct"].is_null());
}

#[test]
fn standard_input_gives_what_the_file_does() {
    let scratch = Scratch::new();
    scratch.write("prices.csv", prices(500));
    let piped = scratch
        .command("backtest --data - --lengths 9 --format csv")
        .stdin(std::fs::File::open(scratch.path("prices.csv")).unwrap())
        .output();
    let piped = Ran::from(piped.unwrap()).ok();
    assert!(piped.stderr.contains("500 bars"), "{}", piped.stderr);
    assert_eq!(piped.stdout, scratch.run("backtest --data prices.csv --lengths 9 --format csv").ok().stdout);
}

#[test]
fn the_best_combos_trades_add_up_and_each_fold_is_written() {
    let scratch = Scratch::new();
    let found = scratch.run("backtest --bars 20000 --long-when sma(5..25:5)>sma(30..90:20) --delay 2 --sort sharpe --folds 3 --out o --format json").json();
    let best = found["combos"]
        .as_array()
        .unwrap()
        .iter()
        .max_by(|a, b| number(&a["sharpe"]).total_cmp(&number(&b["sharpe"])))
        .unwrap();
    let trades = rows(&scratch.read("o/trades.csv"));
    assert_eq!(trades.len() as f64, number(&best["trades"]));
    assert!(
        (trades.last().unwrap()["equity_pct"].parse::<f64>().unwrap() - number(&best["pnl_pct"])).abs()
            < 1e-9
    );
    assert_eq!(rows(&scratch.read("o/folds.csv")).len(), 3);
    assert!(scratch.chart_text("o/grid.svg").contains("length2"));
    assert!(
        scratch
            .chart_text("o/equity.svg")
            .contains(&format!("length {}, length2 {}", best["length"], best["length2"]))
    );

    scratch.run("backtest --bars 2000 --lengths 9,12 --top 1 --out o").ok().says("the best 1 of 2");
    assert!(!scratch.path("o/folds.svg").exists() && !scratch.path("o/folds.csv").exists());
    scratch.write("o/folds.csv", "the user's own");
    scratch.run("backtest --bars 2000 --lengths 9,12 --out o").ok();
    assert_eq!(scratch.read("o/folds.csv"), "the user's own");
}

#[test]
fn notes_name_the_engine_and_the_hosts_work() {
    let auto = Scratch::new().run("backtest --bars 2000 --long-when alma(n)<hma(n)").ok();
    let lists = Scratch::new().run("backtest --bars 2000 --long-when sma(5,9)<sma(9) --lengths 3").ok();
    assert!(lists.stderr.contains("--lengths is not used"));
    lists.says("1 combo with no trade");
    assert!(auto.stderr.contains("auto chose cpu-collapsed, in batches of 80"));
    if !skips_gpu() {
        let ema = Scratch::new().run("backtest --bars 2000 --long-when ema(9)<hma(20) --engine gpu").ok();
        assert!(ema.stderr.contains("on the host in fp64"));
    }
}
