//! `precision --positions`

use crate::{Scratch, number};

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("prices.csv", "close\n100\n100\n110\n99\n99\n99\n");
    scratch.write("a.csv", ",x,y\n0,,0\n1,1,0\n2,-1,1\n3,-1,1\n4,0,1\n5,0,1\n");
    scratch.write("b.csv", "x,y\n,False\n1,False\n1,True\n-1,True\n0,False\n0,True\n");
    scratch
}

#[test]
fn moved_and_extra_fills_are_counted_and_listed() {
    let scratch = scratch();
    let found = scratch
        .run("precision --positions a.csv b.csv --data prices.csv --fee 0 --format json --out out")
        .json();
    assert_eq!(
        ["fills", "moved", "extra", "count_shift"].map(|key| number(&found[key])),
        [3.0, 1.0, 3.0, 1.0]
    );
    // Long to 110 and short to 99 make 20 points, and long to 99 loses one.
    assert!((number(&found["worst_pnl_bp"]) - 2100.0).abs() < 1e-9);
    assert_eq!(
        ["combo", "bar", "moved_by"].map(|key| number(&found["moved_fills"][0][key])),
        [0.0, 2.0, 1.0]
    );
    scratch.run("report out").ok();
    assert!(scratch.read("out/report.html").contains("moves 1"));
    assert!(scratch.run("precision --positions a.csv b.csv --format json").json()["worst_pnl_bp"].is_null());
}

#[test]
fn both_sets_are_booked_with_the_delay_and_the_stops() {
    let scratch = scratch();
    let worst = |flags: &str| {
        let command =
            format!("precision --positions a.csv b.csv --data prices.csv --fee 0 --format json {flags}");
        number(&scratch.run(&command).json()["worst_pnl_bp"])
    };
    // The profit is taken at 110, where only the reference then goes short.
    assert!((worst("--take-profit 5") - 1000.0).abs() < 1e-9 && (worst("--delay 1") - 2100.0).abs() > 1.0);
}

#[test]
fn a_first_row_of_zero_is_a_position_and_not_a_name() {
    let scratch = scratch();
    scratch.write("bare.txt", "0\n1\n1\n0\n0\n0\n");
    scratch.write("headed.csv", "0\n0\n1\n1\n0\n0\n0\n");
    let found =
        scratch.run("precision --positions bare.txt headed.csv --data prices.csv --format json").json();
    assert_eq!(["fills", "moved"].map(|key| number(&found[key])), [2.0, 0.0]);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let scratch = scratch();
    scratch.write("half.csv", "x,y\n1,1\n1,0.5\n1,1\n1,1\n1,1\n1,1\n");
    scratch.write("short.csv", "x,y\n1,1\n1,1\n");
    scratch.run("precision --positions a.csv half.csv").fails(1, "0.5 at bar 1 of column 1");
    scratch.run("precision --positions a.csv short.csv").fails(1, "short.csv has 2 rows");
    scratch.run("precision --positions a.csv b.csv --bars 7").fails(1, "each of the 7 bars");
    scratch.run("precision --positions a.csv b.csv --side long").fails(2, "no rule");
    scratch.run("precision --positions a.csv b.csv --stop-loss 1").fails(2, "need the prices");
    scratch.run("precision --positions a.csv b.csv --max-moved-bp 1").fails(3, "b.csv failed the gate");
}

#[test]
fn a_first_position_that_the_other_lacks_is_a_moved_fill() {
    let scratch = Scratch::new();
    scratch.write("a.csv", ",5,10\n0,1,\n1,1,1\n2,1,1\n3,0,1\n4,0,1\n");
    scratch.write("b.csv", "-1 nan\n-1 nan\n-1 1\n0 1\n0 1\n");
    let found = scratch.run("precision --positions a.csv b.csv --format json").json();
    assert_eq!(["bars", "fills", "moved", "extra"].map(|key| number(&found[key])), [5.0, 3.0, 2.0, 2.0]);
}

#[test]
fn it_writes_no_folder_unless_asked() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "1\n0\n-1\n");
    scratch.run("precision --positions a.csv a.csv").ok();
    assert!(!scratch.path("plots").exists());
}
