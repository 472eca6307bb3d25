//! The library, as another crate uses it.

use std::num::NonZeroUsize;
use std::sync::mpsc::channel;
use std::time::Duration;

use roofline::*;

fn grid() -> Grid {
    Grid::builder().long_when("sma(fast=2..5) > sma(20)").build().unwrap()
}

fn column<'a>(table: &'a Columns, name: &str) -> &'a Values {
    &table.iter().find(|column| column.0 == name).unwrap().1
}

#[test]
fn a_backtest_has_symbols_luck_trades_notes_and_progress() {
    let scratch = tempfile::tempdir().unwrap();
    for (name, bars) in [("A", 900), ("B", 700), ("TINY", 5)] {
        let closes: Vec<_> =
            Series::synthetic(bars, bars as u64).unwrap().closes().iter().map(f64::to_string).collect();
        std::fs::write(scratch.path().join(format!("{name}.csv")), format!("close\n{}", closes.join("\n")))
            .unwrap();
    }
    let data = Data::new(vec![Input::file(scratch.path())], ReadOptions::default());
    let ((notes, heard), (shares, seen)) = (channel(), channel());
    let job = Backtest::new(data, &grid()).null(9).on_note(move |note| notes.send(note.clone()).unwrap());
    let result = job.on_progress(move |_, share| shares.send(share).unwrap()).run().unwrap();

    assert_eq!(
        (result.len(), result[7].symbol.as_deref(), &*result.skipped()[0].symbol),
        (8, Some("B"), "TINY")
    );
    assert_eq!(result.luck().unwrap().null_best.len(), 9);
    assert_eq!(result.report().notes(), heard.try_iter().collect::<Vec<_>>());
    assert!(
        result.report().notes()[0].text.starts_with("A.csv: 900 bars")
            && seen.try_iter().any(|share| share > 0.0)
    );
    assert!(result.report().caveats().iter().any(|caveat| caveat.starts_with("TINY was skipped")));
    assert!(result.report().side_table(SideTable::Pooled).is_some());

    let (trades, metrics) = (result.trades(7).unwrap(), result[7].metrics.unwrap());
    let Values::Number(gains) = column(&trades, "pnl_pct") else { panic!("they are numbers") };
    assert!(
        gains.len() as u64 == metrics.trades && (gains.iter().sum::<f64>() - metrics.pnl_pct).abs() < 1e-6
    );
    assert_eq!(result.equity(8).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn details_that_are_asked_for_later_are_those_of_the_run() {
    let job = Backtest::new(Data::default().bars(3000), &grid()).top(2).folds(3);
    let later = job.run().unwrap().detailed().unwrap();
    assert_eq!(later.html(), job.with_table(true).with_charts(true).run().unwrap().report().html());
}

#[test]
fn a_sweep_takes_its_settings_and_saves_what_a_page_reads() {
    let (series, scratch) = (Series::synthetic(3000, 1).unwrap(), tempfile::tempdir().unwrap());
    let sweep = Sweep::new(&series, &grid()).budget(Duration::from_millis(200)).predict("t4");
    let result = sweep.clone().batches("1..4").combos(NonZeroUsize::new(5000).unwrap()).run().unwrap();
    assert!(matches!(column(&result.report().table(), "batch"), Values::Whole(sizes) if sizes == &[1, 2, 4]));
    assert!(result.verdict().contains("search of 5,000 combos") && result.to_string().contains(" t4 "));
    assert!(result.fit().a.is_some() && result.decomposition().unwrap().batch == 4);
    result.save(scratch.path()).unwrap();
    assert!(
        Page::read(&[scratch.path()])
            .unwrap()
            .save(scratch.path())
            .unwrap()
            .written
            .contains(&"report.html".into())
    );

    assert_eq!(sweep.clone().batches("8").run().unwrap_err().kind(), ErrorKind::Usage);
    let cancel = Cancel::default();
    cancel.cancel();
    assert_eq!(sweep.cancel_with(&cancel).run().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn positions_past_their_tolerance_fail_the_gate_and_keep_their_report() {
    let set = |sides: [f64; 4]| GivenLine { name: "set".into(), members: vec![sides.to_vec().into()] };
    let tolerance = Tolerance { moved_bp: Some(0.0), ..Tolerance::default() };
    let job = Precision::new(Data::default(), &Grid::builder().build().unwrap()).tolerance(tolerance);
    let report = job
        .positions()
        .unwrap()
        .compare(&[set([0.0, 1.0, 1.0, 0.0]), set([0.0, 0.0, 1.0, 0.0])], false)
        .unwrap();
    assert!(
        report.gate().unwrap_err().kind() == ErrorKind::Gate
            && report.verdict().unwrap().contains("moves 1 ")
    );
}

/// A pipe that never ends.
#[cfg(unix)]
#[test]
fn a_file_that_is_being_read_can_be_stopped() {
    use std::io::Write;

    let (scratch, cancel) = (tempfile::tempdir().unwrap(), roofline::Cancel::default());
    let path = scratch.path().join("endless.csv");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let data = roofline::Data::new(vec![roofline::Input::file(&path)], Default::default());
    let job = Backtest::new(data, &Grid::builder().build().unwrap()).cancel_with(&cancel);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let (mut pipe, rows) = (std::fs::File::create(&path).unwrap(), "10.5\n".repeat(100_000));
            (0..200)
                .take_while(|&count| {
                    (count < 10 || (cancel.cancel(), true).1) && pipe.write_all(rows.as_bytes()).is_ok()
                })
                .count()
        });
        assert_eq!(job.run().unwrap_err().kind(), roofline::ErrorKind::Cancelled);
        assert!(writer.join().unwrap() < 20);
    });
}
