//! Numbers as people write them: with currency signs, thousands separators and either decimal mark.

use super::cell::{Readings, cell, split_digits};

/// The conventions of a number's [`Readings`], by decimal mark.
pub const POINT: usize = 0;
pub const COMMA: usize = 1;

/// U+FFFD stands for the `€`, `£` or no-break space of a file in a legacy encoding.
const CURRENCY_SIGNS: &str = "$€£¥￥₹₩₽₺₿₪₫₴฿\u{fffd}";
const CURRENCY_NAMES: [&str; 15] =
    ["USDT", "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "US$", "HK$", "R$", "A$", "C$", "kr", "zł"];
const THOUSANDS_GAPS: &str = " \u{a0}\u{202f}\u{2009}'’\u{fffd}";

/// A cell's value with a decimal point and with a decimal comma, each correctly rounded.
#[inline(always)]
pub fn readings(text: &[u8]) -> Readings<f64> {
    let Some(value) = fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan()) else {
        return decorated(&String::from_utf8_lossy(text));
    };
    match split_digits(text) {
        (_, []) => [Some(value); 2],
        ([b'1'..=b'9', more @ ..], [b'.', _, _, _]) if more.len() <= 2 => {
            let may_be_thousands = text[text.len() - 3..].iter().all(u8::is_ascii_digit);
            [Some(value), may_be_thousands.then(|| (value * 1000.0).round())]
        }
        (_, [b'.', ..]) => [Some(value), None],
        (_, rest) => [Some(value), (!rest.contains(&b'.')).then_some(value)],
    }
}

/// As [`readings`], where values may be negative or truth values. `-1.234` reads both ways, as `1.234` does.
#[inline(always)]
pub fn signed_readings(text: &[u8]) -> Readings<f64> {
    match text {
        [sign @ (b'-' | b'+'), size @ ..] if size.first().is_some_and(u8::is_ascii_digit) => {
            readings(size).map(|size| size.map(|size| if *sign == b'-' { -size } else { size }))
        }
        [b't' | b'T' | b'f' | b'F', ..] => [truth_value(text); 2],
        _ => readings(text),
    }
}

/// A cell's value under either convention, for guesses about a column.
pub fn rough_value(text: &str) -> Option<f64> {
    let [point, comma] = readings(cell(text.as_bytes()));
    point.or(comma)
}

/// 1 for `true` and 0 for `false`, in any case.
pub fn truth_value(text: &[u8]) -> Option<f64> {
    [&b"false"[..], b"true"].iter().position(|word| text.eq_ignore_ascii_case(word)).map(|value| value as f64)
}

#[inline(never)]
fn decorated(text: &str) -> Readings<f64> {
    let is_padding = |c: char| c.is_whitespace() || CURRENCY_SIGNS.contains(c);
    let (sign, text) = text.strip_prefix(['-', '−']).map_or((1.0, text), |rest| (-1.0, rest));
    let unnamed = CURRENCY_NAMES.iter().find_map(|name| text.strip_prefix(name).or(text.strip_suffix(name)));
    let text = unnamed.unwrap_or(text).trim_matches(is_padding);
    [('.', ','), (',', '.')].map(|(mark, separator)| Some(sign * with_marks(text, mark, separator)?))
}

fn with_marks(text: &str, mark: char, separator: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split(|c| c == separator || THOUSANDS_GAPS.contains(c)).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // India groups by twos above the first thousand.
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && middle.iter().all(|group| group.len() == middle[0].len() && matches!(group.len(), 2 | 3))
            && last.len() == 3;
        is_grouped.then_some(())?;
    }
    fast_float2::parse(format!("{}.{fraction}", groups.concat())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_under_each_decimal_mark() {
        for (text, expected) in [
            ("12", [Some(12.0), Some(12.0)]),
            ("0.125", [Some(0.125), None]),
            ("1.005", [Some(1.005), Some(1005.0)]),
            ("1.5e3", [Some(1500.0), None]),
            ("1,234", [Some(1234.0), Some(1.234)]),
            ("1,5E-03", [None, Some(0.0015)]),
            ("US$ 1,234.50", [Some(1234.5), None]),
            ("1.234,5 €", [None, Some(1234.5)]),
            ("1\u{a0}234,5", [None, Some(1234.5)]),
            ("1'234.5", [Some(1234.5), None]),
            ("12,34,567.8", [Some(1234567.8), None]),
            ("-$5", [Some(-5.0), Some(-5.0)]),
            ("9007199254740993.0000001", [Some(9007199254740994.0), None]),
            ("1,23,4", [None, None]),
            ("01.02.2024", [None, None]),
            ("12.5K", [None, None]),
            ("$", [None, None]),
        ] {
            assert_eq!(readings(cell(text.as_bytes())), expected, "{text}");
        }
    }
}
