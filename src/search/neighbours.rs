//! Tells a plateau from a spike, by the combos next to each one in the grid.

use std::cmp::Ordering;

use super::results::{AxisColumn, Neighbours, Results};
use crate::statistics::median;

/// These say what trading costs and risks, and are not parameters to tune.
const ASSUMPTIONS: [&str; 2] = ["fee", "delay"];
const NO_NEIGHBOUR: u32 = u32::MAX;

impl Results {
    fn stepped_axes(&self) -> impl Iterator<Item = &AxisColumn> {
        self.axes.iter().filter(|axis| axis.values.len() > 1 && !ASSUMPTIONS.contains(&&*axis.name))
    }

    /// By their timeframes and their values on all axes but one.
    fn order_apart_from(&self, axis: &AxisColumn, [one, other]: [usize; 2]) -> Ordering {
        let others = self.axes.iter().filter(|other| !std::ptr::eq(*other, axis) && other.values.len() > 1);
        let mut orders = others.map(|axis| axis.step(one).total_cmp(&axis.step(other)));
        orders.find(|order| order.is_ne()).unwrap_or_else(|| self.timeframe[one].cmp(&self.timeframe[other]))
    }

    /// Those of one combo, without listing every other's.
    pub fn neighbours_of(&self, combo: usize) -> Vec<usize> {
        let along = |axis: &AxisColumn| {
            let line =
                (0..self.combos()).filter(|&other| self.order_apart_from(axis, [combo, other]).is_eq());
            let mut line: Vec<usize> = line.collect();
            line.sort_by(|&a, &b| axis.step(a).total_cmp(&axis.step(b)));
            let at = line.iter().position(|&other| other == combo).unwrap_or(0);
            [at.wrapping_sub(1), at + 1].map(|place| line.get(place).copied())
        };
        self.stepped_axes().flat_map(along).flatten().collect()
    }

    fn all_neighbours(&self) -> Neighbours {
        let along = |axis: &AxisColumn| {
            let (mut order, mut found) =
                (Vec::from_iter(0..self.combos()), vec![[NO_NEIGHBOUR; 2]; self.combos()]);
            order.sort_by(|&a, &b| {
                self.order_apart_from(axis, [a, b]).then(axis.step(a).total_cmp(&axis.step(b)))
            });
            for pair in
                order.windows(2).filter(|pair| self.order_apart_from(axis, [pair[0], pair[1]]).is_eq())
            {
                (found[pair[0]][1], found[pair[1]][0]) = (pair[1] as u32, pair[0] as u32);
            }
            found
        };
        self.stepped_axes().map(along).collect()
    }

    /// The median of the scores of a combo's neighbours that have one, or its own score if it has no neighbour.
    pub fn plateau_score(&self, combo: usize, score: impl Fn(usize) -> Option<f64>) -> f64 {
        let all = self.neighbours.get_or_init(|| self.all_neighbours()).iter().flat_map(|axis| axis[combo]);
        let mut neighbours: Vec<usize> = all.filter(|&it| it != NO_NEIGHBOUR).map(|it| it as usize).collect();
        neighbours.extend(neighbours.is_empty().then_some(combo));
        median_score(&neighbours, score).unwrap_or(f64::NEG_INFINITY)
    }
}

pub fn median_score(combos: &[usize], score: impl Fn(usize) -> Option<f64>) -> Option<f64> {
    let scores: Vec<f64> =
        combos.iter().filter_map(|&combo| score(combo)).filter(|&it| it > f64::NEG_INFINITY).collect();
    (!scores.is_empty()).then(|| median(&scores))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grid;
    use crate::ledger::{Metric, Ranking};
    use crate::search::figures::Figures;

    #[test]
    fn neighbours_are_one_step_away_on_one_parameter() {
        let grid = Grid::builder().long_when("sma(fast=9,2,5) > sma(slow=5,9,20)").keep_where("fast < slow");
        let results =
            Results::new(&grid.fees("0,1").stop_loss("none,1").timeframes("1x,2x").build().unwrap());
        for combo in 0..results.combos() {
            let listed = results
                .all_neighbours()
                .into_iter()
                .flat_map(|axis| axis[combo])
                .filter(|&it| it != NO_NEIGHBOUR);
            assert_eq!(results.neighbours_of(combo), listed.map(|it| it as usize).collect::<Vec<_>>());
        }
        let described: Vec<_> =
            results.neighbours_of(0).into_iter().map(|combo| results.describe(combo)).collect();
        assert_eq!(
            described,
            ["1x, fast 5, slow 20, fee 0, stop_loss none", "1x, fast 9, slow 20, fee 0, stop_loss 1",]
        );
    }

    #[test]
    fn a_plateau_outranks_a_spike() {
        let columns =
            [(Metric::Trades, vec![1.0; 8]), (Metric::PnlPct, vec![0.0, 0.0, 9.0, 0.0, 0.0, 6.0, 5.0, 4.5])];
        let results = Results::new(&Grid::builder().lengths("2..9").build().unwrap())
            .with_figures(Figures::from_columns(8, columns));
        let best = |plateau| results.best(Ranking { sort: Metric::PnlPct, min_trades: 1, plateau }, 1);
        assert_eq!([best(false), best(true)], [[2], [6]]);
    }
}
