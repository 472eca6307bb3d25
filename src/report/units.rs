//! Numbers as people read them.

use crate::measure::model::Interval;

/// With thousands separators.
pub fn count(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value <= -0.5 { "-" } else { "" }, groups.join(","))
}

/// A size from which something holds: the next whole number.
pub fn at_least_one(value: f64) -> String {
    count(value.ceil().max(1.0))
}

/// A size to two digits, since no more are known.
pub fn roughly(value: f64) -> String {
    let unit = 10f64.powf((value.max(1.0).log10().floor() - 1.0).max(0.0));
    at_least_one((value / unit).round() * unit)
}

/// A count with its noun.
pub fn several(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as f64), if number == 1 { "" } else { "s" })
}

/// Three significant digits, or all of a larger whole part.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if size.is_nan() => "undefined".into(),
        f64::INFINITY => "∞".into(),
        size if !(1e-3..1e9).contains(&size) => format!("{value:.1e}"),
        size if size >= 99.95 => count(value),
        size => format!("{value:.*}", (2.0 - (size * 1.0005).log10().floor()) as usize),
    }
}

/// As [`number`], without trailing zeros.
pub fn short(value: f64) -> String {
    let text = number(value).replace(".0e", "e");
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}

pub fn factor(value: f64) -> String {
    number(value) + if value.is_nan() { "" } else { "×" }
}

/// As [`factor`], without trailing zeros.
pub fn times(value: f64) -> String {
    format!("{}×", short(value))
}

/// To the cent, or to two digits if that takes more places.
pub fn dollars(value: f64) -> String {
    format!("${value:.*}", (1.0 - value.log10().floor()).clamp(2.0, 8.0) as usize)
}

/// From 100,000 on, as [`number`].
pub fn two_places(value: f64) -> String {
    if value.abs() < 1e5 { format!("{value:.2}") } else { number(value) }
}

/// Of a share from 0 to 1.
pub fn percent(share: f64) -> String {
    format!("{}%", number(100.0 * share))
}

pub fn signed_percent(share: f64) -> String {
    format!("{:+.1}%", 100.0 * share)
}

fn scaled(value: f64, units: &[(f64, &str)], digits: fn(f64) -> String) -> String {
    let (size, unit) =
        units.iter().find(|(size, _)| value.abs() >= 0.9995 * size).unwrap_or(&units[units.len() - 1]);
    format!("{} {unit}", digits(value / size))
}

const TIMES: [(f64, &str); 4] = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")];

pub fn seconds(value: f64) -> String {
    if value == 0.0 { "0".into() } else { scaled(value, &TIMES, number) }
}

/// As [`seconds`], with minutes and hours.
pub fn duration(value: f64) -> String {
    if value < 120.0 { seconds(value) } else { scaled(value, &[(3600.0, "h"), (60.0, "min")], number) }
}

pub fn short_seconds(value: f64) -> String {
    scaled(value, &TIMES, short)
}

/// With a metric prefix.
pub fn metric(value: f64, unit: &str) -> String {
    scaled(value, &[(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, "")], number) + unit
}

pub fn span(interval: Interval, unit: fn(f64) -> String) -> String {
    match interval.high {
        _ if interval.value.is_nan() => String::new(),
        high if high.is_finite() => format!("{} to {}", unit(interval.low), unit(high)),
        _ if interval.low.is_finite() => format!("{} or more", unit(interval.low)),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_digits_at_any_size() {
        let shown = [0.0, 0.012345, 0.99996, 6.2, -27.04, 99.96, 1234567.8, 8e-7].map(number);
        assert_eq!(shown, ["0", "0.0123", "1.00", "6.20", "-27.0", "100", "1,234,568", "8.0e-7"]);
        assert_eq!([6.2, 100.0, 1e-6].map(short), ["6.2", "100", "1e-6"]);
        assert_eq!([0.00099999, 4.5e-5, 71.0].map(seconds), ["1.00 ms", "45.0 µs", "71.0 s"]);
        assert_eq!(metric(5.06e10, "FLOP/s"), "50.6 GFLOP/s");
    }
}
