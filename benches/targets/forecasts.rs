//! What `sweep` and `ladder` say of a search, against running it.

use serde_json::Value;

use crate::process::{median, run};
use crate::{APART, Bench, PAIRS, STOPS, named, number};

const ENGINES: [&str; 4] = ["cpu-collapsed", "cpu-fp32", "cpu-sliding", "gpu"];
const ROUNDS: usize = 3;
const SECONDS: f64 = 20.0;

/// Each grid's name and flags.
fn grids() -> [(&'static str, Vec<String>); 4] {
    let split = |flags: &str| flags.split(' ').map(String::from).collect::<Vec<_>>();
    let filtered = format!("{APART} and close > ema(200)@1h");
    [
        ("single", split("--lengths 6..200/80")),
        ("wide", split(PAIRS)),
        ("stops", split(STOPS)),
        ("compound", [split("--side long --fill next-open --long-when"), vec![filtered]].concat()),
    ]
}

/// How far a sweep went past its start-up, in budgets.
fn budgets(seconds: f64, sweep: &Value, budget: f64) -> f64 {
    (seconds - number(&sweep["startup_seconds"])) / budget
}

pub fn forecasts(bench: &mut Bench) {
    // The device's own roofs, as if it were a card that is not at hand.
    let roofs = bench.run("roofs --seconds 2 --format json").json()["gpu"].take();
    let link = number(&roofs["upload_bytes"]).max(number(&roofs["readback_bytes"]));
    let card = format!(
        "this={}/{}/{}",
        number(&roofs["fp32_flops"]) / 1e12,
        number(&roofs["memory_bytes"]) / 1e9,
        link / 1e9
    );
    for (grid, flags) in grids() {
        let job = |command: String| run(bench.command(&format!("{command} --timeframes 1x")).args(&flags));
        let sweep = |budget: f64| job(format!("sweep --seconds {budget} --predict {card} --format json"));
        let mut latest = [0.0; ENGINES.len()];
        let round = |_| {
            let swept = sweep(SECONDS);
            latest = std::array::from_fn(|index| {
                let backtest = || job(format!("backtest --engine {}", ENGINES[index])).seconds;
                // A long run averages its own noise.
                let first = if latest[index] > SECONDS { latest[index] } else { backtest() };
                // A short run is repeated, since one is mostly noise.
                median((1..(4.0 / first).min(9.0) as usize).map(|_| backtest()).chain([first]))
            });
            (swept.json(), swept.seconds, latest)
        };
        let (rounds, brief): (Vec<_>, _) = ((0..ROUNDS).map(round).collect(), sweep(3.0));
        for (index, engine) in ENGINES.into_iter().enumerate() {
            let forecast = |sweep: &Value| {
                number(&named(&sweep["advice"]["engines"], "engine", engine)["seconds"]["value"])
            };
            let ratio = median(rounds.iter().map(|(sweep, _, real)| forecast(sweep) / real[index]));
            let real = median(rounds.iter().map(|round| round.2[index]));
            bench.target(
                &format!("{grid}: the forecast for {engine} over backtest's {real:.3} s"),
                ratio,
                0.75..=1.25,
            );
        }
        let at_best = rounds
            .iter()
            .map(|(sweep, _, real)| real[3] / number(&sweep["predictions"][0]["at_best_seconds"]));
        bench.target(
            &format!("{grid}: the adapter's time over its own best estimate"),
            at_best.fold(f64::MAX, f64::min),
            1.0..,
        );
        let longest =
            rounds.iter().map(|(sweep, seconds, _)| budgets(*seconds, sweep, SECONDS)).fold(0.0, f64::max);
        for (budget, taken) in [(SECONDS, longest), (3.0, budgets(brief.seconds, &brief.json(), 3.0))] {
            bench.target(
                &format!("{grid}: a sweep's time after start-up over --seconds {budget}"),
                taken,
                ..=2.0,
            );
        }
    }
}
