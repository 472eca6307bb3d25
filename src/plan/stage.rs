//! The comparisons that the device makes from one set of rows, or as convolutions of their gaps.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::capacity::{Capacity, STRIP};
use super::instructions::{ENCLOSED_STRIP, MULTIPLY_ADD, PAIR_STRIP, REFINED_TAP, SCANNED_STRIP};
use super::key::Key;
use super::layout::{Layout, StagePart};
use super::method::{Averaging, BAR_INSTRUCTIONS, Method, uncertain_share};
use super::part::Part;
use super::workload::Workload;
use crate::strategy::{Comparison, Gap, Operand};

pub const NO_BITMASK: u32 = u32::MAX;
/// The keys that one thread takes at a time.
pub(super) const THREAD_KEYS: usize = 8192;
const SAMPLED_GAPS: usize = 4;

/// Comparisons of one family.
#[derive(Default)]
pub struct Stage {
    pub family: usize,
    /// Either these, or the rows and their pairs, or the parts.
    pub gaps: Vec<StageGap>,
    pub rows: Vec<StageRow>,
    pub pairs: Vec<Pair>,
    pub parts: Vec<StagePart>,
}

#[derive(Clone, Copy)]
pub struct StageGap {
    pub timeframe: usize,
    pub gap: Gap,
    pub bitmask: u32,
    pub first_bar: u32,
}

#[derive(Clone, Copy)]
pub struct StageRow {
    pub operand: Operand,
    pub lap: u32,
    pub method: Method,
    pub first_bar: u32,
}

/// As `pairs.wgsl` has it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Pair {
    pub left: u32,
    pub right: u32,
    pub bitmask: u32,
    pub mirror: u32,
    pub first_bar: u32,
}

/// Gives the operand that a key's side stands for.
pub type Lookup<'a> = &'a (dyn Fn(u32) -> Operand + Sync);

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub workload: &'a Workload<'a>,
    pub capacity: &'a Capacity,
}

impl Stage {
    /// Each convolution's timeframe and gap. A line's is its offset from the close.
    pub fn convolutions(&self) -> impl Iterator<Item = (usize, Gap)> {
        let lines = self.convolved_lines().map(|rows| rows[0].operand.line);
        let offsets = lines.filter_map(|line| Some((line.timeframe, Gap::offset(line.indicator.average()?))));
        self.gaps.iter().map(|it| (it.timeframe, it.gap)).chain(offsets)
    }

    /// The rows of each.
    fn convolved_lines(&self) -> impl Iterator<Item = &[StageRow]> {
        self.rows.chunk_by(StageRow::shares_line).filter(|rows| rows[0].method == Method::Convolution)
    }

    pub(super) fn taps(&self) -> usize {
        self.convolutions().map(|(_, gap)| gap.window() + Capacity::TASK_TAPS).sum()
    }

    /// Each bitmask, with the bar from which it is defined.
    pub fn bitmasks(&self) -> impl Iterator<Item = (u32, u32)> {
        let of_pairs =
            self.pairs.iter().flat_map(|it| [(it.bitmask, it.first_bar), (it.mirror, it.first_bar)]);
        let of_parts = self.parts.iter().flat_map(|part| part.bitmasks.iter().copied());
        self.gaps
            .iter()
            .map(|it| (it.bitmask, it.first_bar))
            .chain(of_parts)
            .chain(of_pairs.filter(|it| it.0 != NO_BITMASK))
    }
}

impl StageRow {
    pub fn shares_line(&self, other: &Self) -> bool {
        (self.lap, self.operand.line) == (other.lap, other.operand.line)
    }
}

impl Planner<'_> {
    /// The keys must be sorted, and each tagged with its bitmask.
    pub fn stages(self, keys: &[Key], operand: Lookup) -> Vec<Stage> {
        let (mut stages, mut rest) = (Vec::new(), keys);
        while let Some(first) = rest.first() {
            let (family, later) = rest.split_at(rest.partition_point(|key| key.family() == first.family()));
            match self.workload.families[first.family()].inequality {
                Some(_) => stages.push(self.of_programs(family, operand)),
                None => stages.extend(self.fitted(family, operand)),
            }
            rest = later;
        }
        stages
    }

    fn of_programs(self, keys: &[Key], operand: Lookup) -> Stage {
        let comparison = |key: &Key| {
            let [left, right] = key.sides().map(operand);
            Comparison { left, right }
        };
        let members: Vec<_> =
            keys.iter().filter_map(|key| Some((key.lap(), comparison(key).variants()?))).collect();
        let parts =
            Part::of(self.workload, &members, self.capacity.part_limits()).into_par_iter().map(|part| {
                let bitmask = |key: &Key| (key.tag(), self.workload.defined(comparison(key)).start as u32);
                let bitmasks = keys[part.members.clone()].iter().map(bitmask).collect();
                StagePart::new(part, bitmasks)
            });
        Stage { family: keys[0].family(), parts: parts.collect(), ..Stage::default() }
    }

    /// Whether the programs of these stages fit the device together, in runs that are long enough.
    pub(super) fn holds_programs(self, stages: &[Stage]) -> bool {
        let layout = Layout::new(self.capacity, stages.iter().flat_map(|stage| &stage.parts));
        layout.is_some_and(|layout| layout.run_bars >= self.capacity.least_run_bars())
    }

    /// Halves the keys until each part's rows fit the device.
    fn fitted(self, keys: &[Key], operand: Lookup) -> Vec<Stage> {
        let (numbers, family) = (distinct_sides(keys), keys[0].family());
        let rows: Vec<StageRow> =
            numbers.iter().map(|&(lap, number)| self.row(lap, operand(number))).collect();
        let mut stage = match self.gaps_if_cheaper(keys, &rows, operand) {
            Some(gaps) => Stage { family, gaps, ..Stage::default() },
            None => Stage { family, rows, ..Stage::default() },
        };
        let convolved = stage.convolutions().count();
        if keys.len() > 1 && !self.capacity.holds_stage(stage.rows.len(), convolved, stage.taps()) {
            let (first, second) = keys.split_at(Key::halfway(keys));
            let (mut stages, later) =
                rayon::join(|| self.fitted(first, operand), || self.fitted(second, operand));
            stages.extend(later);
            return stages;
        }
        if stage.gaps.is_empty() {
            stage.pairs = pairs(keys, &numbers, &stage.rows);
        }
        vec![stage]
    }

    pub fn row(self, lap: u32, operand: Operand) -> StageRow {
        let method = Method::of(operand.line.indicator, self.capacity.limits.averaging);
        StageRow { operand, lap, method, first_bar: self.workload.line_defined(operand.line).start as u32 }
    }

    /// Each comparison as one convolution, where all can be that and it takes fewer instructions than their rows.
    fn gaps_if_cheaper(self, keys: &[Key], rows: &[StageRow], operand: Lookup) -> Option<Vec<StageGap>> {
        let (workload, averaging) = (self.workload, self.capacity.limits.averaging);
        let family = workload.families[keys[0].family()];
        let is_summed = rows.iter().all(|row| row.method != Method::Convolution);
        let mut allowance = match averaging {
            _ if !family.collapses => return None,
            Averaging::Apart => return None,
            Averaging::Sums if is_summed => return None,
            Averaging::Convolution if family.shares && keys.len() > 1 && keys.len() + 1 >= rows.len() => {
                return None;
            }
            Averaging::Convolution => f64::INFINITY,
            Averaging::Cheapest | Averaging::Sums => {
                let of_rows = rows.iter().map(|row| workload.row_instructions(row.operand.line, row.method));
                let of_strips =
                    rows.len() as f64 * ENCLOSED_STRIP + keys.len() as f64 * (PAIR_STRIP + SCANNED_STRIP);
                of_rows.sum::<f64>() + of_strips / STRIP as f64
            }
        };
        let mut gaps = Vec::new();
        for key in keys {
            let [left, right] = key.sides().map(operand);
            let (timeframe, gap) = Comparison { left, right }.collapsed()?;
            allowance -=
                BAR_INSTRUCTIONS + MULTIPLY_ADD * workload.candles_per_bar(timeframe) * gap.window() as f64;
            let first_bar = workload.defined(Comparison { left, right }).start as u32;
            gaps.push((allowance > 0.0).then_some(StageGap {
                timeframe,
                gap,
                bitmask: key.tag(),
                first_bar,
            })?);
        }
        if is_summed && allowance.is_finite() {
            let sample = gaps.iter().rev().step_by(gaps.len().div_ceil(SAMPLED_GAPS));
            let (scale, taps) =
                (gaps.len() as f64 / sample.len() as f64, |it: &StageGap| it.gap.window() as f64);
            let refined = sample.map(|it| taps(it) * uncertain_share(workload.candles(it.timeframe), it.gap));
            allowance -= scale * REFINED_TAP * refined.sum::<f64>();
        }
        (allowance > 0.0).then_some(gaps)
    }
}

/// Each with its lap, in order.
fn distinct_sides(keys: &[Key]) -> Vec<(u32, u32)> {
    let of_chunk = |keys: &[Key]| {
        // A run of keys has few sides, so remembering the latest leaves next to no repeats to sort.
        let (mut found, mut latest) = (Vec::new(), [(u32::MAX, 0); 512]);
        for key in keys {
            for number in key.sides() {
                let side = (key.lap(), number);
                if std::mem::replace(&mut latest[number as usize % 512], side) != side {
                    found.push(side);
                }
            }
        }
        found
    };
    let mut sides: Vec<_> = keys.par_chunks(THREAD_KEYS).flat_map_iter(of_chunk).collect();
    sides.par_sort_unstable();
    sides.dedup();
    sides
}

/// A mirror image joins the pair before it.
fn pairs(keys: &[Key], numbers: &[(u32, u32)], rows: &[StageRow]) -> Vec<Pair> {
    let places: FxHashMap<(u32, u32), u32> = numbers.iter().copied().zip(0..).collect();
    let pair = |run: &[Key]| {
        let [left, right] = run[0].sides().map(|number| places[&(run[0].lap(), number)]);
        let first_bar = rows[left as usize].first_bar.max(rows[right as usize].first_bar);
        Pair {
            left,
            right,
            bitmask: run[0].tag(),
            mirror: run.get(1).map_or(NO_BITMASK, |it| it.tag()),
            first_bar,
        }
    };
    let squares: Vec<&[Key]> = Key::squares(keys, THREAD_KEYS).collect();
    let of_square = |keys: &[Key]| keys.chunk_by(|a, b| a.mirrors(*b)).map(pair).collect::<Vec<_>>();
    squares.into_par_iter().map(of_square).collect::<Vec<_>>().concat()
}
