use std::collections::HashMap;

use crate::{Ran, Scratch, in_project, number, prices, skips_gpu};

pub fn rows(csv: &str) -> Vec<HashMap<String, String>> {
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
        for engine in [also, "cpu-collapsed", "cpu-fp32", "cpu-sliding", "gpu"]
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
        ((100.0 + trades.last().unwrap()["equity_pct"].parse::<f64>().unwrap())
            * (1.0 + 0.01 * number(&best["open_pct"]))
            - 100.0
            - number(&best["return_pct"]))
        .abs()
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
fn notes_name_the_engine_and_the_audit() {
    let auto = Scratch::new().run("backtest --bars 2000 --long-when alma(n)<hma(n)").ok();
    let lists = Scratch::new().run("backtest --bars 2000 --long-when sma(5,9)<sma(9) --lengths 3").ok();
    assert!(lists.stderr.contains("--lengths is not used"));
    lists.says("1 combo with no trade");
    assert!(auto.stderr.contains("ran on cpu-fp32, in batches of 80"));
    if !skips_gpu() {
        let ema = Scratch::new()
            .run("backtest --bars 2000 --long-when ema(9)<hma(20) --engine gpu --format csv")
            .ok();
        assert!(!ema.stderr.contains("host") && ema.stderr.contains("audited 1 "));
    }
}

/// One row a day from 2024-01-01, under a header that starts with the date.
pub fn daily(header: &str, rows: &[&str]) -> String {
    let rows = rows.iter().zip(1..).map(|(row, day)| format!("2024-01-{day:02},{row}\n"));
    format!("date,{header}\n{}", rows.collect::<String>())
}

#[test]
fn a_combo_that_never_trades_ranks_last_and_no_fold_chooses_it() {
    let scratch = Scratch::new();
    // The fee makes every combo that trades lose, so that the idle one has the highest PnL.
    let search = "backtest --bars 3000 --long-when sma(fast=5,10,20)>sma(20) --side long --fee 5 --folds 4";
    let table = scratch.run(&format!("{search} --out o")).ok().stdout;
    let ranked: Vec<_> = table.lines().filter(|line| line.trim_start().starts_with("1x")).collect();
    assert!(ranked.len() == 3 && ranked[2].contains("too few trades"), "{table}");
    let folds = rows(&scratch.read("o/folds.csv"));
    assert!(folds.len() == 4 && folds.iter().all(|fold| ["5", "10"].contains(&fold["fast"].as_str())));
    assert!(scratch.chart_text("o/grid.svg").contains("The best combo is (1x, fast 10,"));

    scratch.run(&format!("{search} --min-trades 0 --out o")).ok();
    assert!(rows(&scratch.read("o/folds.csv")).iter().all(|fold| fold["fast"] == "20"));
}

#[test]
fn a_fold_without_a_combo_stays_flat_and_says_so() {
    let scratch = Scratch::new();
    scratch
        .run("backtest --bars 900 --lengths 9,12 --folds 2 --min-trades 5000 --out o")
        .ok()
        .says("2 folds stayed flat");
    for fold in rows(&scratch.read("o/folds.csv")) {
        assert_eq!([&fold["timeframe"], &fold["length"], &fold["out_sample_trades"]], ["", "", "0"]);
    }
    for chart in ["o/folds.svg", "o/out-of-sample.svg"] {
        assert!(scratch.chart_text(chart).contains("stayed flat"), "{chart}");
    }
    assert!(scratch.chart_text("o/grid.svg").contains("No combo is ranked"));
}

#[test]
fn a_daily_trade_that_fell_from_its_peak_shows_an_equity_drawdown() {
    let scratch = Scratch::new();
    scratch.write("days.csv", daily("close,held", &["100,1", "130,1", "107,1", "120,0", "125,0"]));
    let ran = scratch.run(
        "backtest --data days.csv --long-when held>0.5 --side long --fee 0 --marked --format json --out o",
    );
    let combo = &ran.json()["combos"][0];
    for (figure, expected) in
        [("pnl_pct", 20.0), ("max_drawdown_pct", 0.0), ("equity_drawdown_pct", 23.0 / 1.3), ("exposure", 0.6)]
    {
        assert!((number(&combo[figure]) - expected).abs() < 1e-9, "{figure} in {combo}");
    }
    let chart = scratch.chart_text("o/equity.svg");
    for text in ["equity, ending at 20.00%", "buy and hold, ending at 25.00%", "at most 17.69%", "3 Jan"] {
        assert!(chart.contains(text), "no {text:?} in {chart}");
    }
}

#[test]
fn each_trade_has_its_exit_reason() {
    let scratch = Scratch::new();
    let trades = [
        ("signal", ["100,1", "101,1", "102,0", "100,0"]),
        ("stop_loss", ["100,1", "97,1", "94,1", "100,0"]),
        ("take_profit", ["100,1", "110,1", "121,1", "100,0"]),
        ("trailing_stop", ["100,1", "115,1", "104,1", "100,0"]),
    ];
    scratch.write("days.csv", daily("close,held", trades.map(|trade| trade.1).as_flattened()));
    let stops = "--stop-loss 5 --take-profit 20 --trailing-stop 8";
    scratch.run(&format!("backtest --data days.csv --long-when held>0.5 --side long {stops} --out o")).ok();
    let reasons: Vec<_> =
        rows(&scratch.read("o/trades.csv")).iter().map(|it| it["exit_reason"].clone()).collect();
    assert_eq!(reasons, trades.map(|trade| trade.0));
}

#[test]
fn a_column_that_is_missing_or_wrong_is_named() {
    let scratch = Scratch::new();
    scratch.write("closes.csv", daily("close,volume", &["10,1", "11,1", "12,1"]));
    scratch.write("no-high.csv", daily("open,low,close", &["10,9,10", "10,9,11", "11,9,12"]));
    scratch.write("no-low.csv", daily("open,high,close", &["10,13,10", "10,13,11", "11,13,12"]));
    scratch.write("wrong.csv", daily("open,high,low,close", &["10,13,9,10", "10,10.5,9,11", "11,13,9,12"]));
    let run = |file: &str, flags: &str| {
        scratch.run(&format!("backtest --data {file} --long-when close>sma(2) {flags}"))
    };
    let intrabar = "--stops intrabar --stop-loss 1";
    run("closes.csv", "--fill next-open").fails(1, "--fill next-open: closes.csv has no open column");
    run("no-high.csv", intrabar).fails(1, "--stops intrabar: no-high.csv has no high column");
    run("no-low.csv", intrabar).fails(1, "--stops intrabar: no-low.csv has no low column");
    run("wrong.csv", intrabar).fails(1, "the high at 2024-01-02T00:00:00Z is 10.5, below its close of 11");
    // A column that nothing needs may be wrong.
    run("wrong.csv", "--fill next-open").ok();

    let misspelt = run("closes.csv", "--short-when 2<volme");
    assert!(misspelt.status != Some(0), "{}", misspelt.stdout);
    assert!(
        misspelt.stderr.contains("no column volme; did you mean volume?\n  2<volme\n    ^^^^^"),
        "{}",
        misspelt.stderr
    );
}

/// A series that cannot be had would be refused first, if it were built first.
#[test]
fn what_no_series_could_mend_is_refused_before_one_is_built() {
    for (series, status, fault) in
        [("--data missing.csv", 1, "missing.csv"), ("--bars 100000001", 2, "100000001")]
    {
        let run = |flags: &str| Scratch::new().run(&format!("backtest {series} {flags}"));
        run("").fails(status, fault);
        run("--folds 201").fails(2, "--folds 201 is outside the limit of 1 to 200");
        run("--engine cpu-direct --long-when rsi(14)<30").fails(2, "cpu-direct cannot run rsi");
        run("--engine cpu-direct --timeframes 5x").fails(2, "only the 1x timeframe");
    }
}
