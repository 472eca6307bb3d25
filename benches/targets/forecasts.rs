//! What `sweep` and `ladder` say of a search, against running it.

use serde_json::Value;

use crate::process::{median, run};
use crate::universe::write_symbols;
use crate::{APART, Bench, PAIRS, STOPS, named, number};

const ENGINES: [&str; 4] = ["cpu-collapsed", "cpu-fp32", "cpu-sliding", "gpu"];
const ROUNDS: usize = 3;
const SECONDS: f64 = 3.0;

/// Each job's name and flags.
fn jobs() -> [(&'static str, Vec<String>); 6] {
    let split = |flags: &str| flags.split(' ').map(String::from).collect::<Vec<_>>();
    let filtered = format!("{APART} and close > ema(200)@1h");
    [
        ("80 combos", split("--lengths 6..200/80")),
        ("sma pairs", split(PAIRS)),
        ("ema pairs", split(&PAIRS.replace("sma", "ema"))),
        ("stops", split(STOPS)),
        ("a compound rule", [split("--side long --fill next-open --long-when"), vec![filtered]].concat()),
        ("500 symbols", split(&format!("--data daily --long-when {APART}"))),
    ]
}

pub fn forecasts(bench: &mut Bench) {
    write_symbols(bench, "daily", 500, 2500, 86_400);
    let mut covered = Vec::new();
    for (name, flags) in jobs() {
        let job = |command: String| run(bench.command(&format!("{command} --timeframes 1x")).args(&flags));
        let round = |_| {
            let swept = job(format!("sweep --seconds {SECONDS} --format json"));
            (
                swept.json(),
                swept.seconds,
                ENGINES.map(|engine| job(format!("backtest --engine {engine}")).seconds),
            )
        };
        let rounds: Vec<(Value, f64, [f64; 4])> = (0..ROUNDS).map(round).collect();
        for (index, engine) in ENGINES.into_iter().enumerate() {
            let forecast = |sweep: &Value, end: &str| {
                number(&named(&sweep["advice"]["engines"], "engine", engine)["seconds"][end])
            };
            covered.extend(rounds.iter().map(|(sweep, _, real)| {
                (forecast(sweep, "low")..=forecast(sweep, "high")).contains(&real[index])
            }));
            let ratio = median(rounds.iter().map(|(sweep, _, real)| forecast(sweep, "value") / real[index]));
            let real = median(rounds.iter().map(|round| round.2[index]));
            bench.target(
                &format!("{name}: the forecast for {engine} over backtest's {real:.3} s"),
                ratio,
                1.0 / 1.5..=1.5,
            );
        }
        let budgets =
            rounds.iter().map(|(sweep, seconds, _)| (seconds - number(&sweep["startup_seconds"])) / SECONDS);
        bench.target(
            &format!("{name}: a sweep's time after start-up, over --seconds"),
            median(budgets),
            ..=2.0,
        );
    }
    let share = covered.iter().filter(|&&it| it).count() as f64 / covered.len() as f64;
    bench.target("the share of runs that lie within their stated range", share, 0.9..);
}
