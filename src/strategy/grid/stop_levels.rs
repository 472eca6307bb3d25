//! Finds a stop that was written as the price at which it fills, as other tools take it, and not as its distance.

use super::Grid;
use crate::market::CandlePart;
use crate::setting::setting;
use crate::strategy::Stop;
use crate::strategy::expression::{Amount, Expression};

/// So high that an amount of money beside it is nothing.
const PRICE: f64 = 1e15;

impl Grid {
    /// A warning for each stop that is about the whole price.
    pub(crate) fn stops_like_levels(&self) -> impl Iterator<Item = String> {
        let stops = Stop::ALL.into_iter().zip(self.amounts());
        stops.filter(|(_, amount)| amount.as_ref().is_some_and(|it| self.is_level(it))).map(|(stop, _)| {
            format!(
                "{} is a distance, and this one is about the whole price, so it will hardly ever be met. For the level \
                 close - 2*atr(14), write 2*atr(14); for lowest(low, 10), write close - lowest(low, 10)",
                setting(stop.name())
            )
        })
    }

    fn is_level(&self, amount: &Amount) -> bool {
        let combo = self.combo(0);
        let distance = self.expressions().when_flat(amount.row.root, |leaf| match leaf {
            Expression::Axis(axis) => combo.value(axis),
            Expression::Column { column, .. } => match CandlePart::named(&self.rule_columns()[column].name) {
                None | Some(CandlePart::Volume) => f64::NAN,
                Some(_) => PRICE,
            },
            _ => PRICE,
        });
        (0.8..1.25).contains(&(distance * amount.multiple.map_or(1.0, |axis| combo.value(axis)) / PRICE))
    }
}
