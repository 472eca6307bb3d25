//! The commands of `docs/strategies.md`, as a reader would paste them.

use crate::{Ran, Scratch, in_project, number, skips_gpu};

/// Each one's arguments. The page quotes with single quotes alone.
fn documented_commands() -> Vec<Vec<String>> {
    let page = std::fs::read_to_string(in_project("docs/strategies.md")).unwrap().replace("\\\n", " ");
    let arguments = |command: &str| {
        let words = command.split('\'').enumerate().flat_map(|(place, text)| {
            if place % 2 == 1 { vec![text] } else { text.split_whitespace().collect() }
        });
        words.map(String::from).collect()
    };
    page.lines()
        .filter_map(|line| line.strip_prefix("roofline "))
        .filter(|it| it.starts_with("backtest"))
        .map(arguments)
        .collect()
}

/// Five-minute bars, whose opens gap from the close before and whose wicks pass both.
fn candles(bars: usize) -> String {
    let series = roofline::Series::synthetic(bars + 1, 5).unwrap();
    let rows = series.closes().windows(2).zip(0..).map(|(closes, bar): (_, u32)| {
        let (open, close) = (closes[0] + f64::from(bar % 5) - 2.0, closes[1]);
        let (high, low) = (open.max(close) + f64::from(bar % 13), open.min(close) - f64::from(bar % 11));
        format!("{},{open:.1},{high:.1},{low:.1},{close:.1},{}\n", 1_700_000_100 + 300 * bar, 100 + bar % 97)
    });
    format!("time,open,high,low,close,volume\n{}", rows.collect::<String>())
}

#[test]
fn the_documented_strategies_trade_and_agree_on_the_gpu() {
    let (scratch, commands) = (Scratch::new(), documented_commands());
    scratch.write("prices.csv", candles(8000));
    assert_eq!(commands.len(), 10);
    for command in commands {
        let combos = |engine| {
            let output =
                scratch.command("").args(&command).args(["--engine", engine, "--format", "json"]).output();
            Ran::from(output.unwrap()).json()["combos"].as_array().unwrap().clone()
        };
        let on_auto = combos("auto");
        assert!(on_auto.len() > 1, "{command:?}");
        for combo in &on_auto {
            assert!(number(&combo["trades"]) > 0.0, "{command:?}: {combo}");
        }
        if skips_gpu() {
            continue;
        }
        let on_gpu = combos("gpu");
        assert_eq!(on_gpu.len(), on_auto.len());
        for (found, expected) in on_gpu.iter().zip(&on_auto) {
            for (name, expected) in expected.as_object().unwrap() {
                let is_near =
                    found[name].as_f64().zip(expected.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-6);
                assert!(
                    is_near || found[name] == *expected,
                    "{command:?}: {name} is not {expected} in {found}"
                );
            }
        }
    }
}

#[test]
fn the_page_defines_every_function_that_is_listed() {
    let page = std::fs::read_to_string(in_project("docs/strategies.md")).unwrap();
    let listed = Scratch::new().run("indicators --format json").json();
    assert!(listed.as_array().unwrap().len() > 25);
    for function in listed.as_array().unwrap() {
        let name: String = function["function"].as_str().unwrap().chars().take_while(|&c| c != '(').collect();
        assert!(page.contains(&format!("`{name}")), "{name}");
    }
}

#[test]
fn a_stop_a_longest_hold_and_a_size_by_hand() {
    let scratch = Scratch::new();
    let rows = ["100,1,5", "94,0,5", "95,0,5", "100,1,", "80,0,1", "90,0,1", "100,0,1", "100,1,2", "110,0,1"];
    let rows = rows.iter().zip(1..).map(|(row, day)| format!("2024-01-0{day},{row}\n"));
    scratch.write("p.csv", format!("date,close,buy,risk\n{}", rows.collect::<String>()));
    let rule = ["--long-when", "buy > 0 until close < 1", "--size", "1/max(buy, 0.5)/2"];
    let job = "backtest --data p.csv --side long --fee 0 --stop-loss risk --max-hold 2 --after-stop reenter --out o";
    Ran::from(scratch.command(job).args(rule).args(["--format", "json"]).output().unwrap()).ok();
    let trades = scratch.read("o/trades.csv");
    let reasons: Vec<&str> = trades.lines().skip(1).filter_map(|line| line.rsplit(',').next()).collect();
    // The second trade has a gap for its stop, and so none.
    assert_eq!(reasons, ["stop_loss", "max_hold"], "{trades}");
    let result: serde_json::Value = serde_json::from_str(&scratch.read("o/backtest.json")).unwrap();
    let expected = 100.0 * (0.97 * 0.95 * 1.05 - 1.0);
    assert!((number(&result["combos"][0]["return_pct"]) - expected).abs() < 1e-9, "{result}");
}

#[test]
fn a_price_level_given_as_a_stop_gets_a_warning_and_a_distance_none() {
    let warns = |stop: &str| {
        let ran = Scratch::new().run(&format!("backtest --bars 500 --lengths 9 --timeframes 1x {stop}")).ok();
        ran.stderr.contains(&format!("{} is a distance", stop.split(' ').next().unwrap()))
    };
    for level in
        ["--stop-loss close-k=1,2*stdev(14)", "--trailing-stop lowest(9)", "--take-profit 1.05*close"]
    {
        assert!(warns(level), "{level}");
    }
    for distance in
        ["--stop-loss close-lowest(9)", "--take-profit 0.5*close", "--stop-loss 100", "--size close"]
    {
        assert!(!warns(distance), "{distance}");
    }
}
