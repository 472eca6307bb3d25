//! The targets of the `gpu` engine.

use std::fs::{File, read_to_string, write};

use crate::process::{least, run};
use crate::{APART, Bench, MILLION, PAIRS, named, number};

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
    // With no adapter, the sweep times the host's work and counts the device's, as it does for an estimate.
    let sweep = format!("sweep {MILLION} --timeframes 1x --batch 1,2 --threads 1 --seconds 40 --format json");
    let search = run(bench.command(&sweep).env("WGPU_BACKEND", "noop")).json()["prospects"]["search"].take();
    bench.target("the host's µs for a combo of the million grid", number(&search["host_seconds"]), ..0.3);
    bench.target("the device's instructions for one", number(&search["instructions"]) / 1e6, ..4e5);
}

/// The cost must follow the crossings, and not the lengths or the ties.
pub fn windows(bench: &mut Bench) {
    let walk = roofline::Series::synthetic(150_000, 42).expect("the size is within the limit");
    let ticks =
        walk.closes().iter().map(|close| if close.to_bits() % 2 == 0 { "1.0000\n" } else { "1.0001\n" });
    let text = format!("close\n{}", ticks.collect::<String>());
    write(bench.scratch.path().join("ticks.csv"), text).expect("the scratch folder is writable");
    let jobs = [
        "sma(20..59)>sma(140..179)",
        "sma(700..739)>sma(740..779)",
        "sma(20..59)>sma(140..179) --data ticks.csv",
    ];
    let [short, long, ticks] =
        least(3, |job| bench.run(&format!("backtest --engine gpu --long-when {}", jobs[job])).seconds);
    bench.target(
        &format!("long windows over short ones ({short:.2} s), on the device"),
        long / short,
        ..=2.0,
    );
    bench.target("prices of two ticks over a random walk, on the device", ticks / short, ..=4.0);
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
    let name = roofs["adapter"]["name"].as_str().unwrap_or_default().to_owned();
    let report = |bench: &mut Bench, what: String, value: f64, least: f64| match name.contains("H100")
        || name.contains("H200")
    {
        true => bench.target(&what, value, least..),
        false => println!("       {what}: {value:.1}. Only an H100 or H200 has a target"),
    };
    for (grid, flags, wanted) in grids().into_iter().chain([("the million grid", MILLION.into(), 2e7)]) {
        let ladder = bench.run(&format!("ladder {flags} --format json")).json();
        let rates =
            ["gpu", "gpu-sums"].map(|rung| number(&named(&ladder["rungs"], "name", rung)["per_second"]));
        report(bench, format!("certified backtests a second on {grid}"), rates[0].max(rates[1]), wanted);
    }
    for grid in [MILLION, "--long-when ema(2..501)>ema(2..501)"] {
        let command = |engine: usize| {
            format!("backtest --bars 1000000 {grid} --engine {}", ["cpu-sliding", "gpu"][engine])
        };
        let [cpu, gpu] = least(2, |engine| bench.run(&command(engine)).seconds);
        report(
            bench,
            format!("the CPU's process ({cpu:.1} s) over the GPU's, on a million bars with {grid}"),
            cpu / gpu,
            10.0,
        );
    }
}

/// Grids of 10,000 combos on a million bars.
pub fn expressions(bench: &mut Bench) {
    let grids: [(_, &[_]); 3] = [
        ("MACD", &["macd(a=5..24, b=26..50) > macd_signal(a, b, c=5..24)"]),
        ("Keltner", &["close > ema(a=10..108:2) + b=1..2.9:0.1*atr(c=5..50:5) until close < ema(a)"]),
        (
            "turtle",
            &[
                "close > highest(high, a=20..118:2) until close < lowest(low, b=10..49)",
                "--stop-loss=c=1..5*atr(20)",
                "--after-stop=reenter",
            ],
        ),
    ];
    for (name, flags) in grids {
        let job = |bench: &Bench, command: &str| {
            let mut command = bench.command(&format!("{command} --bars 1000000 --side long --long-when"));
            // With no adapter, a sweep times the host's work and counts the device's.
            run(command.args(flags).env("WGPU_BACKEND", "noop"))
        };
        let search = job(bench, "backtest");
        bench.target(
            &format!("megabytes for {name} ({:.2} s)", search.seconds),
            search.peak_megabytes,
            ..500.0,
        );
        let sweep = job(bench, "sweep --batch 1,2 --threads 1 --seconds 30 --format json").json();
        let (host, cpus) =
            (number(&sweep["prospects"]["search"]["host_seconds"]), &sweep["rehearsal"]["engines"]);
        let cpus =
            cpus.as_object().expect("the engines are named").values().flat_map(|it| it["samples"].as_array());
        let cpu = cpus.map(|samples| crate::median(samples.iter().map(number))).fold(f64::INFINITY, f64::min);
        bench.target(
            &format!("the best CPU engine ({cpu:.2} s) over the host's share, for {name}"),
            cpu / host,
            20.0..,
        );
    }
}
