//! The grammar of expressions: arithmetic, lists, columns, calls, lags and timeframes.

use super::cursor::{Cursor, is_in_name, up_to_closing};
use super::lists::list_at;
use super::names::Names;
use super::tree::Term;
use crate::error::Result;
use crate::limits::{MAX_NESTING, MAX_OPERANDS};
use crate::market::CandlePart;
use crate::strategy::axis::Role;
use crate::strategy::comparison::Band;
use crate::strategy::expression::{Binary, Body, Definition, Expression, Function, Node, Parameter, Unary};
use crate::strategy::line::Indicator;
use crate::strategy::values;
use crate::text::{name_key, nearest};

#[derive(Clone, Copy)]
pub struct Parsed {
    pub node: Node,
    pub form: Form,
    pub unit: Unit,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// A multiple of a line that the engines have their own methods for.
    Term(Term),
    /// Another number, column or function of the close, or its multiple, which has the same tie bands.
    Simple(Band),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Number,
    Price,
    /// With its column.
    Volume(usize),
    Unknown,
}

impl Form {
    pub fn band(self) -> Option<Band> {
        match self {
            Self::Term(term) => Some(Band::between(term.indicator, term.indicator)),
            Self::Simple(band) => Some(band),
            Self::Other => None,
        }
    }

    fn simple(self) -> Self {
        self.band().map_or(Self::Other, Self::Simple)
    }
}

pub fn suggestion(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

pub struct Reader<'t, 'n> {
    pub cursor: Cursor<'t>,
    pub names: &'n mut Names,
    depth: usize,
    /// Whether a comma ends an argument, and does not go on with a list.
    in_arguments: bool,
    /// In a definition, what its parameters stand for.
    arguments: Option<Vec<(&'static str, Parsed)>>,
}

impl<'t, 'n> Reader<'t, 'n> {
    pub fn new(cursor: Cursor<'t>, names: &'n mut Names) -> Self {
        Self { cursor, names, depth: 0, in_arguments: false, arguments: None }
    }

    pub fn nested<T>(&mut self, in_arguments: bool, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self
                .cursor
                .error_here(&format!("the rule nests past the limit of {MAX_NESTING} deep")));
        }
        let outer = std::mem::replace(&mut self.in_arguments, in_arguments);
        self.depth += 1;
        let found = inner(self);
        (self.depth, self.in_arguments) = (self.depth - 1, outer);
        found
    }

    pub fn expect(&mut self, sign: char, why: &str) -> Result<()> {
        let why = if why.is_empty() { String::new() } else { format!("; {why}") };
        self.cursor
            .accept(sign)
            .then_some(())
            .ok_or_else(|| self.cursor.error_here(&format!("expected {sign}{why}")))
    }

    fn add(&mut self, expression: Expression, form: Form, unit: Unit) -> Parsed {
        Parsed { node: self.names.expressions.add(expression), form, unit }
    }

    pub fn sum(&mut self) -> Result<Parsed> {
        self.chain([('+', Binary::Add), ('-', Binary::Subtract)], Self::product)
    }

    fn product(&mut self) -> Result<Parsed> {
        self.chain([('*', Binary::Multiply), ('/', Binary::Divide)], Self::unary)
    }

    fn chain(
        &mut self,
        signs: [(char, Binary); 2],
        operand: fn(&mut Self) -> Result<Parsed>,
    ) -> Result<Parsed> {
        let mut left = operand(self)?;
        while let Some(&(_, operator)) = signs.iter().find(|sign| self.cursor.accept(sign.0)) {
            let right = operand(self)?;
            left = self.binary(operator, [left, right]);
        }
        Ok(left)
    }

    fn binary(&mut self, operator: Binary, [left, right]: [Parsed; 2]) -> Parsed {
        let multiple = |number: Parsed, line: Parsed| match (number.form, line.form) {
            (Form::Term(Term { indicator: Indicator::One, multiple, .. }), Form::Term(term))
                if term.multiple.is_none() =>
            {
                Some(Form::Term(Term { multiple, ..term }))
            }
            _ => (number.unit == Unit::Number && number.form.band().is_some()).then(|| line.form.simple()),
        };
        let form = multiple(left, right).or(multiple(right, left)).filter(|_| operator == Binary::Multiply);
        let unit = match (operator, left.unit, right.unit) {
            (_, unit, Unit::Number) => unit,
            (Binary::Divide, ..) => Unit::Unknown,
            (_, Unit::Number, unit) => unit,
            (_, unit, other) if unit == other && operator != Binary::Multiply => unit,
            _ => Unit::Unknown,
        };
        self.add(Expression::Binary(operator, [left.node, right.node]), form.unwrap_or(Form::Other), unit)
    }

    fn unary(&mut self) -> Result<Parsed> {
        if list_at(self.cursor.rest(), false).is_none() && self.cursor.accept('-') {
            let only = self.nested(self.in_arguments, Self::unary)?;
            return Ok(self.add(Expression::Unary(Unary::Negate, only.node), only.form.simple(), only.unit));
        }
        let (start, mut parsed) = (self.cursor.rest(), self.atom()?);
        if self.cursor.accept('[') {
            let length = self.length(true)?.node;
            self.expect(']', "")?;
            let lag = Expression::Window { function: Function::Lag, source: parsed.node, length };
            let lag = self.names.expressions.add(lag);
            let is_close = self.names.expressions[parsed.node] == Expression::Close;
            let form = if is_close { Form::Simple(Band::Price) } else { Form::Other };
            parsed = self.add(Expression::Within(None, lag), form, parsed.unit);
        }
        let typed = start[..start.len() - self.cursor.rest().len()].trim_end();
        if self.cursor.accept('@') { self.on_timeframe(parsed, typed) } else { Ok(parsed) }
    }

    /// What follows an `@`.
    fn on_timeframe(&mut self, parsed: Parsed, typed: &str) -> Result<Parsed> {
        let text = self.cursor.take_while(is_in_name);
        let timeframe =
            text.parse().map_err(|error: crate::Error| self.cursor.error(text, error.message()))?;
        let has_candles = |term: Term| match term.indicator {
            Indicator::Column(column) => CandlePart::named(&self.names.columns[column].name).is_some(),
            _ => term.has_candles(),
        };
        if matches!(parsed.form, Form::Term(term) if !has_candles(term)) {
            self.names.notes.push(format!("{typed}@{text} is the bar's own {typed}, as on any timeframe"));
            return Ok(parsed);
        }
        let timeframe = Some(self.names.timeframe(timeframe));
        let form = match parsed.form {
            Form::Term(term) if term.has_candles() => {
                Form::Term(Term { timeframe: term.timeframe.or(timeframe), ..term })
            }
            form => form.simple(),
        };
        Ok(self.add(Expression::Within(timeframe, parsed.node), form, parsed.unit))
    }

    fn atom(&mut self) -> Result<Parsed> {
        if self.cursor.accept('(') {
            let inner = self.nested(false, Self::sum)?;
            return self.expect(')', "").map(|()| inner);
        }
        self.names.operands += usize::from(self.arguments.is_none());
        if self.names.operands > MAX_OPERANDS {
            let problem =
                format!("the rules are past the limit of {MAX_OPERANDS} numbers, columns and functions");
            return Err(self.cursor.error_here(&problem));
        }
        let name = self.cursor.name();
        let is_word = ["and", "or", "until", "not"].iter().any(|word| word.eq_ignore_ascii_case(name));
        if !name.is_empty() && !is_word && self.cursor.accept('(') {
            return self.call(name);
        }
        if let Some(list) = self.list(name, Role::Number, !self.in_arguments)? {
            return Ok(list);
        }
        if name.is_empty() || is_word {
            return Err(self.cursor.error(name, "expected a number or a line, such as close or sma(20)"));
        }
        if name.eq_ignore_ascii_case("close") {
            return Ok(self.close());
        }
        let bare = Definition::named(name, false).filter(|_| Definition::is_bare(name));
        match bare.filter(|_| self.arguments.is_some()) {
            Some(definition) => self.apply(definition, Vec::new(), name),
            None => self.column(name, bare),
        }
    }

    fn close(&mut self) -> Parsed {
        self.add(Expression::Close, Form::Term(Term::plain(Indicator::CLOSE)), Unit::Price)
    }

    /// A series that lacks it may fall back on a function of that name.
    fn column(&mut self, name: &str, fallback: Option<Definition>) -> Result<Parsed> {
        let found = self.names.column(name, self.cursor.place(name));
        let (column, member) = found.map_err(|problem| self.cursor.error(name, &problem))?;
        if let Some(definition) = fallback.filter(|_| member.is_none()) {
            self.names.falling_back = Some(column);
            let function = self.apply(definition, Vec::new(), name)?.node;
            self.names.falling_back = None;
            return Ok(self.add(Expression::ColumnOr(column, function), Form::Other, Unit::Unknown));
        }
        let key = name_key(name);
        let unit = match CandlePart::named(name) {
            _ if key.ends_with("volume") || key == "vol" || key == "tickvol" => Unit::Volume(column),
            Some(_) => Unit::Price,
            None => Unit::Unknown,
        };
        let term = Term { member, ..Term::plain(Indicator::Column(column)) };
        Ok(self.add(Expression::Column { column, member }, Form::Term(term), unit))
    }

    /// A list that starts with this name, which may be empty. `None` if no list starts here.
    fn list(&mut self, name: &str, role: Role, takes_commas: bool) -> Result<Option<Parsed>> {
        if let Some(arguments) = &self.arguments {
            let bound = arguments.iter().find(|argument| argument.0 == name).map(|argument| argument.1);
            let number = name.is_empty().then(|| self.cursor.list(false)?.1.parse().ok()).flatten();
            return Ok(bound.or(number.map(|it| self.add(Expression::number(it), Form::Other, Unit::Number))));
        }
        let is_named = !name.is_empty() && !self.cursor.rest().starts_with("==") && self.cursor.accept('=');
        let axis = if is_named || name.is_empty() {
            let Some(values) = self.values(role, takes_commas, is_named)? else { return Ok(None) };
            Some(if is_named {
                self.names.define(name, role, values)
            } else {
                Ok(self.names.unnamed(role, values))
            })
        } else {
            self.names.axis(name, role).map(|axis| self.names.use_as(axis, role))
        };
        let axis = axis.transpose().map_err(|problem| self.cursor.error(name, &problem))?;
        Ok(axis.map(|axis| {
            let term = Term { multiple: Some(axis), ..Term::plain(Indicator::One) };
            self.add(Expression::Axis(axis), Form::Term(term), Unit::Number)
        }))
    }

    /// `None` where there are none, and none are needed.
    fn values(&mut self, role: Role, takes_commas: bool, is_needed: bool) -> Result<Option<Vec<f64>>> {
        let is_braced = self.cursor.accept('{');
        let (text, values) = if role == Role::Length {
            let text =
                self.cursor.take_while(|c| !")]}<>".contains(c) && (c != ',' || takes_commas || is_braced));
            (text, values::lengths(text))
        } else {
            match self.cursor.list(takes_commas || is_braced) {
                Some((text, plain)) => (text, values::numbers(&plain)),
                None if is_needed || is_braced => {
                    return Err(self
                        .cursor
                        .error_here("expected numbers, such as 1,2,5 or 1..3:0.5; equality is =="));
                }
                None => return Ok(None),
            }
        };
        let values = values.map_err(|error| self.cursor.error(text, error.message()))?;
        if is_braced { self.expect('}', "").map(|()| Some(values)) } else { Ok(Some(values)) }
    }

    fn length(&mut self, takes_commas: bool) -> Result<Parsed> {
        let name = self.cursor.name();
        self.list(name, Role::Length, takes_commas)?.ok_or_else(|| {
            if name_key(name) == "close" || CandlePart::named(name).is_some() {
                let problem = format!("expected a length; a source comes before it, as in sma({name}, 20)");
                return self.cursor.error(name, &problem);
            }
            let remedy = match nearest(name, self.names.declared()) {
                None => format!(", or for a source, give a length after it, as in sma({name}, 20)"),
                meant => suggestion(meant),
            };
            self.cursor.error(
                name,
                &format!("{name} has no values; write {name}=5..50 where it is first used{remedy}"),
            )
        })
    }

    /// Whether the arguments that come next are more than a list of lengths.
    fn has_source(&self) -> bool {
        let inside = up_to_closing(self.cursor.rest());
        let name_length = inside.find(|c: char| !is_in_name(c) && !c.is_whitespace()).unwrap_or(0);
        let list = inside[name_length..].strip_prefix('=').unwrap_or(inside);
        let is_list = !values::is_expression(list) && !list.trim_start().starts_with(char::is_alphabetic);
        inside.contains(',') && !is_list
    }

    /// What follows a function's opening bracket.
    fn call(&mut self, name: &str) -> Result<Parsed> {
        let definition = Definition::named(name, self.arguments.is_some()).ok_or_else(|| {
            let names = Definition::public().map(|it| it.name).chain(["crossover", "crossunder", "not"]);
            let problem = match nearest(name, names) {
                Some(meant) if meant.eq_ignore_ascii_case(name) => {
                    format!("{name} is true or false, so it cannot be part of an expression")
                }
                meant => format!(
                    "there is no function {name}{}\nroofline indicators lists them all. For another, work it out \
                     yourself and give it as a column of the file, or with lines= in Python",
                    suggestion(meant)
                ),
            };
            self.cursor.error(name, &problem)
        })?;
        let parameters: Vec<Parameter> = definition.parameters().map(|parameter| parameter.1).collect();
        let has_one_length =
            matches!(parameters[..], [Parameter::Length] | [Parameter::Source, Parameter::Length]);
        let (mut arguments, mut needs_comma, usage) =
            (Vec::new(), false, format!("write {}", definition.call()));
        for parameter in parameters {
            if parameter == Parameter::Source && !self.has_source() {
                arguments.push(self.close());
                continue;
            }
            if std::mem::replace(&mut needs_comma, true) {
                self.expect(',', &usage)?;
            }
            arguments.push(match parameter {
                Parameter::Length => self.length(has_one_length)?,
                _ => self.nested(true, Self::sum)?,
            });
        }
        let hint = if self.cursor.peek() == Some(',') {
            usage + ", with any list of arguments in braces"
        } else {
            usage
        };
        self.expect(')', &hint)?;
        self.apply(definition, arguments, name)
    }

    /// `name` is the piece of text that called it.
    fn apply(&mut self, definition: Definition, arguments: Vec<Parsed>, name: &str) -> Result<Parsed> {
        let (node, unit) = (|place: usize| arguments[place].node, arguments.first().map(|first| first.unit));
        let (body, unit) = match definition.body {
            Body::Window(function) => {
                let window = Expression::Window { function, source: node(0), length: node(1) };
                (self.names.expressions.add(window), unit)
            }
            Body::Unary(operator) => {
                let only = Expression::Unary(operator, node(0));
                (self.names.expressions.add(only), unit.filter(|_| matches!(operator, Unary::Abs)))
            }
            Body::Binary(operator) => {
                let both = self.binary(operator, [arguments[0], arguments[1]]);
                (both.node, Some(both.unit))
            }
            Body::Text(text) => {
                let mut bound = Vec::new();
                for ((name, parameter), &argument) in definition.parameters().zip(&arguments) {
                    let held = Expression::Unary(Unary::Hold, argument.node);
                    let is_source = parameter == Parameter::Source;
                    bound.push((
                        name,
                        if is_source { self.add(held, Form::Other, argument.unit) } else { argument },
                    ));
                }
                let cursor = self.cursor.on_definition(text, name);
                let body = Reader { arguments: Some(bound), ..Reader::new(cursor, self.names) }.sum()?;
                (body.node, Some(body.unit))
            }
        };
        let is_of_close = matches!(definition.parameters().next(), Some((_, Parameter::Source)))
            && self.names.expressions[node(0)] == Expression::Close;
        let length = arguments.get(1).map(|length| self.names.expressions[length.node]);
        let form = match (Indicator::named(definition.name), length) {
            (Some(indicator), Some(Expression::Axis(axis))) if is_of_close => {
                Form::Term(Term { length: Some(axis), ..Term::plain(indicator) })
            }
            _ if is_of_close => Form::Simple(Band::Price),
            _ => Form::Other,
        };
        let unit = unit.filter(|&unit| unit != Unit::Number).unwrap_or(Unit::Unknown);
        Ok(self.add(Expression::Within(None, body), form, unit))
    }
}
