//! Files of several megabytes, which are read in many batches at once.

use roofline::ReadOptions;

use crate::{SECOND, read_bytes};

const ROWS: usize = 150_000;
/// Far beyond the first chunk. Its line number is two more.
const ODD_ROW: usize = 100_000;

fn time(row: usize) -> i64 {
    1_600_000_000 + 60 * row as i64
}

fn plain_row(row: usize) -> String {
    format!("{},x,{}.5", time(row), 100 + row)
}

fn file(odd_row: &str, ending: &str) -> String {
    let rows = (0..ROWS).map(|row| if row == ODD_ROW { odd_row.to_owned() } else { plain_row(row) } + ending);
    format!("time,note,close{ending}{}", rows.collect::<String>())
}

#[test]
fn an_odd_row_deep_in_the_file_changes_nothing() {
    let (plain, at) = (plain_row(ODD_ROW), time(ODD_ROW));
    for ending in ["\n", "\r\n"] {
        for odd_row in [
            plain.clone(),
            format!("{plain}{ending}{ending}{plain}"),
            format!("# a comment{ending}time,note,close{ending}{plain}"),
            format!("{at},\"two{ending}lines\",\"$100,100.5\""),
            format!("{plain}{ending}{},x,null", at + 1),
        ] {
            let series = read_bytes(file(&odd_row, ending), &ReadOptions::default()).unwrap();
            assert!(series.times().iter().copied().eq((0..ROWS).map(|row| time(row) * SECOND)), "{odd_row}");
            assert!(series.closes().iter().copied().eq((0..ROWS).map(|row| row as f64 + 100.5)), "{odd_row}");
        }
    }
}

#[test]
fn a_fault_deep_in_the_file_has_its_line_number() {
    let at = time(ODD_ROW);
    for ending in ["\n", "\r\n"] {
        for odd_row in [
            format!("{at},x,0"),
            format!("{at},x,inf"),
            format!("{at},x,1,5"),
            format!("{at},x,\"1,5\""),
            format!("{},x,7.5", time(ODD_ROW - 50_000)),
            "The end".to_owned(),
        ] {
            let error = read_bytes(file(&odd_row, ending), &ReadOptions::default()).unwrap_err().to_string();
            assert!(error.contains(&format!(" {}", ODD_ROW + 2)), "{odd_row}: {error}");
        }
    }
}

#[test]
fn offsets_that_change_deep_in_the_file_are_kept() {
    let zone = jiff::tz::TimeZone::get("Europe/London").unwrap();
    // From January, so that the sample shows no offset but UTC's.
    let instant = |row: usize| jiff::Timestamp::from_second(1_704_067_200 + 60 * row as i64).unwrap();
    let written = |row| {
        format!(
            "{},{}.5\n",
            instant(row).display_with_offset(zone.to_offset(instant(row))),
            100 + row * row % 89
        )
    };
    let series = read_bytes(
        format!("time,close\n{}", (0..ROWS).map(written).collect::<String>()),
        &ReadOptions::default(),
    )
    .unwrap();
    let grid = roofline::Grid::builder().long_when("close > sma(2)@1d").build().unwrap();
    let run = |series: &roofline::Series| roofline::Backtest::new(series, &grid).run().unwrap().to_vec();
    let in_zone = |zone| run(&series.clone().with_zone(zone).unwrap());
    assert!(run(&series) == in_zone("Europe/London") && run(&series) != in_zone("UTC"));
}

#[test]
fn quoted_line_breaks_and_blank_lines_fall_anywhere_in_a_large_file() {
    let row = |bar: i64| format!("{},\"one\ntwo, {bar}\nthree\",{bar}.5\n\n", 1_600_000_000 + 60 * bar);
    let text = format!("time,note,close\n{}", (1..=60_000).map(row).collect::<String>());
    for line_end in ["\n", "\r\n"] {
        let text = text.replace('\n', line_end);
        let series = crate::read_bytes(&text, &Default::default()).unwrap();
        assert!(series.closes().iter().copied().eq((1..=60_000).map(|bar| f64::from(bar) + 0.5)));
        let error = crate::read_bytes(text + "1700000000,x,0\n", &Default::default()).unwrap_err();
        assert!(error.to_string().contains("line 240002:"), "{error}");
    }
}
