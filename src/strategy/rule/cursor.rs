//! Reads a rule's text piece by piece, and points at a piece that is wrong.

use crate::error::Error;
use crate::setting::setting;

/// A piece of a setting's text.
#[derive(Clone, Debug)]
pub struct Place {
    setting: &'static str,
    picture: String,
}

impl Place {
    /// The problem, then the text with the piece underlined.
    pub fn describe(&self, problem: &str) -> String {
        format!("{}: {problem}\n{}", setting(self.setting), self.picture)
    }
}

pub struct Cursor<'a> {
    setting: &'static str,
    text: &'a str,
    rest: &'a str,
}

pub fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Cursor<'a> {
    pub fn new(setting: &'static str, text: &'a str) -> Self {
        Self { setting, text, rest: text }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.trim_start().chars().next()
    }

    fn take(&mut self, length: impl FnOnce(&str) -> usize) -> &'a str {
        let rest = self.rest.trim_start();
        let taken = rest[..length(rest)].trim_end();
        self.rest = &rest[taken.len()..];
        taken
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(|rest| rest.find(|c| !wanted(c)).unwrap_or(rest.len()))
    }

    /// Empty unless a name comes next.
    pub fn name(&mut self) -> &'a str {
        let starts_one = self.peek().is_some_and(|c| is_in_name(c) && !c.is_ascii_digit());
        self.take_while(|c| starts_one && is_in_name(c))
    }

    /// A value list that no bracket ends.
    pub fn numbers(&mut self) -> &'a str {
        self.take(|rest| {
            let bytes = rest.as_bytes();
            let is_exponent = |at: usize| {
                at > 0
                    && bytes[at - 1].is_ascii_digit()
                    && matches!(bytes[at..], [b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..])
            };
            let belongs = |at: usize| b"0123456789.,:/+- ".contains(&bytes[at]) || is_exponent(at);
            (0..bytes.len()).take_while(|&at| belongs(at)).count()
        })
    }

    /// Takes this character if it comes next.
    pub fn accept(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        self.take(|_| if found { wanted.len_utf8() } else { 0 });
        found
    }

    /// Takes this word, in any case, if it comes next.
    pub fn accept_word(&mut self, wanted: &str) -> bool {
        let before = self.rest;
        let found = self.name().eq_ignore_ascii_case(wanted);
        if !found {
            self.rest = before;
        }
        found
    }

    /// `piece` is one that this cursor gave.
    pub fn place(&self, piece: &str) -> Place {
        let indent = self.text[..piece.as_ptr().addr() - self.text.as_ptr().addr()].chars().count();
        let line = self.text.replace(char::is_whitespace, " ");
        let underline = "^".repeat(piece.chars().count().max(1));
        Place { setting: self.setting, picture: format!("  {line}\n  {}{underline}", " ".repeat(indent)) }
    }

    pub fn error(&self, piece: &str, problem: &str) -> Error {
        Error::usage(self.place(piece).describe(problem))
    }

    /// Takes the next name or run of signs, for an error to point at.
    pub fn next_piece(&mut self) -> &'a str {
        let in_name = self.peek().is_some_and(is_in_name);
        self.take_while(|c| !c.is_whitespace() && is_in_name(c) == in_name)
    }
}
