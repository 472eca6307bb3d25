//! A column of a series besides its times and closes.

use std::sync::OnceLock;

use super::line_values::LineValues;
use crate::text::{name_key, printable};

/// A bar's prices other than its close.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Open,
    High,
    Low,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Open, Self::High, Self::Low];

    pub fn name(self) -> &'static str {
        ["open", "high", "low"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.name() == name_key(name))
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// A caller gave it beside the data, so it is none of the bars' own prices, whatever its name.
    pub is_line: bool,
    values: Values,
}

#[derive(Clone, Debug)]
enum Values {
    /// One line, or a family of them.
    Given(Vec<LineValues>),
    /// Made from the closes when first asked for.
    Implied(Role, OnceLock<LineValues>),
    /// The file has the column, but it was not asked for.
    Unread,
}

impl Column {
    fn new(name: &str, values: Values) -> Self {
        Self { name: printable(name), is_line: false, values }
    }

    pub fn given(name: &str, values: Vec<f64>) -> Self {
        Self::family(name, vec![values.into()])
    }

    pub fn family(name: &str, members: Vec<LineValues>) -> Self {
        Self::new(name, Values::Given(members))
    }

    /// That price of bars which move straight from one close to the next.
    pub fn implied(role: Role) -> Self {
        Self::new(role.name(), Values::Implied(role, OnceLock::new()))
    }

    pub fn unread(name: &str) -> Self {
        Self::new(name, Values::Unread)
    }

    pub fn is_read(&self) -> bool {
        !matches!(self.values, Values::Unread)
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.values, Values::Given(_))
    }

    /// None if it was not read.
    pub fn members(&self, closes: &[f64]) -> &[LineValues] {
        match &self.values {
            Values::Given(members) => members,
            Values::Implied(role, values) => {
                std::slice::from_ref(values.get_or_init(|| implied_prices(*role, closes).into()))
            }
            Values::Unread => &[],
        }
    }

    /// Its first line, if it is in a role or was read from a table.
    pub fn prices(&self, closes: &[f64]) -> Option<&[f64]> {
        self.members(closes).first()?.as_slice()
    }

    /// The column of a series that is made from its own.
    pub fn mapped(&self, map: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        self.with_lines(|values| map(&values.to_vec()).into())
    }

    pub fn with_lines(&self, map: impl Fn(&LineValues) -> LineValues) -> Self {
        let values = match &self.values {
            Values::Given(members) => Values::Given(members.iter().map(map).collect()),
            Values::Implied(role, _) => Values::Implied(*role, OnceLock::new()),
            Values::Unread => Values::Unread,
        };
        Self { name: self.name.clone(), is_line: self.is_line, values }
    }
}

fn implied_prices(role: Role, closes: &[f64]) -> Vec<f64> {
    let opens = closes[..1].iter().chain(closes);
    let price = |(&open, &close): (&f64, &f64)| match role {
        Role::Open => open,
        Role::High => open.max(close),
        Role::Low => open.min(close),
    };
    opens.zip(closes).map(price).collect()
}
