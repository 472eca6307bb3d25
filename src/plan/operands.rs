//! Numbers a grid's operands, so that a combo's comparison is two table lookups and one whole number.

use super::family::Standing;
use crate::strategy::{Clause, Combo, Grid, Operand, Term};

/// Numbers rise with the family, then the timeframe and the length, so neighbouring lines have neighbouring ones.
pub struct Operands {
    sets: Vec<Set>,
    /// For each clause.
    sides: Vec<[Side; 2]>,
}

/// The operands of a family's terms that have the same axis of multiples, or none.
struct Set {
    first: u32,
    lines: Vec<Operand>,
    /// Each line has a number for each of these.
    multiples: Vec<f64>,
}

#[derive(Default)]
struct Side {
    /// For each timeframe that it follows and each of its lines, the number of the first multiple.
    numbers: Vec<u32>,
    timeframe_stride: usize,
    line_axis: Option<usize>,
    multiple_axis: Option<usize>,
    /// For an expression, the axes whose variants its numbers are of.
    variant_axes: Vec<usize>,
}

/// Where one axis gives both the length and the multiple, each line has just its own.
fn multiple_axis(term: Term) -> Option<usize> {
    term.multiple.filter(|_| term.multiple != term.line_axis())
}

impl Operands {
    pub fn new(grid: &Grid, clauses: &[Clause], standings: &[Standing]) -> Self {
        let values = |axis: Option<usize>| axis.map_or(&[1.0][..], |axis| &grid.axes()[axis].values);
        let term = |&(clause, side): &(usize, usize)| clauses[clause].sides()[side];
        let lines = |place: &(usize, usize)| {
            let own = values(term(place).multiple.filter(|_| multiple_axis(term(place)).is_none()));
            let lines = grid.lines_of(clauses[place.0], term(place));
            lines.zip(own.iter().cycle()).map(|(line, &multiple)| Operand::new(multiple, line))
        };
        let set_of = |place: &(usize, usize)| (standings[place.0].family, multiple_axis(term(place)));
        let mut places: Vec<_> = (0..clauses.len()).flat_map(|clause| [(clause, 0), (clause, 1)]).collect();
        places.sort_by_key(set_of);
        let mut sides: Vec<[Side; 2]> = clauses.iter().map(|_| Default::default()).collect();
        let (mut sets, mut first) = (Vec::new(), 0);
        for members in places.chunk_by(|a, b| set_of(a) == set_of(b)) {
            let mut all: Vec<Operand> = members.iter().flat_map(lines).collect();
            all.sort_unstable();
            all.dedup();
            let multiple_axis = set_of(&members[0]).1;
            let multiples = values(multiple_axis).to_vec();
            for place in members {
                let number = |line| first + (all.partition_point(|&it| it < line) * multiples.len()) as u32;
                let (numbers, line_axis) =
                    (lines(place).map(number).collect::<Vec<_>>(), term(place).line_axis());
                let count = values(line_axis).len();
                let variant_axes =
                    term(place).indicator.variant().map_or_else(Vec::new, |it| grid.row(it).axes.clone());
                let timeframe_stride =
                    if numbers.len() > count && variant_axes.is_empty() { count } else { 0 };
                sides[place.0][place.1] =
                    Side { numbers, timeframe_stride, line_axis, multiple_axis, variant_axes };
            }
            let size = (all.len() * multiples.len()) as u32;
            sets.push(Set { first, lines: all, multiples });
            first += size;
        }
        Self { sets, sides }
    }

    /// Those of a clause's left side and its right.
    #[inline]
    pub fn numbers(&self, combo: Combo, clause: usize) -> [u32; 2] {
        let position = |axis: Option<usize>| axis.map_or(0, |axis| combo.position(axis));
        let timeframe = combo.timeframe();
        let number = |side: usize| {
            let side = &self.sides[clause][side];
            side.numbers[timeframe * side.timeframe_stride
                + position(side.line_axis)
                + combo.variant(&side.variant_axes) as usize]
                + position(side.multiple_axis) as u32
        };
        [number(0), number(1)]
    }

    pub fn operand(&self, number: u32) -> Operand {
        let set = &self.sets[self.sets.partition_point(|set| set.first <= number) - 1];
        let place = (number - set.first) as usize;
        let line = set.lines[place / set.multiples.len()];
        Operand::new(line.multiple() * set.multiples[place % set.multiples.len()], line.line)
    }
}

#[cfg(test)]
mod tests {
    use crate::plan::Workload;
    use crate::{Grid, Series};

    #[test]
    fn numbers_stand_for_each_combos_own_operands() {
        let series = Series::synthetic(500, 1).unwrap();
        let rule = "k=2,3*sma(k) > sma(4,2) and 1.1,0.9*close < ema(5,3)@5m until rsi(k) > 70,30";
        let grid = Grid::builder().long_when(rule).timeframes("3x,1x").build().unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        for combo in (0..grid.combos()).map(|combo| grid.combo(combo)) {
            for (clause, comparison) in workload.comparisons(combo).enumerate() {
                let operands = workload.operands();
                assert_eq!(
                    operands.numbers(combo, clause).map(|it| operands.operand(it)),
                    comparison.sides()
                );
            }
        }
    }
}
