//! Keeps the combos for which comparisons of axes and numbers hold, as in `fast < slow and fast > 4`.

use crate::error::{Error, Result};
use crate::strategy::axis::{Axis, Role};
use crate::text::{best_matches, nearest};

#[derive(Clone, Copy)]
enum Quantity {
    Number(f64),
    Axis(usize),
}

type Test = fn(&f64, &f64) -> bool;

/// Longer signs come first, since they begin with the shorter.
const SIGNS: [(&str, Test); 7] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("!=", f64::ne),
    ("==", f64::eq),
    ("<", f64::lt),
    (">", f64::gt),
    ("=", f64::eq),
];

pub struct Constraint(Vec<(Quantity, Test, Quantity)>);

impl Constraint {
    /// `n` is the axis that has that name too.
    pub fn parse(text: &str, axes: &[Axis], n: Option<usize>) -> Result<Self> {
        let names = || axes.iter().filter(|axis| axis.role != Role::Timeframe).map(|axis| axis.name.as_str());
        let quantity = |text: &str| {
            let fitting = best_matches(text, axes.iter().map(|axis| axis.name.as_str()));
            let named = match fitting[..] {
                [only]
                    if axes[only].role != Role::Timeframe && axes[only].name.eq_ignore_ascii_case(text) =>
                {
                    Some(only)
                }
                _ => None,
            };
            let axis = named.or(n.filter(|_| text.eq_ignore_ascii_case("n"))).map(Quantity::Axis);
            let number = text.parse().ok().filter(|number: &f64| number.is_finite()).map(Quantity::Number);
            axis.or(number).ok_or_else(|| {
                let meant =
                    nearest(text, names()).map(|name| format!("; did you mean {name}?")).unwrap_or_default();
                let known = names().collect::<Vec<_>>().join(", ");
                Error::usage(format!("{text:?} is not a number or one of the axes: {known}{meant}"))
            })
        };
        let words: Vec<&str> = text.split_whitespace().collect();
        if let Some(word) =
            words.iter().find(|word| ["or", "not"].iter().any(|join| word.eq_ignore_ascii_case(join)))
        {
            return Err(Error::usage(format!(
                "{word} cannot be used here; comparisons are joined by and alone"
            )));
        }
        let comparisons = words.split(|word| word.eq_ignore_ascii_case("and")).map(|words| {
            let text = words.join(" ");
            let (sign, test, (left, right)) = SIGNS
                .iter()
                .find_map(|(sign, test)| Some((*sign, *test, text.split_once(sign)?)))
                .ok_or_else(|| {
                    Error::usage(format!(
                        "{text:?} is not a comparison such as fast < slow; join several by and"
                    ))
                })?;
            let [left, right] = [left, right].map(str::trim);
            let of_text = |name: &str| match quantity(name) {
                Ok(Quantity::Axis(axis)) if !axes[axis].texts.is_empty() => Some(axis),
                _ => None,
            };
            // Their values only number their texts.
            let (axis, other) = match (of_text(left), of_text(right)) {
                (None, None) => return Ok((quantity(left)?, test, quantity(right)?)),
                (Some(axis), _) => (axis, right),
                (_, Some(axis)) => (axis, left),
            };
            let Axis { name, values, texts, .. } = &axes[axis];
            let own = || values.iter().map(|&value| (value, texts[value as usize].as_str()));
            let label = own().find(|own| own.1 == other.trim_matches(['\'', '"'])).map(|own| Quantity::Number(own.0));
            let other = label.or(of_text(other).map(Quantity::Axis)).filter(|_| !sign.starts_with(['<', '>']));
            let refusal = || Error::usage(format!(
                "{name} is not a number, so it takes only == or != with one of its values, as in {name} == {}",
                texts[values[0] as usize]
            ));
            Ok((Quantity::Axis(axis), test, other.ok_or_else(refusal)?))
        });
        comparisons.collect::<Result<_>>().map(Self)
    }

    pub fn holds(&self, value_on: impl Fn(usize) -> f64) -> bool {
        let value = |quantity| match quantity {
            Quantity::Number(number) => number,
            Quantity::Axis(axis) => value_on(axis),
        };
        self.0.iter().all(|&(left, test, right)| test(&value(left), &value(right)))
    }
}
