//! One symbol out of a table of several.

use roofline::ReadOptions;

use crate::read_bytes;

fn choosing(symbol: &str) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.symbol = Some(symbol.into());
    options
}

const TABLES: [&str; 7] = [
    "date,ticker,close\n2024-01-02,AAA,1\n2024-01-02,B-B,10.5\n2024-01-03,AAA,2\n2024-01-03,b-b,11\n",
    "symbol,date,close\nAAA,2024-01-02,1\n,2024-01-03,2\nB-B,2024-01-02,10.5\n,2024-01-03,11\n",
    "Price,Close,Close,Open,Open\nTicker,AAA,B-B,AAA,B-B\nDate,,,,\n2024-01-01,3,,3,\n2024-01-02,1,10.5,1,9\n2024-01-03,2,11,1,9\n",
    "Ticker,AAA,AAA,B-B,B-B\nPrice,Open,Close,Open,Close\nDate,,,,\n2024-01-02,1,1,9,10.5\n2024-01-03,1,2,9,11\n",
    "Date,AAA,B-B\n2024-01-02,1,10.5\n2024-01-03,2,11\n",
    "Date,AAA.Close,B-B.Open,B-B.Close\n2024-01-02,1,9,10.5\n2024-01-03,2,9,11\n",
    r#"{"bars":{"AAA":[{"time":"2024-01-02","close":1}],"B-B":[{"time":"2024-01-02","close":10.5},{"time":"2024-01-03","close":11}]}}"#,
];

#[test]
fn every_layout_gives_the_symbol_that_is_asked_for() {
    for text in TABLES {
        let series = read_bytes(text, &choosing("B-B")).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(series.closes(), [10.5, 11.0], "{text}");
        assert_eq!(series.times()[0], 1_704_153_600 * crate::SECOND, "{text}");
    }
}

#[test]
fn a_refusal_names_the_symbols() {
    for (text, options) in TABLES
        .iter()
        .flat_map(|text| [ReadOptions::default(), choosing("CCC"), choosing("all")].map(|it| (text, it)))
    {
        let message = read_bytes(text, &options).unwrap_err().to_string();
        assert!(message.contains("AAA, B-B"), "{text}: {message}");
    }
}

#[test]
fn a_rolling_future_is_one_series_if_it_is_said_to_be() {
    let mut options = ReadOptions::default();
    options.symbol_column = Some("none".into());
    assert_eq!(
        read_bytes("date,symbol,close\n2024-01-02,H4,10.5\n2024-01-03,M4,11\n", &options).unwrap().closes(),
        [10.5, 11.0]
    );
}

#[test]
fn a_table_too_large_for_memory_keeps_each_symbols_rows() {
    let row = |row: usize| format!("{},{},{}.5\n", 1_700_000_000 + row / 2, ["A", "B"][row % 2], row + 1);
    let text = "time,symbol,close\n".to_owned() + &(0..700_000).map(row).collect::<String>();
    let series = read_bytes(text, &choosing("B")).unwrap();
    assert!(series.closes().iter().copied().eq((0..350_000).map(|bar| f64::from(2 * bar) + 2.5)));
}
