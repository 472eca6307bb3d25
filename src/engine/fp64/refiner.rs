//! Decides a group's uncertain bars: in fp64 where its own bound allows, and otherwise exactly.

use rayon::prelude::*;

use super::evaluator::{Estimate, Evaluator};
use super::frame::{Frame, ROUNDING};
use super::rational::holds_exactly;
use crate::bits::{WORD_BITS, set_bits, word_mask};
use crate::engine::simd::{self, SLACK};
use crate::plan::{Entry, Form, Group, Workload};

/// Above this many uncertain bars in a word, computing all 64 as vectors is cheaper than one at a time.
const FEW_UNCERTAIN_BARS: u32 = 6;
/// The taps of fewer are not worth another thread.
const THREAD_GAPS: usize = 8;

pub struct Refiner<'a> {
    pub workload: &'a Workload<'a>,
    pub group: Group,
    /// For each of the group's gaps or lines.
    pub evaluators: Vec<Evaluator<'a>>,
    /// The group's own.
    pub entries: &'a [Entry],
}

impl<'a> Refiner<'a> {
    /// `entries` are the whole call's.
    pub fn new(
        workload: &'a Workload,
        frames: &'a [Frame],
        entries: &'a [Entry],
        group: Group,
        end_bar: usize,
    ) -> Self {
        let evaluators = match &group.form {
            Form::Collapsed(timeframe, gaps) => {
                let gaps = gaps.par_iter().with_min_len(THREAD_GAPS);
                gaps.map(|&gap| Evaluator::of_gap(&frames[*timeframe], gap)).collect()
            }
            Form::Rows { lines, .. } => {
                let least = if group.family.collapses { lines.len() } else { 1 };
                lines
                    .par_iter()
                    .with_min_len(least)
                    .map(|&line| Evaluator::until(workload, frames, line, end_bar))
                    .collect()
            }
            Form::Programs(_) => unreachable!("a program leaves no bar uncertain"),
        };
        Self { workload, entries: &entries[group.members.clone()], group, evaluators }
    }

    /// A member's left and right lines, each with its multiple. A collapsed gap is a left side alone.
    fn sides(&self, member: usize) -> [Option<(&Evaluator<'a>, f64)>; 2] {
        match &self.group.form {
            Form::Programs(_) => [None; 2],
            Form::Collapsed(..) => [Some((&self.evaluators[member], 1.0)), None],
            Form::Rows { rows, pairs, .. } => pairs[member]
                .map(|row| rows[row as usize])
                .map(|row| Some((&self.evaluators[row.line], row.multiple))),
        }
    }

    /// Decides the uncertain bits of the series' word `index`, and returns how many there were.
    pub fn recheck(&self, member: usize, index: usize, uncertain: u64, word: &mut u64) -> u64 {
        let asked = uncertain & word_mask(index, &self.workload.defined(self.entries[member].comparison));
        let (mut holding, mut uncertain) = (0, asked);
        if asked.count_ones() > FEW_UNCERTAIN_BARS {
            let (certain, still_uncertain) = self.estimate_word(member, index * WORD_BITS);
            (holding, uncertain) = (certain & !still_uncertain, asked & still_uncertain);
        }
        for bit in set_bits(uncertain) {
            holding |= u64::from(self.holds_at(member, index * WORD_BITS + bit)) << bit;
        }
        *word = *word & !asked | holding & asked;
        asked.count_ones().into()
    }

    /// The bars of a word that seem to hold, and those that are too near the band's edge to tell.
    fn estimate_word(&self, member: usize, first_bar: usize) -> (u64, u64) {
        let (bars, band) =
            (first_bar..self.workload.bars().min(first_bar + WORD_BITS), self.group.family.band);
        let (mut rows, mut error) = ([[0.0; WORD_BITS + SLACK]; 2], 0.0);
        for (side, row) in self.sides(member).into_iter().zip(&mut rows) {
            error += side.map_or(0.0, |(line, multiple)| line.row(multiple, band, bars.clone(), row));
        }
        simd::word_below([&rows[0], &rows[1]], &self.workload.series.closes()[bars], band, error)
    }

    fn holds_at(&self, member: usize, bar: usize) -> bool {
        let (close, band, sides) =
            (self.workload.series.closes()[bar], self.group.family.band, self.sides(member));
        let (mut values, mut rows, mut error) = ([0.0; 2], [[0.0]; 2], 0.0);
        for (side, (line, multiple)) in sides.into_iter().flatten().enumerate() {
            let (value, value_error) = line.value_at(bar);
            let form =
                line.row_form(Estimate { lead: 0.0, error: value_error }, multiple, band, &(bar..bar + 1));
            (values[side], rows[side]) = (value, [value]);
            error += form.error(form.apply(&mut rows[side], &[close]));
        }
        let ([[left], [right]], comparison) = (rows, self.entries[member].comparison);
        let width = band.width(close, left.abs().max(right.abs()));
        let margin = left - right + width;
        if margin.abs() >= error + 4.0 * ROUNDING * width {
            return margin < 0.0;
        }
        holds_exactly(self.workload, comparison, bar, |side| values[side])
    }
}
