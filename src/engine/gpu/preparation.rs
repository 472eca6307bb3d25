//! Which kernels to compile for a search before its prices are known.

use super::kernel::{self, Kernel, Options};
use super::lines::kernels;
use crate::plan::{Averaging, Method, families};
use crate::strategy::{Circuit, Grid, Logic, Term};

/// Those that a certified search of the grid will most likely run. Any other is compiled when it is needed.
pub(super) fn likely_kernels(grid: &Grid) -> Vec<(&'static Kernel, Options)> {
    let circuit = Circuit::new(grid, &|_| false);
    let (families, standings) = families(grid, &circuit.clauses);
    let values = |term: Term| term.length.map_or(&[1.0][..], |axis| &grid.axes()[axis].values);
    let longest =
        |term: Term| term.indicator.with_length(values(term).iter().copied().fold(1.0, f64::max) as u32);
    let (mut found, mut has_rows, mut has_gaps) = (Vec::new(), false, false);
    for (clause, standing) in circuit.clauses.iter().zip(standings).filter(|it| it.0.inequality().is_none()) {
        let family = families[usize::from(standing.family)];
        let methods = clause.sides().map(|term| Method::of(longest(term), Averaging::Cheapest));
        let of_rows: f64 = methods.iter().map(|method| method.instructions()[0]).sum();
        let is_short = clause.sides().iter().all(|&term| longest(term).window() as f64 <= of_rows);
        if family.collapses && !family.shares && (is_short || methods.contains(&Method::Convolution)) {
            has_gaps = true;
        } else {
            has_rows = true;
            found.extend(methods.into_iter().flat_map(kernels));
        }
    }
    let (has_programs, is_single) = (!grid.inequalities().is_empty(), grid.books_singly());
    let has_gate = |is_wanted: fn(&Logic) -> bool| circuit.gates.iter().any(|gate| is_wanted(&gate.logic));
    let is_bare = !has_gaps
        && !has_programs
        && !is_single
        && circuit.gates.is_empty()
        && circuit.clauses.len() == 1
        && grid.combos_per_signal() == 1;
    let is_coarser = |coarser| grid.timeframes().iter().any(|it| it.is_coarser(Some(1)) == coarser);
    let wanted = [
        (has_gaps, kernel::REFINE_BITS),
        (has_gaps && is_coarser(false), kernel::CONVOLVE_BITS),
        (has_gaps && is_coarser(true), kernel::CONVOLVE_ROWS),
        (has_gaps && is_coarser(true), kernel::SPREAD_BITS),
        (has_rows, kernel::ENCLOSE),
        (has_rows && !is_bare, kernel::COMPARE),
        (has_programs, kernel::GATHER),
        (has_programs, kernel::LINEAR),
        (has_programs, kernel::COMPARE_VALUES),
        (has_gate(|logic| *logic == Logic::And), kernel::GATE_AND),
        (has_gate(|logic| *logic == Logic::AndBefore), kernel::GATE_AND_BEFORE),
        (has_gate(|logic| matches!(logic, Logic::Until(_))), kernel::GATE_UNTIL),
        (!is_single, if is_bare { kernel::BOOK_PAIRS } else { kernel::BOOK }),
        (!is_single, kernel::MERGE),
        (!is_single && grid.has_stops(), kernel::EXIT_TABLES),
        (is_single, kernel::BOOK_SINGLY),
        (is_single, kernel::MERGE_SINGLY),
    ];
    found.extend(wanted.into_iter().filter_map(|(is_wanted, kernel)| is_wanted.then_some(kernel)));
    let [left, right] = circuit.clauses[0].sides();
    let is_in_both = |length: &&f64| values(right).contains(length);
    let options = Options {
        is_certified: true,
        has_stops: grid.has_stops(),
        has_mirrors: left.indicator == right.indicator
            && values(left).iter().filter(is_in_both).nth(1).is_some(),
        ..Options::default()
    };
    found.into_iter().map(|kernel| (kernel, options)).collect()
}
