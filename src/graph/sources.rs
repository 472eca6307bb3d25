//! What a grid's rules read of a series: its candles, and the columns that they name.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::step::Input;
use crate::error::{Error, Result};
use crate::market::{Calendar, CandlePart, Candles, LineValues, Series};
use crate::strategy::expression::Definition;
use crate::strategy::{Grid, RuleColumn};
use crate::text::{best_matches, nearest};

pub struct Sources<'a> {
    pub series: &'a Series,
    pub grid: &'a Grid,
    /// For each of the grid's timeframes.
    pub candles: Vec<Candles<'a>>,
    pub columns: Vec<Column>,
}

#[derive(Default)]
pub struct Column {
    /// Empty where the series lacks it, and a function of its name stands in.
    pub values: LineValues,
    /// The bar of its first value.
    pub start: usize,
    pub has_gaps: bool,
    /// It is one of the bars' own prices.
    pub is_price: bool,
    pub part: Option<CandlePart>,
    /// Where it is part of a candle, its values for the candle so far on each timeframe.
    so_far: Vec<OnceLock<LineValues>>,
}

impl<'a> Sources<'a> {
    /// Fails where the series lacks a column.
    pub fn new(series: &'a Series, grid: &'a Grid) -> Result<Self> {
        let mut columns: Vec<Column> = Vec::new();
        for named in grid.rule_columns() {
            let is_needed = named.stands_in_for.is_none_or(|column| columns[column].values.is_empty());
            columns.push(if is_needed { Column::new(series, grid, named)? } else { Column::default() });
        }
        let candles = grid.timeframes().par_iter().map(|timeframe| Candles::new(series, timeframe)).collect();
        Ok(Self { series, grid, candles, columns })
    }

    /// Whether a column, or any of the family that it starts, has a gap after its first value.
    pub fn has_gaps(&self, first: usize) -> bool {
        let others = self.grid.rule_columns()[first + 1..].iter().take_while(|it| it.member > 0).count();
        self.columns[first..=first + others].iter().any(|column| column.has_gaps)
    }

    /// The places of the values that a step on a timeframe, or on the bars, has for these bars.
    pub fn places(&self, timeframe: Option<u8>, bars: &Range<usize>) -> Range<usize> {
        let Some(candles) = timeframe.map(|timeframe| &self.candles[usize::from(timeframe)]) else {
            return bars.clone();
        };
        let finished =
            |bar: usize| if bar < self.series.bars() { candles.candle_of(bar) } else { candles.count() };
        finished(bars.start)..finished(bars.end)
    }

    pub fn write(&self, input: Input, bars: Range<usize>, out: &mut [f64]) {
        let values = match input {
            Input::One => return out.fill(1.0),
            Input::Close => {
                return out
                    .iter_mut()
                    .zip(&self.series.closes()[bars])
                    .for_each(|(out, close)| *out = *close);
            }
            Input::Column(column) => &self.columns[column as usize].values,
            Input::SoFar(column, timeframe) => self.so_far(column as usize, timeframe.into()),
        };
        // Makes −0 plain 0.
        values.write(bars, out, |value| value + 0.0);
    }

    /// A column's value at each bar, as a function on this timeframe sees it.
    pub fn so_far(&self, column: usize, timeframe: usize) -> &LineValues {
        let (column, candles) = (&self.columns[column], &self.candles[timeframe]);
        match column.part.filter(|_| !candles.are_bars()) {
            Some(part) => {
                column.so_far[timeframe].get_or_init(|| part.so_far(&column.values.to_vec(), candles).into())
            }
            None => &column.values,
        }
    }
}

impl Column {
    fn new(
        series: &Series,
        grid: &Grid,
        RuleColumn { name, member, place, .. }: &RuleColumn,
    ) -> Result<Self> {
        let refusal = |problem: String| Error::input(place.describe(&problem));
        let values = match (series.family_member(name, *member), Calendar::named(name)) {
            (Some(values), _) => values,
            (None, Some(calendar)) if series.local().is_dated() => calendar.values(series).into(),
            (None, Some(_)) => {
                return Err(refusal(format!("{} has no times, which {name} needs", series.name())));
            }
            _ if Definition::is_bare(name) => return Ok(Self::default()),
            _ => {
                return Err(refusal(format!(
                    "{} has no column {name}; {}",
                    series.name(),
                    remedy(series, name)
                )));
            }
        };
        // One line of a family that is never defined is as a length that never warms up.
        let (start, has_gaps) = values.start_and_gaps();
        if start == values.len() && series.family_member(name, 1).is_none() {
            return Err(refusal(format!("the column {name} has no value")));
        }
        let part = CandlePart::named(name);
        Ok(Self {
            has_gaps,
            is_price: series.is_own_price(name),
            so_far: part.iter().flat_map(|_| grid.timeframes()).map(|_| OnceLock::new()).collect(),
            values,
            start,
            part,
        })
    }
}

fn remedy(series: &Series, name: &str) -> String {
    let known = series.column_names();
    let built_in =
        Definition::public().map(|it| it.name).chain(Calendar::ALL.map(|it| it.1)).chain(["close"]);
    let meant = nearest(name, known.iter().map(String::as_str).chain(built_in.map(|it| -> &str { it })));
    match (meant, meant.and_then(|meant| Definition::named(meant, false))) {
        (_, Some(function)) => format!("did you mean {}?", function.call()),
        _ if best_matches(name, known.iter().map(String::as_str)).len() > 1 => {
            "several have a name like it, so write one as it was given".into()
        }
        (Some(meant), _) if meant.eq_ignore_ascii_case(name) => {
            "it was not among the columns asked for".into()
        }
        (Some(meant), _) => format!("did you mean {}?", meant.replace(|c: char| !c.is_alphanumeric(), "_")),
        _ if known.is_empty() => "it has only closes".into(),
        _ => format!("it has close, {}", known.join(", ")),
    }
}
