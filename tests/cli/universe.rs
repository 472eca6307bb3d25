//! Several symbols, the test for luck, and the flags that say how a file is read.

use serde_json::Value;

use crate::{Scratch, number, skips_gpu};

const GRID: &str = "--long-when sma(fast=3,5,8)>sma(slow=13,21) --stop-loss none,0.2";
const SYMBOLS: [(&str, usize); 4] = [("A", 900), ("B.B", 1500), ("C", 18), ("=D&<", 700)];

fn rows(symbol: usize) -> impl Iterator<Item = String> {
    let series = roofline::Series::synthetic(SYMBOLS[symbol].1, symbol as u64).unwrap();
    (0..SYMBOLS[symbol].1).map(move |bar| format!("{},{}\n", 1_700_000_040 + 60 * bar, series.closes()[bar]))
}

/// A folder of files, and one long table of the same bars.
fn universe() -> Scratch {
    let (scratch, mut long) = (Scratch::new(), String::from("symbol,time,close\n"));
    for (place, (symbol, _)) in SYMBOLS.iter().enumerate() {
        if place < 3 {
            scratch.write(
                &format!("all/{symbol}.csv"),
                format!("time,close\n{}", rows(place).collect::<String>()),
            );
        }
        long.extend(rows(place).map(|row| format!("{symbol},{row}")));
    }
    scratch.write("all/README.md", "notes");
    scratch.write("long.csv", long);
    scratch
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn each_symbol_has_the_rows_that_it_would_have_alone() {
    let scratch = universe();
    let csv = |data: &str| {
        scratch.run(&format!("backtest {data} {GRID} --folds 1 --marked --format csv")).ok().stdout
    };
    let mut expected = String::new();
    for symbol in ["A", "B.B"] {
        for (number, line) in
            csv(&format!("--data all/{symbol}.csv")).lines().enumerate().skip(usize::from(symbol != "A"))
        {
            expected += &format!("{},{line}\n", if number == 0 { "symbol" } else { symbol });
        }
    }
    for data in
        ["--data all/A.csv --data all/B.B.csv", "--data all --symbol A,b.b", "--data long.csv --symbol A,B.B"]
    {
        assert_eq!(csv(data), expected, "{data}");
    }
}

#[test]
fn the_pooled_ranking_is_by_the_median_of_the_symbols_that_warm_up() {
    let found = universe()
        .run(&format!("backtest --data long.csv --symbol all {GRID} --min-trades 0 --format json"))
        .json();
    for pooled in list(&found["pooled"]) {
        let is_it = |row: &&Value| ["fast", "slow", "stop_loss"].iter().all(|axis| row[axis] == pooled[axis]);
        let mut pnl: Vec<f64> =
            list(&found["combos"]).iter().filter(is_it).filter_map(|row| row["pnl_pct"].as_f64()).collect();
        pnl.sort_by(f64::total_cmp);
        assert_eq!(pnl.len(), if pooled["slow"] == 13 { 4 } else { 3 });
        assert_eq!(number(&pooled["symbols"]), pnl.len() as f64);
        assert_eq!(number(&pooled["pnl_pct"]), (pnl[(pnl.len() - 1) / 2] + pnl[pnl.len() / 2]) / 2.0);
        assert_eq!(
            number(&pooled["in_profit"]),
            pnl.iter().filter(|&&pnl| pnl > 0.0).count() as f64 / pnl.len() as f64
        );
    }
    assert_eq!(list(&found["pooled"]).len(), 12);
    assert!(list(&found["pooled"]).iter().map(|row| -number(&row["pnl_pct"])).is_sorted());
}

#[test]
fn a_bad_symbol_is_named_and_skipped() {
    let scratch = universe();
    scratch.write("all/BAD.csv", "time,close\n1700000040,oops\n");
    for format in ["table", "csv", "json"] {
        let ran = scratch
            .run(&format!("backtest --data all --long-when sma(5)>sma(30) --format {format} --out out"));
        ran.fails(1, "skipped 2 of 4 symbols: BAD, C");
        assert!(
            ran.stdout.contains("B.B") && (ran.stdout.clone() + &ran.stderr).contains("oops"),
            "{format}"
        );
    }
    assert_eq!(scratch.read("out/symbols.csv").lines().count(), 3);
    scratch.run("backtest --data all --lengths 5000").fails(1, "none of the 4 symbols");
    scratch.run("backtest --data long.csv").fails(1, "A, B.B, C, =D&<");
    scratch.run("backtest --data all --data all/A.csv").fails(1, "A comes twice");
}

#[test]
fn the_gpu_agrees_on_every_symbol_and_shuffle() {
    if skips_gpu() {
        return;
    }
    let run = |engine| {
        universe().run(&format!("backtest --data long.csv --symbol all {GRID} --folds 1 --null 3 --format json --engine {engine}")).json()
    };
    let (cpu, gpu) = (run("cpu-per-bar"), run("gpu"));
    let figures = |found: &Value| {
        let combos = list(&found["combos"]).iter().flat_map(|row| [&row["trades"], &row["pnl_pct"]]);
        let folds =
            list(&found["symbols"]).iter().map(|symbol| &symbol["walk_forward"]["folds"][0]["combo_index"]);
        combos
            .chain(folds)
            .chain(list(&found["luck"]["null_best"]))
            .filter_map(Value::as_f64)
            .collect::<Vec<_>>()
    };
    assert!(figures(&cpu).len() == figures(&gpu).len() && number(&gpu["audited"]) >= 4.0);
    assert!(figures(&cpu).iter().zip(figures(&gpu)).all(|(cpu, gpu)| (cpu - gpu).abs() < 1e-6));
}

#[test]
fn a_stored_job_is_drawn_again_and_replaces_the_files_of_the_run_before() {
    let scratch = universe();
    scratch.run(&format!("backtest --data all/A.csv {GRID} --out out")).ok();
    scratch
        .run(&format!("backtest --data long.csv --symbol all {GRID} --null 5 --out out"))
        .ok()
        .says("in profit");
    assert!(!scratch.path("out/trades.csv").exists() && scratch.read("out/symbols.csv").contains("'=D&<"));
    let charts = || ["grid", "symbols", "luck"].map(|name| scratch.read(&format!("out/{name}.svg")));
    let first = charts();
    scratch.run("report out").ok();
    assert!(charts() == first && scratch.chart_text("out/symbols.svg").contains("=D&<"));
    scratch.run(&format!("backtest --data all/A.csv {GRID} --out out")).ok();
    assert!(
        ["luck.svg", "pooled.csv", "symbols.svg"].iter().all(|name| !scratch.path("out").join(name).exists())
    );
}

#[test]
fn the_p_value_counts_the_shuffles_that_were_as_good() {
    let scratch = universe();
    for (sort, sign) in [("pnl_pct", 1.0), ("max_drawdown_pct", -1.0)] {
        let run = |seed| {
            scratch
                .run(&format!(
                    "backtest --data all/A.csv {GRID} --null 30 --sort {sort} --seed {seed} --format json"
                ))
                .json()
        };
        let found = run(1);
        let (luck, column) = (&found["luck"], sort);
        let best =
            list(&found["combos"]).iter().map(|row| sign * number(&row[column])).fold(f64::MIN, f64::max);
        let as_good = list(&luck["null_best"]).iter().filter(|null| sign * number(null) >= best).count();
        assert_eq!(
            [number(&luck["best"]), number(&luck["p_value"])],
            [sign * best, (1 + as_good) as f64 / 31.0]
        );
        assert!(run(1)["luck"] == *luck && run(2)["luck"]["null_best"] != luck["null_best"]);
    }
    scratch.run("backtest --data all/A.csv --seed 1").fails(2, "--seed");
    scratch.run("backtest --null 100001").fails(2, "100000");
}

#[test]
fn a_sweep_forecasts_the_whole_job() {
    let found = universe()
        .run_without_adapter(&format!(
            "sweep --data long.csv --symbol A,B.B {GRID} --timeframes 1x --null 9 --seconds 0.5 --format json"
        ))
        .json();
    assert_eq!(number(&found["advice"]["combos"]), 12.0 * 2.0 * 10.0);
    assert!(found["verdict"].as_str().unwrap().contains("job of 2 symbols and 9 shuffles"));
}

#[test]
fn resampled_ticks_trade_as_the_bars_that_they_make() {
    let (scratch, walk) = (Scratch::new(), roofline::Series::synthetic(4000, 3).unwrap());
    let (mut ticks, mut bars) =
        (String::from("time,price,qty\n"), String::from("time,open,high,low,close,qty\n"));
    for (minute, prices) in walk.closes().chunks(8).enumerate() {
        let (time, size) = (1_700_000_040 + 60 * minute, |price: &f64| price.to_bits() % 7);
        ticks.extend(
            prices
                .iter()
                .enumerate()
                .map(|(tick, price)| format!("{},{price},{}\n", time + tick / 3, size(price))),
        );
        let [high, low] = [f64::max, f64::min].map(|pick| prices.iter().copied().reduce(pick).unwrap());
        bars += &format!(
            "{time},{},{high},{low},{},{}\n",
            prices[0],
            prices[7],
            prices.iter().map(size).sum::<u64>()
        );
    }
    scratch.write("ticks.csv", ticks);
    scratch.write("bars.csv", bars);
    let flags = "--long-when qty>20..28:4 --fill next-open --stops intrabar --stop-loss 0.1 --take-profit 0.2 --format csv";
    let csv = |data: &str| scratch.run(&format!("backtest --data {data} {flags}")).ok().stdout;
    assert_eq!(csv("ticks.csv --resample 1m"), csv("bars.csv"));
    assert_eq!(csv("ticks.csv --resample 5m"), csv("bars.csv --resample 5m"));
}

#[test]
fn joined_files_are_one_series_in_any_order_and_with_any_overlap() {
    let (scratch, all) = (universe(), Vec::from_iter(rows(0)));
    scratch.write("parts/10.csv", all[590..].concat());
    scratch.write("parts/2.csv", format!("time,close\n{}", all[..301].concat()));
    scratch.write("parts/9.csv", all[301..600].concat());
    for flags in ["", "--resample 7m"] {
        let csv = |data: &str| {
            scratch.run(&format!("backtest --data {data} {GRID} {flags} --format csv")).ok().stdout
        };
        assert_eq!(csv("parts --join"), csv("all/A.csv"));
    }
    let built = scratch.run("backtest --data parts --join --resample 7m --lengths 6").ok().stderr;
    assert!(built.contains("built from 900 rows") && built.contains("10 exact repeats"), "{built}");
    scratch.run("backtest --data all --join --resample 7m").fails(1, "files that overlap must agree");
    scratch.write("ticks/a.csv", "1700000000,1\n1700000060,2\n1700000060,2\n");
    scratch.write("ticks/b.csv", "1700000060,3\n1700000120,4\n");
    let built = scratch.run("backtest --data ticks --join --resample 1m --long-when close>0").ok().stderr;
    assert!(built.contains("built from 5 rows"), "{built}");
    scratch.run("backtest --data all --join").fails(1, "line 2 of B.B.csv: the close at");
    scratch.write("parts/x.csv", "close\n1\n2\n");
    scratch.run("backtest --data parts --join").fails(1, "x.csv: --join needs times");
}

#[test]
fn a_killed_job_resumes_to_the_same_result_unless_its_data_has_changed() {
    let scratch = universe();
    std::fs::remove_file(scratch.path("all/C.csv")).unwrap();
    let job = format!("backtest --data all {GRID} --null 3000 --folds 2 --engine cpu-sliding --format json");
    let kept = || {
        let files = std::fs::read_dir(scratch.path("out")).into_iter().flatten().flatten();
        let kept = files.filter(|file| file.file_name().to_string_lossy().starts_with("unfinished-"));
        kept.filter_map(|file| Some(file.metadata().ok()?.len())).next()
    };
    let kill = || {
        let mut child =
            scratch.command(&format!("{job} --out out")).stdout(std::process::Stdio::null()).spawn().unwrap();
        while kept().unwrap_or(0) < 20_000 && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
    };
    kill();
    let resumed = scratch.run(&format!("{job} --out out")).ok();
    assert!(resumed.stderr.contains("resumed, with ") && kept().is_none(), "{}", resumed.stderr);
    assert_eq!(resumed.json(), scratch.run(&job).json());

    kill();
    scratch.write("all/A.csv", format!("time,close\n{}", rows(3).collect::<String>()));
    assert_eq!(scratch.run(&format!("{job} --out out")).json(), scratch.run(&job).json());
}
