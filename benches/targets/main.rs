//! The speed and memory targets, each a ratio within one run or a peak. Exits with 1 if one is missed.
//!
//! `cargo bench` runs them all, and `cargo bench -- threads search` runs those named.

mod device;
mod forecasts;
mod process;

mod universe;

use std::fmt::Write;
use std::ops::RangeBounds;
use std::process::{Command, ExitCode};

use process::{Outcome, command, least, median, medians, run};
use serde_json::Value;

const APART: &str = "sma(fast=2..100)>sma(slow=101..199)";
const PAIRS: &str = "--long-when sma(2..199)>sma(2..199)";
const MILLION: &str = "--long-when sma(2..1001)>sma(2..1001)";
const STOPS: &str = "--long-when sma(5..50:5)>sma(20..200:5) --stop-loss 0.2..2:0.2 --take-profit 0.4..4:0.4";

struct Bench {
    scratch: tempfile::TempDir,
    missed: bool,
}

type Group = (&'static str, fn(&mut Bench));

fn main() -> ExitCode {
    let groups: [Group; 19] = [
        ("roofs", roofs),
        ("threads", threads),
        ("certified", certified),
        ("search", search),
        ("stops", stops),
        ("marked", marked),
        ("fp32", fp32),
        ("rules", rules),
        ("host", device::host),
        ("windows", device::windows),
        ("expressions", device::expressions),
        ("large", large),
        ("audit", device::audit),
        ("hardware", device::hardware),
        ("forecasts", forecasts::forecasts),
        ("symbols", universe::symbols),
        ("luck", universe::luck),
        ("sweep", sweep),
        ("scale", scale),
    ];
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|name| groups.iter().all(|group| group.0 != *name)) {
        eprintln!("{unknown} is not one of {:?}", groups.map(|group| group.0));
        return ExitCode::from(2);
    }
    let mut bench =
        Bench { scratch: tempfile::tempdir().expect("a scratch folder can be made"), missed: false };
    for (_, group) in
        groups.iter().filter(|group| wanted.is_empty() || wanted.iter().any(|name| name == group.0))
    {
        group(&mut bench);
    }
    ExitCode::from(u8::from(bench.missed))
}

impl Bench {
    fn command(&self, arguments: &str) -> Command {
        command(self.scratch.path(), arguments)
    }

    fn run(&self, arguments: &str) -> Outcome {
        run(&mut self.command(arguments))
    }

    fn target(&mut self, name: &str, value: f64, wanted: impl RangeBounds<f64> + std::fmt::Debug) {
        let met = wanted.contains(&value);
        println!("{} {name}: {value:.2} (target {wanted:?})", if met { "met   " } else { "MISSED" });
        self.missed |= !met;
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("the figure is a number")
}

fn named<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array().and_then(|items| items.iter().find(|item| item[key] == name)).expect("the row is there")
}

fn roofs(bench: &mut Bench) {
    let roofs = bench.run("roofs --format json").json();
    let share = |name| number(&named(&roofs["kernels"], "name", name)["share_of_roof"]);
    bench.target(
        "cpu-collapsed, ledger included, as a share of the fp64 roof",
        share("cpu-collapsed"),
        0.65..,
    );
}

fn threads(bench: &mut Bench) {
    let seconds = |threads: usize, out: &str| {
        let arguments = format!(
            "sweep --timeframes 1x --lengths 6..200/80 --batch 1,64 --seconds 2 --threads {threads} --format json --out {out}"
        );
        // No backend of this name is built in, so the sweep times the CPU alone.
        run(bench.command(&arguments).env("WGPU_BACKEND", "noop")).json()["points"].take()
    };
    // Two virtual cores may be one real core's threads. Two processes, which share nothing, show that.
    let beside_another = || {
        std::thread::scope(|scope| {
            scope.spawn(|| seconds(1, "other"));
            seconds(1, "own")
        })
    };
    let rounds: Vec<[Value; 3]> =
        (0..31).map(|_| [seconds(2, "own"), seconds(1, "own"), beside_another()]).collect();
    for engine in ["cpu-collapsed", "cpu-fp32", "cpu-sliding"] {
        for (point, batch) in [1, 64].into_iter().enumerate() {
            // Not the best runs: on a shared machine, one core is undisturbed far more often than two are.
            let time = |points: &Value| number(&points[point]["seconds"][engine]);
            let apart = median(rounds.iter().map(|[_, one, beside]| 2.0 * time(one) / time(beside)));
            bench.target(
                &format!(
                    "{engine}, two threads over one, at B = {batch}, where two processes get {apart:.2}"
                ),
                median(rounds.iter().map(|[two, one, _]| time(one) / time(two))),
                1.7..,
            );
        }
    }
}

fn certified(bench: &mut Bench) {
    let walk = roofline::Series::synthetic(150_000, 42).expect("the size is within the limit");
    let (mut flat, mut close) = (String::from("close\n"), walk.closes()[0]);
    for &next in walk.closes() {
        // The last digits serve as a random one in a hundred.
        close = if next.to_bits() % 100 == 0 { next } else { close };
        writeln!(flat, "{close:.2}").expect("a string takes any text");
    }
    std::fs::write(bench.scratch.path().join("flat.csv"), flat).expect("the scratch folder is writable");
    for (series, data, most) in
        [("the default series", "", 1.15), ("a series that is 99% flat", " --data flat.csv", 2.0)]
    {
        let command = format!("precision --only delta,certified --seconds 3 --format json{data}");
        let rounds: Vec<Value> = (0..15).map(|_| bench.run(&command).json()).collect();
        let speed = |found: &Value, mode| {
            number(&named(&found["rows"], "formulation", mode)["findings"]["per_second"])
        };
        let device = if rounds[0]["adapter"]["software"] == true { "a software adapter" } else { "the GPU" };
        bench.target(
            &format!("certified's time over delta's, on {series}, on {device}"),
            median(rounds.iter().map(|found| speed(found, "delta") / speed(found, "certified"))),
            ..=most,
        );
    }
}

fn search(bench: &mut Bench) {
    for (combos, grid, rounds) in [("80", "--lengths 6..200/80", 201), ("39,204", PAIRS, 21)] {
        let variants = [
            "",
            " --folds 12",
            " --folds 12 --anchored",
            " --engine cpu-collapsed",
            " --engine cpu-fp32",
            " --engine cpu-sliding",
        ];
        // Medians, since the best of many runs this short is a matter of luck.
        let [auto, folds, anchored, collapsed, fp32, sliding] =
            medians(rounds, |variant| bench.run(&format!("backtest {grid}{}", variants[variant])).seconds);
        let gpu = bench.run(&format!("backtest {grid} --engine gpu"));
        println!(
            "       {combos} combos: auto {auto:.3} s, cpu-collapsed {collapsed:.3} s, cpu-fp32 {fp32:.3} s, cpu-sliding {sliding:.3} s, gpu {:.3} s",
            gpu.seconds
        );
        bench.target(
            &format!("auto's time over the best fixed engine's, at {combos} combos"),
            auto / collapsed.min(fp32).min(sliding).min(gpu.seconds),
            ..=1.25,
        );
        bench.target(&format!("twelve folds over the plain run, at {combos} combos"), folds / auto, ..2.0);
        bench.target(
            &format!("twelve anchored folds over the plain run, at {combos} combos"),
            anchored / auto,
            ..2.0,
        );
        bench.target(
            &format!("megabytes at {combos} combos, on auto"),
            bench.run(&format!("backtest {grid}")).peak_megabytes,
            ..500.0,
        );
        bench.target(&format!("megabytes at {combos} combos, on gpu"), gpu.peak_megabytes, ..500.0);
    }
}

fn stops(bench: &mut Bench) {
    let walk = roofline::Series::synthetic(150_000, 42).expect("the size is within the limit");
    let mut bars = String::from("open,high,low,close\n");
    for (&open, &close) in walk.closes()[..1].iter().chain(walk.closes()).zip(walk.closes()) {
        let (high, low) = (open.max(close) * 1.0002, open.min(close) / 1.0002);
        writeln!(bars, "{open},{high},{low},{close}").expect("a string takes any text");
    }
    std::fs::write(bench.scratch.path().join("bars.csv"), bars).expect("the scratch folder is writable");
    let jobs = [PAIRS.into(), STOPS.into(), format!("{STOPS} --data bars.csv --stops intrabar")];
    let [wide, closes, intrabar] = medians(11, |job| bench.run(&format!("backtest {}", jobs[job])).seconds);
    for (name, seconds) in [("on closes", closes), ("within the bar", intrabar)] {
        bench.target(
            &format!("37,000 combos with stops {name}, over the wide grid ({wide:.2} s)"),
            seconds / wide,
            ..=1.5,
        );
    }
}

fn marked(bench: &mut Bench) {
    for (engine, fee, rounds) in [("cpu-sliding", "0.09", 7), ("cpu-sliding", "0", 7), ("gpu", "0.09", 1)] {
        let job = format!("backtest {PAIRS} --engine {engine} --fee {fee} --sort");
        let [plain, marked] = medians(rounds, |sort| {
            bench.run(&format!("{job} {}", ["return_pct", "annual_sharpe"][sort])).seconds
        });
        let name = format!(
            "the wide grid by annual_sharpe over the plain one ({plain:.2} s), on {engine} with a fee of {fee}"
        );
        bench.target(&name, marked / plain, ..=3.0);
    }
}

fn fp32(bench: &mut Bench) {
    let ratio = |_| {
        let rungs = run(bench.command("ladder --seconds 4 --format json").env("WGPU_BACKEND", "noop")).json()
            ["rungs"]
            .take();
        let speed = |name| number(&named(&rungs, "name", name)["per_second"]);
        speed("cpu-fp32") / speed("cpu-collapsed")
    };
    let ratio = median((0..7).map(ratio));
    bench.target("cpu-fp32 over cpu-collapsed, on the single grid", ratio, 1.6..);
}

fn rules(bench: &mut Bench) {
    let filtered = format!("{APART} and close > ema(200)@1h");
    let jobs = [("", APART), (" --side long --fill next-open", &filtered)];
    for (engine, rounds) in [("auto", 15), ("gpu", 3)] {
        let [bare, compound] = least(rounds, |job| {
            let (flags, rule) = jobs[job];
            run(bench.command(&format!("backtest --engine {engine}{flags} --long-when")).arg(rule)).seconds
        });
        let name = format!("a filtered, long-only rule over the bare comparison ({bare:.2} s), on {engine}");
        bench.target(&name, compound / bare, ..=1.5);
    }
}

fn sweep(bench: &mut Bench) {
    let outcome = bench.run("sweep");
    println!("       the default sweep took {:.0} s", outcome.seconds);
    bench.target("megabytes of the default sweep", outcome.peak_megabytes, ..500.0);
}

fn large(bench: &mut Bench) {
    let jobs = [(PAIRS, 39_204.0), ("--long-when sma(2..2000)>sma(2..2000)", 3_996_001.0)];
    let [wide, large] = least(2, |job| {
        bench.run(&format!("backtest --engine cpu-sliding {}", jobs[job].0)).seconds / jobs[job].1
    });
    let name = format!(
        "a combo of the grid of four million over one of the wide grid ({:.1} µs), on the CPU",
        1e6 * wide
    );
    bench.target(&name, large / wide, ..=1.3);
}

fn scale(bench: &mut Bench) {
    for engine in ["cpu-collapsed", "gpu"] {
        let mut megabytes = 0.0;
        let [small, large] = least(2, |size| {
            let outcome =
                bench.run(&format!("backtest --engine {engine} --bars {}", [1_500_000, 15_000_000][size]));
            megabytes = outcome.peak_megabytes;
            outcome.seconds
        });
        bench.target(
            &format!("{engine}, 15 million bars ({large:.1} s) over 1.5 million"),
            large / small,
            ..=13.0,
        );
        bench.target(&format!("{engine}, megabytes at 15 million bars"), megabytes, ..1500.0);
    }
}
