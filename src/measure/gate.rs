//! No engine is timed until it has been seen to give the right fills.

use std::ops::Range;

use crate::bits::{WORD_BITS, word_mask};
use crate::engine::{
    Check, Contrast, Engine, EngineKind, OnBars, PerBar, bitmasks, contrast, sliding_chunk_bars,
};
use crate::error::{Error, Result};
use crate::ledger::Divergence;
use crate::plan::{Call, Work, Workload, placed_combos};
use crate::setting::setting;
use crate::statistics::evenly;

/// A whole grid that costs less is gated on every bar, as the default ones are.
const SMALL_GRID: f64 = 2e9;

/// What a gate may cost, in multiply-adds.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// For a pass of `cpu-per-bar`, on each thread.
    per_bar: f64,
    /// For a pass of the reference.
    reference: f64,
}

const PROGRAM_COMBOS: usize = 4;

impl Allowance {
    /// For a run of this many seconds.
    pub fn new(seconds: f64) -> Self {
        Self { per_bar: (2.5e6 * seconds).clamp(5e6, 1e8), reference: (2e8 * seconds).max(2e8) }
    }

    /// The first of the last bars on which `cpu-per-bar` is run, where the whole series would take too long.
    pub fn per_bar_start(self, workload: &Workload, combos: &[usize]) -> usize {
        // A program takes all the bars anyway.
        if !workload.starts.is_empty() {
            return 0;
        }
        let comparisons = combos.iter().flat_map(|&combo| workload.comparisons(workload.grid.combo(combo)));
        let cost: usize =
            comparisons.map(|comparison| comparison.multiply_adds_by_definition() + PER_BAR_OVERHEAD).sum();
        workload.bars().saturating_sub(rayon::current_num_threads() * (self.per_bar as usize / cost).max(1))
    }

    /// How many of these combos `cpu-per-bar` can be timed on, even on one bar. A recursive line takes all its bars.
    pub fn per_bar_combos(self, workload: &Workload, combos: &[usize]) -> usize {
        let comparisons = combos.iter().flat_map(|&combo| workload.comparisons(workload.grid.combo(combo)));
        let each = if workload.starts.is_empty() { 1 } else { workload.bars() };
        let recurs = workload.families.iter().any(|family| !family.collapses);
        let cost: usize = comparisons
            .map(|it| it.multiply_adds_by_definition() * each + usize::from(recurs) * workload.bars())
            .sum();
        ((combos.len() as f64 * self.per_bar / cost as f64) as usize).max(2).min(combos.len())
    }

    /// The last bars, on which engines can be gated within this, as a bar range.
    pub fn bars(self, workload: &Workload, combos: &[usize]) -> Range<usize> {
        let cost = EngineKind::REFERENCE.cost(&Work::of_call(workload, combos));
        let share = if combos.len() == workload.warm.len() && cost < SMALL_GRID {
            1.0
        } else {
            self.reference / cost
        };
        let first_bar = workload.bars().saturating_sub((share * workload.bars() as f64) as usize);
        last_bars(workload, first_bar, sliding_chunk_bars(workload))
    }
}

/// What a bar of a comparison costs `cpu-per-bar` besides its sums, in multiply-adds.
const PER_BAR_OVERHEAD: usize = 40;

/// From this bar or a little earlier, as a bar range.
fn last_bars(workload: &Workload, first_bar: usize, chunk_bars: usize) -> Range<usize> {
    first_bar.min(workload.bar_range_limit().saturating_sub(1)) / chunk_bars * chunk_bars..workload.bars()
}

/// Fails unless every combo has the reference's trade count, and its PnL within the gate.
pub fn require_exact(name: &str, workload: &Workload, combos: &[usize], found: &Contrast) -> Result<()> {
    let Some((&combo, found)) = combos.iter().zip(&found.combos).find(|(_, found)| !found.passes_gate())
    else {
        return Ok(());
    };
    Err(Error::gate(format!(
        "{name} failed the gate at ({}): {} trades and {}% PnL, where cpu-collapsed has {} and {}%",
        workload.grid.combo(combo).describe(),
        found.candidate.trades,
        found.candidate.pnl_pct(),
        found.reference.trades,
        found.reference.pnl_pct(),
    )))
}

/// Builds the reference engine. Fails unless it gives the bits that the definitions do, from `first_bar` on.
pub fn reference<'a>(
    workload: &'a Workload,
    combos: &[usize],
    first_bar: usize,
) -> Result<Box<dyn Engine + 'a>> {
    let mut reference = EngineKind::REFERENCE.build(workload, None)?;
    let engine = &mut OnBars(&mut *reference, last_bars(workload, first_bar, WORD_BITS));
    require_definitions(engine, workload, combos, first_bar).map(|()| reference)
}

fn require_definitions(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
    first_bar: usize,
) -> Result<()> {
    let mut per_bar = PerBar::new(workload, first_bar);
    // Programs are run on every bar, so a few combos stand for all.
    let combos = evenly(combos, if workload.starts.is_empty() { combos.len() } else { PROGRAM_COMBOS });
    for combos in combos.chunks(workload.combos_held_at_once()) {
        let placed_combos = placed_combos(workload, combos);
        let call = Call::new(workload, &placed_combos);
        let (plain, fast) =
            (bitmasks(&mut per_bar, workload, &call.entries)?, bitmasks(engine, workload, &call.entries)?);
        for (signal, entry) in (0..call.signals.len())
            .flat_map(|signal| call.inputs(signal).iter().map(move |&it| (signal, it as usize)))
        {
            let bars = workload.defined(call.entries[entry].comparison).start.max(first_bar)..workload.bars();
            let mut words = (bars.start / WORD_BITS..plain[entry].len())
                .map(|word| (word, (plain[entry][word] ^ fast[entry][word]) & word_mask(word, &bars)));
            if let Some((word, differing)) = words.find(|(_, differing)| *differing != 0) {
                let combo =
                    workload.grid.combo(placed_combos[call.signals[signal].start].combo as usize).describe();
                let bar = word * WORD_BITS + differing.trailing_zeros() as usize;
                return Err(Error::gate(format!(
                    "cpu-collapsed and cpu-per-bar disagree on ({combo}) at bar {bar}"
                )));
            }
        }
    }
    Ok(())
}

/// Holds an engine to the reference, if that is its gate.
pub fn require(
    kind: EngineKind,
    engine: &mut dyn Engine,
    reference: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<()> {
    if kind.description().check != Check::Reference {
        return Ok(());
    }
    require_exact(kind.name(), workload, combos, &contrast(reference, engine, workload, combos)?)
}

/// How far an uncertified mode's fills may be from fp64's. Past any limit, its gate fails.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, next_help_heading = "Tolerance (exit status 3 past any)"))]
pub struct Tolerance {
    /// Moved fills, in basis points of all fills.
    #[cfg_attr(feature = "cli", arg(long = "max-moved-bp", value_name = "BP"))]
    pub moved_bp: Option<f64>,
    /// The sum over combos of the difference in trades.
    #[cfg_attr(feature = "cli", arg(long = "max-count-shift", value_name = "TRADES"))]
    pub count_shift: Option<u64>,
    /// The worst combo's difference in PnL, in basis points.
    #[cfg_attr(feature = "cli", arg(long = "max-pnl-bp", value_name = "BP"))]
    pub pnl_bp: Option<f64>,
}

impl Tolerance {
    /// A mode that was not run meets no tolerance.
    pub(crate) fn check_absent(&self, mode: &str, reason: &str) -> Result<()> {
        match *self == Self::default() {
            true => Ok(()),
            false => Err(Error::gate(format!("{mode} was not tested, and so fails the gate: {reason}"))),
        }
    }

    pub(crate) fn check(&self, mode: &str, found: &Divergence) -> Result<()> {
        let limits = [
            ("max_moved_bp", self.moved_bp, found.moved_bp),
            ("max_count_shift", self.count_shift.map(|shift| shift as f64), found.count_shift as f64),
            ("max_pnl_bp", self.pnl_bp, found.worst_pnl_bp),
        ];
        for (name, limit, value) in limits {
            if let Some(limit) = limit.filter(|&limit| value > limit || limit.is_nan()) {
                let (value, name) = (value as f32, setting(name));
                return Err(Error::gate(format!("{mode} failed the gate: {value} is past {name} {limit}")));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Block, Effort, Sink};
    use crate::plan::Entry;
    use crate::{ErrorKind, Grid, Series};

    /// Flips one bar of an engine's every block.
    struct Faulty<'a>(Box<dyn Engine + 'a>);

    impl Engine for Faulty<'_> {
        fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort> {
            self.0.bitmasks(entries, bars, &mut |block: &Block| {
                let mut words = block.words.to_vec();
                words[5] ^= 1;
                sink.take(&Block { words: &words, entries: block.entries.clone(), ..*block })
            })
        }
    }

    #[test]
    fn the_longest_averages_are_checked_on_a_few_bars() {
        let (series, grid) =
            (Series::synthetic(30_000, 1).unwrap(), Grid::builder().lengths("12000").build().unwrap());
        let workload = Workload::new(&series, &grid).unwrap();
        let start = Allowance::new(20.0).per_bar_start(&workload, &[0]);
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
        let comparison = contrast(&mut *build(), &mut Faulty(build()), &workload, &[0, 1]).unwrap();
        assert_eq!(require_exact("it", &workload, &[0, 1], &comparison).unwrap_err().kind(), ErrorKind::Gate);
    }
}
