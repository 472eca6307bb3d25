//! What `sweep` stores.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::engine::EngineKind;
use crate::engine::gpu::Formulation;
use crate::ledger::Divergence;
use crate::measure::cards::Card;
use crate::measure::context::Context;
use crate::measure::demand::Demand;
use crate::measure::estimate::Estimate;
use crate::measure::model::{Line, Model, Point, Roles};
use crate::measure::outlook::{Outlook, slowness};
use crate::measure::sample_run::SampleRun;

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
    /// All that came before the budget: loading, setting up, and compiling the gate's shaders too.
    pub startup_seconds: Option<f64>,
    pub points: Vec<Point>,
    /// Timed like the others, and left out of the fit.
    pub holdout: Point,
    /// By engine, the batch sizes that were timed on bar ranges of the series and scaled.
    pub scaled_batches: BTreeMap<String, Vec<usize>>,
    pub divergence: BTreeMap<Formulation, Divergence>,
    /// Why the modes that a stored file lacks were not tested.
    pub untested: Option<String>,
    /// The combos that it is of, where the host rounded the rules as each mode would.
    pub rounded_combos: Option<usize>,
    /// The last bars, on which that was found, unless it was found on all.
    pub divergence_bars: Option<usize>,
    pub advice_combos: Option<NonZeroUsize>,
    #[serde(rename = "rehearsal")]
    pub sample_run: Option<SampleRun>,
    pub prospects: Option<Prospects>,
    /// Of the machine that a card would sit in, if that is not this one.
    pub host_cores: Option<NonZeroUsize>,
    /// Dollars an hour, by card, `cpu` or `gpu`.
    pub prices: Vec<(String, f64)>,
}

/// What estimates are made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prospects {
    pub cards: Vec<Card>,
    /// Of the sampled search, and of a call of the largest batch size.
    pub search: Demand,
    pub call: Demand,
}

impl SweepRecord {
    pub fn model(&self) -> Model {
        Model::new(self.points.clone(), Roles::SWEEP)
    }

    /// What each engine costs once in a search.
    pub fn once_seconds(&self, with_setup: bool) -> BTreeMap<String, f64> {
        let once = |(name, &setup): (&String, &f64)| {
            let device =
                self.device_startup_seconds.filter(|_| name == EngineKind::Gpu.name()).unwrap_or(0.0);
            (name.clone(), device + if with_setup { setup } else { 0.0 })
        };
        self.setup_seconds.iter().map(once).collect()
    }

    pub fn outlook(&self, model: &Model) -> Option<Outlook> {
        let sample_run = self.sample_run.as_ref()?;
        let searches = sample_run.whole_job.as_ref().map_or(1, |job| job.searches);
        let combos = self.advice_combos.map_or(sample_run.combos, NonZeroUsize::get).saturating_mul(searches);
        let outlook = Outlook::new(sample_run, model, &self.once_seconds(true), combos);
        Some(match &sample_run.whole_job {
            Some(job) => outlook.repeated(job, sample_run, self.device_startup_seconds.unwrap_or(0.0)),
            None => outlook,
        })
    }

    fn host_slowness(&self) -> Option<f64> {
        self.host_cores.map(|cores| slowness(self.context.machine.threads, cores.get()))
    }

    /// The CPU alone, on the machine that a card would sit in. `None` if that is this one.
    pub fn host_outlook(&self, outlook: &Outlook) -> Option<Outlook> {
        self.host_slowness().map(|slowness| outlook.on_host(slowness))
    }

    /// For a series with this many times the bars.
    pub fn estimates(&self, outlook: &Outlook, bars: f64) -> Vec<Estimate> {
        let Some((prospects, sample_run)) = self.prospects.as_ref().zip(self.sample_run.as_ref()) else {
            return Vec::new();
        };
        let sizes = [outlook.combos, outlook.measured];
        let (host, preparation) = (self.host_outlook(outlook), bars * sample_run.preparation_seconds);
        let longer = |line: Line| Line { intercept: bars * line.intercept, slope: bars * line.slope };
        let cpus: Vec<_> = host.as_ref().unwrap_or(outlook).cpus().map(|(_, cpu)| longer(cpu.line)).collect();
        let mut demand = prospects.search.scaled(self.host_slowness().unwrap_or(1.0), bars);
        if sample_run.whole_job.is_some() {
            // Every series is loaded and set up, and not only a first one.
            demand.host_seconds += self.host_slowness().unwrap_or(1.0) * (preparation + demand.setup_seconds);
        }
        let estimate = |card| demand.estimate(card, sizes, preparation, &cpus);
        prospects.cards.iter().map(estimate).collect()
    }
}
