//! Has a grid's function make the signals for a series.

use std::borrow::Cow;

use super::combos::Grid;
use super::signals::Function;
use crate::error::{Error, Result};
use crate::market::{Given, POSITION, Series};
use crate::strategy::axis::Role;

impl Grid {
    pub(crate) fn books_signals(&self) -> bool {
        self.books_signals
    }

    pub(crate) fn has_function(&self) -> bool {
        self.function.is_some()
    }

    /// The series with the signals that its function makes, unless it has them already. Only combos that a constraint
    /// kept get any.
    pub(crate) fn signalled<'s>(&self, mut series: Cow<'s, Series>) -> Result<Cow<'s, Series>> {
        let Some(Function(function)) = self.function.as_ref().filter(|_| series.signals.is_none()) else {
            return Ok(series);
        };
        let axis = self.axes().iter().position(|axis| axis.role == Role::Member && axis.name == POSITION);
        let mut is_kept = vec![false; axis.map_or(1, |axis| self.axes()[axis].values.len())];
        (0..self.combos())
            .for_each(|combo| is_kept[axis.map_or(0, |axis| self.combo(combo).position(axis))] = true);
        let members: Vec<usize> = (0..is_kept.len()).filter(|&member| is_kept[member]).collect();
        let signals = function.signals(&series, &members)?;
        if signals.count() != members.len() {
            return Err(Error::usage(format!(
                "the function gave {} combos for {}",
                signals.count(),
                members.len()
            )));
        }
        let given = Given { lines: Vec::new(), signals: Some(signals.spread(&members, is_kept.len())) };
        series.to_mut().add_given(&given).map(|()| series)
    }
}
