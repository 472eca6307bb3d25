//! The precision lab: one workload through every formulation.

mod errors;
mod explain;
pub mod positions;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use explain::{Explain, Explanation, MovedFill};

use self::errors::{errors_of_averages, errors_of_sides};
use super::crowding::Crowding;
use super::rounds::{interleave, wall_clock};
use super::sample::Sample;
use super::{Context, Tolerance, gate};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Contrast, EngineKind, Frame, Rounded, contrast, totals};
use crate::error::{Error, Result};
use crate::ledger::Divergence;
use crate::statistics::evenly;
pub use subject::subject;

use crate::plan::Workload;
use crate::progress::Progress;
use crate::statistics::{extent, median};
use crate::strategy::{Indicator, Line, Role};

const MOST_AVERAGES: usize = 24;

/// The series is shifted so that its lowest close is each of these times its own.
const LEVELS: [f64; 5] = [0.1, 1.0, 10.0, 100.0, 1000.0];
const LEVEL_COMBOS: usize = 6;
const PREFIX_TIMED_COMBOS: usize = 16;
/// The bars of all the combos that are compared, where the host rounds the rules.
const ROUNDED_BARS: usize = 1 << 23;

#[derive(Clone, Debug)]
pub struct PrecisionOptions {
    pub formulations: Vec<Formulation>,
    pub budget_seconds: f64,
    pub explain: Option<Explain>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrecisionRecord {
    #[serde(flatten)]
    pub context: Context,
    /// How many averages, or sides of comparisons, the errors are of.
    pub averages: usize,
    pub level_combos: usize,
    pub rows: Vec<FormulationRow>,
    pub explanation: Option<Explanation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FormulationRow {
    pub formulation: Formulation,
    /// Why it was not tested.
    pub absence: Option<String>,
    pub findings: Option<Findings>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings {
    pub worst_relative_error: f64,
    pub divergence: Divergence,
    /// Where it does not give the fp64 trades and PnL.
    pub gate_failure: Option<String>,
    /// `None` where the host rounded the rules in its place.
    pub per_second: Option<f64>,
    /// The worst relative error in each of several equal parts of the series, by the part's last bar.
    pub error_by_bar: Vec<(f64, f64)>,
    pub moved_bp_by_length: Vec<(f64, f64)>,
    /// By the median close, with the same price moves at a shifted level.
    pub moved_bp_by_level: Vec<(f64, f64)>,
    /// The same for extra fills, in basis points of the fp64 fills.
    pub extra_bp_by_length: Vec<(f64, f64)>,
    pub extra_bp_by_level: Vec<(f64, f64)>,
}

impl PrecisionRecord {
    pub fn measured(&self) -> impl Iterator<Item = (Formulation, &Findings)> {
        self.rows.iter().filter_map(|row| Some((row.formulation, row.findings.as_ref()?)))
    }

    /// Holds the certified formulations to the gate, and each formulation in `held` to the tolerance.
    pub fn verdict(&self, tolerance: &Tolerance, held: &[Formulation]) -> Result<()> {
        for row in self.rows.iter().filter(|row| held.contains(&row.formulation)) {
            row.absence
                .iter()
                .try_for_each(|reason| tolerance.check_absent(row.formulation.name(), reason))?;
        }
        self.measured().try_for_each(|(formulation, findings)| match &findings.gate_failure {
            Some(failure) if formulation.is_certified() => Err(Error::gate(failure)),
            _ if held.contains(&formulation) => tolerance.check(formulation.name(), &findings.divergence),
            _ => Ok(()),
        })
    }
}

pub fn precision(
    workload: &Workload,
    gpu: &Gpu,
    options: &PrecisionOptions,
    progress: Progress,
) -> Result<PrecisionRecord> {
    let (sample, crowding) = (Sample::new(workload, 1), Crowding::watch());
    let is_rounded = Formulation::Level.off_device(workload).is_some();
    let combos =
        &if is_rounded { Rounded::sample(workload, &sample.combos, ROUNDED_BARS) } else { sample.combos };
    let explanation =
        options.explain.as_ref().map(|explain| explain.run(workload, gpu, combos)).transpose()?;
    let reference = &mut *gate::reference(
        workload,
        combos,
        gate::Allowance::new(options.budget_seconds).per_bar_start(workload, combos),
    )?;
    let comparisons = || combos.iter().flat_map(|&combo| workload.comparisons(workload.grid.combo(combo)));
    let sides = comparisons().flat_map(|it| it.sides());
    let is_average = |line: &Line| line.indicator.average().is_some() && line.indicator != Indicator::CLOSE;
    let mut averages: Vec<Line> = sides.map(|side| side.line).filter(is_average).collect();
    averages.sort_unstable();
    averages.dedup();
    let averages = evenly(&averages, MOST_AVERAGES);
    let compared =
        evenly(&comparisons().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>(), MOST_AVERAGES / 2);
    let (frames, level_combos) = (Frame::all(workload), evenly(&workload.warm, LEVEL_COMBOS));

    let (mut rows, mut engines) = (Vec::<FormulationRow>::new(), Vec::new());
    for (done, &formulation) in options.formulations.iter().enumerate() {
        progress(formulation.name(), done as f64 / options.formulations.len() as f64);
        let is_on_device = formulation.off_device(workload).is_none();
        let absence = formulation.obstacle(gpu, workload).filter(|_| is_on_device);
        let mut row = FormulationRow { formulation, absence, findings: None };
        if row.absence.is_none() {
            let mut engine =
                is_on_device.then(|| GpuEngine::convolving(gpu, workload, formulation)).transpose()?;
            let (comparison, error_by_bar) = match &mut engine {
                Some(engine) => (
                    contrast(reference, engine, workload, combos)?,
                    errors_of_averages(engine, workload, &frames, &averages)?,
                ),
                None => (
                    contrast(reference, &mut Rounded::new(workload, formulation, combos), workload, combos)?,
                    errors_of_sides(workload, formulation, combos, &compared),
                ),
            };
            let [moved_bp_by_length, extra_bp_by_length] = curves(&by_length(workload, combos, &comparison));
            let [moved_bp_by_level, extra_bp_by_level] =
                curves(&by_level(workload, gpu, formulation, &level_combos)?);
            row.findings = Some(Findings {
                worst_relative_error: extent(error_by_bar.iter().map(|part| part.1).chain([0.0])).1,
                divergence: Divergence::new(&comparison.combos, comparison.rechecked),
                gate_failure: gate::require_exact(formulation.name(), workload, combos, &comparison)
                    .err()
                    .map(|it| it.to_string()),
                per_second: None,
                error_by_bar,
                moved_bp_by_length,
                moved_bp_by_level,
                extra_bp_by_length,
                extra_bp_by_level,
            });
            // Prefix and running sums cost the same at any length, so a few combos time them as well as all.
            let timed = if formulation.uses_prefix_sums() || formulation == Formulation::Running {
                evenly(combos, PREFIX_TIMED_COMBOS)
            } else {
                combos.clone()
            };
            engines.extend(engine.map(|engine| (engine, timed, rows.len())));
        }
        rows.push(row);
    }
    let samples = interleave(engines.len(), options.budget_seconds, progress, |subject| {
        let (engine, combos, _) = &mut engines[subject];
        let (seconds, spent) = wall_clock(|| totals(engine, workload, combos).map(drop))?;
        Ok((seconds / combos.len() as f64, spent))
    })?;
    for ((.., row), samples) in engines.iter().zip(samples) {
        rows[*row]
            .findings
            .iter_mut()
            .for_each(|findings| findings.per_second = Some(1.0 / median(&samples)));
    }
    let context = Context::new(workload, combos.len(), Some(gpu)).with_crowding(crowding.share());
    Ok(PrecisionRecord {
        context,
        averages: if is_rounded { 2 * compared.len() } else { averages.len() },
        level_combos: level_combos.len(),
        rows,
        explanation,
    })
}

/// The moved fills and the extra ones, in basis points.
fn curves(found: &[(f64, Divergence)]) -> [Vec<(f64, f64)>; 2] {
    let figures: [fn(&Divergence) -> f64; 2] = [|it| it.moved_bp, Divergence::extra_bp];
    figures.map(|figure| found.iter().map(|(place, divergence)| (*place, figure(divergence))).collect())
}

fn by_length(workload: &Workload, combos: &[usize], comparison: &Contrast) -> Vec<(f64, Divergence)> {
    let mut by_length: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    let Some(axis) = workload.grid.axes().iter().position(|axis| axis.role == Role::Length) else {
        return Vec::new();
    };
    for (&combo, found) in combos.iter().zip(&comparison.combos) {
        by_length.entry(workload.grid.combo(combo).value(axis) as u32).or_default().push(found.clone());
    }
    by_length.into_iter().map(|(length, found)| (length.into(), Divergence::new(&found, 0.0))).collect()
}

/// Scaling prices would change nothing in floating point. What costs precision is the level under the moves.
fn by_level(
    workload: &Workload,
    gpu: &Gpu,
    formulation: Formulation,
    combos: &[usize],
) -> Result<Vec<(f64, Divergence)>> {
    let closes = workload.series.closes();
    let (lowest, middle) = (extent(closes.iter().copied()).0, median(closes));
    let mut moved = Vec::new();
    for shift in LEVELS.map(|level| (level - 1.0) * lowest) {
        // A level outside the range of prices is left out.
        let Ok(series) = workload.series.shifted(shift) else { continue };
        let Ok(workload) = Workload::new(&series, workload.grid) else { continue };
        let reference = &mut *EngineKind::REFERENCE.build(&workload, None)?;
        let comparison =
            contrast(reference, &mut *subject(&workload, gpu, formulation, combos)?, &workload, combos)?;
        moved.push((middle + shift, Divergence::new(&comparison.combos, 0.0)));
    }
    Ok(moved)
}
