//! Each refusal names the place, the value and the remedy.

use std::fs;

use roofline::{ErrorKind, ReadOptions, Series};

use crate::{fixture, fixtures, options, read_bytes};

const REFUSALS: &[(&str, &[&str])] = &[
    ("ambiguous_comma.csv", &["line 2", "\"1,234\"", "no thousands separators"]),
    ("ambiguous_dates.csv", &["line 2", "\"01/02/2024\"", "--time-format day-first"]),
    ("bad_date.csv", &["line 4", "\"2024-02-30\"", "--time-format"]),
    ("close_not_fourth.csv", &["line 1", "--price-column"]),
    ("cut_row.csv", &["line 4", "2 fields", "cut short"]),
    ("day_counts.csv", &["line 2", "\"45292\"", "--time-format"]),
    ("empty.csv", &["is empty"]),
    ("faulty_first_close.csv", &["line 2", "\"1O.5\""]),
    ("header_only.csv", &["no rows"]),
    ("infinite_price.csv", &["line 3", "\"inf\"", "remove the row"]),
    ("mixed_dates.csv", &["line 2 has \"13/02/2024\"", "line 3 has \"02/14/2024\""]),
    ("mixed_marks.csv", &["line 2 has \"10.5\"", "line 3 has \"10,5\""]),
    ("mixed_units.csv", &["line 2", "1970-01-01", "one unit"]),
    ("negative_price.csv", &["line 3", "\"-3.5\"", "remove the row"]),
    ("no_candles.json", &["is JSON with no array of candles"]),
    ("no_close.csv", &["2 \"open\"", "--price-column"]),
    ("no_time.csv", &["line 3", "\"11\" has no time"]),
    ("rounded_epochs.csv", &["line 2", "\"1.70027E+12\"", "export the data again"]),
    ("stray_quote.csv", &["line 3", "quote"]),
    ("two_close_columns.csv", &["2 \"Close\", 3 \"Close\"", "--price-column"]),
    ("two_closes.csv", &["line 5", "is 12", "line 2 has 10", "2024-01-02"]),
    ("two_symbols.csv", &["line 3", "\"XYZ\"", "line 2 has \"ABC\"", "one symbol"]),
    ("unquoted_comma.csv", &["line 3", "3 fields", "quotes"]),
    ("word_price.csv", &["line 3", "\"closed\"", "--price-column"]),
    ("year_first_or_last.csv", &["line 2", "\"24-01-15\"", "%y-%m-%d"]),
    ("zero_price.csv", &["line 3", "\"0\"", "remove the row"]),
    ("zero_price.parquet", &["row 2", "\"0\"", "remove the row"]),
];

fn assert_refused(bytes: impl AsRef<[u8]>, options: &ReadOptions, part: &str) {
    let message = read_bytes(bytes, options).unwrap_err().to_string();
    assert!(message.contains(part), "{message}");
}

#[test]
fn every_refusal_explains_itself() {
    assert_eq!(fixtures("refused").len(), REFUSALS.len());
    for (name, parts) in REFUSALS {
        let path = fixture("refused").join(name);
        let error = Series::read(&path, &ReadOptions::default()).expect_err(name);
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(message.starts_with(&format!("{}: ", path.display())), "{message}");
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn lookalikes_of_times_and_closes_are_refused() {
    for (text, part) in [
        ("year,month,day,close\n2024,1,2,10\n2024,13,3,11\n", "line 3: \"2024-13-3\""),
        ("date,close\n01/01/2024,10\n02/01/2024,11\n03/01/2024,12\n", "--time-format"),
        ("date,close\n2024-01-30,10\n2024-01-31,11\n2024-02,12\n", "line 4"),
        ("time,close\n2024-01-02 09:30 IST,10\n", "--time-format"),
        ("time,close\n2024010210,10\n2024010211,11\n", "--time-format"),
        ("a,b,c\n2024-01-02,10,11\n", "--price-column"),
        ("10,5\n11,25\n12,5\n", "--price-column"),
        ("2024-13-45,10\n2024-01-02,11\n2024-01-03,12\n", "line 1"),
    ] {
        assert_refused(text, &ReadOptions::default(), part);
    }
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    let text = "Title\n\ntime,note,close\n2024-01-02,\"a\nb\",10\n\n2024-01-03,c,0\n";
    for line_end in ["\n", "\r\n", "\r"] {
        assert_refused(text.replace('\n', line_end), &ReadOptions::default(), "line 7:");
    }
}

#[test]
fn a_binary_file_cut_anywhere_is_refused() {
    for name in ["snappy.parquet", "integers.feather"] {
        let bytes = fs::read(fixture("accepted").join(name)).unwrap();
        for length in 8..bytes.len() {
            assert_refused(&bytes[..length], &ReadOptions::default(), "truncated or damaged");
        }
    }
}

#[test]
fn a_stream_may_end_without_its_marker_but_not_within_a_message() {
    let bytes = fs::read(fixture("accepted/stream.arrows")).unwrap();
    let bars =
        |length: usize| Some(read_bytes(&bytes[..length], &ReadOptions::default()).ok()?.closes().len());
    // Once after each batch, of which the third has no price. The last eight bytes are the marker.
    assert_eq!((8..=bytes.len() - 8).filter_map(bars).collect::<Vec<_>>(), [2, 3, 3]);
    assert_eq!([bars(bytes.len() - 8), bars(bytes.len())], [Some(3); 2]);
}

#[test]
fn options_that_fit_nothing_are_refused() {
    let text = "time,close\n2024-01-02,10\n";
    assert_refused(
        text,
        &options("", "bid", ""),
        "\"bid\" matches no column; give a name or number from: 1 \"time\"",
    );
    assert_refused(text, &options("3", "", ""), "--time-column \"3\" matches no column");
    assert_refused(text, &options("1", "time", ""), "the same column");
    assert_refused(text, &options("", "", "weeks"), "--time-format \"weeks\" is unknown");
    assert_refused(
        text,
        &options("", "", "%d.%m.%Y"),
        "line 2: \"2024-01-02\" in column \"time\" does not fit",
    );
}

#[test]
fn a_missing_file_is_named() {
    let error = Series::read("absent.csv", &ReadOptions::default()).unwrap_err();
    assert!(error.to_string().starts_with("absent.csv: cannot be read"));
}

#[test]
fn a_column_that_tells_two_rows_at_one_time_apart_is_named() {
    let rows = (0..3000)
        .map(|bar| format!("7,EQ,{},{}.5\n", 1_700_000_040 + 60 * bar, 10 + bar))
        .collect::<String>();
    for (clash, part) in
        [("7,BL", "--symbol-column 'Kind' --symbol EQ"), ("8,EQ", "\"Permit\" is 7 in one and 8")]
    {
        let text = format!("Permit,Kind,Date,Close\n{rows}{clash},1700150040,1.5\n");
        assert_refused(text, &ReadOptions::default(), part);
    }
}

#[test]
fn an_id_is_never_a_symbols_prices() {
    let rows = (1..=28).map(|day| format!("202401{day:02},70001,11,{day}.5,{day}.25\n")).collect::<String>();
    let mut options = ReadOptions::default();
    options.symbol = Some("all".into());
    assert_refused(
        format!("DATE,PERMIT,CODE2,AMT,WORTH\n{rows}"),
        &options,
        "cannot tell which column holds the close",
    );
}

#[test]
fn a_date_past_the_limit_says_so_even_on_the_last_row() {
    for last in ["9999-12-31", "1600-01-01", "99991231", "12/31/2999"] {
        let text = format!("date,close\n2024-01-02,10\n2024-01-03,11\n{last},12\n");
        assert_refused(text, &ReadOptions::default(), "outside the limit of the years 1678 to 2261");
    }
}
