//! Columns besides the close.

use roofline::{ErrorKind, ReadOptions, Series};

use crate::read_bytes;

fn asking_for(name: &str) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.columns = vec![name.into()];
    options
}

#[test]
fn a_fault_matters_only_in_a_column_that_is_read() {
    for (last_row, part) in [
        ("2024-01-03,11,lots", "line 3: \"lots\" in column \"Volume\" is not a number"),
        ("2024-01-03,11,-inf", "line 3: \"-inf\" in column \"Volume\" is outside -1e50 to 1e50"),
        ("2024-01-03,11,2e50", "line 3: \"2e50\" in column \"Volume\" is outside"),
        ("2024-01-03,11,\"1,5\"", "line 3 has \"1,5\", which needs a decimal comma"),
        ("2024-01-02,10,6", "line 3: the volume at 2024-01-02T00:00:00Z is 6, but line 2 has 5.5"),
        ("2024-01-02,10,", "is blank, but line 2 has 5.5"),
    ] {
        let text = format!("date,close,Volume\n2024-01-02,10,5.5\n{last_row}\n");
        let error = read_bytes(&text, &asking_for("volume")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains(part), "{error}");
        read_bytes(&text, &asking_for("absent")).unwrap();
    }
}

#[test]
fn two_columns_of_one_name_are_refused() {
    let text = |header: &str| format!("date,close,{header}\n2024-01-02,10,1,2\n");
    let message = read_bytes(text("Size,SIZE"), &asking_for("size")).unwrap_err().to_string();
    assert!(message.contains("several columns may be \"size\": 3 \"Size\", 4 \"SIZE\""), "{message}");
    read_bytes(text("Change,Change %"), &asking_for("change")).unwrap();
}

#[test]
fn an_added_column_is_checked() {
    let add = |name, values| Series::new("s", vec![0, 1], vec![1.0, 2.0]).unwrap().with_column(name, values);
    add("x", vec![f64::NAN, -1e50]).unwrap();
    for (name, values, part) in [
        ("x", vec![1.0], "1 values for 2 bars"),
        ("x", vec![1.0, f64::INFINITY], "inf at bar 1"),
        ("%", vec![1.0, 1.0], "a letter or a digit"),
    ] {
        let message = add(name, values).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn columns_may_be_named_in_order() {
    let mut options = roofline::ReadOptions::default();
    (options.column_names, options.columns) = (Some("time, low,high,open,close".into()), vec!["open".into()]);
    for header in ["", "a,b,c,d,e,f\n"] {
        let series = crate::read_bytes(format!("{header}1704153600,9,12,10,11,5\n"), &options).unwrap();
        assert_eq!((series.closes(), crate::column(&series, "open")), (&[11.0][..], vec![10.0]));
    }
    let error = crate::read_bytes("1704153600,9\n", &options).unwrap_err();
    assert!(error.to_string().contains("--columns has 5 names, but the table has 2 columns"), "{error}");
}

#[test]
fn without_a_header_the_volume_is_the_first_column_after_the_prices() {
    let mut options = roofline::ReadOptions::default();
    options.columns = vec!["volume".into()];
    // Nothing, a mean price, and an adjusted close.
    for between in
        [|_| String::new(), |close| format!("{},", close + 0.5), |close: f64| format!("{},", close / 2.0)]
    {
        let row = |bar: i32| {
            let close = f64::from(100 + bar * bar % 7);
            format!(
                "{},{close},{},{},{close},{}{},3\n",
                1_704_153_600 + 60 * bar,
                close + 1.0,
                close - 1.0,
                between(close),
                500 + bar % 3
            )
        };
        let series = crate::read_bytes((0..40).map(row).collect::<String>(), &options).unwrap();
        assert_eq!(crate::column(&series, "volume")[..3], [500.0, 501.0, 502.0]);
    }
}
