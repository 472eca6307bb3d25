//! The same three candles, in each layout that JSON comes in.

use roofline::ReadOptions;

use crate::{SECOND, read_bytes};

/// `T`, `O` and `C` stand for the times, opens and closes, by their places.
const LAYOUTS: [&str; 13] = [
    r#"[{"t":T0,"o":O0,"c":C0},{"c":C1,"t":T1,"o":O1,"x":[1,2]},{"t":T2,"o":O2,"c":C2}]"#,
    "{\"t\":T0,\"o\":O0,\"c\":C0}\n{\"t\":T1,\"o\":O1,\"c\":C1}\n{\"t\":T2,\"o\":O2,\"c\":C2}\n",
    r#"[[T0,O0,20,1,C0],[T1,O1,20,1,C1],[T2,O2,20,1,C2]]"#,
    r#"{"ok":true,"time":[T0,T1,T2],"open":[O0,O1,O2],"close":[C0,C1,C2],"tags":["a"]}"#,
    r#"{"Open":{"T0":O0,"T1":O1,"T2":O2},"Close":{"T0":C0,"T1":C1,"T2":C2}}"#,
    r#"{"T0":{"Open":O0,"Close":C0},"T1":{"Open":O1,"Close":C1},"T2":{"Open":O2,"Close":C2}}"#,
    r#"{"0":{"t":T0,"Open":O0,"Close":C0},"1":{"t":T1,"Open":O1,"Close":C1},"2":{"t":T2,"Open":O2,"Close":C2}}"#,
    r#"{"columns":["Open","Close"],"index":[T0,T1,T2],"data":[[O0,C0],[O1,C1],[O2,C2]]}"#,
    r#"{"schema":{"fields":[{"name":"Date"},{"name":"Open"},{"name":"Close"}],"primaryKey":["Date"]},
        "data":[{"Date":T0,"Open":O0,"Close":C0},{"Date":T1,"Open":O1,"Close":C1},{"Date":T2,"Open":O2,"Close":C2}]}"#,
    r#"{"about":{"1. kind":"daily"},"series":{"T2":{"1. open":"O2","4. close":"C2"},
        "T1":{"1. open":"O1","4. close":"C1"},"T0":{"1. open":"O0","4. close":"C0"}}}"#,
    r#"{"a":{"b":[{"meta":{"ranges":["1d","5d","1mo","1y","max"]},"timestamp":[T0,T1,T2],
        "events":{"dividends":{"T1":{"amount":0.1}}},"inner":{"q":[{"open":[O0,O1,O2],"close":[C0,C1,C2]}]}}],"error":null}}"#,
    r#"{"candles":[{"time":T0,"mid":{"o":O0,"c":C0}},{"time":T1,"mid":{"o":O1,"c":C1}},{"time":T2,"mid":{"o":O2,"c":C2}}]}"#,
    r#"[{"t":T0,"o":O0,"c":C0,"n":"NaN \" -Infinity"},{"t":T1,"o":O1,"c":C1,"n":-Infinity},
        {"t":1700000150,"o":NaN,"c":NaN,"n":Infinity},{"t":T2,"o":O2,"c":C2,"n":NaN}]"#,
];

fn filled(layout: &str) -> String {
    (0..3).fold(layout.into(), |text: String, at| {
        let values = [
            ("T", 1_700_000_040.0 + 60.0 * f64::from(at)),
            ("O", 9.5 + f64::from(at)),
            ("C", 10.25 + f64::from(at)),
        ];
        values
            .iter()
            .fold(text, |text, (name, value)| text.replace(&format!("{name}{at}"), &value.to_string()))
    })
}

#[test]
fn every_layout_gives_the_same_bars() {
    let mut options = ReadOptions::default();
    options.columns = vec!["open".into()];
    for layout in LAYOUTS {
        let mut options = options.clone();
        options.price_column = layout.contains("mid").then(|| "mid/c".into());
        let series = read_bytes(filled(layout), &options).expect(layout);
        assert_eq!(
            series.times(),
            [1_700_000_040, 1_700_000_100, 1_700_000_160].map(|it| it * SECOND),
            "{layout}"
        );
        assert_eq!(series.closes(), [10.25, 11.25, 12.25], "{layout}");
        assert_eq!(crate::column(&series, "open"), [9.5, 10.5, 11.5], "{layout}");
    }
}

#[test]
fn closes_alone_may_be_keyed_by_time() {
    for layout in [r#"{"T0":C0,"T1":C1,"T2":C2}"#, r#"{"name":"x","index":[T0,T1,T2],"data":[C0,C1,C2]}"#] {
        let series = read_bytes(filled(layout), &ReadOptions::default()).expect(layout);
        assert_eq!(
            (series.times()[0], series.closes()),
            (1_700_000_040 * SECOND, &[10.25, 11.25, 12.25][..])
        );
    }
}

#[test]
fn closes_alone_may_have_no_times() {
    assert_eq!(read_bytes("[10.5, NaN, 11]", &ReadOptions::default()).unwrap().closes(), [10.5, 11.0]);
}

#[test]
fn each_key_above_some_candles_is_a_symbol() {
    for layout in [
        r#"{"A":[[T0,1],[T1,2]],"B":[[T0,C0],[T1,C1]]}"#,
        r#"{"A":{"t":[T0],"close":[1]},"B":{"t":[T0,T1],"close":[C0,C1]}}"#,
        r#"{"A":{"columns":["close"],"index":[T0],"data":[[1]]},"B":{"columns":["close"],"index":[T0,T1],"data":[[C0],[C1]]}}"#,
    ] {
        let mut options = ReadOptions::default();
        options.symbol = Some("B".into());
        assert_eq!(read_bytes(filled(layout), &options).expect(layout).closes(), [10.25, 11.25]);
    }
}

#[test]
fn what_cannot_be_lined_up_is_refused() {
    let deep = "[{\"a\":".repeat(5000) + "1" + &"}]".repeat(5000);
    for (text, part) in [
        (filled(r#"{"Open":{"T0":1,"T1":2},"Close":{"T0":1,"T2":2}}"#), "different keys"),
        (filled(r#"{"Open":{"T0":1,"T1":2,"T2":2},"Close":{"T0":1,"T1":2}}"#), "different keys"),
        (filled(r#"[{"t":T0,"close":Infinity}]"#), "not positive and finite"),
        (filled(r#"[{"t":T0,"close":1},{"t""#), "truncated or damaged"),
        (deep, "no rows"),
    ] {
        let message = read_bytes(&text, &ReadOptions::default()).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}
