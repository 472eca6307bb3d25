//! One value of a table, as text. It stays bytes, since only the cells that are used need to be valid.

/// How spreadsheets, databases and data frames write a missing value.
const MISSING: [&str; 12] =
    ["null", "nan", "-nan", "na", "n/a", "<na>", "nat", "none", "\\n", "-", "--", "."];
/// How a spreadsheet's errors start. Data vendors' add-ins give a reason after the first.
const ERRORS: [&str; 8] = ["#n/a", "#name?", "#value!", "#div/0!", "#ref!", "#num!", "#null!", "#spill!"];

/// What a cell means under each of two conventions, if anything.
pub type Readings<T> = [Option<T>; 2];

/// A field without its padding. It is empty where the value is missing.
#[inline(always)]
pub fn cell(field: &[u8]) -> &[u8] {
    match field.trim_ascii() {
        text @ ([] | [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]) => text,
        text if is_missing(text) => &[],
        text => text,
    }
}

fn is_missing(text: &[u8]) -> bool {
    let starts_with =
        |word: &&str| text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    MISSING.iter().any(|word| word.len() == text.len() && starts_with(word))
        || text.starts_with(b"#") && ERRORS.iter().any(starts_with)
}

/// Text from a file, made short and harmless enough for a terminal.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 48;
    let shown: String = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    let rest = if text.chars().nth(LONGEST).is_some() { "…" } else { "" };
    format!("\"{shown}{rest}\"")
}

/// The value of text that is all digits.
#[inline(always)]
pub fn digits_value(digits: &[u8]) -> Option<i64> {
    atoi_simd::parse_pos::<i64, false>(digits).ok()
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
