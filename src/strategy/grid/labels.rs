//! The axes that results show, and a combo's values on them as text.

use super::combos::{Combo, Grid};
use crate::strategy::axis::{Axis, Role};

impl Grid {
    /// The axes that results have a column for, each with the one whose position picks its value.
    pub(crate) fn shown_axes(&self) -> impl Iterator<Item = (usize, &Axis)> {
        let shown = self.axes().iter().enumerate().filter(|(_, axis)| match axis.role {
            Role::Timeframe => false,
            Role::Length | Role::Number | Role::Member => true,
            Role::Delay | Role::Fee | Role::Size => axis.varies(),
            Role::Stop(stop) => {
                self.text().stop_lists()[stop as usize].is_some() && self.amounts()[stop as usize].is_none()
            }
            Role::MaxHold => self.text().max_hold.is_some(),
        });
        shown.flat_map(|(place, axis)| {
            let mut levels =
                self.levels.iter().filter(move |level| level.0 == place).map(|level| &level.1).peekable();
            levels.peek().is_none().then_some(axis).into_iter().chain(levels).map(move |axis| (place, axis))
        })
    }
}

impl Combo<'_> {
    /// Its timeframe, then its value on each axis that is shown.
    pub fn labels(self) -> Vec<String> {
        let values = self.grid.shown_axes().map(|(place, axis)| match axis.values[self.position(place)] {
            value if !axis.texts.is_empty() => axis.texts[value as usize].clone(),
            value if value.is_finite() => value.to_string(),
            _ => "none".into(),
        });
        std::iter::once(self.grid.timeframes()[self.timeframe()].text().into()).chain(values).collect()
    }

    /// In words, such as `5m, length 20, stop_loss 1`.
    pub fn describe(self) -> String {
        let labels = self.labels();
        let named = self
            .grid
            .shown_axes()
            .zip(&labels[1..])
            .map(|((_, axis), label)| format!(", {} {label}", axis.name));
        labels[0].clone() + &named.collect::<String>()
    }
}
