//! Value lists: `6,9,14`, `6..200`, `6..200:2` and `6..200/80`.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::limits::{MAX_BARS, MAX_BATCH, MAX_COMBOS, MAX_LENGTH, PRICES, SIZES};

const FORMS: &str = "write 6,9,14 or 6..200 or 6..200:2 (a step) or 6..200/80 (a count)";

pub fn lengths(text: &str) -> Result<Vec<f64>> {
    Domain { whole: true, ..Domain::new("length", Least::AboveZero, MAX_LENGTH.into()) }.parse(text)
}

/// In rising order. A bare range doubles and keeps both ends.
pub fn batches(text: &str) -> Result<Vec<usize>> {
    let domain = Domain {
        whole: true,
        doubles: true,
        ..Domain::new("batch size", Least::AboveZero, MAX_BATCH.into())
    };
    let mut batches: Vec<usize> = domain.parse(text)?.into_iter().map(|value| value as usize).collect();
    batches.sort_unstable();
    Ok(batches)
}

/// Percentages, in which `none` is infinite.
pub fn stops(text: &str) -> Result<Vec<f64>> {
    Domain { takes_none: true, ..Domain::new("percentage", Least::AboveZero, 1e6) }
        .parse(&text.replace('%', ""))
}

pub fn fees(text: &str) -> Result<Vec<f64>> {
    Domain::new("fee", Least::Any, f64::MAX).parse(&text.replace('%', ""))
}

pub fn sizes(text: &str) -> Result<Vec<f64>> {
    if text.contains('%') {
        return Err(Error::usage("a size is a share of the balance, so write 0.5 for 50%"));
    }
    let sizes = Domain::new("size", Least::Any, f64::MAX).parse(text)?;
    match sizes.iter().find(|size| !SIZES.contains(size)) {
        Some(size) => Err(Error::usage(format!(
            "{size} is not between {} and {}; a size is a share of the balance, such as 0.5 for half",
            SIZES.start(),
            SIZES.end()
        ))),
        None => Ok(sizes),
    }
}

pub fn delays(text: &str) -> Result<Vec<f64>> {
    Domain { whole: true, ..Domain::new("delay", Least::Zero, f64::MAX) }.parse(text)
}

/// In bars, in which `none` is infinite.
pub fn holds(text: &str) -> Result<Vec<f64>> {
    Domain {
        whole: true,
        takes_none: true,
        ..Domain::new("number of bars", Least::AboveZero, MAX_BARS as f64)
    }
    .parse(text)
}

/// Whether a stop or a size is an expression, and not a list.
pub fn is_expression(text: &str) -> bool {
    let is_name = |word: &str| !["", "e", "none", "nan", "inf"].contains(&word.to_lowercase().as_str());
    text.split(|c: char| !c.is_alphabetic()).any(is_name)
}

pub fn numbers(text: &str) -> Result<Vec<f64>> {
    Domain::new("number", Least::Any, *PRICES.end()).parse(text)
}

#[derive(Clone, Copy)]
enum Least {
    Any,
    Zero,
    AboveZero,
}

struct Domain {
    noun: &'static str,
    least: Least,
    /// In size.
    most: f64,
    whole: bool,
    doubles: bool,
    takes_none: bool,
}

impl Domain {
    fn new(noun: &'static str, least: Least, most: f64) -> Self {
        Self { noun, least, most, whole: false, doubles: false, takes_none: false }
    }

    /// In the order given, without repeats.
    fn parse(&self, text: &str) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for item in text.split(',') {
            values.extend(self.item(item.trim())?);
            check_count(values.len() as f64, text)?;
        }
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.to_bits()));
        Ok(values)
    }

    fn item(&self, item: &str) -> Result<Vec<f64>> {
        if self.takes_none && item.eq_ignore_ascii_case("none") {
            return Ok(vec![f64::INFINITY]);
        }
        let Some((first, rest)) = item.split_once("..") else {
            return Ok(vec![self.value(item)?]);
        };
        if rest.starts_with('.') {
            return Err(Error::usage(format!("{item:?} has too many dots; {FORMS}")));
        }
        let (last, spacing) = rest.split_at(rest.find([':', '/']).unwrap_or(rest.len()));
        let (first, last) = (self.value(first)?, self.value(last)?);
        if first > last {
            return Err(Error::usage(format!("{item:?} runs backwards; write {last}..{first}")));
        }
        let (step, count) = if let Some(count) = spacing.strip_prefix('/') {
            let count = positive(count, "count", true)?;
            ((last - first) / (count - 1.0).max(1.0), count)
        } else if spacing.is_empty() && self.doubles {
            let doubling = std::iter::successors(Some(first), |value| Some(value * 2.0));
            return Ok(doubling.take_while(|&value| value < last).chain([last]).collect());
        } else if spacing.is_empty() && (last - first).fract() != 0.0 {
            return Err(Error::usage(format!(
                "{item:?} needs a step or a count, as in {item}:0.1 or {item}/4"
            )));
        } else {
            let step =
                spacing.strip_prefix(':').map_or(Ok(1.0), |step| positive(step, "step", self.whole))?;
            // The allowance keeps the end of a range such as 0.1..0.3:0.1.
            (step, ((last - first) / step + 1e-9).floor() + 1.0)
        };
        check_count(count, item)?;
        Ok((0..count as usize).map(|index| self.tidy(first + index as f64 * step, step)).collect())
    }

    fn value(&self, text: &str) -> Result<f64> {
        let (text, noun) = (text.trim(), self.noun);
        let value: f64 =
            text.parse().map_err(|_| Error::usage(format!("{text:?} is not a {noun}; {FORMS}")))?;
        let (is_enough, least) = match self.least {
            Least::Any => (true, ""),
            Least::Zero => (value >= 0.0, ", zero or more"),
            Least::AboveZero => (value > 0.0, " above zero"),
        };
        if !is_enough || !value.is_finite() || self.whole && value.fract() != 0.0 {
            let number = if self.whole { "whole number" } else { "finite number" };
            return Err(Error::usage(format!("a {noun} must be a {number}{least}, not {text}")));
        }
        if value.abs() > self.most {
            let most = if self.most < 1e15 { self.most.to_string() } else { format!("{:e}", self.most) };
            return Err(Error::usage(format!("{noun} {text} is past the limit of {most}")));
        }
        // Makes −0 the same value as 0.
        Ok(value + 0.0)
    }

    /// Makes 0.1 + 0.2 the 0.3, and −0.3 + 3 · 0.1 the 0, that the user would have typed.
    fn tidy(&self, value: f64, step: f64) -> f64 {
        match value {
            _ if self.whole => value.round_ties_even(),
            _ if matches!(self.least, Least::Any) && value.abs() < 1e-9 * step => 0.0,
            _ => format!("{value:.11e}").parse().unwrap_or(value),
        }
    }
}

fn positive(text: &str, noun: &'static str, whole: bool) -> Result<f64> {
    Domain { whole, ..Domain::new(noun, Least::AboveZero, f64::MAX) }.value(text)
}

fn check_count(count: f64, text: &str) -> Result<()> {
    if count > MAX_COMBOS as f64 {
        return Err(Error::usage(format!("{text:?} has more values than the limit of {MAX_COMBOS} combos")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form() {
        assert_eq!(lengths("9, 6,14,6").unwrap(), [9.0, 6.0, 14.0]);
        assert_eq!(lengths("2,6..8").unwrap(), [2.0, 6.0, 7.0, 8.0]);
        assert_eq!(lengths("6..11:2").unwrap(), [6.0, 8.0, 10.0]);
        assert_eq!(lengths("6..200/80").unwrap()[..4], [6.0, 8.0, 11.0, 13.0]);
        assert_eq!(lengths("6..8/50").unwrap(), [6.0, 7.0, 8.0]);
        assert_eq!(batches("1..61").unwrap(), [1, 2, 4, 8, 16, 32, 61]);
        assert_eq!(batches("8,1..3:1").unwrap(), [1, 2, 3, 8]);
        assert_eq!(stops("0.1..0.3:0.1,None,2%").unwrap(), [0.1, 0.2, 0.3, f64::INFINITY, 2.0]);
        assert_eq!(numbers("-0.3..0.1:0.1,-0").unwrap(), [-0.3, -0.2, -0.1, 0.0, 0.1]);
        assert_eq!(delays("0..2").unwrap(), [0.0, 1.0, 2.0]);
        assert!(stops("0.5..2").unwrap_err().to_string().contains("needs a step"));
    }

    #[test]
    fn refusals_name_the_cause() {
        for (text, cause) in [
            ("2..99999999999", "past the limit"),
            ("2..9/99999999999", "limit"),
            ("9..2", "backwards"),
            ("0", "above zero"),
            ("2.5", "whole number"),
            ("2..9:0", "step"),
            ("2...9", "dots"),
            ("6-9", "not a length"),
            ("", "not a length"),
            ("nan", "above zero"),
        ] {
            let message = lengths(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
