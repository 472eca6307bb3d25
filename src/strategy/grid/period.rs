//! The bars on which a grid is traded.

use super::text::GridText;
use crate::error::{Error, Result};
use crate::market::read::parse_time;
use crate::market::time::DAY;
use crate::market::{Series, When};
use crate::setting::setting;

#[derive(Clone, Debug)]
pub struct Period {
    from: Option<When>,
    to: Option<When>,
    /// Trading starts where every combo is defined.
    pub starts_warm: bool,
}

impl Period {
    pub(super) fn new(text: &GridText) -> Result<Self> {
        let starts_warm = text.from.as_ref().is_some_and(|from| from.trim().eq_ignore_ascii_case("warm"));
        let parse = |name, text: Option<&str>| {
            text.map(parse_time).transpose().map_err(|it| it.within(setting(name)))
        };
        let from = parse("from", text.from.as_deref().filter(|_| !starts_warm))?;
        let to = parse("to", text.to.as_deref())?;
        // A local time and an instant can be compared only once the zone is known.
        let is_empty = match from.zip(to) {
            Some(
                (When::Instant(from), When::Instant(to))
                | (When::Local(from), When::Local(to))
                | (When::Day(from), When::Day(to)),
            ) => from > to,
            Some((
                When::Instant(from) | When::Local(from) | When::Day(from),
                When::Instant(to) | When::Local(to) | When::Day(to),
            )) => from > to.saturating_add(3 * DAY),
            None => false,
        };
        if is_empty {
            return Err(Error::usage(format!("{} is later than {}", setting("from"), setting("to"))));
        }
        Ok(Self { from, to, starts_warm })
    }

    /// The first bar that may be traded.
    pub fn first_bar(&self, series: &Series) -> Result<usize> {
        let Some(from) = self.from else { return Ok(0) };
        let first = series.local().first_from(series.times(), from);
        check("from", (first == series.bars()).then_some("after"), series).map(|()| first)
    }

    /// How many of the series' bars are kept.
    pub fn bars(&self, series: &Series) -> Result<usize> {
        let Some(to) = self.to else { return Ok(series.bars()) };
        let bars = series.local().count_to(series.times(), to);
        check("to", (bars == 0).then_some("before"), series).map(|()| bars)
    }
}

fn check(name: &str, outside: Option<&str>, series: &Series) -> Result<()> {
    if !series.local().is_dated() {
        return Err(Error::input(format!("{} has no times, which {} needs", series.name(), setting(name))));
    }
    let Some(side) = outside else { return Ok(()) };
    let [first, last] = [0, series.bars() - 1].map(|bar| series.time_text(bar));
    Err(Error::input(format!(
        "{} is {side} every bar of the series, which runs from {first} to {last}",
        setting(name)
    )))
}
