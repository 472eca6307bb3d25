//! Times and durations, both in nanoseconds.

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const DAY: i64 = 24 * 60 * MINUTE;
pub const WEEK: i64 = 7 * DAY;

/// The units that a duration may be written in, largest first.
pub const UNITS: [(&str, i64); 7] = [
    ("d", DAY),
    ("h", 60 * MINUTE),
    ("m", MINUTE),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// A duration in the largest unit that divides it, such as `90m`.
pub fn duration_text(duration: i64) -> String {
    let (name, size) = UNITS.into_iter().find(|(_, size)| duration % size == 0).unwrap_or(("ns", 1));
    format!("{}{name}", duration / size)
}

pub fn timestamp(time: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(time.into()).expect("jiff spans every i64 of nanoseconds")
}

/// A time in ISO 8601, UTC.
pub fn time_text(time: i64) -> String {
    timestamp(time).to_string()
}
