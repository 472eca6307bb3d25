//! Forms that give the same series as a clean file, and the options that settle the rest.

use roofline::{ReadOptions, Series};

use crate::{SECOND, fixture, fixtures, options, read_bytes};

/// 2024-03-12T14:30:00Z.
const START: i64 = 1_710_253_800;
const DAY: i64 = 86_400;

fn bars(text: &str, options: &ReadOptions) -> Vec<(i64, f64)> {
    let series = read_bytes(text, options).unwrap();
    series.times().iter().map(|time| time / SECOND).zip(series.closes().iter().copied()).collect()
}

fn inferred(text: &str) -> Vec<(i64, f64)> {
    bars(text, &ReadOptions::default())
}

#[test]
fn every_form_gives_the_same_three_bars() {
    for path in fixtures("accepted") {
        let series = Series::read(&path, &ReadOptions::default()).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(series.times(), [0, 1, 2].map(|day| (START + day * DAY) * SECOND), "{path:?}");
        assert_eq!(series.closes(), [1234.5, 1240.25, 999.0], "{path:?}");
        assert_eq!(series.name(), path.file_name().unwrap());
    }
}

#[test]
fn a_time_format_is_not_applied_to_typed_times() {
    for name in ["accepted/date_and_time_lz4.feather", "accepted/snappy.parquet"] {
        for format in ["s", "%d.%m.%Y", "month-first"] {
            let series = Series::read(fixture(name), &options("", "", format)).unwrap();
            assert_eq!(series.times(), [0, 1, 2].map(|day| (START + day * DAY) * SECOND), "{name} {format}");
        }
    }
}

#[test]
fn a_time_of_day_is_in_the_zone_of_its_dates_as_the_clocks_change() {
    // New York's midnights of 9 and 10 March 2024, with 10:30, 01:30 and 10:30. The clocks went forward at 02:00.
    let series = Series::read(fixture("zoned_dates.feather"), &ReadOptions::default()).unwrap();
    let expected = [-3 * DAY + 3600, -2 * DAY - 8 * 3600, -2 * DAY];
    assert_eq!(series.times(), expected.map(|after| (START + after) * SECOND));
}

#[test]
fn a_typed_time_of_day_may_end_the_day() {
    // 12 March 2024 at 14:30 and 24:00. A column that is not used has times that no clock shows.
    let series = Series::read(fixture("end_of_day.feather"), &ReadOptions::default()).unwrap();
    assert_eq!(series.times(), [START, START + 570 * 60].map(|time| time * SECOND));
}

#[test]
fn closes_alone_keep_their_order() {
    for text in
        ["10.5\n11\n", "Close\n10,5\n\n11\n", ",close\n0,10.5\n1,11\n", "0,10.5\n1,11\n", "0\n10.5\n11\n"]
    {
        assert_eq!(inferred(text), [(0, 10.5), (60, 11.0)], "{text}");
    }
}

#[test]
fn seconds_may_count_from_zero() {
    for text in ["time,close\n0,10\n300,11\n", "0,10\n300,11\n"] {
        assert_eq!(inferred(text), [(0, 10.0), (300, 11.0)]);
    }
}

#[test]
fn epochs_keep_their_sign_and_their_nanoseconds() {
    assert_eq!(inferred("time,close\n-157334400000,10\n86400000,11\n"), [(-157_334_400, 10.0), (DAY, 11.0)]);
    let series = read_bytes("time,close\n1700000000.123456789,10\n", &ReadOptions::default()).unwrap();
    assert_eq!(series.times(), [1_700_000_000_123_456_789]);
}

#[test]
fn the_last_row_of_a_long_file_settles_the_date_order_and_the_decimal_mark() {
    let row = |second| {
        format!("01/02/1970 {:02}:{:02}:{:02};1.234\n", second / 3600, second / 60 % 60, second % 60)
    };
    let open_rows: String = (0..50_000).map(row).collect();
    let first_bar = |last_row| inferred(&format!("time;close\n{open_rows}{last_row}"))[0];
    assert_eq!(first_bar("13/02/1970;1,5"), (31 * DAY, 1234.0));
    assert_eq!(first_bar("02/13/1970;1.5"), (DAY, 1.234));
}

#[test]
fn a_dropped_row_has_no_say_in_the_date_order_or_the_decimal_mark() {
    assert_eq!(inferred("time;close\n02/13/1970;\n14/01/1970;1.5\nMean;1,5\n"), [(13 * DAY, 1.5)]);
    assert_eq!(
        inferred("time;close\n02/01/1970;1\n03/01/1970;\n14/01/1970;2\n"),
        [(DAY, 1.0), (13 * DAY, 2.0)]
    );
}

#[test]
fn other_columns_settle_a_decimal_mark_that_the_closes_leave_open() {
    assert_eq!(inferred("time;open;close\n1970-01-01;151,2;151,234\n"), [(0, 151.234)]);
    assert_eq!(inferred("time;open;close\n1970-01-01;151.2;151,234\n"), [(0, 151_234.0)]);
    assert_eq!(inferred("time;close\n1970-01-01;151.234\n"), [(0, 151.234)]);
}

#[test]
fn a_column_of_small_numbers_is_not_a_time_of_day() {
    assert_eq!(inferred("date,period,close\n1970-01-02,15,10\n"), [(DAY, 10.0)]);
}

#[test]
fn a_time_of_day_may_carry_a_dummy_date() {
    assert_eq!(inferred("time,date,close\n1899-12-30 00:01:00,1970-01-02,10\n"), [(DAY + 60, 10.0)]);
}

#[test]
fn a_title_that_mentions_the_close_is_no_header() {
    assert_eq!(inferred("ABC close\n1710253800,10\n"), [(START, 10.0)]);
}

#[test]
fn columns_are_chosen_by_name_or_number() {
    let text = "Date,Settled,Adj Close,Close\n1970-01-02,1970-01-04,9,10\n";
    assert_eq!(inferred(text), [(DAY, 10.0)]);
    assert_eq!(bars(text, &options("settled", "adj_close", "")), [(3 * DAY, 9.0)]);
    assert_eq!(bars(text, &options("2", "3", "")), [(3 * DAY, 9.0)]);
}

#[test]
fn the_time_format_settles_what_is_ambiguous() {
    for (text, format, time) in [
        ("time,close\n01/02/1970,10\n", "day-first", 31 * DAY),
        ("time,close\n01/02/1970,10\n", "month-first", DAY),
        ("time,close\n60000,10\n", "ms", 60),
        ("time,close\n70-01-03,10\n", "%y-%m-%d", 2 * DAY),
        ("time,close\n1970M02,10\n", "%YM%m", 31 * DAY),
        ("date,time,close\n700102,00:01,10\n", "%y%m%d", DAY + 60),
        ("date,time,close\n700102,00:01,10\n", "%y%m%d %H:%M", DAY + 60),
        ("time,close\n1970-01-02 01h00 +0100,10\n", "%F %Hh%M %z", DAY),
    ] {
        assert_eq!(bars(text, &options("", "", format)), [(time, 10.0)], "{format}");
    }
}
