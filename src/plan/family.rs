//! Clauses that are computed together, because they share lines.

use crate::strategy::{Band, Clause, Grid, Indicator, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Family {
    pub band: Band,
    /// Each comparison can be one convolution.
    pub collapses: bool,
    /// A line serves several comparisons.
    pub shares: bool,
    /// Without one there is nothing for an inexact mode to change, so the device certifies it in all.
    pub has_average: bool,
    /// Its place among the grid's inequalities, if it is one clause that compares expressions.
    pub inequality: Option<usize>,
}

/// Where a clause's comparisons come in a call. The most numerous come last, so that the few are the ones that
/// are held until the rest arrive.
#[derive(Clone, Copy)]
pub struct Standing {
    pub family: u8,
    pub rank: u8,
}

/// The families in order, and each clause's standing.
pub fn families(grid: &Grid, clauses: &[Clause]) -> (Vec<Family>, Vec<Standing>) {
    let mut groups: Vec<Vec<Clause>> = Vec::new();
    for &clause in clauses {
        let is_kin = |group: &mut Vec<Clause>| group.iter().any(|&other| are_kin(clause, other));
        let joined = groups.extract_if(.., is_kin).flatten().chain([clause]).collect();
        groups.push(joined);
    }
    let size = |clause: &Clause| count(grid, &clause.sides().map(|term| axes_of(grid, term)).concat());
    groups.sort_by_key(|group| group.iter().map(size).max());
    let standing = |clause: &Clause| {
        let family = groups.iter().position(|group| group.contains(clause)).unwrap_or(0);
        Standing {
            family: family as u8,
            rank: groups[family].iter().filter(|other| size(other) < size(clause)).count() as u8,
        }
    };
    let family = |group: &Vec<Clause>| {
        let is_reused = |clause: &Clause| {
            clause.sides().iter().any(|term| match term.indicator.variant() {
                Some(_) => size(clause) > 1,
                None => term.line_axis().is_some_and(|axis| count(grid, &[axis]) < size(clause)),
            })
        };
        Family {
            band: group[0].band(),
            collapses: has_average(group[0]) && group.iter().all(|&clause| collapses(clause)),
            shares: group.len() > 1 || is_reused(&group[0]),
            has_average: has_average(group[0]),
            inequality: group[0].inequality(),
        }
    };
    (groups.iter().map(family).collect(), clauses.iter().map(standing).collect())
}

/// All but the timeframe.
fn axes_of(grid: &Grid, term: Term) -> Vec<usize> {
    match term.indicator.variant() {
        Some(variant) => grid.row(variant).axes.iter().copied().filter(|&axis| axis != 0).collect(),
        None => term.line_axis().into_iter().chain(term.multiple).collect(),
    }
}

/// The combinations of these axes' values.
fn count(grid: &Grid, axes: &[usize]) -> usize {
    let used = grid.axes().iter().enumerate().filter(|(place, _)| axes.contains(place));
    used.map(|(_, axis)| axis.values.len()).product()
}

fn are_kin(a: Clause, b: Clause) -> bool {
    let line = |term: Term| Term { multiple: None, ..term };
    let is_shared = |term: Term| term.has_candles() && b.sides().map(line).contains(&line(term));
    (a.band(), has_average(a)) == (b.band(), has_average(b)) && a.sides().into_iter().any(is_shared)
}

fn collapses(clause: Clause) -> bool {
    let [left, right] = clause.sides();
    let is_plain = |term: Term| term.multiple.is_none() && term.indicator.convolution().is_some();
    is_plain(left)
        && is_plain(right)
        && (left.timeframe == right.timeframe || left.is_close() || right.is_close())
}

fn has_average(clause: Clause) -> bool {
    clause.sides().iter().any(|term| matches!(term.indicator, Indicator::Average(_)) && term.has_candles())
}
