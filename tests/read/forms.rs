//! Times, ticks and encodings as exchanges and vendors write them.

use roofline::ReadOptions;

use crate::read_bytes;

fn times_with(text: impl AsRef<[u8]>, options: &ReadOptions) -> Vec<String> {
    let series = read_bytes(text, options).unwrap_or_else(|error| panic!("{error}"));
    series
        .times()
        .iter()
        .map(|&time| jiff::Timestamp::from_nanosecond(time.into()).unwrap().to_string())
        .collect()
}

fn times(text: &str) -> Vec<String> {
    times_with(text, &ReadOptions::default())
}

#[test]
fn every_form_of_a_minute_gives_the_same_times() {
    for text in [
        "id,price,time\n4400000000,10.5,1710408600000\n4400000001,11,1710408660000\n",
        "index,date,close\n4400000000,2024-03-14 09:30,10.5\n4400000001,2024-03-14 09:31,11\n",
        "date,time,close\n2024-03-14,20240314093000000,10.5\n2024-03-14,20240314093100000,11\n",
        "time,close\n20240314093000000000,10.5\n20240314093100000000,11\n",
        "date,time,close\n20240314,93000000,10.5\n20240314,93100000,11\n",
        "2024/03/14,0930,10,12,9,10.5,7\n2024/03/14,0931,10,12,9,11,7\n",
        "03/14/2024,930,10,12,9,10.5,7\n03/14/2024,931,10,12,9,11,7\n",
        "time,close\n1710408600000,10.5\n1710408660000000,11\n",
        "time,close\n1710408600,10.5\n1710408660000,11\n",
        "Year,Month,Day,Hour,Minute,Close\n2024,3,14,9,30,10.5\n2024,3,14,9,31,11\n",
        "day,month,year,time,close\n14,Mar,2024,09:30,10.5\n14,Mar,2024,09:31,11\n",
        "time,close\n2024-03-14 03:30 CST,10.5\n2024-03-14 04:31 CDT,11\n",
        "time,close\n2024-03-14 12:30 MSK,10.5\n2024-03-14 10:31 BST,11\n",
        "[[1710408600000,10,12,9,10.5,7],[1710408660000,10,12,9,11,7]]",
        r#"{"ticker":"X","results":[{"t":1710408600000,"o":1,"c":10.5},{"t":1710408660000,"o":1,"c":11}]}"#,
        r#"{"columns":["Date","Close","High","Low","Open"],"data":[[1710408600000,10.5,12,9,10],[1710408660000,11,12,9,10]]}"#,
        r#"{"columns":[["Close","X"],["Open","X"]],"index":[1710408600000,1710408660000],"data":[[10.5,10],[11,10]]}"#,
        r#"{"table":{"column_names":["open","close","time"],"data":[[10,10.5,1710408600],[10,11,1710408660]]}}"#,
        "Date,PX_CLOSE_1D,PX_LAST\n2024-03-14 09:30,10,10.5\n2024-03-14 09:31,10.5,11\n",
        "Date,Yest Close,Last\n2024-03-14 09:30,10,10.5\n2024-03-14 09:31,10.5,11\n",
        r#"{"s":"ok","t":[1710408600,1710408660],"o":[1,1],"c":[10.5,11]}"#,
        "{\"time\":\"2024-03-14T09:30Z\",\"close\":\"10.5\"}\n{\"time\":\"2024-03-14T09:31Z\",\"close\":\"11\"}\n",
    ] {
        assert_eq!(times(text), ["2024-03-14T09:30:00Z", "2024-03-14T09:31:00Z"], "{text}");
        assert_eq!(read_bytes(text, &ReadOptions::default()).unwrap().closes(), [10.5, 11.0], "{text}");
    }
}

#[test]
fn a_serial_number_in_front_is_not_the_time() {
    let text = "4400000000,10.5,0.1,1.05,1710408600000,True\n4400000001,11,0.2,2.2,1710408660000,False\n";
    assert_eq!(
        times_with(text, &crate::options("", "2", "")),
        ["2024-03-14T09:30:00Z", "2024-03-14T09:31:00Z"]
    );
    let seconds = "1710408600,10,12,9,10.5,1710408600999\n1710408601,10,12,9,11,1710408601999\n";
    assert_eq!(times(seconds)[0], "2024-03-14T09:30:00Z");
}

#[test]
fn the_unit_may_change_far_below_the_sample() {
    let row =
        |bar: i64| format!("{},10.5\n", (1_735_000_000 + bar) * if bar < 60_000 { 1000 } else { 1_000_000 });
    let series = read_bytes((0..90_000).map(row).collect::<String>(), &ReadOptions::default()).unwrap();
    assert!(series.times().iter().copied().eq((0..90_000).map(|bar| (1_735_000_000 + bar) * crate::SECOND)));
}

#[test]
fn every_form_of_a_month_starts_it() {
    for [december, january] in [
        ["2023-12", "2024-01"],
        ["2023M12", "2024M1"],
        ["Dec 2023", "January 2024"],
        ["12/2023", "1/2024"],
        ["202312", "202401"],
        ["12/01/2023", "01/01/2024"],
        ["01/12/2023", "01/01/2024"],
    ] {
        let text = format!("Month,Close\n{december},10.5\n{january},11\n");
        assert_eq!(times(&text), ["2023-12-01T00:00:00Z", "2024-01-01T00:00:00Z"], "{text}");
    }
    assert_eq!(times("year,month,close\n2023,12,10.5\n"), ["2023-12-01T00:00:00Z"]);
    assert_eq!(times("2023,12,4,10.5\n2023,12,5,11\n")[1], "2023-12-05T00:00:00Z");
}

#[test]
fn moscow_was_four_hours_ahead_from_2011_to_2014() {
    let text = "time,close\n2011-03-26 12:00 MSK,1\n2011-03-27 12:00 MSK,1\n2014-10-25 12:00 MSK,1\n2014-10-26 12:00 MSK,1\n";
    assert_eq!(times(text).iter().map(|time| &time[11..13]).collect::<Vec<_>>(), ["09", "08", "08", "09"]);
}

#[test]
fn a_named_encoding_is_read_and_unreadable_names_suggest_it() {
    let (bytes, ..) = encoding_rs::SHIFT_JIS.encode("日付,終値,始値\n2024/01/02,10.5,10\n");
    let mut options = ReadOptions::default();
    assert!(read_bytes(&bytes, &options).unwrap_err().to_string().contains("--encoding"));
    options.encoding = Some("shift_jis".into());
    assert_eq!(read_bytes(&bytes, &options).unwrap().closes(), [10.5]);
    options.encoding = Some("klingon".into());
    assert!(read_bytes(&bytes, &options).unwrap_err().to_string().contains("is unknown"));
}

#[test]
fn ticks_at_one_time_run_the_way_that_the_file_does() {
    let text = "time,last\n2024-03-14 09:31:05,14\n2024-03-14 09:30:59,13\n2024-03-14 09:30:59,11\n2024-03-14 09:30:02,12\n";
    let mut options = ReadOptions::default();
    assert!(read_bytes(text, &options).unwrap_err().to_string().contains("--resample"));
    options.resample = Some("1m".into());
    assert_eq!(times_with(text, &options), ["2024-03-14T09:30:00Z", "2024-03-14T09:31:00Z"]);
    assert_eq!(read_bytes(text, &options).unwrap().closes(), [13.0, 14.0]);
    let oldest_first: Vec<&str> = text.lines().skip(1).collect::<Vec<_>>().into_iter().rev().collect();
    assert_eq!(
        read_bytes(format!("time,last\n{}", oldest_first.join("\n")), &options).unwrap().closes(),
        [13.0, 14.0]
    );
}

#[test]
fn the_remedy_for_a_last_price_of_zero_works() {
    let text = "<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\n2024.03.14\t09:30:00.000\t99.74\t99.76\t0.00\n";
    assert!(
        read_bytes(text, &ReadOptions::default()).unwrap_err().to_string().ends_with("--price-column BID")
    );
    assert_eq!(read_bytes(text, &crate::options("", "BID", "")).unwrap().closes(), [99.74]);
}

#[test]
fn a_trades_quantities_are_not_taken_for_a_bar() {
    let text = "4400000000,10.5,0.1,1.05,1710408600000,True\n4400000001,11,0.2,2.2,1710408660000,False\n";
    assert!(read_bytes(text, &ReadOptions::default()).unwrap_err().to_string().contains("--price-column"));
}

#[test]
fn a_close_that_repeats_another_a_bar_later_is_refused() {
    let rows: Vec<String> = (1..9).map(|day| format!("2024-03-0{day},{},{}\n", 10 + day, 11 + day)).collect();
    for rows in [rows.concat(), rows.into_iter().rev().collect()] {
        let message = read_bytes(format!("date,Last Close,Price\n{rows}"), &ReadOptions::default())
            .unwrap_err()
            .to_string();
        assert!(message.contains("may be the previous close"), "{message}");
    }
}

#[test]
fn na_is_a_symbol() {
    let text = "symbol,date,close\nNA,2024-03-14,10\nRY,2024-03-14,100\nNA,2024-03-15,11\nRY,2024-03-15,NA\n";
    let mut options = ReadOptions::default();
    assert!(read_bytes(text, &options).unwrap_err().to_string().contains("NA"));
    options.symbol = Some("NA".into());
    assert_eq!(read_bytes(text, &options).unwrap().closes(), [10.0, 11.0]);
}
