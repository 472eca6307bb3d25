//! The sweep: gates the engines, samples the search on each, and times each at every batch size.

mod per_bar;
mod record;
mod sizes;
mod start;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Instant;

pub use record::{Prospects, SweepRecord};

use self::sizes::{Sizes, USUAL_BATCHES, resolving};
use self::start::{Started, start};
use super::cards::Card;
use super::crowding::Crowding;
use super::demand::HostShare;
use super::gate::{self, Allowance};
use super::precision::subject;
use super::rounds::wall_clock;
use super::sample::Sample;
use super::sample_run::{Engines, SampleRun, UsualSearch, last_word, sample_search};
use super::{Context, Tolerance};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{
    Check, Engine, EngineKind, OnBars, Rounded, contrast, contrast_fills, positions, totals,
};
use crate::error::{Error, Result};
use crate::ledger::Divergence;
use crate::plan::{Averaging, Work, Workload};
use crate::progress::Progress;
use crate::setting::setting;

/// The sample run's share of the budget, even after a slow gate, since the verdict rests on it.
const SAMPLE_RUN_SHARE: f64 = 0.5;
/// The batch sizes get what is left, and at least this.
const SIZES_SHARE: f64 = 0.25;
/// No batch size is added whose call takes more than this share of the budget.
const LONGEST_CALL_SHARE: f64 = 0.005;

#[derive(Clone, Debug)]
pub struct SweepOptions {
    /// `None` takes 1 to 64, and on a hardware GPU as many more as show its ceiling.
    pub batches: Option<Vec<usize>>,
    pub budget_seconds: f64,
    /// The mode in which the GPU is timed.
    pub fp32: Formulation,
    pub tolerance: Tolerance,
    pub include_setup: bool,
    pub per_bar_whole: bool,
    /// The size of search to forecast, if not the grid's.
    pub combos: Option<NonZeroUsize>,
    /// `None` takes typical ones, unless there is a hardware GPU.
    pub cards: Option<Vec<Card>>,
}

impl SweepOptions {
    pub fn check(&self) -> Result<()> {
        if self.batches.as_ref().is_some_and(|batches| batches.len() < 2) {
            let batch = setting("batch");
            return Err(Error::usage(format!(
                "{batch} needs two sizes or more to fit a line, such as 1..64"
            )));
        }
        Ok(())
    }
}

impl Default for SweepOptions {
    fn default() -> Self {
        Self {
            batches: None,
            budget_seconds: 20.0,
            fp32: Formulation::Certified,
            tolerance: Tolerance::default(),
            include_setup: false,
            per_bar_whole: false,
            combos: None,
            cards: None,
        }
    }
}

struct Bench<'a> {
    workload: &'a Workload<'a>,
    gpu: Option<&'a Gpu>,
    options: &'a SweepOptions,
}

/// `preparation_seconds` is what it took to load the series and make the workload.
pub fn sweep(
    workload: &Workload,
    gpu: Option<&Gpu>,
    options: &SweepOptions,
    preparation_seconds: f64,
    progress: Progress,
) -> Result<SweepRecord> {
    options.check()?;
    let began = Instant::now();
    let (bench, crowding, search) =
        (Bench { workload, gpu, options }, Crowding::watch(), UsualSearch::new(workload, gpu));
    let hardware = gpu.filter(|gpu| !gpu.label.software);
    let cards =
        options.cards.clone().or_else(|| Card::list(Card::TYPICAL).ok().filter(|_| hardware.is_none()));

    progress("setting up", 0.0);
    let Started { mut engines, setup_seconds, device_seconds } =
        start(workload, (gpu, search.on(EngineKind::Gpu)), |kind| bench.build(kind, Averaging::Cheapest))?;
    let host = |averaging| cards.as_ref().and_then(|_| HostShare::new(workload, averaging));
    let usual_largest = USUAL_BATCHES[USUAL_BATCHES.len() - 1];
    let gated = Sample::new(
        workload,
        options.batches.iter().flatten().last().map_or(usual_largest, |&it| it.min(usual_largest)),
    );
    bench.compile_small_calls(&gated)?;

    let (ready, allowance) = (Instant::now(), Allowance::new(options.budget_seconds));
    let startup_seconds =
        preparation_seconds + gpu.map_or(0.0, |gpu| gpu.open_seconds) + (ready - began).as_secs_f64();
    let (divergence, divergence_bars) = bench.gate(&mut engines, &gated.combos, allowance, progress)?;

    let sampling = |doing: &str, share| progress(&format!("the search: {doing}"), SAMPLE_RUN_SHARE * share);
    let (sampled, search_demand) = sample_search(
        workload,
        (&search, &mut engines),
        host(Averaging::Cheapest).as_ref(),
        SAMPLE_RUN_SHARE * options.budget_seconds,
        &sampling,
    )?;

    // S(B) compares hardware alone, so from here on the device convolves as `cpu-collapsed` does.
    let mut tile_shape = None;
    if let Some((gpu, (_, engine))) = gpu.zip(engines.last_mut()) {
        let mut convolving = GpuEngine::convolving(gpu, workload, options.fp32)?;
        tile_shape = Some(convolving.tune_on_hardware()?);
        *engine = Box::new(convolving);
    }
    let mut batches = match (&options.batches, hardware.and(engines.last_mut())) {
        (Some(batches), _) => batches.clone(),
        (None, Some((_, engine))) => bench.resolving_batches(&mut **engine)?,
        (None, None) => USUAL_BATCHES.to_vec(),
    };
    let (below, largest) = (batches[batches.len() - 2], batches[batches.len() - 1]);
    let between = ((below * largest) as f64).sqrt().round() as usize;
    batches.push(if between > below && between < largest { between } else { largest + largest.div_ceil(2) });
    let sample = &Sample::new(workload, largest);
    let (mut per_bar_combos, mut per_bar_start) = (sample.combos.len(), 0);
    if !options.per_bar_whole {
        per_bar_combos = allowance.per_bar_combos(workload, &sample.combos);
        per_bar_start = allowance.per_bar_start(workload, &sample.combos[..per_bar_combos]);
    }
    let sizing = |doing: &str, share| progress(doing, SAMPLE_RUN_SHARE + (1.0 - SAMPLE_RUN_SHARE) * share);
    let run = |engines: &mut Engines, index: usize, call: &[usize], bars| {
        let mut own = options
            .include_setup
            .then(|| bench.build(engines[index].0, Averaging::Convolution))
            .transpose()?;
        let engine: &mut dyn Engine = match &mut own {
            Some(engine) => &mut **engine,
            None => &mut *engines[index].1,
        };
        totals(&mut OnBars(engine, bars), workload, call).map(drop)
    };
    let sizes = Sizes {
        workload,
        sample,
        batches: &batches,
        per_bar_combos,
        per_bar_start,
        budget_seconds: (options.budget_seconds - ready.elapsed().as_secs_f64())
            .max(SIZES_SHARE * options.budget_seconds),
    };
    let mut timings = sizes.time(&mut engines, &run, host(Averaging::Convolution).as_ref(), &sizing)?;

    let (work, demands) = (Work::of_call(workload, &sample.combos), search_demand.zip(timings.demand));
    Ok(SweepRecord {
        context: Context::new(workload, sample.combos.len(), gpu).with_crowding(crowding.share()),
        fp32: options.fp32,
        tile_shape,
        per_bar_bars: workload.bars() - per_bar_start,
        multiply_add_ratio: work.by_definition / (work.convolved + work.other_line_bars + work.compared_bars),
        setup_seconds,
        setup_is_in_calls: options.include_setup,
        device_startup_seconds: device_seconds,
        startup_seconds: Some(startup_seconds),
        holdout: timings.points.remove(batches.len() - 1),
        points: timings.points,
        scaled_batches: timings.scaled,
        divergence,
        untested: None,
        rounded_combos: gpu
            .and(Formulation::Level.off_device(workload))
            .map(|_| Rounded::sample(workload, &sample.combos, ROUNDED_BARS).len()),
        divergence_bars,
        advice_combos: options.combos,
        host_cores: None,
        prices: Vec::new(),
        sample_run: Some(SampleRun {
            combos: workload.warm.len(),
            shares_work: workload.shares_work(),
            preparation_seconds,
            engines: sampled,
            whole_job: None,
        }),
        prospects: cards.zip(demands).map(|(cards, (search, call))| Prospects { cards, search, call }),
    })
}

/// The bars of all the combos whose fills the host compares in each mode, where the device has none for the rules.
const ROUNDED_BARS: usize = 1 << 21;

impl<'a> Bench<'a> {
    fn build(&self, kind: EngineKind, averaging: Averaging) -> Result<Box<dyn Engine + 'a>> {
        match self.gpu.filter(|_| kind.description().on_device) {
            Some(gpu) => {
                Ok(Box::new(GpuEngine::averaging(gpu, self.workload, self.options.fp32, averaging)?))
            }
            None => kind.build(self.workload, None),
        }
    }

    /// The gate and the smallest calls use kernels that the search may not.
    fn compile_small_calls(&self, sample: &Sample) -> Result<()> {
        for (gpu, mode) in
            self.gpu.into_iter().flat_map(|gpu| Formulation::FP32_MODES.map(|mode| (gpu, mode)))
        {
            let (workload, engine) = (self.workload, &mut GpuEngine::convolving(gpu, self.workload, mode)?);
            let engine = &mut OnBars(engine, last_word(workload));
            positions(engine, workload, &sample.combos)?;
            totals(engine, workload, &sample.combos[..usize::from(mode == self.options.fp32)])?;
        }
        Ok(())
    }

    fn resolving_batches(&self, engine: &mut dyn Engine) -> Result<Vec<usize>> {
        let seconds = |batch: usize| {
            let call = &Sample::new(self.workload, batch).calls(batch)[0];
            // The first run may grow buffers or compile a kernel.
            totals(engine, self.workload, call)?;
            Ok(wall_clock(|| totals(engine, self.workload, call).map(drop))?.0)
        };
        resolving(seconds, LONGEST_CALL_SHARE * self.options.budget_seconds)
    }

    /// Gates every engine. Returns each fp32 mode's divergence, and its bars unless those are all.
    fn gate(
        &self,
        engines: &mut Engines,
        combos: &[usize],
        allowance: Allowance,
        progress: Progress,
    ) -> Result<(BTreeMap<Formulation, Divergence>, Option<usize>)> {
        progress("gating the engines", 0.0);
        let (workload, mut divergence, bars) =
            (self.workload, BTreeMap::new(), allowance.bars(self.workload, combos));
        let first_bar =
            if self.options.per_bar_whole { 0 } else { allowance.per_bar_start(workload, combos) };
        let reference = &mut *gate::reference(workload, combos, first_bar)?;
        let reference = &mut OnBars(reference, bars.clone());
        let is_exact = |kind: EngineKind| !kind.description().on_device || self.options.fp32.is_certified();
        let is_held = |kind: EngineKind| kind.description().check == Check::Reference && is_exact(kind);
        for (kind, engine) in engines.iter_mut().filter(|(kind, _)| is_held(*kind)) {
            let found = contrast(reference, &mut OnBars(&mut **engine, bars.clone()), workload, combos)?;
            gate::require_exact(kind.name(), workload, combos, &found)?;
        }
        let few =
            Formulation::Level.off_device(workload).map(|_| Rounded::sample(workload, combos, ROUNDED_BARS));
        let combos = few.as_deref().unwrap_or(combos);
        for (gpu, mode) in
            self.gpu.into_iter().flat_map(|gpu| Formulation::FP32_MODES.map(|mode| (gpu, mode)))
        {
            progress(&format!("comparing the fills of {}", mode.name()), 0.0);
            let mut engine = subject(workload, gpu, mode, combos)?;
            let contrast = if mode == Formulation::Certified { contrast } else { contrast_fills };
            let comparison = contrast(reference, &mut OnBars(&mut *engine, bars.clone()), workload, combos)?;
            let found = Divergence::new(&comparison.combos, comparison.rechecked);
            if mode == Formulation::Certified {
                gate::require_exact("gpu", workload, combos, &comparison)?;
            }
            if mode == self.options.fp32 {
                self.options.tolerance.check(mode.name(), &found)?;
            }
            divergence.insert(mode, found);
        }
        Ok((divergence, (bars.start > 0).then_some(bars.len())))
    }
}
