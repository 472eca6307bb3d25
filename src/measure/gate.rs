//! No engine is timed until it has been seen to give the right fills.

use crate::engine::gpu::Formulation;
use crate::engine::{Comparison, Engine, PerBar, Workload, collect};
use crate::error::{Error, Result};
use crate::ledger::Divergence;

/// What one pass of `cpu-per-bar` may cost each thread: about a tenth of a second.
const PER_BAR_MULTIPLY_ADDS: usize = 100_000_000;

/// Fails unless every combo has the reference's trade count, and its PnL within the gate.
pub fn require_exact(
    name: &str,
    workload: &Workload,
    combos: &[usize],
    comparison: &Comparison,
) -> Result<()> {
    let Some((&combo, found)) = combos.iter().zip(&comparison.combos).find(|(_, found)| !found.passes_gate())
    else {
        return Ok(());
    };
    Err(Error::gate(format!(
        "{name} failed the gate at ({}): {} trades and {}% PnL, where cpu-collapsed has {} and {}%",
        workload.grid.describe(combo),
        found.candidate.trades,
        found.candidate.pnl_pct(),
        found.reference.trades,
        found.reference.pnl_pct(),
    )))
}

/// The first of the last bars on which `cpu-per-bar` is run, where the whole series would take too long.
pub fn per_bar_start(workload: &Workload, combos: &[usize]) -> usize {
    let threads = rayon::current_num_threads();
    let cost: usize =
        workload.signals(combos).iter().map(|signal| signal.gap.multiply_adds_by_definition()).sum();
    workload.bars().saturating_sub(threads * (PER_BAR_MULTIPLY_ADDS / cost).max(1))
}

/// Fails unless `cpu-collapsed` gives the directions that the definitions do, from `first_bar` on.
pub fn require_definitions(
    collapsed: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
    first_bar: usize,
) -> Result<()> {
    for combos in combos.chunks(workload.signals_held_at_once()) {
        let signals = workload.signals(combos);
        let (plain, _) = collect(&mut PerBar::new(workload, first_bar), workload, &signals)?;
        let (fast, _) = collect(collapsed, workload, &signals)?;
        for ((&combo, plain), fast) in combos.iter().zip(plain).zip(fast) {
            if let Some(bar) = plain.first_difference(&fast, &(first_bar..workload.bars())) {
                let combo = workload.grid.describe(combo);
                return Err(Error::gate(format!(
                    "cpu-collapsed and cpu-per-bar disagree on ({combo}) at bar {bar}"
                )));
            }
        }
    }
    Ok(())
}

/// The divergence that an inexact mode is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub moved_bp: Option<f64>,
    pub count_shift: Option<u64>,
    pub pnl_bp: Option<f64>,
}

impl Tolerance {
    pub fn check(&self, formulation: Formulation, found: &Divergence) -> Result<()> {
        let limits = [
            ("moved_bp", "--max-moved-bp", self.moved_bp, found.moved_bp),
            (
                "count_shift",
                "--max-count-shift",
                self.count_shift.map(|shift| shift as f64),
                found.count_shift as f64,
            ),
            ("worst_pnl_bp", "--max-pnl-bp", self.pnl_bp, found.worst_pnl_bp),
        ];
        for (figure, flag, limit, value) in limits {
            if let Some(limit) = limit.filter(|&limit| value > limit) {
                return Err(Error::gate(format!(
                    "{} failed the gate: its {figure} of {} is past {flag} {limit}",
                    formulation.name(),
                    value as f32
                )));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Block, Effort, EngineKind, compare};
    use crate::strategy::Signal;
    use crate::{ErrorKind, Grid, Series};

    /// Flips one bar of an engine's every block.
    struct Faulty<'a>(Box<dyn Engine + 'a>);

    impl Engine for Faulty<'_> {
        fn directions(&mut self, signals: &[Signal], sink: &mut dyn FnMut(&Block)) -> Result<Effort> {
            self.0.directions(signals, &mut |block| {
                let mut words = block.words.to_vec();
                words[5] ^= 1;
                sink(&Block { words: &words, signals: block.signals.clone(), ..*block });
            })
        }
    }

    #[test]
    fn the_longest_averages_are_checked_on_a_few_bars() {
        let (series, grid) =
            (Series::synthetic(30_000, 1).unwrap(), Grid::builder().lengths("12000").build().unwrap());
        let workload = Workload::new(&series, &grid).unwrap();
        let start = per_bar_start(&workload, &[0]);
        assert_eq!(start, 30_000 - rayon::current_num_threads());
        require_definitions(
            &mut *EngineKind::CpuCollapsed.build(&workload, None).unwrap(),
            &workload,
            &[0],
            start,
        )
        .unwrap();
    }

    #[test]
    fn one_wrong_bit_fails_both_gates() {
        let (series, grid) =
            (Series::synthetic(900, 1).unwrap(), Grid::builder().lengths("20,30").build().unwrap());
        let workload = Workload::new(&series, &grid).unwrap();
        let build = || EngineKind::CpuCollapsed.build(&workload, None).unwrap();
        require_definitions(&mut *build(), &workload, &[0, 1], 0).unwrap();
        let error = require_definitions(&mut Faulty(build()), &workload, &[0, 1], 0).unwrap_err();
        assert_eq!(error.to_string(), "cpu-collapsed and cpu-per-bar disagree on (1x, length 20) at bar 320");
        let comparison = compare(&mut *build(), &mut Faulty(build()), &workload, &[0, 1]).unwrap();
        assert_eq!(require_exact("it", &workload, &[0, 1], &comparison).unwrap_err().kind(), ErrorKind::Gate);
    }
}
