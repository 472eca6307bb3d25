//! Reads a rule's text piece by piece, and points at a piece that is wrong.

use super::lists::list_at;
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
    /// In a definition, the call in the user's text, which is what errors point at.
    call: Option<Place>,
}

pub fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The text before the bracket that closes one which is already open.
pub fn up_to_closing(text: &str) -> &str {
    let mut depth = 1;
    let closes = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    &text[..text.find(closes).unwrap_or(text.len())]
}

impl<'a> Cursor<'a> {
    pub fn new(setting: &'static str, text: &'a str) -> Self {
        Self { setting, text, rest: text, call: None }
    }

    /// For the definition of the function that this piece calls.
    pub fn on_definition(&self, text: &'static str, call: &str) -> Cursor<'static> {
        Cursor { call: Some(self.place(call)), ..Cursor::new(self.setting, text) }
    }

    pub fn rest(&self) -> &'a str {
        self.rest.trim_start()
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

    /// A list of numbers as it was typed, and with its times as minutes.
    pub fn list(&mut self, takes_commas: bool) -> Option<(&'a str, String)> {
        let (length, plain) = list_at(self.rest(), takes_commas)?;
        Some((self.take(|_| length), plain))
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

    /// Takes this function's name, in any case, and its opening bracket if they come next.
    pub fn accept_call(&mut self, wanted: &str) -> Option<&'a str> {
        let (before, name) = (self.rest, self.name());
        let found = name.eq_ignore_ascii_case(wanted) && self.accept('(');
        if !found {
            self.rest = before;
        }
        found.then_some(name)
    }

    /// `piece` is one that this cursor gave.
    pub fn place(&self, piece: &str) -> Place {
        if let Some(call) = &self.call {
            return call.clone();
        }
        let indent = self.text[..piece.as_ptr().addr() - self.text.as_ptr().addr()].chars().count();
        let line = self.text.replace(char::is_whitespace, " ");
        let underline = "^".repeat(piece.chars().count().max(1));
        Place { setting: self.setting, picture: format!("  {line}\n  {}{underline}", " ".repeat(indent)) }
    }

    pub fn error(&self, piece: &str, problem: &str) -> Error {
        Error::usage(self.place(piece).describe(problem))
    }

    pub fn error_here(&self, problem: &str) -> Error {
        self.error(&self.rest()[..0], problem)
    }

    /// Takes the next name or run of signs, for an error to point at.
    pub fn next_piece(&mut self) -> &'a str {
        let in_name = self.peek().is_some_and(is_in_name);
        self.take_while(|c| !c.is_whitespace() && is_in_name(c) == in_name)
    }
}
