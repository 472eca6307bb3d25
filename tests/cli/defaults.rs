//! Cases in which a plausible default gives a wrong result without a word.

use serde_json::Value;

use crate::{Scratch, number, prices, skips_gpu};

fn engines() -> impl Iterator<Item = &'static str> {
    ["auto", "gpu"].into_iter().filter(|&engine| engine != "gpu" || !skips_gpu())
}

fn first_combo(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("backtest {flags} --format json")).json()["combos"][0].take()
}

#[test]
fn no_file_is_replaced_or_removed_that_roofline_did_not_write() {
    let scratch = Scratch::new();
    let names = ["trades.csv", "backtest.json", "grid.svg", "folds.csv", "report.html"];
    names.iter().for_each(|name| scratch.write(name, prices(300)));
    for folds in ["--folds 2", "--folds 2", ""] {
        let ran = scratch.run(&format!("backtest --data trades.csv --lengths 9,12 {folds} --out .")).ok();
        assert!(ran.stderr.contains("and trades-2.csv written instead"), "{}", ran.stderr);
        assert_eq!(scratch.path("folds-2.csv").exists(), !folds.is_empty());
    }
    scratch.run("report backtest-2.json --out .").ok();
    assert!(
        names.iter().all(|name| scratch.read(name) == prices(300)) && !scratch.path("trades-3.csv").exists()
    );
    scratch
        .run("backtest --data trades-2.csv --price-column exit_price --out .")
        .fails(1, "roofline's own output");
}

#[test]
#[cfg(unix)]
fn a_link_is_left_as_it_is() {
    let scratch = Scratch::new();
    scratch.write("o/trades.csv", prices(300));
    std::os::unix::fs::symlink("o/trades.csv", scratch.path("in.csv")).unwrap();
    std::os::unix::fs::symlink("nowhere", scratch.path("o/grid.svg")).unwrap();
    scratch.run("backtest --data in.csv --lengths 9 --out o").ok();
    assert!(scratch.read("in.csv") == prices(300) && scratch.path("o/grid.svg").is_symlink());
}

#[test]
fn results_in_a_folder_of_symbols_are_no_symbols() {
    let scratch = Scratch::new();
    scratch.write("u/A.csv", prices(300));
    scratch.write("u/symbols.csv", prices(400));
    let run = || scratch.run("backtest --data u --lengths 9 --folds 2 --out u --format csv").ok().stdout;
    assert!(run() == run() && scratch.read("u/symbols.csv") == prices(400));
}

#[test]
fn a_stop_is_met_by_an_exact_touch_and_by_a_retreat_within_its_bar() {
    let scratch = Scratch::new();
    for (bar, stop, pnl) in [
        ("100,102,90,101", "--stop-loss 10", -10.0),
        ("100,100.1,100,100", "--take-profit 0.1", 0.1),
        ("100,110,99.5,101", "--trailing-stop 5", 4.5),
        ("110,110,104,109", "--trailing-stop 5", 4.5),
    ] {
        let later = "2024-05-08,119,120,118,119\n2024-05-09,119,119,118,118\n";
        scratch.write(
            "p.csv",
            format!("time,open,high,low,close\n2024-05-06,100,100,100,100\n2024-05-07,{bar}\n{later}"),
        );
        for engine in engines() {
            let flags =
                format!("--data p.csv --long-when close>0 --fee 0 --stops intrabar {stop} --engine {engine}");
            assert!((number(&first_combo(&scratch, &flags)["pnl_pct"]) - pnl).abs() < 1e-7, "{flags}");
        }
    }
}

/// Sydney's session of 10:00 to 16:00, which crosses midnight in UTC, for ten days from 2024-01-08.
fn sessions(time: impl Fn(i64, i64) -> String) -> String {
    let closes = roofline::Series::synthetic(60, 3).unwrap();
    let rows = closes
        .closes()
        .iter()
        .zip(0..)
        .map(|(close, bar)| format!("{},{close}\n", time(8 + bar / 6, 10 + bar % 6)));
    format!("time,close\n{}", rows.collect::<String>())
}

#[test]
fn days_periods_and_printed_times_are_local() {
    let scratch = Scratch::new();
    scratch.write("wall.csv", sessions(|day, hour| format!("2024-01-{day:02} {hour}:00")));
    scratch.write("offset.csv", sessions(|day, hour| format!("2024-01-{day:02} {hour}:00:00+11:00")));
    scratch.write("named.csv", sessions(|day, hour| format!("2024-01-{day:02} {hour}:00 Australia/Sydney")));
    scratch.write(
        "epochs.csv",
        sessions(|day, hour| (1_704_067_200 + 86_400 * (day - 1) + 3600 * (hour - 11)).to_string()),
    );
    let run = |data: &str| {
        let grid =
            "--long-when close>sma(2) --timeframes 1d,4h,1w --from 2024-01-09 --to 2024-01-16 --marked";
        scratch.run(&format!("backtest --data {data} {grid} --format csv --out o")).ok().stdout
    };
    let expected = run("wall.csv");
    assert_ne!(run("epochs.csv"), expected);
    for data in ["offset.csv", "named.csv", "epochs.csv --zone Australia/Sydney", "epochs.csv --zone +11:00"]
    {
        assert_eq!(run(data), expected, "{data}");
        assert!(
            scratch.read("o/trades.csv").contains(":00:00+11:00,")
                && scratch.chart_text("o/equity.svg").contains("local time")
        );
    }
    assert_ne!(run("wall.csv --day-start 11:00"), expected);
    let daily = scratch.run("backtest --data offset.csv --resample 1d --long-when close>sma(2)").ok().stderr;
    assert!(daily.contains("10 bars at 1d, built from 60 rows, 2024-01-08T00:00:00+11:00 to"), "{daily}");
    scratch.run("backtest --zone Sydney").fails(2, "is not a zone");
}

#[test]
fn from_warm_gives_every_combo_the_same_bars() {
    let scratch = Scratch::new();
    let run = |from| {
        scratch
            .run(&format!("backtest --bars 900 --long-when close>sma(3,61) --from {from} --format csv"))
            .ok()
            .stdout
    };
    assert_eq!(run("warm"), run("1970-01-01T01:00"));
}

#[test]
fn closes_without_times_have_no_annual_figure_until_their_spacing_is_given() {
    let scratch = Scratch::new();
    let closes = roofline::Series::synthetic(4000, 1).unwrap();
    scratch.write("bare.csv", closes.closes().iter().map(|close| format!("{close}\n")).collect::<String>());
    scratch.write(
        "days.csv",
        closes
            .closes()
            .iter()
            .zip(10_000..)
            .map(|(close, day)| format!("{},{close}\n", day * 86_400_i64))
            .collect::<String>(),
    );
    let sharpe = |data: &str| {
        first_combo(&scratch, &format!("--data {data} --lengths 9 --marked --out o"))["annual_sharpe"].take()
    };
    assert!(
        sharpe("bare.csv").is_null()
            && !scratch.read("o/trades.csv").contains("1970-")
            && !scratch.chart_text("o/equity.svg").contains("1970")
    );
    assert!(sharpe("days.csv").is_number() && sharpe("bare.csv --interval 1d") == sharpe("days.csv"));
    for flags in
        ["--timeframes 1h", "--sort annual_sharpe", "--from 1970-01-02", "--zone UTC", "--resample 1h"]
    {
        scratch.run(&format!("backtest --data bare.csv {flags}")).fails(1, "has no times");
    }
    scratch.run("backtest --data days.csv --interval 1d").fails(1, "it has times");
}

#[test]
fn a_split_is_adjusted_for_and_a_crash_or_a_dividend_is_traded() {
    let scratch = Scratch::new();
    for (last_row, flags, gain, says) in [
        ("102,102", "", 2.0, "the prices are adjusted, since there is a split at 2024-01-04"),
        ("102,102", "--price-column close", -49.0, "It will be traded as a move"),
        ("102,51", "", -49.0, "closes from column \"close\""),
        ("196,101", "", -2.0, "closes from column \"close\""),
    ] {
        scratch.write(
            "p.csv",
            format!("date,close,adj_close\n2024-01-02,200,100\n2024-01-03,202,101\n2024-01-04,{last_row}\n"),
        );
        let ran = scratch.run(&format!("backtest --data p.csv --long-when close>0 --format json {flags}"));
        assert!(ran.stderr.contains(says), "{}", ran.stderr);
        assert!((number(&ran.json()["combos"][0]["open_pct"]) - gain).abs() < 1e-9, "{last_row}");
    }
}

#[test]
fn every_engine_names_the_first_of_equal_combos() {
    for engine in engines() {
        let grid = "--bars 5000 --long-when sma(5..20)>sma(30..40) --fee 0,0.1,0.2 --sort gross_pct --top 3";
        let table = Scratch::new().run(&format!("backtest {grid} --engine {engine}")).ok().stdout;
        let fees = table
            .lines()
            .filter(|line| line.trim_start().starts_with("1x"))
            .map(|line| line.split_whitespace().nth(3).unwrap());
        assert_eq!(fees.collect::<Vec<_>>(), ["0", "0.1", "0.2"], "{table}");
    }
}

#[test]
fn prices_that_repeat_in_a_cycle_pass_the_audit() {
    let scratch = Scratch::new();
    scratch.write("p.csv", format!("close\n{}", "1.0000\n1.0001\n".repeat(3000)));
    for engine in engines() {
        let combo =
            first_combo(&scratch, &format!("--data p.csv --long-when close>sma(2) --engine {engine}"));
        assert!(combo["trades"] == 5998 && combo["sharpe"].is_null(), "{combo}");
    }
}

#[test]
fn every_format_is_tested_on_any_rule_and_the_verdict_names_the_worst() {
    if skips_gpu() {
        return;
    }
    let scratch = Scratch::new();
    for rule in ["zscore(10,20)<-2", "close<sma(w=10,20)-2*stdev(w)"] {
        let job = format!("--bars 20000 --seconds 0 --out o --long-when {rule}");
        let ran = scratch
            .run(&format!("precision {job} --fp32 level --only level,running,f16,fp64,certified --explain"))
            .ok();
        ran.says("certified moves 0").says("The worst usual format is running").says("fp64's winner returns");
        let record: serde_json::Value = serde_json::from_str(&scratch.read("o/precision.json")).unwrap();
        let moved = |name: &str| {
            let row =
                record["rows"].as_array().unwrap().iter().find(|row| row["formulation"] == name).unwrap();
            number(&row["findings"]["divergence"]["moved_bp"])
        };
        // A variance from running sums of squares is mostly rounding at this price.
        assert!(
            moved("running") > 1000.0 && moved("level") < 100.0 && moved("fp64") == 0.0,
            "{}",
            ran.stdout
        );
        let swept = scratch.run(&format!("sweep {job} --batch 1,2")).ok();
        assert!(!(ran.stdout + &swept.stdout).contains("not tested"));
        scratch.run(&format!("precision {job} --only running --max-moved-bp 9")).fails(3, "running");
        scratch.run(&format!("ladder {job} --fp32 level --max-moved-bp 9")).fails(3, "level was not tested");
    }
}

#[test]
fn the_first_lines_say_what_was_run() {
    let scratch = Scratch::new();
    let ran = scratch.run("backtest --bars 3000 --lengths 9").ok();
    let first = ran.stdout.lines().next().unwrap();
    assert!(
        first.ends_with("long, else short; filled at the signal's own close; a fee of 0.09% a trade"),
        "{first}"
    );
    ran.says("fees exceed the gross");
    let ran = scratch
        .run("backtest --bars 3000 --lengths 9 --side long --fill next-open --fee 0 --format csv")
        .ok();
    assert!(
        ran.stderr.contains("long, else flat; filled at the next open; no fee")
            && !ran.stderr.contains("exceed")
    );
}

#[test]
fn a_sweep_adds_no_timeframe_to_a_rule_of_your_own() {
    let sweep = "sweep --bars 2000 --long-when sma(5,9)>sma(20) --batch 1,2 --seconds 0 --format json";
    assert_eq!(Scratch::new().run_without_adapter(sweep).json()["workload"]["combos"], 2);
}
