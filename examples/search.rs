//! Searches a two-length grid, walks it forward, and asks whether the GPU would run it faster.
//!
//! `cargo run --release --example search [PRICES]`

use std::time::Duration;

use roofline::{Backtest, Grid, ReadOptions, Series, Sweep};

fn main() -> roofline::Result<()> {
    let series = match std::env::args_os().nth(1) {
        Some(path) => Series::read(path, &ReadOptions::default())?,
        None => Series::synthetic(50_000, 42)?,
    };
    let grid =
        Grid::builder().long_when("sma(5..50:5) > sma(60..200:20)").timeframes("1x,15x").delay(1).build()?;

    let backtest = Backtest::new(&series, &grid);
    let results = backtest.run()?;
    let traded = results.iter().filter_map(|combo| Some((combo, combo.metrics?)));
    if let Some((combo, metrics)) = traded.max_by(|a, b| a.1.return_pct.total_cmp(&b.1.return_pct)) {
        let lengths = (combo.length, combo.length2.unwrap_or(combo.length));
        println!(
            "best with hindsight: {lengths:?} on {}, {:.2}% in {} trades",
            combo.timeframe, metrics.return_pct, metrics.trades
        );
    }
    for fold in backtest.walk_forward(4)? {
        let (chosen_on, scored_on) =
            (fold.in_sample.metrics.return_pct, fold.out_of_sample.metrics.return_pct);
        println!("{}: {chosen_on:.2}% in sample, {scored_on:.2}% out of sample", fold.combo);
    }

    let sweep = Sweep::new(&series, &grid).batches("8..128").budget(Duration::from_secs(3)).run()?;
    println!("{}", sweep.verdict());
    Ok(())
}
