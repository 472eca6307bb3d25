//! The measuring commands' output and gates. Nothing here depends on how fast anything ran.

use serde_json::{Value, json};

use crate::{Ran, Scratch, in_project, number, skips_gpu};

const SMALL: &str = "--bars 6000 --lengths 6..40/4 --seconds 0 --out o";

#[test]
fn a_sweep_stores_its_samples_and_labels_a_software_adapter_on_every_chart() {
    if skips_gpu() {
        return;
    }
    let scratch = Scratch::new();
    let found = scratch
        .run(&format!("sweep {SMALL} --timeframes 1x,5x --batch 1..6 --combos 1000 --format json"))
        .json();
    assert_eq!(found, serde_json::from_str::<Value>(&scratch.read("o/sweep.json")).unwrap());
    let points = found["points"].as_array().unwrap();
    assert_eq!(points.iter().map(|point| number(&point["batch"])).collect::<Vec<_>>(), [1.0, 2.0, 4.0, 6.0]);
    assert!(
        found["format"] == 2
            && found["holdout"]["batch"] == 5
            && points[0]["samples"]["gpu"].as_array().is_some_and(|all| !all.is_empty())
    );
    let (split, seconds) = (&found["decomposition"], &points[3]["seconds"]);
    assert_eq!(number(&split["hardware"]), number(&seconds["cpu-collapsed"]) / number(&seconds["gpu"]));
    assert!(
        (number(&split["algorithm"]) * number(&split["hardware"]) / number(&split["total"]) - 1.0).abs()
            < 1e-12
    );
    assert!(
        (number(&split["precision"]) * number(&split["device"]) / number(&split["hardware"]) - 1.0).abs()
            < 1e-12
    );
    assert_eq!(number(&split["precision"]), number(&seconds["cpu-collapsed"]) / number(&seconds["cpu-fp32"]));
    assert!(found["advice"]["combos"] == 1000 && found["advice"]["engines"].as_array().unwrap().len() == 5);
    assert!(
        found["divergence"]["certified"]["moved"] == 0
            && number(&found["divergence"]["level"]["moved"]) > 0.0
    );
    for chart in ["payoff", "speedup", "decomposition", "timing", "divergence"] {
        assert_eq!(
            scratch.chart_text(&format!("o/{chart}.svg")).contains("is a software adapter"),
            found["adapter"]["software"] == true
        );
    }
    scratch.run(&format!("sweep {SMALL} --fp32 level --max-moved-bp 0")).fails(3, "level failed the gate");
}

#[test]
fn with_no_adapter_a_sweep_measures_the_cpu_half() {
    let scratch = Scratch::new();
    scratch.write("o/sweep.json", std::fs::read(in_project("tests/fixtures/format-1/sweep.json")).unwrap());
    scratch.run("report o").ok();
    assert!(scratch.path("o/divergence.svg").exists());
    let ran = scratch
        .run_without_adapter(&format!(
            "sweep {SMALL} --batch 1..4 --include-setup --verbose --long-when sma(2..9)>ema(n) --stop-loss 1,2"
        ))
        .ok();
    assert!(
        ran.says("`roofline devices` says").says("inside every call").stderr.contains("mesa-vulkan-drivers")
    );
    let stored: Value = serde_json::from_str(&scratch.read("o/sweep.json")).unwrap();
    assert!(
        stored["adapter"].is_null()
            && stored["fit"]["O"].is_null()
            && stored["fit"]["a"]["value"].is_number()
    );
    assert!(scratch.chart_text("o/speedup.svg").contains("cpu-collapsed over cpu-per-bar"));
    assert!(!scratch.path("o/divergence.svg").exists());
}

#[test]
fn a_sweep_answers_in_one_screen_and_calls_its_estimates_estimates() {
    let scratch = Scratch::new();
    let ran = scratch.run_without_adapter(&format!("sweep {SMALL}")).ok();
    assert!(ran.stdout.starts_with("Verdict: this search of 16 combos") && ran.stdout.lines().count() <= 30);
    assert!(!ran.says("marketmaker.cc").says("--verbose").stdout.contains("The fit"));
    for card in ["rtx-4090", "m4-max", "h100"] {
        let row = ran.stdout.lines().find(|line| line.trim_start().starts_with(card)).unwrap();
        assert!(row.contains("estimate"));
        for chart in ["o/payoff.svg", "o/speedup.svg"] {
            assert!(scratch.chart_text(chart).contains(&format!("{card}, estimate")));
        }
    }
    scratch.run("devices").ok().says("H100 datasheet");
    scratch.run("sweep --predict rtx-4080").fails(2, "mine=29.1/504");
}

#[test]
fn an_estimate_is_bound_by_a_cards_weakest_part() {
    let scratch = Scratch::new();
    let cards = "slow=0.000001/1000,<narrow>=100/0.000001,far=100/1000/0.000001";
    let found = scratch
        .run_without_adapter(&format!("sweep {SMALL} --timeframes 1x --predict {cards} --format json"))
        .json();
    let estimates = found["predictions"].as_array().unwrap();
    assert!(estimates.iter().map(|it| &it["bound_by"]).eq(&["compute", "memory", "link"]));
    // Lengths 6, 17, 29 and 40 have this many taps, and the ledger adds less than a tenth.
    let convolving = [6.0, 19.0, 32.0, 44.0].map(|taps| 2.0 * taps * (6000.0 - taps)).iter().sum::<f64>();
    assert!((1.0..1.2).contains(&(number(&found["prospects"]["search"]["operations"]) / convolving)));
    assert!(number(&estimates[0]["at_best_seconds"]) > convolving / 1e6);
    assert!(scratch.chart_text("o/payoff.svg").contains("<narrow>, estimate"));
}

#[test]
fn ema_runs_in_each_formulations_own_precision() {
    if skips_gpu() {
        return;
    }
    let flags = "--bars 40000 --long-when ema(20..27)<ema(28) --only running,level,f16,certified --seconds 0";
    let found = Scratch::new().run(&format!("precision {flags} --format json")).json();
    for row in found["rows"].as_array().unwrap() {
        let fills = &row["findings"]["divergence"];
        let differing = number(&fills["moved"]) + number(&fills["extra"]);
        assert_eq!(differing == 0.0, row["formulation"] == "certified", "{}", row["formulation"]);
    }
}

#[test]
fn the_ladder_gates_peers_and_gives_no_speed_to_one_that_fails() {
    let scratch = Scratch::new();
    let ours = scratch.run("backtest --bars 6000 --lengths 6..40/4 --format json").json();
    let column = |name: &str| {
        ours["combos"].as_array().unwrap().iter().map(|combo| combo[name].clone()).collect::<Vec<_>>()
    };
    let peer = |name, fp32, pnl| json!({"name": name, "threads": 1, "seconds": 2, "fp32": fp32, "trades": column("trades"), "pnl_pct": pnl});
    let (right, wrong) = (json!(column("pnl_pct")), json!([0, 0, 0, 0]));
    let peers = json!({
        "format": 1, "bars": 6000, "mean_close": ours["workload"]["mean_close"], "fee": 0.09, "lengths": column("length"),
        "rungs": [peer("right", false, &right), peer("wrong", false, &wrong), peer("rough", true, &wrong)],
    });
    scratch.write("peers.json", peers.to_string());
    let ran = scratch.run_without_adapter(&format!("ladder {SMALL} --with peers.json --format json"));
    ran.fails(3, "wrong got no speed");
    let rungs = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["rungs"];
    assert!(
        rungs[0]["per_second"] == 2.0 && rungs[1]["per_second"].is_null() && rungs[2]["per_second"] == 2.0
    );
    assert!(rungs[7]["name"] == "cpu-sliding" && rungs[7]["trades"] == rungs[0]["trades"]);
    assert!(scratch.chart_text("o/ladder.svg").contains("failed the gate"));
    scratch
        .run_without_adapter(&format!("ladder {SMALL} --with peers.json --seed 1"))
        .fails(1, "differ in their series");
}

#[test]
fn precision_explains_moved_fills_and_gates_on_a_tolerance() {
    if skips_gpu() {
        return;
    }
    let scratch = Scratch::new();
    let workload = "--bars 30000 --lengths 40,90 --timeframes 1x,3x --seconds 0 --out o";
    let found =
        scratch.run(&format!("precision {workload} --fp32 level --explain 1x,90 --format json")).json();
    assert_eq!(found["rows"].as_array().unwrap().len(), 9);
    let moved = found["explanation"]["moved"].as_array().unwrap();
    assert!(!moved.is_empty());
    for fill in moved {
        // The two gaps lie either side of the tie band.
        let is_long = |gap: &str| number(&fill[gap]) < -1e-12 * number(&fill["price"]);
        assert_ne!(is_long("gap_fp64"), is_long("gap_device"), "{fill}");
    }
    assert!(scratch.chart_text("o/moved-by-level.svg").contains("certified"));
    scratch
        .run(&format!("precision {workload} --only level --max-pnl-bp 0.001"))
        .fails(3, "past --max-pnl-bp");
    scratch.run(&format!("precision {workload} --only certified --max-moved-bp 0")).ok();
    scratch.run(&format!("precision {workload} --explain 41")).fails(2, "names no combo");
    scratch
        .run(&format!("precision {workload} --only prefix --long-when ema(n)<sma(n)"))
        .ok()
        .says("prefix sums cannot compute ema");
    let unchecked = scratch
        .run(&format!("precision {workload} --only prefix --long-when ema(n)<sma(n) --max-moved-bp 9"));
    unchecked.fails(3, "prefix was not tested");
}

#[test]
fn roofs_places_every_kernel() {
    if skips_gpu() {
        return;
    }
    let scratch = Scratch::new();
    let found = scratch.run(&format!("roofs {SMALL} --format json")).json();
    let kernels = found["kernels"].as_array().unwrap();
    let names: Vec<_> =
        kernels.iter().map(|kernel| &kernel["name"]).filter(|name| *name != "gpu-refine").collect();
    assert_eq!(names, ["cpu-direct", "cpu-collapsed", "cpu-fp32", "cpu-sliding", "gpu", "gpu-book"]);
    // Lengths 6, 17, 29 and 40 have 6, 19, 32 and 44 taps, and are defined from as many bars on.
    assert_eq!(
        number(&kernels[1]["flops"]),
        [6.0, 19.0, 32.0, 44.0].map(|taps| 2.0 * taps * (6000.0 - taps)).iter().sum::<f64>()
    );
    assert!(found["gpu_call"]["phases"].as_object().unwrap().values().all(|seconds| number(seconds) > 0.0));
    assert!(scratch.chart_text("o/roofline.svg").contains("cpu-sliding"));
}

const COMPOUND: [&str; 2] =
    ["--long-when", "sma(fast=2..9) > sma(slow=20..27) and close > ema(30)@5x and rsi(14) < 70"];
const TRADING: &str =
    "--bars 6000 --side long --fill next-open --stops intrabar --stop-loss none,1 --seconds 0 --out o";

#[test]
fn roofs_takes_any_rule_and_batch_and_counts_what_comes_back() {
    if skips_gpu() {
        return;
    }
    let scratch = Scratch::new();
    let found = Ran::from(
        scratch
            .command(&format!("roofs {TRADING} --batch 128 --format json"))
            .args(COMPOUND)
            .output()
            .unwrap(),
    )
    .json();
    let call = &found["gpu_call"];
    assert!(call["batch"] == 128 && call["host_books_because"].is_null());
    assert!((112.0..=256.0).contains(&number(&call["readback_bytes_per_combo"])));
    assert!(number(&call["host_seconds_per_combo"]) > 0.0);
    let chart = scratch.chart_text("o/roofline.svg");
    assert!(["gpu-compare", "gpu-gates", "gpu-book"].iter().all(|name| chart.contains(name)), "{chart}");
    scratch.run(&format!("roofs {TRADING} --long-when rsi(5..9)<30")).ok().says("reads");
    assert!(!scratch.chart_text("o/roofline.svg").contains("published"));
}

#[test]
fn every_measuring_command_takes_a_compound_rule() {
    if skips_gpu() {
        return;
    }
    let scratch = Scratch::new();
    for command in ["sweep --batch 1..4", "ladder", "precision"] {
        let found = Ran::from(
            scratch.command(&format!("{command} {TRADING} --format json")).args(COMPOUND).output().unwrap(),
        )
        .json();
        assert!(found["workload"]["long_when"].as_str().unwrap().contains("rsi(14)"), "{command}");
    }
}

#[test]
fn estimates_follow_the_hosts_cores_and_are_priced() {
    let scratch = Scratch::new();
    let sweep = format!("sweep {SMALL} --threads 1 --host-cores 64 --price H200=3.6 --price cpu=$0.36");
    let ran = scratch.run_without_adapter(&sweep).ok();
    for start in ["64 cores alone", "h200"] {
        let row = ran.stdout.lines().find(|line| line.trim_start().starts_with(start)).unwrap();
        assert!(row.contains("estimate") && row.contains(" to $"), "{row}");
    }
    let stored: Value = serde_json::from_str(&scratch.read("o/sweep.json")).unwrap();
    // At a thousandth of a dollar a second, and with 0.3 s to start.
    let least = number(&stored["predictions"][0]["likely_seconds"][0]);
    assert!(
        least > 0.3
            && ran.stdout.contains(&format!("${:.*} to", if least < 1.0 { 5 } else { 4 }, least / 1000.0))
    );
    assert!(scratch.chart_text("o/payoff.svg").contains("64 cores alone"));
    assert!(scratch.chart_text("o/payoff-by-bars.svg").contains("best CPU engine on 64 cores"));
    scratch.run("sweep --price h100").fails(2, "dollars an hour");
}
