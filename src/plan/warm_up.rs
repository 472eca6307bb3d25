//! Which of a workload's combos warm up, and why none does.

use rayon::prelude::*;

use super::workload::Workload;
use crate::error::Error;
use crate::setting::setting;
use crate::strategy::{Combo, Fill, Line};

impl Workload<'_> {
    pub(super) fn warm_combos(&self, has_every_line: bool) -> Vec<usize> {
        let warms_up =
            |&combo: &usize| self.first_bar(combo).saturating_add(self.grid.combo(combo).lag()) < self.bars();
        match has_every_line && self.latest_fill() < self.bars() {
            true => (0..self.grid.combos()).collect(),
            false => (0..self.grid.combos()).into_par_iter().filter(warms_up).collect(),
        }
    }

    /// No combo whose lines have enough candles has its first fill after this bar.
    fn latest_fill(&self) -> usize {
        self.all_starts()
            .fold(self.earliest_bar(), usize::max)
            .saturating_add(self.longest_delay())
            .saturating_add(2)
    }

    /// The first bar of each line and of each row of an expression.
    fn all_starts(&self) -> impl Iterator<Item = usize> {
        let of_rules =
            self.starts.iter().flat_map(|starts| starts.bars.iter().flatten()).map(|&bar| bar as usize);
        let of_exits = self.exit_rules.iter().flat_map(|rules| rules.rows.iter().flatten()).map(|row| row.1);
        self.lines.iter().map(|&line| self.line_defined(line).start).chain(of_rules).chain(of_exits)
    }

    /// The bar from which all its lines are defined and traded, if one must be run from the start of the series.
    pub fn recurrences_start(&self) -> Option<usize> {
        let recurs = !self.starts.is_empty() || self.lines.iter().any(|line| line.indicator.is_recursive());
        let settled = self.starts.iter().map(|starts| starts.settled);
        recurs.then(|| {
            self.all_starts()
                .chain(settled)
                .filter(|&bar| bar < self.bars())
                .fold(self.earliest_bar(), usize::max)
        })
    }

    pub(super) fn too_short(&self) -> Error {
        if !self.starts.is_empty() || self.grid.amounts().iter().any(Option::is_some) {
            return Error::input(format!(
                "the series is too short for any combo to warm up: none has a value for all its expressions, and then \
                 a bar to fill at, within {} bars; use more bars, shorter lengths or a finer timeframe",
                self.bars()
            ));
        }
        let shortfall =
            |line: &Line| line.indicator.window().saturating_sub(self.candles(line.timeframe).count());
        let neediest = |combo: Combo| {
            let lines =
                self.comparisons(combo).flat_map(|comparison| comparison.sides().map(|side| side.line));
            lines.max_by_key(|line| (shortfall(line), line.indicator.window())).expect("a rule has a line")
        };
        let combos = (0..self.grid.combos()).map(|combo| self.grid.combo(combo));
        let combo = combos.min_by_key(|&combo| shortfall(&neediest(combo))).expect("a grid has a combo");
        let (line, text) = (neediest(combo), self.grid.text());
        let mut then =
            text.from.as_ref().map(|_| format!(" and a bar from {} on", setting("from"))).unwrap_or_default();
        if combo.lag() > 0 {
            let at_open = usize::from(text.fill == Fill::NextOpen);
            then += &format!(" and then a {} of {} bars", setting("delay"), combo.lag() - at_open);
            then += if at_open == 1 { " and an open to fill at" } else { "" };
        }
        Error::input(format!(
            "the series is too short for any combo to warm up: even ({}) needs {} candles{then}, \
             and the series has {}; use more bars, shorter lengths or a finer timeframe",
            combo.describe(),
            line.indicator.window(),
            self.candles(line.timeframe).count(),
        ))
    }
}
