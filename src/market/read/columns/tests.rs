use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int64Array, RecordBatch};

use crate::error::Result;
use crate::market::Series;
use crate::market::read::ReadOptions;

const RANGES: [&str; 3] = ["open", "high", "low"];

fn read_with_close(bytes: impl AsRef<[u8]>, close: Option<&str>, columns: &[&str]) -> Result<Series> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let columns = columns.iter().map(|&name| name.into()).collect();
    Series::read(
        &file,
        &ReadOptions { columns, price_column: close.map(Into::into), ..ReadOptions::default() },
    )
}

fn read(bytes: impl AsRef<[u8]>, columns: &[&str]) -> Series {
    read_with_close(bytes, None, columns).unwrap()
}

/// With nothing for a gap, since NaN does not equal itself.
fn values(series: &Series, name: &str) -> Vec<Option<f64>> {
    series.column(name).unwrap().iter().map(|&value| (!value.is_nan()).then_some(value)).collect()
}

#[test]
fn open_high_and_low_are_found_by_role() {
    for header in [
        "",
        "Date, OPEN , High,low,Close,Open Interest\n",
        "t,o,h,l,c,v\n",
        "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>\n",
        "Date,AAPL.Open,AAPL.High,AAPL.Low,AAPL.Close,MSFT.Open\n",
        "date,1. open,2. high,3. low,4. close,52W High\n",
        "Open time,Open Price,High Price,Low Price,Close Price,Prev Open\n",
        "Date,Open,High,Low,Price,Vol.\n",
        "Datum,Eröffnung,Hoch,Tief,Schluss,Volumen\n",
        "日期,开盘,最高,最低,收盘,成交量\n",
    ] {
        let series = read(format!("{header}2024-01-02,10,12,9,11,500\n"), &RANGES);
        assert_eq!(series.ranges().expect(header), [[10.0], [12.0], [9.0]], "{header}");
    }
}

#[test]
fn without_a_header_a_low_is_not_taken_for_the_open() {
    let low_high_open_close = "1704153600,9,12,10,11\n1704153660,10.5,13,11,12\n";
    assert_eq!(read(low_high_open_close, &[]).closes(), [11.0, 12.0]);
    let fault = read_with_close(low_high_open_close, None, &["open"]).and_then(|it| it.opens().map(drop));
    assert!(fault.unwrap_err().to_string().contains("open"));
}

#[test]
fn the_open_goes_with_the_chosen_close() {
    for (header, close) in [
        ("open,close,adjOpen,adjClose", "adjClose"),
        ("A.Open,A.Close,B.Open,B.Close", "B.Close"),
        ("Open,Close,Open.1,Close.1", "Close.1"),
        ("Open,Close,Open,Close", "5"),
        ("bid.o,bid.c,mid.o,mid.c", "mid.c"),
    ] {
        let series = read_with_close(format!("date,{header}\n2024-01-02,1,2,3,4\n"), Some(close), &["open"]);
        assert_eq!(series.unwrap().opens().expect(header), [3.0], "{header}");
    }
}

#[test]
fn the_other_prices_are_scaled_with_an_adjusted_close() {
    let text = "Date,Open,High,Low,Close,Adj Close\n2024-01-04,5,6,4,5.5,5.5\n2024-01-03,10,12,8,10,\n2024-01-02,10,12,9,11,5.5\n";
    let series = read(text, &RANGES);
    assert_eq!(series.closes(), [5.5, 5.0, 5.5]);
    assert_eq!(series.ranges().unwrap(), [[5.0, 5.0, 5.0], [6.0, 6.0, 6.0], [4.5, 4.0, 4.0]]);
    let chosen = read_with_close(text, Some("Adj Close"), &RANGES).unwrap();
    assert_eq!(chosen.ranges().unwrap(), [[5.0, 5.0], [6.0, 6.0], [4.5, 4.0]]);
    assert_eq!(read_with_close(text, Some("Close"), &RANGES).unwrap().opens().unwrap(), [10.0, 10.0, 5.0]);
}

#[test]
fn only_the_asked_columns_are_read_and_all_are_listed() {
    let text = ",time,note,o,c,Buy Volume,spread\n0,2024-01-02,x,1,2,3,4\n1,2024-01-03,y,1,2,-3,oops\n";
    let series = read(text, &["buy_volume", "absent", "time", "BuyVolume", ""]);
    assert_eq!(series.column("Buy Volume").unwrap(), [3.0, -3.0]);
    assert_eq!(series.column_names(), ["open", "spread", "buy_volume"]);
    assert_eq!(["absent", "time", "spread"].map(|name| series.column(name)), [None; 3]);
    assert!(series.opens().unwrap_err().to_string().contains("was not read"));
}

#[test]
fn values_stay_with_their_bars() {
    let rows = ["2024-01-04,3,0", "2024-01-05,null,7", "2024-01-03,2,NaN", "2024-01-02,1,-1.5"];
    for order in [&[3, 2, 1, 0][..], &[0, 1, 2, 3], &[2, 0, 0, 1, 3, 2]] {
        let text: String = order.iter().map(|&row| format!("{}\n", rows[row])).collect();
        let series = read(format!("date,close,x\n{text}"), &["x"]);
        assert_eq!(values(&series, "x"), [Some(-1.5), None, Some(0.0)], "{order:?}");
    }
}

#[test]
fn a_column_that_reads_both_ways_takes_the_mark_of_the_closes() {
    for (close, expected) in [("10,5", [1234.0, -2500.0]), ("10.5", [1.234, -2.5])] {
        let series = read(format!("date;close;x\n2024-01-02;{close};1.234\n2024-01-03;11;-2.500\n"), &["x"]);
        assert_eq!(series.column("x").unwrap(), expected);
    }
}

#[test]
fn binary_files_have_columns_too() {
    let batch = RecordBatch::try_from_iter([
        ("Volume", Arc::new(Int64Array::from(vec![None, Some(7)])) as ArrayRef),
        ("time", Arc::new(Int64Array::from(vec![1_700_000_060, 1_700_000_000]))),
        ("close", Arc::new(Float64Array::from(vec![2.0, 1.0]))),
        ("open", Arc::new(Float32Array::from(vec![1.5, f32::NAN]))),
    ])
    .unwrap();
    let mut parquet = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    parquet.write(&batch).unwrap();
    let mut feather = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    feather.write(&batch).unwrap();
    for bytes in [parquet.into_inner().unwrap(), feather.into_inner().unwrap()] {
        let series = read(bytes, &["open", "volume"]);
        assert_eq!(
            [values(&series, "open"), values(&series, "volume")],
            [[None, Some(1.5)], [Some(7.0), None]]
        );
    }
}

/// Long enough to be parsed in many pieces.
fn large_file(cells: impl Fn(usize) -> String) -> String {
    let rows = (0..100_000).map(|row| format!("{};10.5;{}\n", 1_600_000_000 + 60 * row, cells(row)));
    format!("time;close;x;y\n{}", rows.collect::<String>())
}

#[test]
fn a_large_file_keeps_gaps_and_signs() {
    let text = large_file(|row| if row % 7 == 3 { format!(";{row}") } else { format!("-{row}.25;{row}") });
    let series = read(text, &["y", "x"]);
    let expected = (0..100_000).map(|row| (row % 7 != 3).then_some(-f64::from(row) - 0.25));
    assert!(values(&series, "x").into_iter().eq(expected));
    assert!(values(&series, "y").into_iter().eq((0..100_000).map(|row| Some(f64::from(row)))));
}

#[test]
fn a_large_file_leaves_an_open_decimal_mark_open() {
    let series = read(large_file(|row| if row == 99_999 { "1234,0;1" } else { "1.234;1" }.into()), &["x"]);
    assert!(series.column("x").unwrap().iter().all(|&value| value == 1234.0));
}

#[test]
fn a_large_file_passes_no_fault() {
    for fault in ["inf", "1e51", "many"] {
        let text = large_file(|row| format!("{};1", if row == 70_000 { fault } else { "1.5" }));
        let message = read_with_close(text, None, &["x"]).unwrap_err().to_string();
        assert!(message.contains(&format!("line 70002: \"{fault}\" in column \"x\"")), "{message}");
    }
}
