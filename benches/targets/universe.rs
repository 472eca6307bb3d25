//! The targets of jobs of many searches.

use std::fmt::Write;

use crate::process::{median, medians};
use crate::{APART, Bench};

const SYMBOLS: usize = 500;
const BARS: usize = 2500;

/// A folder with a file of bars for each symbol.
pub fn write_symbols(bench: &Bench, folder: &str, symbols: usize, bars: usize, seconds_per_bar: usize) {
    let folder = bench.scratch.path().join(folder);
    std::fs::create_dir_all(&folder).expect("the scratch folder is writable");
    for symbol in 0..symbols {
        let walk = roofline::Series::synthetic(bars, symbol as u64).expect("the size is within the limit");
        let mut text = String::from("time,close\n");
        for (bar, close) in walk.closes().iter().enumerate() {
            writeln!(text, "{},{close:.4}", 1_420_070_400 + bar * seconds_per_bar)
                .expect("a string takes any text");
        }
        std::fs::write(folder.join(format!("S{symbol:03}.csv")), text)
            .expect("the scratch folder is writable");
    }
}

pub fn symbols(bench: &mut Bench) {
    write_symbols(bench, "daily", SYMBOLS, BARS, 86_400);
    write_symbols(bench, "one", 1, SYMBOLS * BARS, 60);
    let backtest =
        |bench: &Bench, data: &str| bench.run(&format!("backtest --data {data} --long-when {APART}"));
    let [many, one] = medians(11, |job| backtest(bench, ["daily", "one"][job]).seconds);
    let name =
        format!("500 symbols of 2,500 bars on the pair grid ({many:.1} s), over one series of as many bars");
    bench.target(&name, many / one, ..=2.0);

    // Each combo has eleven figures that are not marked to market.
    let results = (SYMBOLS * 9801 * 11 * size_of::<f64>()) as f64 / 1e6;
    let name = format!("its megabytes besides the {results:.0} of its results");
    bench.target(&name, backtest(bench, "daily").peak_megabytes - results, ..150.0);

    write_symbols(bench, "long", 40, 1_000_000, 60);
    let name = "megabytes for 40 symbols of a million bars, which hold 640";
    bench.target(name, bench.run("backtest --data long --lengths 10,20").peak_megabytes, ..300.0);
}

pub fn luck(bench: &mut Bench) {
    for (grid, flags) in
        [("the single grid", "--lengths 6..200/80"), ("1,800 pairs", "--long-when sma(5..49)>sma(50..245:5)")]
    {
        let backtest = |more: &str| bench.run(&format!("backtest {flags} --format json{more}")).seconds;
        let ratio = median((0..3).map(|_| backtest(" --null 100") / median((0..9).map(|_| backtest("")))));
        bench.target(&format!("--null 100 in plain runs, on {grid}"), ratio, ..=110.0);
    }
}
