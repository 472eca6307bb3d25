//! The account: its figures, its table, plateaus, and walking forward by the calendar.

use crate::backtest::{daily, rows};
use crate::{Scratch, in_project, number, skips_gpu};

fn engines() -> impl Iterator<Item = &'static str> {
    ["auto", "gpu"].into_iter().filter(|&engine| engine != "gpu" || !skips_gpu())
}

#[test]
fn every_figure_of_the_account_by_hand() {
    let scratch = Scratch::new();
    scratch.write("days.csv", daily("close,held", &["100,1", "102,1", "99,1", "101,0", "100,1", "100.5,1"]));
    // At twice the balance, with a fee of 0.5 that is paid on the fourth day.
    let equity = [1.0, 1.0, 1.04, 0.98, 1.01, 1.01, 1.01 * 1.01];
    let changes: Vec<f64> = equity.windows(2).map(|days| days[1] / days[0] - 1.0).collect();
    let (mean, cagr) = (changes.iter().sum::<f64>() / 6.0, 100.0 * (1.0201f64.powf(365.25 / 6.0) - 1.0));
    let deviation = (changes.iter().map(|change| (change - mean).powi(2)).sum::<f64>() / 5.0).sqrt();
    let (drawdown, annual) = (100.0 * (1.0 - 0.98 / 1.04), mean * 365.25f64.sqrt());
    for engine in engines() {
        let ran = scratch.run(&format!(
            "backtest --data days.csv --long-when held>0.5 --side long --fee 0.5 --size 2 --marked --engine {engine} --format json"
        ));
        let found = ran.json();
        assert!(
            found["format"] == 2 && found["host_work"].as_array().unwrap().is_empty(),
            "{}",
            found["host_work"]
        );
        for (figure, expected) in [
            ("pnl_pct", 0.5),
            ("return_pct", 2.01),
            ("cagr_pct", cagr),
            ("max_drawdown_pct", 0.0),
            ("equity_drawdown_pct", drawdown),
            ("annual_sharpe", annual / deviation),
            ("sortino", annual / (0.01 * drawdown / 6f64.sqrt())),
            ("calmar", cagr / drawdown),
        ] {
            assert!((number(&found["combos"][0][figure]) - expected).abs() < 1e-7, "{figure} on {engine}");
        }
        assert!((number(&found["buy_and_hold"]["equity_drawdown_pct"]) - 300.0 / 102.0).abs() < 1e-9);
    }
}

#[test]
fn ruin_is_a_result_that_ranks_last_and_is_drawn_again_from_its_file() {
    for engine in engines() {
        let scratch = Scratch::new();
        let search =
            format!("backtest --bars 30000 --lengths 2,3,40 --fee 2 --size 1,90 --folds 2 --engine {engine}");
        let table = scratch.run(&format!("{search} --out o")).ok().stdout;
        let ranked = table.lines().filter(|line| line.trim_start().starts_with("1x"));
        let sizes: Vec<_> = ranked.map(|line| line.split_whitespace().nth(2).unwrap()).collect();
        assert!(sizes[3..] == ["90"; 3] && table.matches("  ruined").count() == 3, "{table}");
        let ruined = rows(&scratch.run(&format!("{search} --marked --format csv")).ok().stdout).remove(5);
        let figures =
            ["return_pct", "equity_drawdown_pct", "annual_sharpe"].map(|name| ruined[name].parse().ok());
        assert_eq!(figures, [Some(-100.0), Some(100.0), None]);
        scratch.run("report o --out again").ok();
        for chart in ["grid", "equity", "folds", "out-of-sample"] {
            assert_eq!(
                scratch.chart_text(&format!("o/{chart}.svg")),
                scratch.chart_text(&format!("again/{chart}.svg"))
            );
        }
    }
}

#[test]
fn an_equity_that_hit_zero_and_came_back_is_flagged() {
    let scratch = Scratch::new();
    scratch.write("days.csv", daily("close", &["100", "70", "40", "90", "220"]));
    for engine in engines() {
        let ran = scratch.run(&format!(
            "backtest --data days.csv --long-when close>1 --size 2 --min-trades 0 --engine {engine}"
        ));
        ran.ok().says("240.00").says("equity hit zero").says("no position is liquidated");
    }
}

#[test]
fn the_table_fits_the_screen_and_tells_a_spike_from_a_plateau() {
    let (scratch, search) = (
        Scratch::new(),
        "backtest --bars 20000 --long-when sma(fast=5..30:5)>sma(slow=40..90:10) --fee 0.01",
    );
    for flags in ["", "--stop-loss none,1 --take-profit none,2 --sort calmar", "--plateau --size 0.5,1"] {
        let text = scratch.run(&format!("{search} {flags}")).ok().stdout;
        let table: Vec<_> = text.lines().skip_while(|line| !line.contains("timeframe")).take(30).collect();
        let titles = table[0].split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(titles.contains("return % CAGR % drawdown % annual Sharpe trades"), "{titles}");
        assert!(
            table.iter().all(|line| line.chars().count() <= 120) && text.contains("neighbours in the grid"),
            "{text}"
        );
    }

    let combos = rows(&scratch.run(&format!("{search} --format csv")).ok().stdout);
    let plateau = |combo: usize| {
        let is_next = |other: &usize| (combo / 6).abs_diff(other / 6) + (combo % 6).abs_diff(other % 6) == 1;
        let mut all: Vec<f64> =
            (0..36).filter(is_next).map(|it| combos[it]["log_return"].parse().unwrap()).collect();
        all.sort_by(f64::total_cmp);
        all[all.len() / 2] + all[(all.len() - 1) / 2]
    };
    let best = &combos[(0..36).rev().max_by(|&a, &b| plateau(a).total_cmp(&plateau(b))).unwrap()];
    scratch
        .run(&format!("{search} --plateau --folds 2 --null 3 --out o"))
        .ok()
        .says("the neighbours' median return_pct on");
    assert!(
        scratch.chart_text("o/equity.svg").contains(&format!("fast {}, slow {}", best["fast"], best["slow"]))
    );
}

#[test]
fn each_fold_by_the_calendar_chooses_what_a_search_of_its_window_does() {
    let scratch = Scratch::new();
    let series = roofline::Series::synthetic(1500, 3).unwrap();
    let days = series
        .closes()
        .iter()
        .zip(16_436..)
        .map(|(close, day): (_, i64)| format!("{},{close}\n", day * 86_400));
    scratch.write("days.csv", format!("time,close\n{}", days.collect::<String>()));
    // Without a fee, booking the last position changes no equity.
    let search =
        "backtest --data days.csv --long-when sma(fast=3..9)>sma(slow=12..20:2) --fee 0 --sort annual_sharpe";
    for engine in engines() {
        let walk =
            format!("{search} --from 2015-03-01 --train 2y --test 6mo --engine {engine} --format json");
        let found = scratch.run(&walk).json();
        let folds = found["walk_forward"]["folds"].as_array().unwrap();
        let starts: Vec<_> =
            folds.iter().map(|fold| &fold["out_of_sample"]["first_time"].as_str().unwrap()[..10]).collect();
        assert_eq!(starts, ["2017-03-01", "2017-09-01", "2018-03-01", "2018-09-01"]);
        assert!(found["host_work"].as_array().unwrap().is_empty(), "{}", found["host_work"]);
        let alone = scratch.run(&format!("{search} --from 2015-09-01 --to 2017-08-31 --format json")).json();
        let best = alone["combos"]
            .as_array()
            .unwrap()
            .iter()
            .map(|combo| number(&combo["annual_sharpe"]))
            .fold(f64::MIN, f64::max);
        assert!((number(&folds[1]["in_sample"]["annual_sharpe"]) - best).abs() < 1e-9);
    }
    scratch.run(&format!("{search} --train 5y --test 1y")).fails(1, "leave nothing to test on");
    scratch.run(&format!("{search} --train 2 --test 1y")).fails(2, "such as 2y");
    scratch.run(&format!("{search} --train 1y --test 1d")).fails(1, "more than 200 folds");
}

#[test]
fn a_result_in_format_1_is_shown_as_the_sums_that_it_holds() {
    let (scratch, stored) = (Scratch::new(), in_project("tests/fixtures/format-1/backtest.json"));
    let text = std::fs::read_to_string(stored).unwrap();
    scratch.write("old/backtest.json", text.replace("\"length2\":", "\"sortino\":"));
    scratch.run("report old --out o").ok();
    let page = scratch.read("o/report.html");
    for words in ["saved in format 1", "summed PnL %", "summed closed-trade drawdown %", "sortino_ 60"] {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains("return %"));
}
