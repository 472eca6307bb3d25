//! The batch sweep: gates the engines, then times each at every batch size.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::model::{Model, Point, Roles};
use super::rounds::{interleave, wall_clock};
use super::sample::Sample;
use super::{Context, Tolerance, gate};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, Gate, PerBar, contrast, timed, totals};
use crate::error::{Error, Result};
use crate::ledger::Divergence;
use crate::plan::{Work, Workload};
use crate::progress::Progress;
use crate::setting::setting;

#[derive(Clone, Debug)]
pub struct SweepOptions {
    pub batches: Vec<usize>,
    pub budget_seconds: f64,
    /// The mode in which the GPU is timed.
    pub fp32: Formulation,
    pub tolerance: Tolerance,
    pub include_setup: bool,
    pub per_bar_whole: bool,
    /// The size of search to give advice on.
    pub combos: Option<NonZeroUsize>,
}

impl SweepOptions {
    /// Returns the two largest batch sizes.
    pub fn check(&self) -> Result<[usize; 2]> {
        let too_few = || {
            Error::usage(format!("{} needs two sizes or more to fit a line, such as 1..64", setting("batch")))
        };
        self.batches.last_chunk().copied().ok_or_else(too_few)
    }
}

impl Default for SweepOptions {
    fn default() -> Self {
        Self {
            batches: vec![1, 2, 4, 8, 16, 32, 64],
            budget_seconds: 20.0,
            fp32: Formulation::Certified,
            tolerance: Tolerance::default(),
            include_setup: false,
            per_bar_whole: false,
            combos: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepRecord {
    #[serde(flatten)]
    pub context: Context,
    pub fp32: Formulation,
    pub tile_shape: Option<String>,
    /// The last bars, on which `cpu-per-bar` was timed before scaling.
    pub per_bar_bars: usize,
    /// `cpu-per-bar`'s multiply-adds over `cpu-collapsed`'s.
    pub multiply_add_ratio: f64,
    /// Per series, by engine.
    pub setup_seconds: BTreeMap<String, f64>,
    pub setup_is_in_calls: bool,
    /// Opening the device and compiling its shaders.
    pub device_startup_seconds: Option<f64>,
    pub points: Vec<Point>,
    /// Timed like the others, and left out of the fit.
    pub holdout: Point,
    pub divergence: BTreeMap<Formulation, Divergence>,
    pub advice_combos: Option<NonZeroUsize>,
}

impl SweepRecord {
    pub fn model(&self) -> Model {
        Model::new(self.points.clone(), Roles::SWEEP)
    }

    /// What each engine costs once in a search.
    pub fn startup_seconds(&self) -> BTreeMap<String, f64> {
        let once = |(name, &setup): (&String, &f64)| {
            let device =
                self.device_startup_seconds.filter(|_| name == EngineKind::Gpu.name()).unwrap_or(0.0);
            (name.clone(), device + if self.setup_is_in_calls { 0.0 } else { setup })
        };
        self.setup_seconds.iter().map(once).collect()
    }
}

struct Bench<'a> {
    workload: &'a Workload<'a>,
    gpu: Option<&'a Gpu>,
    options: &'a SweepOptions,
    sample: Sample,
    per_bar_start: usize,
}

pub fn sweep(
    workload: &Workload,
    gpu: Option<&Gpu>,
    options: &SweepOptions,
    progress: Progress,
) -> Result<SweepRecord> {
    let [below, largest] = options.check()?;
    let between = ((below * largest) as f64).sqrt().round() as usize;
    let holdout = if between > below && between < largest { between } else { largest + largest.div_ceil(2) };
    let sample = Sample::new(workload, largest);
    let per_bar_start = if options.per_bar_whole { 0 } else { gate::per_bar_start(workload, &sample.combos) };
    let bench = Bench { workload, gpu, options, sample, per_bar_start };

    progress("starting the device", 0.0);
    let device_startup_seconds = gpu.map(|gpu| bench.device_startup(gpu)).transpose()?;
    let tile_shape = gpu.map(|gpu| GpuEngine::new(gpu, workload, options.fp32)?.tune()).transpose()?;
    let divergence = bench.gate(progress)?;

    let (mut engines, mut setup_seconds) = (Vec::new(), BTreeMap::new());
    for kind in bench.kinds() {
        let mut engine =
            timed(setup_seconds.entry(kind.name().to_owned()).or_default(), || bench.build(kind))?;
        // Warms the buffers that the timed calls will use.
        totals(&mut *engine, workload, &bench.sample.combos)?;
        engines.push((kind, engine));
    }

    let batches = [&options.batches[..], &[holdout]].concat();
    let count = engines.len();
    let samples = interleave(batches.len() * count, options.budget_seconds, progress, |subject| {
        let (kind, engine) = &mut engines[subject % count];
        bench.time(*kind, &mut **engine, batches[subject / count])
    })?;
    let point = |(&batch, samples): (&usize, &[Vec<f64>])| {
        Point::new(
            batch,
            engines.iter().map(|(kind, _)| kind.name().to_owned()).zip(samples.iter().cloned()).collect(),
        )
    };
    let mut points: Vec<Point> = batches.iter().zip(samples.chunks(count)).map(point).collect();

    let work = Work::of_call(workload, &bench.sample.combos);
    Ok(SweepRecord {
        context: Context::new(workload, bench.sample.combos.len(), gpu),
        fp32: options.fp32,
        tile_shape,
        per_bar_bars: workload.bars() - per_bar_start,
        multiply_add_ratio: work.by_definition / (work.convolved + work.other_line_bars + work.compared_bars),
        setup_seconds,
        setup_is_in_calls: options.include_setup,
        device_startup_seconds,
        holdout: points.remove(options.batches.len()),
        points,
        divergence,
        advice_combos: options.combos,
    })
}

impl<'a> Bench<'a> {
    fn kinds(&self) -> impl Iterator<Item = EngineKind> {
        EngineKind::able(self.workload, self.gpu.is_some()).filter(|kind| kind.description().is_swept)
    }

    fn build(&self, kind: EngineKind) -> Result<Box<dyn Engine + 'a>> {
        Ok(match (kind, self.gpu) {
            _ if kind.description().gate == Gate::IsDefinition => {
                Box::new(PerBar::new(self.workload, self.per_bar_start))
            }
            (_, Some(gpu)) if kind.description().on_device => {
                Box::new(GpuEngine::new(gpu, self.workload, self.options.fp32)?)
            }
            _ => kind.build(self.workload, None)?,
        })
    }

    /// Some drivers compile a shader only when it first runs, so this takes what a first call costs over a second.
    fn device_startup(&self, gpu: &Gpu) -> Result<f64> {
        let mut engine = self.build(EngineKind::Gpu)?;
        let combos = &self.sample.combos[..self.sample.combos.len().min(8)];
        let [mut first, mut second] = [0.0; 2];
        timed(&mut first, || totals(&mut *engine, self.workload, combos))?;
        timed(&mut second, || totals(&mut *engine, self.workload, combos))?;
        Ok(gpu.open_seconds + f64::max(first - second, 0.0))
    }

    /// Gates every engine, and returns each fp32 mode's divergence.
    fn gate(&self, progress: Progress) -> Result<BTreeMap<Formulation, Divergence>> {
        let (workload, combos) = (self.workload, &self.sample.combos);
        progress("gating the CPU engines", 0.0);
        let reference = &mut *gate::reference(workload, combos, self.per_bar_start)?;
        for kind in self.kinds().filter(|kind| !kind.description().on_device) {
            gate::require(kind, &mut *self.build(kind)?, reference, workload, combos)?;
        }
        let mut divergence = BTreeMap::new();
        for (gpu, mode) in
            self.gpu.into_iter().flat_map(|gpu| Formulation::FP32_MODES.map(|mode| (gpu, mode)))
        {
            progress(&format!("comparing the fills of {}", mode.name()), 0.0);
            let comparison =
                contrast(reference, &mut GpuEngine::new(gpu, workload, mode)?, workload, combos)?;
            let found = Divergence::new(&comparison.combos, comparison.rechecked);
            if mode == Formulation::Certified {
                gate::require_exact("gpu", workload, combos, &comparison)?;
            }
            if mode == self.options.fp32 {
                self.options.tolerance.check(mode, &found)?;
            }
            divergence.insert(mode, found);
        }
        Ok(divergence)
    }

    /// Seconds per call over one pass of the sample, and the seconds spent.
    fn time(&self, kind: EngineKind, engine: &mut dyn Engine, batch: usize) -> Result<(f64, f64)> {
        let (workload, mut calls) = (self.workload, self.sample.calls(batch));
        if kind.description().gate == Gate::IsDefinition && self.per_bar_start > 0 {
            // A batch past the sample only repeats it, and this engine's cost is too high to pay again.
            let repeats = (batch as f64 / self.sample.combos.len() as f64).max(1.0);
            calls[0].truncate(self.sample.combos.len());
            let (sampled, spent) = pass(engine, workload, &calls)?;
            // A call over no bars shows the fixed cost, which must not be scaled with the rest.
            let (fixed, also_spent) = pass(&mut PerBar::new(workload, workload.bars()), workload, &calls)?;
            let scaled = sampled + (self.per_bar_scale() - 1.0) * (sampled - fixed).max(0.0);
            return Ok((repeats * scaled, spent + also_spent));
        }
        if !self.options.include_setup {
            return pass(engine, workload, &calls);
        }
        let from_scratch = |call: &Vec<usize>| totals(&mut *self.build(kind)?, workload, call).map(drop);
        let (seconds, spent) = wall_clock(|| calls.iter().try_for_each(from_scratch))?;
        Ok((seconds / calls.len() as f64, spent))
    }

    /// The whole series' multiply-adds over those of the bars that are timed.
    fn per_bar_scale(&self) -> f64 {
        let (mut whole, mut timed) = (0.0, 0.0);
        for comparison in self
            .sample
            .combos
            .iter()
            .flat_map(|&combo| self.workload.comparisons(self.workload.grid.combo(combo)))
        {
            let defined = self.workload.defined(comparison);
            let cost = (comparison.multiply_adds_by_definition() * defined.len()) as f64;
            whole += cost;
            timed +=
                cost * (defined.end - defined.start.max(self.per_bar_start)) as f64 / defined.len() as f64;
        }
        whole / timed
    }
}

fn pass(engine: &mut dyn Engine, workload: &Workload, calls: &[Vec<usize>]) -> Result<(f64, f64)> {
    let (seconds, spent) =
        wall_clock(|| calls.iter().try_for_each(|call| totals(engine, workload, call).map(drop)))?;
    Ok((seconds / calls.len() as f64, spent))
}
