//! The targets of the `gpu` engine.

use std::fs::{File, read_to_string};

use crate::process::{least, run};
use crate::{APART, Bench, PAIRS, named, number};

/// Each grid's name and flags, and the backtests a second that an H100 should reach on it.
fn grids() -> [(&'static str, String, f64); 2] {
    [
        ("the single grid", "--batch 4080".into(), 1e6),
        ("the pair grid", format!("--batch 9801 --long-when {APART}"), 5e6),
    ]
}

pub fn host(bench: &mut Bench) {
    for (grid, flags, _) in grids() {
        let call = bench.run(&format!("roofs {flags} --format json")).json()["gpu_call"].take();
        let [host, cpu] =
            ["host_seconds_per_combo", "cpu_seconds_per_combo"].map(|key| 1e6 * number(&call[key]));
        let name = format!(
            "the best CPU engine ({cpu:.1} µs a combo) over the host's share ({host:.2} µs), on {grid}"
        );
        bench.target(&name, cpu / host, 20.0..);
        bench.target("bytes read back for each combo", number(&call["readback_bytes_per_combo"]), ..=256.0);
    }
}

pub fn audit(bench: &mut Bench) {
    let notes = bench.scratch.path().join("notes");
    let jobs = [("80", "--lengths 6..200/80", 9), ("39,204", PAIRS, 2)];
    for (combos, grid, rounds) in jobs {
        let [audit, search] = least(rounds, |subject| {
            if subject == 1 {
                return bench.run(&format!("backtest {grid}")).seconds;
            }
            let file = File::create(&notes).expect("the scratch folder is writable");
            run(bench.command(&format!("backtest {grid} --engine gpu --top 1")).stderr(file));
            let text = read_to_string(&notes).expect("the notes are text");
            let time = text.split_once(" ms)").and_then(|(before, _)| before.rsplit_once('('));
            1e-3 * time.and_then(|(_, time)| time.parse::<f64>().ok()).expect("the audit states its time")
        });
        let name = format!("the audit, in percent of the search on the CPU, at {combos} combos");
        bench.target(&name, 100.0 * audit / search, ..3.0);
    }
}

pub fn hardware(bench: &mut Bench) {
    let roofs = bench.run("roofs --format json").json();
    if roofs["adapter"]["software"] != false {
        return println!(
            "unmeasured: the convolution's share of its roof, and the rates, need a hardware GPU"
        );
    }
    let share = number(&named(&roofs["kernels"], "name", "gpu")["share_of_roof"]);
    bench.target("the convolution as a share of the fp32 roof", share, 0.6..);
    for (grid, flags, wanted) in grids() {
        let ladder = bench.run(&format!("ladder {flags} --format json")).json();
        let rate = number(&named(&ladder["rungs"], "name", "gpu")["per_second"]);
        let name = format!("certified backtests a second on {grid}");
        match roofs["adapter"]["name"].as_str().is_some_and(|name| name.contains("H100")) {
            true => bench.target(&name, rate, wanted..),
            false => println!("       {name}: {rate:.0}. Only an H100 has a target"),
        }
    }
}
