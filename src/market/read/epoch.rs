//! Times written as a count of seconds, or of parts of one, since 1970.

use super::cell::{billionths, digits_value, split_digits};
use crate::market::time::SECOND;

/// Each unit's name and its size in nanoseconds, largest first.
pub const UNITS: [(&str, i64); 4] = [("s", SECOND), ("ms", 1_000_000), ("us", 1_000), ("ns", 1)];

/// As seconds, smaller numbers fall before March 1973, and more likely count something else.
pub const SMALLEST_LIKELY: f64 = 1e8;

/// The largest unit that keeps every value before the year 2262, if the values look like epochs.
pub fn likely_unit(values: &[f64]) -> Option<i64> {
    let mut sizes: Vec<f64> = values.iter().map(|value| value.abs()).collect();
    sizes.sort_by(f64::total_cmp);
    let (smallest, largest) = (*sizes.first()?, *sizes.last()?);
    if largest < SMALLEST_LIKELY {
        // Made-up series count seconds from zero. Spreadsheets count days, from far above it.
        let may_be_finer = largest > 0.0 && sizes.iter().all(|size| size % 1000.0 == 0.0);
        let counts_from_zero =
            smallest == 0.0 || (smallest < 1000.0 && sizes.iter().all(|size| size % 60.0 == 0.0));
        return (counts_from_zero && !may_be_finer).then_some(SECOND);
    }
    UNITS.into_iter().map(|(_, unit)| unit).find(|&unit| largest * (unit as f64) < i64::MAX as f64)
}

/// Whether text has the six digits at most that a spreadsheet leaves of a long number.
pub fn is_rounded_by_spreadsheet(text: &str) -> bool {
    text.split_once("E+").is_some_and(|(digits, _)| digits.len() <= "1.70027".len())
}

/// From 1990 to 2100. No count falls within these in two units.
const RECENT: std::ops::Range<i64> = 631_152_000 * SECOND..4_102_444_800 * SECOND;

/// Counts of a unit of this many nanoseconds. Where that was inferred, some rows may have another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epoch {
    pub unit: i64,
    pub is_inferred: bool,
}

impl Epoch {
    /// The time of a count, which `in_unit` gives for any unit. One that is too large may be a recent time in a finer one.
    #[inline(always)]
    pub fn time(self, in_unit: impl Fn(i64) -> Option<i64>) -> Option<i64> {
        in_unit(self.unit).or_else(|| self.is_inferred.then(|| recent(in_unit))?)
    }

    pub fn name(self) -> String {
        format!("epoch {}", UNITS.iter().find(|it| it.1 == self.unit).map_or("", |it| it.0))
    }
}

#[cold]
pub fn recent(in_unit: impl Fn(i64) -> Option<i64>) -> Option<i64> {
    UNITS.into_iter().find_map(|(_, unit)| in_unit(unit).filter(|time| RECENT.contains(time)))
}

/// What a time in early 1970 would be in a coarser unit, if that is a recent time.
pub fn in_coarser_unit(time: i64) -> Option<i64> {
    (1..UNITS.len() as u32)
        .filter_map(|steps| time.checked_mul(1000_i64.pow(steps)))
        .find(|time| RECENT.contains(time))
}

pub fn from_text(text: &[u8], unit: i64) -> Option<i64> {
    // A float would lose the nanoseconds of a long fraction.
    if let (whole, [b'.' | b',', fraction @ ..]) = split_digits(text)
        && fraction.iter().all(u8::is_ascii_digit)
    {
        let fraction = billionths(fraction).unwrap_or(0) * unit / SECOND;
        return digits_value(whole)?.checked_mul(unit)?.checked_add(fraction);
    }
    let [point, comma] = super::number::readings(text);
    from_float(point.or(comma)?, unit)
}

pub fn from_float(count: f64, unit: i64) -> Option<i64> {
    (count.abs() < i64::MAX as f64).then_some(())?;
    // Below a microsecond, a float's fraction of a present-day time is rounding noise.
    let microseconds = (count.fract() * unit as f64 / 1000.0).round() as i64;
    (count as i64).checked_mul(unit)?.checked_add(microseconds * 1000)
}
