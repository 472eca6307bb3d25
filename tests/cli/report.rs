use std::path::Path;

use serde_json::Value;

use crate::{Ran, Scratch, in_project, number};

const STORED: &str = "tests/fixtures/format-1";

fn report(scratch: &Scratch, runs: &[&Path]) -> Ran {
    scratch.command("report --out o").args(runs).output().unwrap().into()
}

fn stored(kind: &str) -> Value {
    serde_json::from_slice(&std::fs::read(in_project(STORED).join(format!("{kind}.json"))).unwrap()).unwrap()
}

#[test]
fn a_stored_file_of_each_kind_still_opens() {
    let scratch = Scratch::new();
    report(&scratch, &[&in_project(STORED)]).ok();
    let page = scratch.read("o/report.html");
    for kind in ["sweep", "fit", "ladder", "roofs", "precision", "backtest"] {
        assert!(page.contains(&format!("<h2>format-1: {kind}</h2>")));
    }
    for kind in ["sweep", "fit"] {
        assert!(page.contains(stored(kind)["verdict"].as_str().unwrap()));
    }
    assert_eq!(page.matches("<svg").count(), 15);
    assert_eq!(std::fs::read_dir(scratch.path("o")).unwrap().count(), 16);
    assert!(!page.contains("src=") && !page.contains("href=") && !page.contains("url("));
}

#[test]
fn a_busy_machine_is_named_in_the_text_and_on_the_chart() {
    let (scratch, mut ladder) = (Scratch::new(), stored("ladder"));
    for (crowding, is_named) in [(0.05, false), (0.4, true)] {
        ladder["machine"]["crowding"] = crowding.into();
        scratch.write("ladder.json", ladder.to_string());
        report(&scratch, &[&scratch.path("ladder.json")]).ok();
        assert_eq!(scratch.read("o/report.html").contains("Warning: other programs took"), is_named);
        assert_eq!(scratch.chart_text("o/ladder.svg").contains("The machine was busy"), is_named);
    }
}

#[test]
fn the_committed_charts_are_what_their_json_draws() {
    let mut compared = 0;
    for machine in std::fs::read_dir(in_project("plots")).unwrap().map(|entry| entry.unwrap().path()) {
        // Commands write to these by default, and git ignores them.
        if ["latest", "fit", "report"].iter().any(|name| machine.ends_with(name)) {
            continue;
        }
        let scratch = Scratch::new();
        report(&scratch, &[&machine]).ok();
        for file in std::fs::read_dir(&machine)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        {
            if file.ends_with(".svg") {
                assert!(
                    std::fs::read_to_string(machine.join(&file)).unwrap()
                        == scratch.read(&format!("o/{file}")),
                    "{machine:?}: {file}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared >= 9);
}

#[test]
fn runs_are_compared_against_their_noise_and_their_workloads() {
    let (scratch, mut sweep) = (Scratch::new(), stored("sweep"));
    scratch.write("a/sweep.json", sweep.to_string());
    for point in sweep["points"].as_array_mut().unwrap() {
        point["samples"]["gpu"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|time| *time = (number(time) / 10.0).into());
    }
    scratch.write("b/sweep.json", sweep.to_string());
    let ran = scratch.run("report a b --out o").ok();
    let line = |start: &str| ran.stdout.lines().find(|line| line.trim_start().starts_with(start)).unwrap();
    assert!(
        line("gpu's cost per combo").contains("0.100×")
            && line("gpu's cost per combo").ends_with("exceeds the noise")
    );
    assert!(line("cpu-collapsed's").ends_with("within the noise") && !ran.stdout.contains("Warning"));
    assert!(scratch.chart_text("o/overlay.svg").contains("b, software adapter"));

    sweep["workload"]["lengths"] = "7..9".into();
    scratch.write("b/sweep.json", sweep.to_string());
    scratch.run("report a b --out o").ok().says("the sweep workloads of a and b differ");
}

#[test]
fn newer_damaged_and_missing_results_are_named() {
    let (scratch, sweep) = (Scratch::new(), stored("sweep"));
    let changed = |key: &str, value: Value| {
        let mut changed = sweep.clone();
        changed[key] = value;
        changed.to_string()
    };
    for (contents, cause) in [
        (changed("format", 3.into()), "format 3, and this roofline reads up to 2"),
        (changed("points", Value::Array(Vec::new())), "damaged"),
        (changed("advice_combos", 0.into()), "damaged"),
        (changed("kind", "other".into()), "damaged"),
        (sweep.to_string()[..500].into(), "damaged"),
    ] {
        scratch.write("a/sweep.json", contents);
        scratch.run("report a").fails(1, cause);
    }
    scratch.run("report .").fails(1, "holds no result file");
    scratch.run("report nowhere").fails(1, "nowhere");
}

#[test]
fn a_hardware_adapter_gets_a_verdict_of_its_own() {
    let (scratch, path) = (Scratch::new(), in_project("plots/xeon-2-cores-lavapipe-pairs/sweep.json"));
    let mut sweep: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    sweep["adapter"]["software"] = false.into();
    (sweep["prospects"], sweep["device_startup_seconds"]) = (Value::Null, 0.3.into());
    for (gpu_seconds, words) in [
        (10.0, "× as fast. It wins from about"),
        (100.0, "is too close to call"),
        (1000.0, "does not pay off. A larger search would not gain"),
    ] {
        for (name, engine) in sweep["rehearsal"]["engines"].as_object_mut().unwrap() {
            engine["samples"] = vec![if name == "gpu" { gpu_seconds } else { 100.0 }; 3].into();
        }
        scratch.write("a/sweep.json", sweep.to_string());
        scratch.run("report a").ok();
        let page = scratch.read("a/report.html");
        let verdict = page.lines().find(|line| line.contains("Verdict:")).unwrap();
        assert!(verdict.contains("This GPU takes about") && verdict.contains(words), "{verdict}");
        assert!(!page.contains("software adapter") && !page.contains("No hardware GPU"));
    }
}

#[test]
fn a_stored_search_keeps_its_curve_and_the_fault_of_its_shuffles() {
    let (scratch, mut search) = (Scratch::new(), stored("backtest"));
    search["luck"] = serde_json::json!({ "p_value": 0.5, "best": 1.0, "null_best": [0.0], "seed": 1, "moved_columns": ["x"] });
    scratch.write("a/backtest.json", search.to_string());
    scratch.run("report a").ok();
    let end = number(&search["best_equity"].as_array().unwrap().last().unwrap()[1]);
    assert!(scratch.chart_text("a/equity.svg").contains(&format!("ending at {end:.2}%")));
    assert!(scratch.read("a/report.html").contains("these shuffles moved x with each bar"));
}
