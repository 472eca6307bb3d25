//! The grammar of rules, down to their comparisons. `docs/strategies.md` gives it.

use super::cursor::Cursor;
use super::names::Names;
use super::reader::{Form, Parsed, Reader, Unit, suggestion};
use super::tree::{Clause, Rule, Term};
use crate::error::Result;
use crate::limits::MAX_CLAUSES;
use crate::strategy::expression::Node;
use crate::strategy::line::{Indicator, Variant};
use crate::text::nearest;

const JOINS: [&str; 3] = ["and", "or", "until"];

pub fn parse(setting: &'static str, text: &str, names: &mut Names) -> Result<Rule> {
    let mut reader = Reader::new(Cursor::new(setting, text), names);
    let rule = reader.rule()?;
    reader.end_rule(None).map(|()| rule)
}

/// An expression by itself, such as a stop's distance.
pub fn parse_expression(setting: &'static str, text: &str, names: &mut Names) -> Result<Node> {
    let mut reader = Reader::new(Cursor::new(setting, text), names);
    let node = reader.sum()?.node;
    match reader.cursor.next_piece() {
        "" => Ok(node),
        piece => Err(reader.cursor.error(piece, "expected +, -, *, / or the end of the expression")),
    }
}

impl Reader<'_, '_> {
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
            return self.nested(false, |reader| Ok(Rule::Not(reader.item()?.into())));
        }
        if self.opens_rule() && self.cursor.accept('(') {
            let rule = self.nested(false, Self::rule)?;
            return self.end_rule(Some(')')).map(|()| rule);
        }
        for (word, sign) in [("crossover", ">"), ("crossunder", "<")] {
            if let Some(name) = self.cursor.accept_call(word) {
                let sides = self.nested(true, |reader| {
                    let first = reader.sum()?;
                    reader.expect(',', &format!("{word} takes two expressions"))?;
                    Ok([first, reader.sum()?])
                })?;
                self.expect(')', &format!("{word} takes two expressions"))?;
                return Ok(Rule::Rise(self.comparison(sides, sign, name)?.into()));
            }
        }
        let first = self.sum()?;
        let sign = self.cursor.take_while(|c| matches!(c, '<' | '>' | '=' | '!'));
        let problem = match sign {
            "<" | ">" | "<=" | ">=" | "==" => {
                let second = self.sum()?;
                return self.comparison([first, second], sign, sign);
            }
            "=" => "expected <, >, <=, >= or ==; a name before = takes a list of numbers",
            "!=" => "expected <, >, <=, >= or ==; for A != B, write not A == B",
            _ => "expected <, >, <=, >= or ==",
        };
        Err(self.cursor.error(sign, problem))
    }

    /// Whether a bracket comes next that holds a rule, and not the start of a sum.
    fn opens_rule(&self) -> bool {
        let Some(after) = self.cursor.rest().strip_prefix('(') else { return false };
        let inside = super::cursor::up_to_closing(after);
        let next = after[inside.len()..].chars().skip(1).find(|c| !c.is_whitespace());
        inside.contains(['<', '>'])
            || inside.contains("==")
            || !next.is_some_and(|c| "+-*/[@<>=!".contains(c))
    }

    /// `piece` is what an error points at.
    fn comparison(&mut self, [first, second]: [Parsed; 2], sign: &str, piece: &str) -> Result<Rule> {
        self.names.clauses += 1;
        if self.names.clauses > MAX_CLAUSES {
            let problem = format!("the rules are past the limit of {MAX_CLAUSES} comparisons");
            return Err(self.cursor.error(piece, &problem));
        }
        // A volume and a price have different units, so their comparison is never what was meant.
        if let (Unit::Volume(column), Unit::Price) | (Unit::Price, Unit::Volume(column)) =
            (first.unit, second.unit)
        {
            let volume = &self.names.columns[column].name;
            let problem =
                format!("this compares {volume} with a price. For its own mean, write sma({volume}, 20)");
            return Err(self.cursor.error(piece, &problem));
        }
        Ok(match sign {
            "<" | "<=" => self.below([first, second], sign == "<="),
            ">" | ">=" => self.below([second, first], sign == ">="),
            _ => Rule::And([self.below([first, second], true), self.below([second, first], true)].into()),
        })
    }

    fn below(&mut self, sides: [Parsed; 2], takes_ties: bool) -> Rule {
        let (forms, nodes) = (sides.map(|side| side.form), sides.map(|side| side.node));
        if let [Form::Term(left), Form::Term(right)] = forms {
            return match takes_ties {
                true => {
                    Rule::NotBelow(Clause { left: right, right: left, written: Some([nodes[1], nodes[0]]) })
                }
                false => Rule::Below(Clause { left, right, written: Some(nodes) }),
            };
        }
        let band = forms[0].band().zip(forms[1].band()).map(|(left, right)| left.min(right));
        let inequality = self.names.inequalities.len() as u8;
        self.names.inequalities.push((nodes, takes_ties, band));
        let [left, right] =
            [0, 1].map(|side| Term::plain(Indicator::Expression(Variant { inequality, side, index: 0 })));
        Rule::Below(Clause { left, right, written: Some(nodes) })
    }

    /// Takes a closing bracket, or checks that the text ends.
    fn end_rule(&mut self, bracket: Option<char>) -> Result<()> {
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
            format!("expected and, or, until or {ending}{}", suggestion(meant))
        };
        Err(self.cursor.error(piece, &problem))
    }
}
