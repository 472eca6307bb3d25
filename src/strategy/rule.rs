//! Parses a rule such as `sma(5..50) > sma(20..200:5)`.

use super::{Average, values};
use crate::error::{Error, Result};

/// One side of the comparison.
#[derive(Clone, Debug)]
pub struct Operand {
    pub average: Average,
    /// `None` stands for `n`.
    pub lengths: Option<Vec<u32>>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// In the order typed.
    pub operands: [Operand; 2],
    pub long_when_greater: bool,
}

impl Rule {
    pub fn parse(text: &str) -> Result<Self> {
        let mut cursor = Cursor { text, rest: text };
        let first = cursor.operand()?;
        let comparison = cursor.take_while(|c| matches!(c, '<' | '>' | '='));
        if !matches!(comparison, "<" | ">") {
            return Err(cursor.error_over(comparison, "expected < or >"));
        }
        let second = cursor.operand()?;
        match cursor.take_while(|_| true) {
            "" => Ok(Self { operands: [first, second], long_when_greater: comparison == ">" }),
            extra => Err(cursor.error_over(extra, "a rule compares two averages and ends there")),
        }
    }
}

struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn operand(&mut self) -> Result<Operand> {
        let name = self.take_while(char::is_alphanumeric);
        let average = Average::named(name).ok_or_else(|| {
            let known = Average::names().collect::<Vec<_>>().join(", ");
            self.error_over(name, &format!("expected an average: {known}"))
        })?;
        self.expect('(')?;
        let list = self.take_while(|c| !matches!(c, ')' | '<' | '>'));
        let lengths = match list.trim() {
            "n" | "N" => None,
            _ => Some(values::lengths(list).map_err(|error| self.error_over(list, &error.to_string()))?),
        };
        self.expect(')')?;
        Ok(Operand { average, lengths })
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let (taken, rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
        self.rest = rest;
        taken
    }

    fn expect(&mut self, wanted: char) -> Result<()> {
        self.rest = self.rest.trim_start();
        self.rest = self
            .rest
            .strip_prefix(wanted)
            .ok_or_else(|| self.error_over("", &format!("expected {wanted}")))?;
        Ok(())
    }

    /// Underlines the text that was taken last.
    fn error_over(&self, taken: &str, problem: &str) -> Error {
        let width = taken.chars().count();
        let indent = self.text.chars().count() - self.rest.chars().count() - width;
        Error::usage(format!(
            "{problem}\n  {}\n  {}{}",
            self.text,
            " ".repeat(indent),
            "^".repeat(width.max(1))
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_lists_and_n() {
        let rule = Rule::parse(" SMA (5..7)>hma3( n ) ").unwrap();
        assert!(rule.long_when_greater);
        assert_eq!(rule.operands[0].lengths, Some(vec![5, 6, 7]));
        assert_eq!((rule.operands[1].average.name(), &rule.operands[1].lengths), ("hma3", &None));
    }

    #[test]
    fn a_typo_is_underlined() {
        for (text, underline) in [
            ("sma(5) > smaa(9)", "         ^^^^"),
            ("sma(5) >= sma(9)", "       ^^"),
            ("sma(5 > sma(9)", "      ^"),
            ("sma(5..x) < sma(9)", "    ^^^^"),
            ("sma(5) < sma(9) é", "                ^"),
            ("", "^"),
        ] {
            let message = Rule::parse(text).unwrap_err().to_string();
            assert!(message.ends_with(&format!("\n  {text}\n  {underline}")), "{message}");
        }
    }
}
