//! This build against an earlier release, on the jobs that both can run.

use crate::process::{command_of, median, run};
use crate::{Bench, PAIRS};

pub fn released(bench: &mut Bench) {
    let Some(earlier) = std::env::var_os("ROOFLINE_RELEASED") else {
        return println!(
            "unmeasured: set ROOFLINE_RELEASED to the full path of an earlier release's program"
        );
    };
    let jobs = [
        ("--lengths 6..200/80", 41),
        ("--format csv", 41),
        ("--folds 12", 41),
        ("--engine cpu-collapsed", 21),
        ("--lengths 6..200/20 --stop-loss 0.5,1,2 --take-profit 1,2", 21),
        ("--long-when alma(5..50:5)>alma(60..100:10)", 41),
        ("--long-when ema(2..40)>ema(50..80)", 21),
        (PAIRS, 5),
        ("--lengths 20", 101),
        ("--out results", 41),
    ];
    for (flags, rounds) in jobs {
        let arguments = format!("backtest {flags}");
        let ratio = |_| {
            bench.run(&arguments).seconds
                / run(&mut command_of(&earlier, bench.scratch.path(), &arguments)).seconds
        };
        let ratio = median((0..rounds).map(ratio));
        bench.target(&format!("{arguments}, over the earlier release"), ratio, ..=1.0);
    }
}
