//! One value of a table, in any format.

use crate::market::time::{time_text, timestamp};

/// How spreadsheets, databases and data frames write a missing value.
const MISSING: [&str; 12] =
    ["null", "nan", "-nan", "na", "n/a", "<na>", "nat", "none", "\\n", "-", "--", "."];
/// How a spreadsheet's errors start. Data vendors' add-ins give a reason after the first.
const ERRORS: [&str; 8] = ["#n/a", "#name?", "#value!", "#div/0!", "#ref!", "#num!", "#null!", "#spill!"];
/// Stands for a time in a binary file that is past the limits.
pub const OUT_OF_RANGE: &str = "<out of range>";

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Blank,
    /// Trimmed, and left as bytes: only the cells that are used need to be valid text.
    Text(&'a [u8]),
    Integer(i64),
    Float(f64),
    /// Nanoseconds since the Unix epoch.
    Instant(i64),
    /// Nanoseconds since midnight.
    Clock(i64),
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub fn from_text(text: &'a [u8]) -> Self {
        let text = text.trim_ascii();
        if !matches!(text, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]) && is_missing(text) {
            Self::Blank
        } else {
            Self::Text(text)
        }
    }

    /// `NA` and `NAN` are tickers too.
    pub fn from_symbol(text: &'a [u8]) -> Self {
        match text.trim_ascii() {
            ticker @ (b"NA" | b"NAN") => Self::Text(ticker),
            _ => Self::from_text(text),
        }
    }

    #[inline(always)]
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Blank)
    }

    pub fn from_float(value: f64) -> Self {
        if value.is_nan() { Self::Blank } else { Self::Float(value) }
    }

    /// The cell as a text file would hold it.
    pub fn text(self) -> String {
        match self {
            Self::Blank => String::new(),
            Self::Text(text) => String::from_utf8_lossy(text).into_owned(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => value.to_string(),
            Self::Instant(time) => time_text(time),
            Self::Clock(time) => format!("{:.9}", jiff::tz::Offset::UTC.to_datetime(timestamp(time)).time()),
        }
    }

    pub fn quoted(self) -> String {
        quoted(&self.text())
    }
}

fn is_missing(text: &[u8]) -> bool {
    let starts_with =
        |word: &&str| text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    text.is_empty()
        || MISSING.iter().any(|word| word.len() == text.len() && starts_with(word))
        || text[0] == b'#' && ERRORS.iter().any(starts_with)
}

/// Text from a file, made short and harmless enough for a terminal.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 48;
    let shown: String = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    let rest = if text.chars().nth(LONGEST).is_some() { "…" } else { "" };
    format!("\"{shown}{rest}\"")
}

/// The value of a run of at most 19 digits.
#[inline(always)]
pub fn digits_value(digits: &[u8]) -> Option<i64> {
    if !(1..=19).contains(&digits.len()) {
        return None;
    }
    let (mut value, mut rest) = (0, digits);
    while let Some((eight, after)) = rest.split_first_chunk() {
        (value, rest) = (value * 100_000_000 + eight_digits(*eight)?, after);
    }
    for byte in rest {
        value = value * 10 + u64::from(byte.checked_sub(b'0').filter(|&digit| digit < 10)?);
    }
    value.try_into().ok()
}

/// Eight digits at once: neighbours merge into pairs, then fours, then one number.
#[inline(always)]
fn eight_digits(bytes: [u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(bytes) ^ (0x30 * EACH_BYTE);
    // A byte above 9 has a high nibble, or gains one by adding 6.
    ((digits | digits.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE) == 0).then_some(())?;
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(fours % (1 << 32) * 10_000 + (fours >> 32))
}

/// Splits text after its leading digits.
#[inline(always)]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// The digits after a decimal mark, in billionths.
pub fn billionths(digits: &[u8]) -> Option<i64> {
    let kept = &digits[..digits.len().min(9)];
    Some(digits_value(kept)? * 10_i64.pow(9 - kept.len() as u32))
}
