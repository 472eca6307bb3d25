//! The charts of a backtest.

use serde_json::{Value, json};

use crate::{Scratch, in_project};

#[test]
fn no_chart_grows_with_the_number_of_combos() {
    for (grid, reduction) in [
        ("--lengths 9 --stop-loss 0.01..100/40000", "the best of up to 100 neighbouring values of stop_loss"),
        ("--lengths 9,12 --stop-loss 0.01..100/20000", "over up to 200 neighbouring values of stop_loss"),
    ] {
        let scratch = Scratch::new();
        scratch.run(&format!("backtest --bars 300 {grid} --folds 2 --out o")).ok();
        assert!(scratch.chart_text("o/grid.svg").contains(reduction), "{grid}");
        for chart in ["grid", "equity", "folds", "out-of-sample"] {
            let bytes = scratch.read(&format!("o/{chart}.svg")).len();
            assert!(bytes < 50_000, "{grid}: {chart} has {bytes} bytes");
        }
    }
}

#[test]
fn the_chart_of_the_grid_says_what_it_shows() {
    let scratch = Scratch::new();
    let map = "--lengths 9..12 --stop-loss none,1,2";
    for (grid, text) in [
        (
            format!("{map} --fee 0,1 --timeframes 1x,2x"),
            "best of its combos, over the 2 values of fee and the 2 timeframes",
        ),
        (map.into(), "Each cell is one combo. Colours turn at 0"),
        (format!("{map} --sort profit_factor"), "Colours turn at 1"),
        (format!("{map} --sort max_drawdown_pct"), "A deeper blue ranks higher"),
        ("--lengths 9 --timeframes 1x,2x".into(), "Each bar is one combo"),
        ("--long-when close>open".into(), "Return % by timeframe"),
        ("--lengths 9,12 --timeframes 1x,2x,3x,4x,5x,6x,7x".into(), "Return % by length and timeframe"),
    ] {
        scratch.run(&format!("backtest --bars 600 {grid} --out o")).ok();
        let chart = scratch.chart_text("o/grid.svg").split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(chart.contains(text), "{grid}: {chart}");
        let has_none_label = scratch.read("o/grid.svg").lines().any(|line| line == "none");
        assert_eq!(has_none_label, grid.contains("none"), "{grid}");
    }
}

#[test]
fn a_heat_map_is_blue_only_where_a_combo_traded_and_gained() {
    let scratch = Scratch::new();
    // Of the cells and the swatches of the key: whether any is blue, and whether any is orange.
    let hues = |flags: &str| {
        let grid = "--long-when sma(5,10,20)>sma(20,40) --side long";
        scratch.run(&format!("backtest --bars 2000 {grid} {flags} --out o")).ok();
        let svg = scratch.read("o/grid.svg");
        let document = roxmltree::Document::parse(&svg).unwrap();
        let fills = document
            .descendants()
            .filter(|node| node.has_tag_name("rect"))
            .flat_map(|node| node.attribute("fill"));
        let channel = |fill: &str, at: usize| i32::from_str_radix(&fill[at..at + 2], 16).unwrap();
        let blueness: Vec<i32> = fills.map(|fill| channel(fill, 5) - channel(fill, 1)).collect();
        [blueness.iter().any(|&it| it > 20), blueness.iter().any(|&it| it < -20)]
    };
    assert_eq!(hues("--fee 5"), [false, true]);
    // The idle combo's zero would be orange here, if it were given a colour.
    assert_eq!(hues("--fee -5"), [true, false]);
    assert!(scratch.chart_text("o/grid.svg").contains("no trade"));
    assert_eq!(hues("--fee -5 --min-trades 0"), [true, true]);
}

#[test]
fn dates_are_ticked_at_round_times_from_minutes_to_decades() {
    let scratch = Scratch::new();
    // The seconds between 101 bars from 2021-01-01, and a tick that they must have.
    for (interval, tick) in [
        (1, "00:00:30"),
        (60, "01:30"),
        (3600, "3 Jan"),
        (86_400, "8 Feb"),
        (604_800, "Jul 2021"),
        (10_000_000, "2035"),
    ] {
        let bars = (0..101_i64).map(|bar| format!("{},{}\n", 1_609_459_200 + interval * bar, 100 + bar % 7));
        scratch.write("prices.csv", format!("time,close\n{}", bars.collect::<String>()));
        scratch.run("backtest --data prices.csv --long-when close>sma(2) --out o").ok();
        assert!(
            scratch.read("o/equity.svg").lines().any(|line| line == tick),
            "{}",
            scratch.chart_text("o/equity.svg")
        );
    }
}

#[test]
fn a_stored_file_without_curves_draws_what_it_has() {
    let scratch = Scratch::new();
    scratch.write(
        "old/backtest.json",
        std::fs::read(in_project("tests/fixtures/format-1/backtest.json")).unwrap(),
    );
    scratch.write(
        "printed/backtest.json",
        scratch.run("backtest --bars 600 --lengths 9 --format json").ok().stdout,
    );
    for (run, is_recorded) in [("old", true), ("printed", false)] {
        scratch.run(&format!("report {run} --out o")).ok();
        let chart = scratch.chart_text("o/equity.svg");
        assert!(
            chart.contains("sum of the closed trades") == is_recorded && !chart.contains("no trade"),
            "{chart}"
        );
        assert_eq!(chart.contains("not recorded"), !is_recorded, "{chart}");
    }
}

#[test]
fn a_damaged_file_is_drawn_as_far_as_it_can_be() {
    let scratch = Scratch::new();
    let whole = scratch
        .run("backtest --bars 600 --lengths 9,12 --stop-loss none,1 --folds 2 --format json --out o")
        .json();
    let extremes = json!([[-1e308, 1e308], [1e308, -1e308]]);
    let curves = |points: &Value| json!({ "equity": points, "drawdown": points, "buy_and_hold": points });
    for (place, damage) in [
        ("/combos", json!([])),
        ("/combos/0/pnl_pct", json!(1e308)),
        ("/combos/1/pnl_pct", json!(-1e308)),
        ("/combos/0/length", json!(null)),
        ("/combos/0/timeframe", json!("</text><b>&")),
        ("/best_curves", curves(&json!([]))),
        ("/best_curves", curves(&extremes)),
        ("/best_curves", curves(&json!([[0.0, 0.0], [5e-324, 5e-324]]))),
        ("/walk_forward/stitched", curves(&extremes)),
        ("/walk_forward/folds", json!([])),
        ("/walk_forward/folds/0/out_of_sample/first_time", json!("soon")),
    ] {
        let mut damaged = whole.clone();
        *damaged.pointer_mut(place).unwrap() = damage;
        scratch.write("damaged/backtest.json", damaged.to_string());
        scratch.run("report damaged --out drawn").ok();
        assert!(scratch.chart_text("drawn/folds.svg").contains("Walk-forward"), "{place}");
        assert!(!scratch.read("drawn/report.html").contains("<b>&"), "{place}");
    }
}
