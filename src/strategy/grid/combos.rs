//! Combos are numbered, and made on demand, so a large grid takes no memory.

use super::period::Period;
use super::signals::Function;
use super::text::GridText;
use crate::market::{FLAT, POSITION, Timeframe};
use crate::strategy::axis::Axis;
use crate::strategy::comparison::{Comparison, Operand};
use crate::strategy::expression::{Amount, Expressions, Inequality, Node, Row};
use crate::strategy::line::{Indicator, Line, Variant};
use crate::strategy::rule::{Clause, Names, Rule, RuleColumn, Term};
use crate::strategy::trading::{AfterStop, Fill, Stop, StopTest, Stops};

/// Every combination of a strategy's timeframes, lengths, numbers, delays, fees, sizes and stops.
#[derive(Clone, Debug)]
pub struct Grid {
    text: GridText,
    rules: [Option<Rule>; 2],
    expressions: Expressions,
    inequalities: Vec<Inequality>,
    /// The three stops and the size, where they are expressions.
    amounts: [Option<Amount>; 4],
    /// Slowest first: the timeframe, the rules' own, those of the amounts, then the [`TERMS`].
    axes: Vec<Axis>,
    /// How many of those the rules depend on.
    signal_axes: usize,
    strides: Vec<u32>,
    /// 2⁶⁴ over the places after which each axis repeats, rounded up.
    cycle_reciprocals: Vec<u64>,
    timeframes: Vec<Timeframe>,
    columns: Vec<RuleColumn>,
    pub(super) notes: Vec<String>,
    period: Period,
    /// The places in the whole product that a constraint kept.
    kept: Option<Vec<u32>>,
    /// Each with its family's axis.
    pub(super) levels: Vec<(usize, Axis)>,
    pub(super) books_signals: bool,
    pub(super) function: Option<Function>,
}

/// The axes that say how a signal is traded: the delay, the fee, the size, the three stops and the longest hold.
const TERMS: usize = 7;

/// What was parsed of a grid's text.
#[derive(Default)]
pub(super) struct Written {
    pub rules: [Option<Rule>; 2],
    pub signal_axes: usize,
    pub amounts: [Option<Node>; 4],
}

/// One value on each axis.
#[derive(Clone, Copy)]
pub struct Combo<'a> {
    pub(super) grid: &'a Grid,
    place: u32,
}

impl Grid {
    /// The product of the axes' sizes must fit in 32 bits.
    pub(super) fn new(text: GridText, written: Written, names: Names, period: Period) -> Self {
        let Names { axes, timeframes, columns, notes, mut expressions, inequalities, .. } = names;
        let Written { rules, signal_axes, amounts } = written;
        expressions.survey(&axes);
        let inequalities =
            inequalities.into_iter().map(|it| Inequality::new(it, &mut expressions, &axes)).collect();
        let is_stop = |place: usize| place < Stop::ALL.len();
        let amounts = std::array::from_fn(|place| {
            Some(Amount::new(amounts[place]?, is_stop(place), &expressions, &axes))
        });
        let stride = |axis: usize| axes[axis + 1..].iter().map(|axis| axis.values.len() as u32).product();
        let strides: Vec<u32> = (0..axes.len()).map(stride).collect();
        let cycles =
            axes.iter().zip(&strides).map(|(axis, &stride)| axis.values.len() as u64 * u64::from(stride));
        let cycle_reciprocals = cycles.map(|cycle| (u64::MAX / cycle).wrapping_add(1)).collect();
        Self {
            text,
            rules,
            expressions,
            inequalities,
            amounts,
            signal_axes,
            axes,
            strides,
            cycle_reciprocals,
            timeframes,
            columns,
            notes,
            period,
            kept: None,
            levels: Vec::new(),
            books_signals: false,
            function: None,
        }
    }

    pub(super) fn keep(&mut self, wanted: impl Fn(Combo) -> bool + Sync) {
        use rayon::prelude::*;
        let places = (0..self.combos() as u32).into_par_iter();
        self.kept = Some(places.filter(|&place| wanted(Combo { grid: self, place })).collect());
    }

    /// How many combos it holds.
    pub fn combos(&self) -> usize {
        self.kept.as_ref().map_or(self.axes[0].values.len() * self.strides[0] as usize, Vec::len)
    }

    /// The columns that it needs besides the close, for [`ReadOptions::columns`](crate::ReadOptions::columns).
    pub fn columns(&self) -> Vec<String> {
        let prices = if self.tests_intrabar() { 3 } else { usize::from(self.text.fill == Fill::NextOpen) };
        let taken = self.function.as_ref().map_or(Vec::new(), |function| function.0.columns());
        let is_read = |column: &&RuleColumn| {
            column.member == 0 && !(self.books_signals && [POSITION, FLAT].contains(&&*column.name))
        };
        let named =
            self.columns.iter().filter(is_read).map(|column| &column.name).chain(&taken).map(String::as_str);
        let mut columns: Vec<String> =
            ["open", "high", "low"][..prices].iter().map(|&name| name.into()).collect();
        for name in named {
            if !columns.iter().any(|known| known == name) {
                columns.push(name.into());
            }
        }
        columns
    }

    /// All that its figures and labels depend on.
    pub(crate) fn settings(&self) -> String {
        format!("{:?}", (&self.text, &self.levels))
    }

    pub(crate) fn text(&self) -> &GridText {
        &self.text
    }

    /// The long rule and the short one.
    pub(crate) fn rules(&self) -> &[Option<Rule>; 2] {
        &self.rules
    }

    pub(crate) fn expressions(&self) -> &Expressions {
        &self.expressions
    }

    pub(crate) fn inequalities(&self) -> &[Inequality] {
        &self.inequalities
    }

    pub(crate) fn row(&self, variant: Variant) -> &Row {
        &self.inequalities[usize::from(variant.inequality)].rows[usize::from(variant.side)]
    }

    /// In the order of [`Stop::ALL`], and then the size.
    pub(crate) fn amounts(&self) -> &[Option<Amount>; 4] {
        &self.amounts
    }

    /// A combo that has this variant of each row. It may be one that a constraint left out.
    pub(crate) fn combo_with(&self, variants: &[(&Row, u32)]) -> Combo<'_> {
        let mut combo = Combo { grid: self, place: 0 };
        for &(row, mut index) in variants {
            for &axis in row.axes.iter().rev() {
                let (count, known) = (self.axes[axis].values.len() as u32, combo.position(axis) as u32);
                combo.place = combo.place - known * self.strides[axis] + index % count * self.strides[axis];
                index /= count;
            }
        }
        combo
    }

    pub(crate) fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The combos' own, then any others that a line asks for.
    pub(crate) fn timeframes(&self) -> &[Timeframe] {
        &self.timeframes
    }

    pub(crate) fn rule_columns(&self) -> &[RuleColumn] {
        &self.columns
    }

    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn period(&self) -> &Period {
        &self.period
    }

    fn delay_axis(&self) -> usize {
        self.axes.len() - TERMS
    }

    fn stop_axis(&self, stop: Stop) -> usize {
        self.delay_axis() + 3 + stop as usize
    }

    pub(crate) fn delays(&self) -> &[f64] {
        &self.axes[self.delay_axis()].values
    }

    pub(crate) fn fees(&self) -> &[f64] {
        &self.axes[self.delay_axis() + 1].values
    }

    pub(crate) fn sizes(&self) -> &[f64] {
        &self.axes[self.delay_axis() + 2].values
    }

    pub(crate) fn stop_values(&self, stop: Stop) -> &[f64] {
        &self.axes[self.stop_axis(stop)].values
    }

    /// Whether any combo has a stop at a price.
    pub(crate) fn has_stops(&self) -> bool {
        let is_set = |&stop: &Stop| self.stop_values(stop).iter().any(|value| value.is_finite());
        Stop::ALL.iter().any(|stop| is_set(stop) || self.amounts[*stop as usize].is_some())
    }

    pub(crate) fn tests_intrabar(&self) -> bool {
        self.text.stops == StopTest::Intrabar && self.has_stops()
    }

    /// Whether its trades must be booked one by one, since each has terms of its own or depends on the one before.
    pub(crate) fn books_singly(&self) -> bool {
        self.amounts.iter().any(Option::is_some)
            || self.axes[self.axes.len() - 1].values.iter().any(|bars| bars.is_finite())
            || self.text.after_stop == AfterStop::Reenter && self.has_stops()
    }

    /// At most. Combos that share a signal are numbered next to each other.
    pub(crate) fn combos_per_signal(&self) -> usize {
        self.strides[self.signal_axes - 1] as usize
    }

    /// Every line that a term stands for, on any of the combos' timeframes.
    pub(crate) fn lines_of(&self, clause: Clause, term: Term) -> impl Iterator<Item = Line> {
        let mut timeframes: Vec<usize> =
            (0..self.axes[0].values.len()).map(|own| timeframe_of(&clause, &term, own)).collect();
        timeframes.dedup();
        let values = term.line_axis().map_or(&[1.0][..], |axis| &self.axes[axis].values);
        let count = term.indicator.variant().map_or(values.len(), |variant| self.row(variant).variants);
        timeframes.into_iter().flat_map(move |timeframe| {
            let line =
                move |(position, &value)| Line { timeframe, indicator: term.indicator_at(position, value) };
            values.iter().cycle().take(count).enumerate().map(line)
        })
    }

    pub(crate) fn combo(&self, number: usize) -> Combo<'_> {
        Combo { grid: self, place: self.kept.as_ref().map_or(number as u32, |kept| kept[number]) }
    }
}

/// A term without candles takes the other side's timeframe, so that the two can be collapsed or shared.
#[inline(always)]
fn timeframe_of(clause: &Clause, term: &Term, own: usize) -> usize {
    let leader = [term, &clause.left, &clause.right].into_iter().find(|term| term.has_candles());
    leader.map_or(0, |leader| leader.timeframe.unwrap_or(own))
}

impl Combo<'_> {
    #[inline]
    pub fn position(self, axis: usize) -> usize {
        // Division would be the cost here. The product's low half is how far the place is through the axis's cycle.
        let fraction = self.grid.cycle_reciprocals[axis].wrapping_mul(self.place.into());
        ((u128::from(fraction) * self.grid.axes[axis].values.len() as u128) >> u64::BITS) as usize
    }

    #[inline]
    pub fn value(self, axis: usize) -> f64 {
        self.grid.axes[axis].values[self.position(axis)]
    }

    pub fn timeframe(self) -> usize {
        self.position(0)
    }

    /// The same for combos that want the same positions.
    pub fn signal(self) -> u32 {
        self.place / self.grid.combos_per_signal() as u32
    }

    #[inline(always)]
    pub fn comparison(self, clause: &Clause) -> Comparison {
        let own = self.timeframe();
        Comparison {
            left: self.operand(clause, &clause.left, own),
            right: self.operand(clause, &clause.right, own),
        }
    }

    #[inline(always)]
    fn operand(self, clause: &Clause, term: &Term, own_timeframe: usize) -> Operand {
        let indicator = match term.line_axis() {
            Some(axis) => term.indicator_at(self.position(axis), self.value(axis)),
            None => match term.indicator {
                Indicator::Expression(variant) => self.expression(variant),
                indicator => indicator,
            },
        };
        let line = Line { timeframe: timeframe_of(clause, term, own_timeframe), indicator };
        Operand::new(term.multiple.map_or(1.0, |axis| self.value(axis)), line)
    }

    /// Its place among the combinations of these axes, of which the first is the slowest.
    pub fn variant(self, axes: &[usize]) -> u32 {
        axes.iter().fold(0, |index, &axis| index * self.grid.axes[axis].values.len() + self.position(axis))
            as u32
    }

    #[inline(never)]
    fn expression(self, side: Variant) -> Indicator {
        Indicator::Expression(Variant { index: self.variant(&self.grid.row(side).axes), ..side })
    }

    /// The bars from a signal to its fill.
    pub fn lag(self) -> usize {
        (self.value(self.grid.delay_axis()) as usize)
            .saturating_add((self.grid.text.fill == Fill::NextOpen).into())
    }

    pub fn fee(self) -> f64 {
        self.value(self.grid.delay_axis() + 1)
    }

    pub fn size(self) -> f64 {
        self.value(self.grid.delay_axis() + 2)
    }

    /// Its place among [`Grid::stop_values`].
    pub fn stop_position(self, stop: Stop) -> usize {
        self.position(self.grid.stop_axis(stop))
    }

    pub fn stops(self) -> Stops {
        Stops(Stop::ALL.map(|stop| self.value(self.grid.stop_axis(stop))))
    }

    /// In bars.
    pub fn max_hold(self) -> Option<usize> {
        Some(self.value(self.grid.axes.len() - 1)).filter(|bars| bars.is_finite()).map(|bars| bars as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_those_that_division_gives() {
        let grid =
            Grid::builder().long_when("sma(1..1999) > sma(1..73)").timeframes("1x,2x,3x").fees("0,1,2");
        let grid = grid.stop_loss("1..3").build().unwrap();
        for (place, (axis, &stride)) in grid.axes.iter().zip(&grid.strides).enumerate() {
            let divided = |number: usize| number / stride as usize % axis.values.len();
            assert!((0..grid.combos()).all(|number| grid.combo(number).position(place) == divided(number)));
        }
    }
}
