//! The grammar of rules. `docs/strategies.md` gives it.

use super::cursor::{Cursor, is_in_name};
use super::names::Names;
use super::tree::{Clause, Rule, Term};
use crate::error::Result;
use crate::limits::{MAX_CLAUSES, MAX_NESTING};
use crate::strategy::axis::Role;
use crate::strategy::line::Indicator;
use crate::strategy::values;
use crate::text::{name_key, nearest};

const JOINS: [&str; 3] = ["and", "or", "until"];

pub fn parse(setting: &'static str, text: &str, names: &mut Names) -> Result<Rule> {
    let mut parser = Parser { cursor: Cursor::new(setting, text), names, depth: 0 };
    let rule = parser.rule()?;
    parser.end(None).map(|()| rule)
}

fn suggestion(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    names: &'a mut Names,
    depth: usize,
}

impl Parser<'_> {
    fn rule(&mut self) -> Result<Rule> {
        let first = self.any()?;
        Ok(if self.cursor.accept_word("until") { Rule::Until([first, self.any()?].into()) } else { first })
    }

    fn any(&mut self) -> Result<Rule> {
        let mut rule = self.all()?;
        while self.cursor.accept_word("or") {
            rule = Rule::Or([rule, self.all()?].into());
        }
        Ok(rule)
    }

    fn all(&mut self) -> Result<Rule> {
        let mut rule = self.item()?;
        while self.cursor.accept_word("and") {
            rule = Rule::And([rule, self.item()?].into());
        }
        Ok(rule)
    }

    fn item(&mut self) -> Result<Rule> {
        if self.cursor.accept_word("not") {
            return self.nested(|parser| Ok(Rule::Not(parser.item()?.into())));
        }
        if self.cursor.accept('(') {
            let rule = self.nested(Self::rule)?;
            return self.end(Some(')')).map(|()| rule);
        }
        let first = self.operand()?;
        let sign = self.cursor.take_while(|c| matches!(c, '<' | '>' | '=' | '!' | '*'));
        let problem = match sign {
            "<" | ">" if self.names.clauses < MAX_CLAUSES => {
                self.names.clauses += 1;
                let second = self.operand()?;
                let (left, right) = if sign == "<" { (first, second) } else { (second, first) };
                return self.check_units([left, right], sign).map(|()| Rule::Below(Clause { left, right }));
            }
            "<" | ">" => format!("the rules are past the limit of {MAX_CLAUSES} comparisons"),
            "<=" => "expected < or >; for A <= B, write not A > B".into(),
            ">=" => "expected < or >; for A >= B, write not A < B".into(),
            _ => self.expected("< or >", sign),
        };
        Err(self.cursor.error(sign, &problem))
    }

    /// A volume and a price have different units, so their comparison is never what was meant.
    fn check_units(&self, sides: [Term; 2], sign: &str) -> Result<()> {
        let column = |term: &Term| match term.indicator {
            Indicator::Column(column) => Some(self.names.columns[column].name.as_str()),
            _ => None,
        };
        let is_price = |term: &Term| match column(term) {
            Some(name) => ["open", "high", "low"].contains(&name_key(name).as_str()),
            None => {
                matches!(term.indicator, Indicator::Average(_) | Indicator::Highest(_) | Indicator::Lowest(_))
            }
        };
        let is_volume = |name: &&str| {
            name_key(name).ends_with("volume") || ["vol", "tickvol"].contains(&name_key(name).as_str())
        };
        let Some(volume) =
            sides.iter().filter_map(column).find(is_volume).filter(|_| sides.iter().any(is_price))
        else {
            return Ok(());
        };
        Err(self.cursor.error(
            sign,
            &format!(
                "this compares {volume} with a price. For its own mean, work out sma({volume}, 20) and give that as a column"
            ),
        ))
    }

    fn expected(&self, wanted: &str, found: &str) -> String {
        let hint = if found.starts_with('*') {
            "; a multiple comes before its line, as in 1.02*sma(20)"
        } else {
            ""
        };
        format!("expected {wanted}{hint}")
    }

    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Result<Rule>) -> Result<Rule> {
        if self.depth == MAX_NESTING {
            let piece = self.cursor.take_while(|_| false);
            return Err(self
                .cursor
                .error(piece, &format!("the rule nests past the limit of {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let rule = inner(self);
        self.depth -= 1;
        rule
    }

    /// Takes a closing bracket, or checks that the text ends.
    fn end(&mut self, bracket: Option<char>) -> Result<()> {
        if bracket.map_or(self.cursor.peek().is_none(), |bracket| self.cursor.accept(bracket)) {
            return Ok(());
        }
        let piece = self.cursor.next_piece();
        let meant = match piece {
            "&" | "&&" => Some("and"),
            "|" | "||" => Some("or"),
            _ => nearest(piece, JOINS),
        };
        let problem = if piece.eq_ignore_ascii_case("until") {
            "a second until needs brackets around the first".into()
        } else {
            let ending = if bracket.is_some() { ")" } else { "the end of the rule" };
            self.expected(&format!("and, or, until or {ending}"), piece) + &suggestion(meant)
        };
        Err(self.cursor.error(piece, &problem))
    }

    fn operand(&mut self) -> Result<Term> {
        let name = self.cursor.name();
        let is_line = self.cursor.peek() == Some('(');
        let Some(axis) = (if is_line && !name.is_empty() { None } else { self.list(name, Role::Number)? })
        else {
            return self.line(name);
        };
        let line = if self.cursor.accept('*') {
            let name = self.cursor.name();
            self.line(name)?
        } else {
            Term::plain(Indicator::One)
        };
        Ok(Term { multiple: Some(axis), ..line })
    }

    /// The axis of a list that starts with this name, which may be empty. `None` if no list starts here.
    fn list(&mut self, name: &str, role: Role) -> Result<Option<usize>> {
        if !name.is_empty() && !self.cursor.accept('=') {
            let axis = self.names.axis(name, role).map(|axis| self.names.use_as(axis, role));
            return axis.transpose().map_err(|problem| self.cursor.error(name, &problem));
        }
        if !name.is_empty() && self.cursor.peek() == Some('=') {
            let piece = self.cursor.next_piece();
            return Err(self.cursor.error(piece, "expected < or >, since a rule cannot test for equality"));
        }
        let (text, parse): (_, fn(&str) -> _) = match role {
            Role::Length => (self.cursor.take_while(|c| !matches!(c, ')' | '<' | '>')), values::lengths),
            _ => (self.cursor.numbers(), values::numbers),
        };
        if name.is_empty() && text.is_empty() && role == Role::Number {
            return Ok(None);
        }
        if text == "-" {
            return Err(self.cursor.error(
                text,
                "only a number can be negated, so give the negative values an axis of their own",
            ));
        }
        let values = parse(text).map_err(|error| self.cursor.error(text, error.message()))?;
        if name.is_empty() {
            return Ok(Some(self.names.unnamed(role, values)));
        }
        self.names.define(name, role, values).map(Some).map_err(|problem| self.cursor.error(name, &problem))
    }

    fn line(&mut self, name: &str) -> Result<Term> {
        let known = || Indicator::names().collect::<Vec<_>>().join(", ");
        let is_join = JOINS.iter().chain(&["not"]).any(|word| word.eq_ignore_ascii_case(name));
        let mut term = if name.is_empty() || is_join {
            return Err(self.cursor.error(name, "expected a number or a line, such as close or sma(20)"));
        } else if self.cursor.accept('(') {
            let indicator = Indicator::named(name).ok_or_else(|| {
                let meant = suggestion(nearest(name, Indicator::names().chain(["not"])));
                self.cursor.error(name, &format!("{name} is not one of {}{meant}", known()))
            })?;
            Term { length: Some(self.length()?), ..Term::plain(indicator) }
        } else if name.eq_ignore_ascii_case("close") {
            Term::plain(Indicator::CLOSE)
        } else {
            self.names
                .column(name, self.cursor.place(name))
                .map_err(|problem| self.cursor.error(name, &problem))?
        };
        if self.cursor.accept('@') {
            let text = self.cursor.take_while(is_in_name);
            let timeframe =
                text.parse().map_err(|error: crate::Error| self.cursor.error(text, error.message()))?;
            if term.has_candles() {
                term.timeframe = Some(self.names.timeframe(timeframe));
            } else {
                self.names.notes.push(format!("{name}@{text} is the bar's own {name}, as on any timeframe"));
            }
        }
        Ok(term)
    }

    /// What follows a line's opening bracket.
    fn length(&mut self) -> Result<usize> {
        let name = self.cursor.name();
        let axis = self.list(name, Role::Length)?.ok_or_else(|| {
            if self.cursor.peek() == Some(',') {
                let problem = format!("a line takes only lengths, and is always of the closes; to use one of {name}, add it to the file as a column");
                return self.cursor.error(name, &problem);
            }
            let meant = suggestion(nearest(name, self.names.declared()));
            self.cursor.error(
                name,
                &format!("{name} has no values; write {name}=5..50 where it is first used{meant}"),
            )
        })?;
        if !self.cursor.accept(')') {
            let piece = self.cursor.take_while(|_| false);
            return Err(self.cursor.error(piece, "expected )"));
        }
        Ok(axis)
    }
}
