//! Grids that book a caller's own signals, and the axes that the labels of a family's members make.

use std::fmt;
use std::sync::Arc;

use super::text::GridText;
use crate::error::{Error, Result};
use crate::market::{FLAT, POSITION, Series, Signals};
use crate::strategy::axis::{Axis, Role};
use crate::strategy::rule::is_reserved;
use crate::strategy::trading::Side;
use crate::text::printable;

/// What a caller's [`Signals`] say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalKind {
    /// Long at 1, flat at 0 and short at -1.
    Positions,
    /// Enter at 1 and exit at -1. The position is long, unless the grid's side is short.
    Entries,
}

/// A strategy that works out its own signals, for each symbol and each shuffle.
pub trait SignalFunction: Send + Sync {
    /// The columns that it takes besides the close, where the data has them.
    fn columns(&self) -> Vec<String>;

    /// Those of these members of the family `position`, in their order.
    fn signals(&self, series: &Series, members: &[usize]) -> Result<Signals>;
}

#[derive(Clone)]
pub(super) struct Function(pub Arc<dyn SignalFunction>);

impl fmt::Debug for Function {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a function")
    }
}

/// One parameter of a family's members. Results show a family's levels in place of its own axis.
#[derive(Clone, Debug)]
pub struct Level {
    /// The family's name.
    pub family: String,
    /// Its column in results.
    pub name: String,
    /// For each member.
    pub values: Vec<f64>,
    /// Unless it is empty, each value is a place among these.
    pub texts: Vec<String>,
}

impl SignalKind {
    /// The long rule and the short one that book them.
    fn rules(self, side: Side) -> (String, Option<String>) {
        let [above, below] = ['>', '<'].map(|sign| format!("{POSITION} {sign} {FLAT}"));
        match (self, side) {
            (Self::Positions, _) => (above, Some(below)),
            (Self::Entries, Side::Short) => (String::new(), Some(format!("{above} until {below}"))),
            (Self::Entries, _) => (format!("{above} until {below}"), None),
        }
    }

    pub(super) fn write_rules(self, text: &mut GridText) {
        (text.long_when, text.short_when) = self.rules(text.side);
        if self == Self::Entries && text.side != Side::Short {
            text.side = Side::Long;
        }
    }

    /// The kind whose rules these are.
    pub(crate) fn written_in(text: &GridText) -> Option<Self> {
        let written = (text.long_when.clone(), text.short_when.clone());
        let has_them =
            |kind: &Self| [Side::Long, Side::Short].iter().any(|&side| kind.rules(side) == written);
        [Self::Positions, Self::Entries].into_iter().find(has_them)
    }
}

/// Each level of a family that the rules use, with that family's axis.
pub(super) fn level_axes(levels: Vec<Level>, axes: &[Axis]) -> Result<Vec<(usize, Axis)>> {
    let mut found: Vec<(usize, Axis)> = Vec::new();
    for Level { family, name, values, texts } in levels {
        let Some(place) = axes.iter().position(|axis| axis.role == Role::Member && axis.name == family)
        else {
            continue;
        };
        let mut others = (0..axes.len()).filter(|&other| other != place).map(|other| &axes[other]);
        let is_like = |axis: &Axis| axis.name == name;
        if name.is_empty()
            || is_reserved(&name)
            || others.any(is_like)
            || found.iter().any(|it| is_like(&it.1))
        {
            return Err(Error::usage(format!(
                "{name:?} already has a meaning in results; give the parameter another name"
            )));
        }
        let is_usable = |&value: &f64| {
            value.is_finite() && (texts.is_empty() || (0.0..texts.len() as f64).contains(&value))
        };
        if values.len() != axes[place].values.len() || !values.iter().all(is_usable) {
            return Err(Error::usage(format!("{name} needs a value for each line of {family}")));
        }
        let texts = texts.iter().map(|text| printable(text)).collect();
        found.push((place, Axis { texts, ..Axis::new(&printable(&name), Role::Member, values) }));
    }
    Ok(found)
}
