//! Value lists: `6,9,14`, `6..200`, `6..200:2` and `6..200/80`.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::limits::{MAX_BATCH, MAX_COMBOS, MAX_LENGTH};

const FORMS: &str = "write 6,9,14 or 6..200 or 6..200:2 (a step) or 6..200/80 (a count)";

pub fn lengths(text: &str) -> Result<Vec<u32>> {
    let domain = Domain { noun: "length", whole: true, most: MAX_LENGTH.into(), doubles: false };
    Ok(domain.parse(text)?.into_iter().map(|value| value as u32).collect())
}

/// In rising order. A bare range doubles and keeps both ends.
pub fn batches(text: &str) -> Result<Vec<usize>> {
    let domain = Domain { noun: "batch size", whole: true, most: MAX_BATCH.into(), doubles: true };
    let mut batches: Vec<usize> = domain.parse(text)?.into_iter().map(|value| value as usize).collect();
    batches.sort_unstable();
    Ok(batches)
}

pub fn percentages(text: &str) -> Result<Vec<f64>> {
    Domain { noun: "percentage", whole: false, most: 1e6, doubles: false }.parse(&text.replace('%', ""))
}

struct Domain {
    noun: &'static str,
    whole: bool,
    most: f64,
    doubles: bool,
}

impl Domain {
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
        Ok((0..count as usize).map(|index| self.tidy(first + index as f64 * step)).collect())
    }

    fn value(&self, text: &str) -> Result<f64> {
        let value = positive(text, self.noun, self.whole)?;
        if value > self.most {
            return Err(Error::usage(format!(
                "{} {} is past the limit of {}",
                self.noun,
                text.trim(),
                self.most
            )));
        }
        Ok(value)
    }

    /// Makes 0.1 + 0.2 the 0.3 that the user would have typed.
    fn tidy(&self, value: f64) -> f64 {
        if self.whole { value.round_ties_even() } else { format!("{value:.11e}").parse().unwrap_or(value) }
    }
}

fn positive(text: &str, noun: &str, whole: bool) -> Result<f64> {
    let text = text.trim();
    match text.parse::<f64>() {
        Ok(value) if value > 0.0 && value.is_finite() && (!whole || value.fract() == 0.0) => Ok(value),
        Ok(_) => {
            let number = if whole { "whole number" } else { "number" };
            Err(Error::usage(format!("a {noun} must be a {number} above zero, not {text}")))
        }
        Err(_) => Err(Error::usage(format!("{text:?} is not a {noun}; {FORMS}"))),
    }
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
        assert_eq!(lengths("9, 6,14,6").unwrap(), [9, 6, 14]);
        assert_eq!(lengths("2,6..8").unwrap(), [2, 6, 7, 8]);
        assert_eq!(lengths("6..11:2").unwrap(), [6, 8, 10]);
        assert_eq!(lengths("6..200/80").unwrap()[..4], [6, 8, 11, 13]);
        assert_eq!(lengths("6..8/50").unwrap(), [6, 7, 8]);
        assert_eq!(batches("1..61").unwrap(), [1, 2, 4, 8, 16, 32, 61]);
        assert_eq!(batches("8,1..3:1").unwrap(), [1, 2, 3, 8]);
        assert_eq!(percentages("0.1..0.3:0.1,2%").unwrap(), [0.1, 0.2, 0.3, 2.0]);
        assert!(percentages("0.5..2").unwrap_err().to_string().contains("needs a step"));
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
