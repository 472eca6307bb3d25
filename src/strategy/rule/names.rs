//! The axes, timeframes and columns that a grid's rules bring in.

use super::cursor::{Place, is_in_name};

use crate::limits::MAX_LENGTH;
use crate::market::Timeframe;
use crate::strategy::axis::{Axis, Role};
use crate::strategy::comparison::Band;
use crate::strategy::expression::{Expressions, Node};
use crate::strategy::line::Indicator;
use crate::text::best_matches;

/// The rule's own words, and the other columns of results.
const RESERVED: &str = "and or not until close none timeframe symbol delay fee stop_loss take_profit trailing_stop \
    trades pnl_pct gross_pct win_rate profit_factor max_drawdown_pct sharpe note warmed_up open_pct exposure \
    equity_drawdown_pct annual_sharpe return_pct cagr_pct log_return sortino calmar fold combo scored_from symbols in_profit";

pub fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(name))
}

/// A column that a rule names. The lines of a family follow each other.
#[derive(Clone, Debug)]
pub struct RuleColumn {
    pub name: String,
    /// Which line of its family it is, or 0.
    pub member: usize,
    /// Where it was first typed.
    pub place: Place,
    /// The column whose absence brings it in, where it serves only the function of that name.
    pub stands_in_for: Option<usize>,
}

pub struct Names {
    /// The timeframe, then the rules' in the order typed. One has no values between its first use and its list.
    pub axes: Vec<Axis>,
    /// The combos' own, then any others after `@`.
    pub timeframes: Vec<Timeframe>,
    pub columns: Vec<RuleColumn>,
    /// The columns that hold several lines, each with a label for every line.
    pub families: Vec<(String, Vec<f64>)>,
    /// The axis that a bare `n` stands for, once it is used.
    pub n: Option<usize>,
    pub clauses: usize,
    pub operands: usize,
    pub expressions: Expressions,
    /// Each one's sides, whether it takes ties, and any band that its form gives it.
    pub inequalities: Vec<([Node; 2], bool, Option<Band>)>,
    /// The column whose function is being read.
    pub falling_back: Option<usize>,
    /// What a user may not expect of the rules.
    pub notes: Vec<String>,
    n_values: Vec<f64>,
    /// Every name that comes before `=`, so that it may be used ahead of its list.
    declared: Vec<String>,
}

impl Names {
    pub fn new(timeframes: Vec<Timeframe>, n_values: Vec<f64>, rules: &[&str]) -> Self {
        let before_signs =
            rules.iter().flat_map(|rule| rule.split("==")).flat_map(|it| it.rsplit('=').skip(1));
        let declared = before_signs.filter_map(|text| text.trim_end().rsplit(|c| !is_in_name(c)).next());
        let places = (0..timeframes.len()).map(|place| place as f64).collect();
        Self {
            axes: vec![Axis::new("timeframe", Role::Timeframe, places)],
            timeframes,
            columns: Vec::new(),
            families: Vec::new(),
            n: None,
            clauses: 0,
            operands: 0,
            expressions: Expressions::default(),
            inequalities: Vec::new(),
            falling_back: None,
            notes: Vec::new(),
            n_values,
            declared: declared.filter(|name| !name.is_empty()).map(Into::into).collect(),
        }
    }

    pub fn declared(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(String::as_str)
    }

    fn is_declared(&self, name: &str) -> bool {
        self.declared().any(|declared| declared.eq_ignore_ascii_case(name))
    }

    /// The axis that a bare name stands for, if it stands for one.
    pub fn axis(&mut self, name: &str, role: Role) -> Option<usize> {
        if self.is_declared(name) {
            let known = self.axes[1..].iter().position(|axis| axis.name.eq_ignore_ascii_case(name));
            return Some(known.map_or_else(|| self.push(Axis::new(name, role, Vec::new())), |at| at + 1));
        }
        if name.eq_ignore_ascii_case("n") && self.n.is_none() {
            self.n = Some(self.unnamed(Role::Length, self.n_values.clone()));
        }
        self.n.filter(|_| name.eq_ignore_ascii_case("n"))
    }

    pub fn define(&mut self, name: &str, role: Role, values: Vec<f64>) -> Result<usize, String> {
        if RESERVED.split(' ').chain(Indicator::names()).any(|word| word.eq_ignore_ascii_case(name)) {
            return Err(format!("{name} already has a meaning in rules or results; choose another name"));
        }
        let axis = self.axis(name, role).filter(|&axis| self.axes[axis].values.is_empty());
        let axis = axis
            .ok_or_else(|| format!("{name} already has its values; write {name} alone to use them again"))?;
        self.axes[axis].values = values;
        self.use_as(axis, role)
    }

    /// An axis that is a length anywhere must hold only lengths.
    pub fn use_as(&mut self, place: usize, role: Role) -> Result<usize, String> {
        let axis = &mut self.axes[place];
        if role == Role::Length {
            axis.role = role;
        }
        let is_length = |value: f64| value.fract() == 0.0 && (1.0..=MAX_LENGTH.into()).contains(&value);
        match axis.values.iter().find(|&&value| axis.role == Role::Length && !is_length(value)) {
            Some(value) => Err(format!(
                "{} is used as a length, so it must be a whole number from 1 to {MAX_LENGTH}, not {value}",
                axis.name
            )),
            None => Ok(place),
        }
    }

    /// Calls it `length`, `length2`… or `value`, `value2`….
    pub fn unnamed(&mut self, role: Role, values: Vec<f64>) -> usize {
        let stem = if role == Role::Length { "length" } else { "value" };
        let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|count| format!("{stem}{count}")));
        let is_free = |name: &String| {
            !self.is_declared(name)
                && self.axes.iter().all(|axis| axis.name != *name)
                && self.families.iter().all(|family| family.0 != *name)
        };
        let name = names.find(is_free).unwrap_or_default();
        self.push(Axis::new(&name, role, values))
    }

    fn push(&mut self, axis: Axis) -> usize {
        self.axes.push(axis);
        self.axes.len() - 1
    }

    pub fn timeframe(&mut self, timeframe: Timeframe) -> usize {
        self.timeframes.iter().position(|known| *known == timeframe).unwrap_or_else(|| {
            self.timeframes.push(timeframe);
            self.timeframes.len() - 1
        })
    }

    /// A family of columns brings in an axis of its own name. Returns its first column, and that axis.
    pub fn column(&mut self, name: &str, place: Place) -> Result<(usize, Option<usize>), String> {
        let given = match best_matches(name, self.families.iter().map(|family| family.0.as_str()))[..] {
            [] => None,
            [only] => Some(self.families[only].clone()),
            _ => return Err(format!("{name} may be any of several lines; write its name as it was given")),
        };
        let name = given.as_ref().map_or(name, |given| &given.0);
        let family = given.clone().filter(|given| !given.1.is_empty());
        let first = self.columns.iter().position(|known| known.name == name).unwrap_or(self.columns.len());
        if first == self.columns.len() {
            let members = 0..family.as_ref().map_or(1, |family| family.1.len());
            self.columns.extend(members.map(|member| RuleColumn {
                name: name.into(),
                member,
                place: place.clone(),
                stands_in_for: self.falling_back,
            }));
        }
        self.columns[first].stands_in_for.take_if(|_| self.falling_back.is_none());
        let Some((name, labels)) = family else { return Ok((first, None)) };
        if is_reserved(&name) || self.is_declared(&name) {
            return Err(format!(
                "{name} already has a meaning in rules or results; give the family another name"
            ));
        }
        let axis = self.axes.iter().position(|axis| axis.role == Role::Member && axis.name == name);
        let member = axis.or_else(|| Some(self.push(Axis::new(&name, Role::Member, labels))));
        Ok((first, member))
    }
}
